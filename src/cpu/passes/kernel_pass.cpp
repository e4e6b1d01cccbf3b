// Passes that are one call of a pooling kernel. registry.cpp says which kernels apply.
#include "cpu/passes/kernel_call.hpp"

namespace ndpool::cpu {
namespace {

class KernelPass : public Pass {
 public:
  KernelPass(const Request& request, const Kernel& kernel)
      : call_(request.context, request.axes, kernel),
        machine_(request.context.machine),
        algorithm_(kernel.algorithm),
        info_(info_of(algorithm_)),
        combine_cycles_(request.context.set->combine_cost * machine_->cycles.addition),
        axes_(request.axes),
        max_taps_(request.context.axes.max_taps()),
        width_axis_(axes_.empty() ? 0 : axes_.back()),
        window_(request),
        least_outputs_(info_.least_outputs != nullptr ? info_.least_outputs(request) : 1),
        most_outputs_(most_cached_outputs(request.context)) {}

  void run(const Block& src, const Block& dst, Workspace workspace) const override {
    call_(src, dst, workspace);
  }

  int64_t lay_out(const Extents& /*src*/, const Extents& dst) override {
    return call_.lay_out(dst);
  }

  [[nodiscard]] double cost(const Extents& src, const Extents& dst) const final {
    return machine_->weigh(algorithm_, cycles(src, dst));
  }

  void add_needs(const Extents& outputs, TileNeeds& needs) const override {
    needs.least[width_axis_] = std::max(needs.least[width_axis_], least_outputs_);
    if (info_.works_in_groups) needs.has_free_halo[width_axis_] = true;
    const int64_t vectors =
        ceil_div(volume(outputs, width_axis_ + 1), static_cast<int64_t>(window_.lanes));
    needs.want_rows(outputs, width_axis_,
                    ceil_div(info_.least_vectors, std::max<int64_t>(vectors, 1)));
    if (most_outputs_ < outputs[width_axis_] && outputs[kChannel] > 1) {
      constexpr int64_t kLinesPerTile = 16;
      // Two threads should still get lines of their own: side by side, each would prefetch what the
      // other writes.
      const int height = axes_[axes_.size() - 2];
      needs.least[height] =
          std::max(needs.least[height], std::min(kLinesPerTile, ceil_div(outputs[height], 2)));
      needs.most[width_axis_] = most_outputs_;
    }
    if (info_.form != WindowForm::table) {
      for (const int axis : axes_) needs.whole_windows[axis] = true;
    }
  }

  [[nodiscard]] std::string describe() const override {
    std::string text(info_.name);
    for (const int axis : axes_) text += concat(axis == axes_.front() ? ' ' : 'x', max_taps_[axis]);
    return text;
  }

 protected:
  [[nodiscard]] virtual double cycles(const Extents& src, const Extents& dst) const {
    Work work = window_;
    work.lines = static_cast<double>(volume(dst, 0, width_axis_));
    work.height = axes_.size() > 1 ? static_cast<double>(dst[axes_[axes_.size() - 2]]) : 1;
    work.inputs = static_cast<double>(src[width_axis_]);
    work.outputs = static_cast<double>(dst[width_axis_]);
    work.cells = static_cast<double>(volume(dst, width_axis_ + 1));
    const double combining = info_.combines != nullptr ? info_.combines(work) * combine_cycles_ : 0;
    return machine_->cycles.per_call + info_.cycles(work, machine_->cycles) + combining;
  }

 private:
  /// A line shares input rows with the next, which should find them in a near cache. This
  /// is the longest line for which it does, unless that is too short to be worth a tile.
  [[nodiscard]] int64_t most_cached_outputs(const PassContext& context) const {
    if (axes_.size() < 2 || context.axes.windows[axes_[axes_.size() - 2]].halo() <= 0)
      return kMaxExtent;
    const int64_t position_bytes = saturating_product(
        volume(context.axes.inputs(), width_axis_ + 1), format_of(*context.set).total_bytes());
    const double rows = window_.taps / window_.width_taps;
    const double fitting = static_cast<double>(machine_->cache.shared_rows) /
                           (rows * window_.stride * static_cast<double>(position_bytes + 1));
    constexpr double kLeastWindows = 3;
    const bool is_worthwhile =
        fitting >= std::max(kLeastWindows * window_.width_taps / window_.stride, 1.0);
    return is_worthwhile ? static_cast<int64_t>(fitting) : kMaxExtent;
  }

