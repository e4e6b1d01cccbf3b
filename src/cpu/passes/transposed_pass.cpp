// Pools the innermost axes with a row in each lane: a group of rows is transposed, pooled as if
// they were channels, and transposed back. It takes any windows, and suits small planes best.
#include <bit>

#include "cpu/nest.hpp"
#include "cpu/passes/pass.hpp"

namespace ndpool::cpu {
namespace {

class TransposedPass final : public Pass {
 public:
  TransposedPass(const PassContext& context, const AxisList& axes)
      : machine_(context.machine),
        components_(context.set->components),
        cell_bytes_(context.set->cell_bytes),
        lanes_(context.set->lanes),
        first_axis_(axes.front()) {
    const Extents inputs = context.axes.inputs();
    // Kernels want four vectors side by side, or eight if rows are short. Larger planes get as many
    // as keep a group near the first-level cache.
    const int64_t row =
        std::max(volume(inputs, first_axis_), volume(context.axes.outputs(), first_axis_));
    const int64_t fitting = machine_->cache.transposed_group / machine_->kernels->vector_bytes /
                            components_ / std::max<int64_t>(row, 1);
    const int64_t least = axes.size() > 1 ? 1 : ceil_div(4, inputs[kChannel] * components_);
    const int64_t vectors =
        std::max<int64_t>(least, std::bit_floor<std::uint64_t>(std::min<int64_t>(fitting, 8)));
    group_rows_ = vectors * lanes_;
    const Extents group = transposed(inputs, group_rows_);
    PassContext inner = context;
    inner.axes.windows[kChannel] = geometry::Windows::identity(group[kChannel]);
    inner_ = choose_passes(inner, axes, group);
  }

  void run(const Block& src, const Block& dst, Workspace workspace) const override {
    Nest<2> nest = nest_of(src, dst, 0, first_axis_);
    const Nest<2>::Level rows = nest.pop();
    const int64_t total = volume(src.box.size);
    nest.each([&](const Nest<2>::Offsets& at) {
      for (int64_t row = 0; row < rows.count; row += group_rows_) {
        check_cancellation_within(total);
        const int64_t count = std::min(group_rows_, rows.count - row);
        const Block in = buffer_like(src, workspace, in_,
                                     {src.box.begin, transposed(src.box.size, count)}, cell_bytes_);
        const Block out = buffer_like(
            src, workspace, out_, {dst.box.begin, transposed(dst.box.size, count)}, cell_bytes_);
        const int64_t pitch = count * cell_bytes_;
        for_each_run(src, src.data + at[0] + row * rows.stride[0], in.data, count,
                     [&](const std::byte* cells, std::byte* lanes, int64_t length) {
                       machine_->kernels->transpose(
                           cell_bytes_, {cells, lanes, count, length, rows.stride[0], pitch});
                     });
        inner_->run(in, out, workspace);
        for_each_run(dst, dst.data + at[1] + row * rows.stride[1], out.data, count,
                     [&](std::byte* cells, const std::byte* lanes, int64_t length) {
                       machine_->kernels->transpose(
                           cell_bytes_, {lanes, cells, length, count, pitch, rows.stride[1]});
                     });
      }
    });
  }

  int64_t lay_out(const Extents& src, const Extents& dst) override {
    const Extents in = transposed(src, rows_in(dst));
    const Extents out = transposed(dst, rows_in(dst));
    WorkspaceLayout layout(inner_->lay_out(in, out));
    in_ = layout.reserve(volume(in), cell_bytes_);
    out_ = layout.reserve(volume(out), cell_bytes_);
    return layout.bytes();
  }

  [[nodiscard]] int64_t buffered_cells(const Extents& src, const Extents& dst) const override {
    return std::max(volume(transposed(src, rows_in(dst))), volume(transposed(dst, rows_in(dst))));
  }

  [[nodiscard]] double cost(const Extents& src, const Extents& dst) const override {
    // A group of long rows leaves the cache, or cuts the tile into short runs.
    const bool are_rows_long =
        volume(src, first_axis_) >
        machine_->cache.second_level / (group_rows_ * cell_bytes_ * components_);
    const auto& cycles = machine_->cycles.transposed;
    const double per_vector = are_rows_long ? cycles.per_vector_of_long_rows : cycles.per_vector;
    const int64_t rows = std::max<int64_t>(rows_in(dst), 1);
    const double squares =
        vectors_in(rows, lanes_) * (vectors_in(volume(src, first_axis_), lanes_) +
                                    vectors_in(volume(dst, first_axis_), lanes_));
    const double moving = cycles.per_group + squares * lanes_ * per_vector * components_;
    const double pooling = inner_->cost(transposed(src, rows), transposed(dst, rows));
    // A favoured transpose leaves out the inner passes' cost, which carries the penalty for not
    // being favoured.
    const double group = machine_->favoured == Algorithm::transposed
                             ? moving
                             : machine_->weigh(Algorithm::transposed, moving) + pooling;
    return vectors_in(volume(dst, 0, first_axis_), rows) * group;
  }

  void add_needs(const Extents& outputs, TileNeeds& needs) const override {
    inner_->add_needs(outputs, needs);
    needs.has_free_halo = {};
    needs.want_rows(outputs, first_axis_, group_rows_);
    for (int axis = first_axis_; axis < kChannel && first_axis_ < kChannel - 1; ++axis) {
      needs.least[axis] = outputs[axis];
    }
  }

  [[nodiscard]] std::string describe() const override {
    return "transposed (" + inner_->describe() + ")";
  }

 private:
  [[nodiscard]] int64_t rows_in(const Extents& size) const {
    return std::min(group_rows_, volume(size, 0, first_axis_));
  }

  /// The size of `rows` rows of a block once they have joined the channels.
  [[nodiscard]] Extents transposed(Extents size, int64_t rows) const {
    std::fill_n(size.begin(), first_axis_, 1);
    size[kChannel] *= rows;
    return size;
  }

  /// Visits each contiguous run of the row at `row`, with its place among `rows` transposed rows.
  template <class Visit>
  void for_each_run(const Block& block, std::byte* row, std::byte* lanes, int64_t rows,
                    Visit visit) const {
    const Extents dense = dense_strides(block.box.size, cell_bytes_);
    Nest<2> nest;
    for (int axis = first_axis_; axis < kAxes; ++axis) {
      nest.push(block.box.size[axis], {block.stride[axis], dense[axis]});
    }
    const int64_t length = nest.pop_run({cell_bytes_, cell_bytes_});
    for (int component = 0; component < components_; ++component) {
      const int64_t offset = component * block.component_stride;
      nest.each([&](const Nest<2>::Offsets& at) {
        visit(row + offset + at[0], lanes + offset + at[1] * rows, length);
      });
    }
  }

  const Machine* machine_;
  int components_;
  int cell_bytes_;
  int lanes_;
  int first_axis_;
  int64_t group_rows_;
  PassPtr inner_;
  Buffer in_;
  Buffer out_;
};

}  // namespace

PassPtr make_transposed_pass(const PassContext& context, const AxisList& axes) {
  if (axes.empty() || axes.back() != kChannel - 1 || !context.has_few_channels() ||
      context.set->lanes == 1) {
    return nullptr;
  }
  // A group of whole planes must stay near the first-level cache.
  constexpr int64_t kMaxPlaneCells = 1024;
  const int64_t plane = std::max(volume(context.axes.inputs(), axes.front()),
                                 volume(context.axes.outputs(), axes.front()));
  if (axes.size() > 1 && plane > kMaxPlaneCells) return nullptr;
  return std::make_shared<TransposedPass>(context, axes);
}

}  // namespace ndpool::cpu
