// Two passes, one after the other, through a buffer.
#include "cpu/passes/pass.hpp"

namespace ndpool::cpu {
namespace {

class Sequence final : public Pass {
 public:
  Sequence(const PassContext& context, PassPtr first, PassPtr second, AxisList second_axes)
      : first_(std::move(first)),
        second_(std::move(second)),
        second_axes_(std::move(second_axes)),
        cell_bytes_(context.set->cell_bytes),
        idle_cycles_per_cell_(context.machine->cycles.idle_per_vector * context.set->components /
                              context.set->lanes) {}

  void run(const Block& src, const Block& dst, Workspace workspace) const override {
    const Box box{between(src.box.begin, dst.box.begin), between(src.box.size, dst.box.size)};
    const Block buffer = buffer_like(src, workspace, between_, box, cell_bytes_);
    first_->run(src, buffer, workspace);
    check_cancellation_within(volume(box.size));
    second_->run(buffer, dst, workspace);
  }

  int64_t lay_out(const Extents& src, const Extents& dst) override {
    const Extents middle = between(src, dst);
    WorkspaceLayout layout(std::max(first_->lay_out(src, middle), second_->lay_out(middle, dst)));
    between_ = layout.reserve(volume(middle), cell_bytes_);
    return layout.bytes();
  }

  [[nodiscard]] int64_t buffered_cells(const Extents& src, const Extents& dst) const override {
    const Extents middle = between(src, dst);
    return std::max({volume(middle), first_->buffered_cells(src, middle),
                     second_->buffered_cells(middle, dst)});
  }

  [[nodiscard]] double cost(const Extents& src, const Extents& dst) const override {
    const Extents middle = between(src, dst);
    return first_->cost(src, middle) + second_->cost(middle, dst) +
           static_cast<double>(volume(middle)) * idle_cycles_per_cell_;
  }

  void add_needs(const Extents& outputs, TileNeeds& needs) const override {
    second_->add_needs(outputs, needs);
    needs.has_free_halo = {};  // The first pass computes the second's halo again for each tile.
    first_->add_needs(outputs, needs);
  }

  [[nodiscard]] std::string describe() const override {
    return first_->describe() + ", " + second_->describe();
  }

 private:
  [[nodiscard]] Extents between(const Extents& src, Extents dst) const {
    for (const int axis : second_axes_) dst[axis] = src[axis];
    return dst;
  }

  PassPtr first_;
  PassPtr second_;
  AxisList second_axes_;
  int cell_bytes_;
  double idle_cycles_per_cell_;
  Buffer between_;
};

}  // namespace

PassPtr make_sequence(const PassContext& context, PassPtr first, PassPtr second,
                      const AxisList& second_axes) {
  return std::make_shared<Sequence>(context, std::move(first), std::move(second), second_axes);
}

}  // namespace ndpool::cpu
