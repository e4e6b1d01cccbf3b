// The launches that take all axes at once, with a thread for each result: the fold and the gather.
#include "cuda/built_accumulator.hpp"
#include "cuda/pooling.hpp"

namespace ndpool::cuda {
namespace {

using Windows64 = geometry::PlainWindows<int64_t>;

/// Lists the axes whose windows or edges a thread must visit.
WalkArgs whole_window_args(const Pooling& pooling) {
  WalkArgs args = walk_args(pooling.axes);
  args.params = pooling.params;
  for (int i = 0; i < args.axis_count; ++i) {
    const Axis& axis = pooling.axes[i];
    const bool is_last_chance = args.pooled_count == 0 && i == args.axis_count - 1;
    args.axes[i].is_pooled = !axis.windows.is_identity() || axis.has_edges() || is_last_chance;
    if (args.axes[i].is_pooled) args.pooled_axes[args.pooled_count++] = i;
  }
  return args;
}

Step step_of(const Pooling& pooling, std::string kernel, WalkArgs args) {
  args.places = 1;
  for (int i = 0; i < args.axis_count; ++i)
    args.places = saturating_product(args.places, args.axes[i].size.value());
  return {pooling.addresses, {std::move(kernel), args, ceil_div(args.places, kBlockThreads)}};
}

std::string fold_kernel(const Pooling& pooling) {
  return "fold_" + counted_accumulator(pooling).name;
}

}  // namespace

WalkArgs walk_args(const std::vector<Axis>& axes) {
  WalkArgs args;
  for (const Axis& axis : axes) {
    if (!Windows64::can_hold(axis.windows)) {
      fail("output_size pools ", axis.divisors.inputs(), " cells to ", axis.divisors.outputs(),
           "; on a GPU their product must be below 2^63");
    }
    args.axes[args.axis_count++] = {.size = Divider(axis.windows.outputs()),
                                    .stride = axis.stride,
                                    .windows = Windows64(axis.windows),
                                    .divisors = Windows64(axis.divisors),
                                    .edges = Edges(axis.unpadded),
                                    .window_count = axis.divisors.outputs(),
                                    .position_count = axis.divisors.inputs()};
  }
  return args;
}

Step fold_step(const Pooling& pooling) {
  return step_of(pooling, fold_kernel(pooling), whole_window_args(pooling));
}

Step border_step(const Pooling& pooling, int axis) {
  const geometry::Windows& windows = pooling.axes[axis].unpadded;
  const geometry::Range interior = windows.interior();
  WalkArgs args = whole_window_args(pooling);
  args.axes[axis].size = Divider(windows.outputs() - interior.size());
  args.gap = {axis, interior.begin, interior.size()};
  return step_of(pooling, fold_kernel(pooling), args);
}

Step gather_step(const Pooling& pooling) {
  WalkArgs args = whole_window_args(pooling);
  for (int i = 0; i < args.axis_count; ++i) {
    // The transposed windows have an output for each padded position, not for each cell.
    if (pooling.axes[i].has_edges()) args.axes[i].size = Divider(pooling.axes[i].unpadded.inputs());
  }
  const bool sums = pooling.accumulator == kRoute || pooling.accumulator == kTotal;
  return step_of(pooling, sums ? "gather" : concat("gather_", pooling.accumulator.name), args);
}

}  // namespace ndpool::cuda