  KernelCall call_;
  const Machine* machine_;
  Algorithm algorithm_;
  AlgorithmInfo info_;
  double combine_cycles_;
  AxisList axes_;
  Extents max_taps_;
  int width_axis_;
  Work window_;
  int64_t least_outputs_;
  int64_t most_outputs_;
};

/// A kernel takes the windows `interior` along the width, and `fold` those at the two ends.
class InteriorPass final : public KernelPass {
 public:
  InteriorPass(const Request& request, const Kernel& kernel, geometry::Range interior)
      : KernelPass(request, kernel),
        ends_(request.context, request.axes, general_kernel(*request.context.set, Algorithm::fold)),
        interior_(interior),
        end_outputs_(request.width.outputs() - interior_.size()) {
    const auto& costs = request.context.machine->cycles.sweep;
    cycles_per_end_ = static_cast<double>(request.taps) * costs.per_end_tap + costs.per_end;
  }

  void run(const Block& src, const Block& dst, Workspace workspace) const override {
    const auto [begin, end] = dst.box.range(kWidth);
    const std::array cuts{begin, std::clamp(interior_.begin, begin, end),
                          std::clamp(interior_.end, begin, end), end};
    for (const int piece : {1, 0, 2}) {
      Box box = dst.box;
      box.set(kWidth, {cuts[piece], cuts[piece + 1]});
      if (box.size[kWidth] == 0) continue;
      if (piece == 1) {
        KernelPass::run(src, dst.part(box), workspace);
      } else {
        ends_(src, dst.part(box), workspace);
      }
    }
  }

  int64_t lay_out(const Extents& src, const Extents& dst) override {
    Extents ends = dst;
    ends[kWidth] = std::min(dst[kWidth], end_outputs_);
    return std::max(KernelPass::lay_out(src, dst), ends_.lay_out(ends));
  }

 protected:
  [[nodiscard]] double cycles(const Extents& src, const Extents& dst) const override {
    return KernelPass::cycles(src, dst) + static_cast<double>(volume(dst, 0, kWidth)) *
                                              static_cast<double>(end_outputs_) * cycles_per_end_;
  }

 private:
  static constexpr int kWidth = kChannel - 1;

  KernelCall ends_;
  geometry::Range interior_;
  int64_t end_outputs_;
  double cycles_per_end_;
};

/// `flat` takes blocks of whole, adjacent rows, and `rows` any others.
class FlatPass final : public KernelPass {
 public:
  FlatPass(const Request& request, const Kernel& flat, const Kernel& rows)
      : KernelPass(request, flat),
        by_rows_(request.context, request.axes, rows),
        width_(request.width.inputs()),
        row_bytes_(width_ * request.context.set->cell_bytes) {}

  void run(const Block& src, const Block& dst, Workspace workspace) const override {
    const auto is_flat = [&](const Block& block) {
      return block.box.size[kWidth] == width_ && block.stride[kWidth - 1] == row_bytes_;
    };
    if (is_flat(src) && is_flat(dst)) return KernelPass::run(src, dst, workspace);
    by_rows_(src, dst, workspace);
  }

  int64_t lay_out(const Extents& src, const Extents& dst) override {
    return std::max(KernelPass::lay_out(src, dst), by_rows_.lay_out(dst));
  }

 private:
  static constexpr int kWidth = kChannel - 1;

  KernelCall by_rows_;
  int64_t width_;
  int64_t row_bytes_;
};

PassPtr make_kernel_pass(const Request& request, const Kernel& kernel) {
  const geometry::Windows& width = request.width;
  if (kernel.algorithm == Algorithm::sweep)
    return std::make_shared<InteriorPass>(request, kernel, width.interior());
  if (kernel.algorithm == Algorithm::rows && kernel.pattern.before == 0 &&
      width.rule().before > 0) {
    return std::make_shared<InteriorPass>(request, kernel,
                                          geometry::Range{width.interior().begin, width.outputs()});
  }
  if (kernel.algorithm != Algorithm::flat) return std::make_shared<KernelPass>(request, kernel);
  const Kernel* const rows = find_kernel(request, Algorithm::rows);
  return rows != nullptr ? std::make_shared<FlatPass>(request, kernel, *rows) : nullptr;
}

}  // namespace

std::vector<PassPtr> make_kernel_passes(const PassContext& context, const AxisList& axes) {
  if (axes.size() > 3) return {};
  const Request request(context, axes);
  std::vector<PassPtr> passes;
  for (const Algorithm algorithm : all_algorithms()) {
    const Kernel* const kernel = find_kernel(request, algorithm);
    if (kernel != nullptr) passes.push_back(make_kernel_pass(request, *kernel));
  }
  return passes;
}

}  // namespace ndpool::cpu
