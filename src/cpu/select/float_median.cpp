#include "cpu/select/float_median.hpp"

#include "cpu/nest.hpp"
#include "platform/float_scope.hpp"

namespace ndpool::cpu {

std::optional<FloatMedian> FloatMedian::of(const SelectionProblem& problem) {
  constexpr int64_t kTaps = 9;
  const Selection& selection = *problem.selection;
  if (!selection.is_float || selection.key_bytes() < 4 || !selection.from_key ||
      !selection.quantile || selection.skips_cells || selection.least_count > kTaps ||
      !FloatScope::flags_work()) {
    return std::nullopt;
  }
  const Ranks ranks = selection.quantile->ranks(kTaps);
  if (ranks.lower != kTaps / 2 || ranks.upper != kTaps / 2) return std::nullopt;

  FloatMedian median;
  median.axes_ = problem.axes;
  for (int axis = 0; axis < kAxes; ++axis) {
    const geometry::Windows& windows = problem.axes.windows[axis];
    median.interior_.set(axis, windows.interior());
    if (windows.is_identity()) continue;
    const geometry::Sliding& rule = windows.rule();
    if (!windows.is_sliding() || rule.kernel != 3 || rule.stride != 1 || rule.dilation != 1 ||
        median.inner_ >= 0) {
      return std::nullopt;
    }
    (median.outer_ < 0 ? median.outer_ : median.inner_) = axis;
  }
  if (median.inner_ < 0) return std::nullopt;
  const Kernels& kernels = *problem.machine.kernels;
  median.cell_bytes_ = selection.key_bytes();
  median.lanes_ = kernels.vector_bytes / median.cell_bytes_;
  median.kernel_ = kernels.select->float_median[median.cell_bytes_ == 4 ? 0 : 1];
  return median;
}

Box FloatMedian::run(const Block& input, const Block& dst) const {
  const Box inside = intersection(dst.box, interior_);
  // The borders take a tile each, so the rest must be worth it.
  if (inside.size[outer_] < kFloatMedianRows || 4 * volume(inside.size) < 3 * volume(dst.box.size))
    return {};
  const Box reach = axes_.reach(inside);
  if (intersection(reach, input.box).size != reach.size) return {};
  const Block src = input.part(reach);
  const Block results = dst.part(inside);
  Nest<2> nest;
  for (int axis = 0; axis < kAxes; ++axis) {
    if (axis != outer_) nest.push(inside.size[axis], {src.stride[axis], results.stride[axis]});
  }
  const int64_t cells = nest.pop_run({cell_bytes_, cell_bytes_});
  if (cells < lanes_) return {};

  FloatScope::clear(FloatScope::kInvalid);
  nest.each([&](const Nest<2>::Offsets& at) {
    kernel_({src.data + at[0],
             results.data + at[1],
             {inside.size[outer_], src.stride[outer_], results.stride[outer_]},
             cells,
             src.stride[inner_]});
  });
  return FloatScope::raised(FloatScope::kInvalid) ? Box{} : inside;
}

}  // namespace ndpool::cpu
