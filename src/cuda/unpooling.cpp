// The launches of the kernel that follows indices.
#include "core/layout.hpp"
#include "cuda/pooling.hpp"
#include "cuda/schedule.hpp"

namespace ndpool::cuda {
namespace {

/// A thread for each of the problem's indices. `unpooled` are the strides that they lead through.
UnpoolArgs following(const Problem& problem, const Layout& values, const Dims& unpooled,
                     const Dims& owners) {
  const geometry::Geometry& geometry = problem.geometry;
  UnpoolArgs args{.element_bytes = static_cast<int32_t>(size_of(values.dtype())),
                  .index_type = problem.indices.dtype(),
                  .threads = values.element_count(),
                  .plane_cells = 1,
                  .axes = {}};
  Dims order = values.shape();
  int64_t plane_values = 1;
  for (int axis = geometry.rank - 1; axis >= 0; --axis) {
    order[axis] = geometry.pooled[axis] ? plane_values : 0;
    if (!geometry.pooled[axis]) continue;
    plane_values *= values.shape()[axis];
    args.plane_cells *= geometry.windows[axis].inputs();
  }
  if (problem.task != Task::forward_with_indices && plane_values > UINT32_MAX) {
    fail("indices has ", plane_values, " cells in each plane; on a GPU the limit is 2^32 - 1");
  }

  const Dims pitches = index_pitches(geometry);
  const Dims walk = memory_order(problem.indices);
  for (int i = walk.size() - 1; i >= 0; --i) {
    const auto axis = static_cast<int>(walk[i]);
    args.axes[args.axis_count++] = {
        .size = Divider(values.shape()[axis]),
        .is_in_plane = geometry.pooled[axis],
        .pitch = Divider(std::max<int64_t>(pitches[axis], 1)),
        .length = Divider(std::max<int64_t>(geometry.windows[axis].inputs(), 1)),
        .values = element_strides(values)[axis],
        .indices = element_strides(problem.indices)[axis],
        .unpooled = unpooled[axis],
        .owners = owners[axis],
        .order = order[axis]};
  }
  return args;
}

UnpoolArgs covering(const Layout& array) {
  geometry::Geometry cells{.rank = array.rank()};
  std::array<Offsets, kMaxRank> strides{};
  for (int axis = 0; axis < array.rank(); ++axis) {
    cells.windows[axis] = geometry::Windows::identity(array.shape()[axis]);
    strides[axis].dest = element_strides(array)[axis];
  }
  UnpoolArgs args{.element_bytes = static_cast<int32_t>(size_of(array.dtype())),
                  .threads = array.element_count(),
                  .axes = {}};
  for (const Axis& axis : canonical_axes(cells, array, strides)) {
    args.axes[args.axis_count].size = Divider(axis.windows.inputs());
    args.axes[args.axis_count++].unpooled = axis.stride.dest;
  }
  return args;
}

void add(UnpoolArgs::Step step, UnpoolArgs args, const Addresses& addresses, Schedule& schedule) {
  args.step = step;
  schedule.steps.push_back({addresses, {"unpool", args, ceil_div(args.threads, kBlockThreads)}});
}

}  // namespace

void add_unpooling(const Problem& problem, Schedule& schedule) {
  const bool is_forward = problem.task == Task::unpool;
  const Layout& values = is_forward ? problem.input : problem.grad_input;
  const Layout& unpooled = is_forward ? problem.output : problem.grad_output;
  Addresses addresses{{is_forward ? Address::input : Address::grad_output},
                      {is_forward ? Address::output : Address::grad_input},
                      {Address::saved_indices}};
  if (is_forward) add(UnpoolArgs::Step::zero, covering(unpooled), addresses, schedule);
  if (values.element_count() == 0) return;

  const Layout owners = Layout::like(problem.indices, DType::int32, unpooled.shape());
  addresses.owners = schedule.reserve(owners.element_count(), sizeof(uint32_t));
  const UnpoolArgs args =
      following(problem, values, element_strides(unpooled), element_strides(owners));
  using enum UnpoolArgs::Step;
  for (const auto step : {reset, claim, is_forward ? scatter : gather}) {
    add(step, args, addresses, schedule);
  }
}

void add_rebase(const Problem& problem, Schedule& schedule) {
  // The new index is an offset in an array that holds the planes one after another.
  const geometry::Geometry& geometry = problem.geometry;
  const bool transposes = problem.spec.index_base == IndexBase::tensor_column_major;
  Dims strides = geometry.output_shape();
  int64_t cells = 1;
  for (const bool in_plane : {true, false}) {
    for (int i = 0; i < geometry.rank; ++i) {
      const int axis = in_plane && transposes ? i : geometry.rank - 1 - i;
      if (geometry.pooled[axis] != in_plane) continue;
      strides[axis] = cells;
      cells *= geometry.windows[axis].inputs();
    }
  }
  add(UnpoolArgs::Step::rebase, following(problem, problem.output, strides, strides),
      {.side = {Address::indices}}, schedule);
}

}  // namespace ndpool::cuda
