#include "geometry/resolve.hpp"

#include "core/arithmetic.hpp"
#include "geometry/per_axis.hpp"
#include "geometry/sizes.hpp"
#include "ops/op_table.hpp"
#include "ops/pad_modes.hpp"
#include "ops/valid_cells.hpp"

namespace ndpool::geometry {
namespace {

void check_rank(const Spec& spec, int rank) {
  if (rank >= spec.min_rank && rank <= spec.max_rank) return;
  const std::string wanted = spec.min_rank == spec.max_rank
                                 ? concat(spec.min_rank)
                                 : concat(spec.min_rank, " to ", spec.max_rank);
  fail("the input has rank ", rank, " but this layer takes rank ", wanted,
       "; give it the batch, channel and spatial axes that its framework expects");
}

Windows sliding_windows(const Spec& spec, int position, int axis, int64_t length) {
  Sliding rule = sliding_rule(spec, position);
  const auto [outputs, before, after] =
      sliding_sizes(rule, spec.padding.mode, spec.rounding, length);
  rule.before = before;
  rule.after = after;
  const int64_t padded =
      checked(Int128{length} + before + after, "the padded length of axis ", axis);
  if (outputs < 1) {
    fail("no window fits on axis ", axis, ": its padded length is ", padded,
         " and the window spans ", rule.span(),
         "; use a smaller kernel or dilation, or more padding");
  }
  if (length == 0 && padded > 0 && rule.mode != PadMode::none && rule.mode != PadMode::constant) {
    fail("pad_mode is ", name_of(rule.mode), " but axis ", axis,
         " has length 0, so its padding has no cell to copy; use constant, or pool other axes");
  }
  return Windows::sliding(length, outputs, rule);
}

void refuse_empty_windows(const Windows& windows, int axis) {
  const Windows padded = windows.padded();
  if (padded.inputs() == 0 && windows.outputs() > 0) {
    fail("axis ", axis, " has length 0, so its windows hold no input cell; pool other axes");
  }
  const int64_t empty = padded.first_empty();
  if (empty < 0) return;
  const Sliding& rule = windows.rule();
  fail("window ", empty, " on axis ", axis, " holds no input cell (length ", windows.inputs(),
       ", kernel ", rule.kernel, ", dilation ", rule.dilation, ", padding ", rule.before,
       " before and ", rule.after, " after); use less padding, or set allow_empty_windows");
}

}  // namespace

Shape Geometry::output_shape() const {
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(windows[axis].outputs());
  return shape;
}

Dims pooled_axes(const Spec& spec, int rank) {
  check_rank(spec, rank);
  Dims axes;
  for (const int64_t given : spec.axes) {
    if (given < -rank || given >= rank) {
      fail("axes is ", spec.axes, " but the input has ", rank, " axes; use values from ", -rank,
           " to ", rank - 1);
    }
    const int64_t axis = given < 0 ? given + rank : given;
    if (std::find(axes.begin(), axes.end(), axis) != axes.end()) {
      fail("axes is ", spec.axes, ", which names axis ", axis, " twice; name each axis once");
    }
    axes.push_back(axis);
  }
  if (!axes.empty()) return axes;

  const Field size = size_field(spec);
  if (size.values.is_scalar() && rank < 3) {
    fail("without axes, a single ", size.name, " (", size.values, ") or global pooling applies ",
         "to every axis after the first two, but the input has only ", rank,
         "; write axes=(-1,) or a sequence such as ", size.name, "=(", size.values,
         ",) to pool the last axis");
  }
  const int count = size.values.is_scalar() ? rank - 2 : size.values.values().size();
  if (count > rank) {
    fail(size.name, " is ", size.values, " but the input has only ", rank,
         " axes; give at most one entry per axis");
  }
  for (int axis = rank - count; axis < rank; ++axis) axes.push_back(axis);
  return axes;
}

Windows resolve_axis(const Spec& spec, int position, int axis, int64_t length) {
  Windows windows = Windows::identity(length);
  if (const int64_t outputs = spec.output_size.get(position, 0); outputs > 0) {
    windows = Windows::adaptive(length, outputs);
  } else if (spec.kernel.get(position, 0) > 0) {
    windows = sliding_windows(spec, position, axis, length);
  }
  if (!allows_empty_windows(spec)) refuse_empty_windows(windows, axis);
  return windows;
}

Geometry resolve(const Spec& spec, const Shape& input) {
  spec.validate();
  Geometry geometry;
  geometry.rank = input.size();
  for (int axis = 0; axis < input.size(); ++axis) {
    if (input[axis] < 0) fail("shape is ", input, "; lengths must not be negative");
    geometry.windows[axis] = Windows::identity(checked(input[axis], "a length of shape ", input));
  }

  const Dims axes = pooled_axes(spec, input.size());
  check_list_lengths(spec, axes.size());
  int64_t window_cells = 1;
  bool symmetric = true;
  for (int position = 0; position < axes.size(); ++position) {
    const auto axis = static_cast<int>(axes[position]);
    const Windows& windows = geometry.windows[axis] =
        resolve_axis(spec, position, axis, input[axis]);
    geometry.pooled[axis] = true;
    if (info_of(spec.op).weighs_areas) {
      checked(Int128{windows.area_units().cell} * windows.inputs(),
              "the least common multiple of the lengths of axis ", axis, " before and after");
    }
    symmetric = symmetric && windows.rule().before == windows.rule().after;
    const int64_t taps = windows.is_sliding() ? windows.rule().kernel : windows.max_taps();
    window_cells = checked(Int128{window_cells} * taps, "the number of cells in a window");
  }
  geometry.divisor = spec.divisor;
  if (counts_valid_cells(spec)) {
    geometry.divisor = Divisor::input;
  } else if (spec.divisor == Divisor::input_if_symmetric) {
    geometry.divisor = symmetric ? Divisor::input : Divisor::padded;
  }
  return geometry;
}

}  // namespace ndpool::geometry
