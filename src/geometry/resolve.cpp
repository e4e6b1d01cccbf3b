#include "geometry/resolve.hpp"

#include "core/arithmetic.hpp"
#include "geometry/spec_fields.hpp"

namespace ndpool::geometry {
namespace {

void set_automatic_padding(Padding::Mode mode, int64_t length, Sliding& rule) {
  if (mode == Padding::Mode::causal) {
    rule.before = rule.span() - 1;
    return;
  }
  const int64_t last_start = (ceil_div(length, rule.stride) - 1) * rule.stride;
  const int64_t total = std::max<int64_t>(0, last_start + rule.span() - length);
  rule.before = mode == Padding::Mode::same_upper ? total / 2 : total - total / 2;
  rule.after = total - rule.before;
}

Windows sliding_windows(const Spec& spec, int position, int axis, int64_t length) {
  Sliding rule = sliding_rule(spec, position);
  const Padding::Mode mode = spec.padding.mode;
  if (mode != Padding::Mode::given) set_automatic_padding(mode, length, rule);

  const int64_t padded =
      checked(Int128{length} + rule.before + rule.after, "the padded length of axis ", axis);
  // "Same" fixes the number of outputs, so rounding has no say.
  const bool is_same = mode == Padding::Mode::same_upper || mode == Padding::Mode::same_lower;
  const Rounding rounding = is_same ? Rounding::floor : spec.rounding;
  const int64_t room = padded - rule.span();
  int64_t outputs = 1 + (rounding == Rounding::floor ? floor_div(room, rule.stride)
                                                     : ceil_div(room, rule.stride));
  if (rounding == Rounding::ceil && (outputs - 1) * rule.stride >= length + rule.before) --outputs;
  if (outputs < 1) {
    fail("no window fits on axis ", axis, ": its padded length is ", padded,
         " and the window spans ", rule.span(),
         "; use a smaller kernel or dilation, or more padding");
  }
  return Windows::sliding(length, outputs, rule);
}

void refuse_empty_windows(const Windows& windows, int axis) {
  if (windows.inputs() == 0) {
    fail("axis ", axis, " has length 0, so its windows hold no input cell; pool other axes");
  }
  const int64_t empty = windows.first_empty();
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
  for (int position = 0; position < axes.size(); ++position) {
    const auto axis = static_cast<int>(axes[position]);
    Windows& windows = geometry.windows[axis];
    geometry.pooled[axis] = true;
    if (const int64_t outputs = spec.output_size.get(position, 0); outputs > 0) {
      windows = Windows::adaptive(input[axis], outputs);
    } else if (spec.kernel.get(position, 0) > 0) {
      windows = sliding_windows(spec, position, axis, input[axis]);
    }
    if (!spec.allow_empty_windows) refuse_empty_windows(windows, axis);
    const int64_t taps = windows.is_sliding() ? windows.rule().kernel : windows.max_taps();
    window_cells = checked(Int128{window_cells} * taps, "the number of cells in a window");
  }
  return geometry;
}

}  // namespace ndpool::geometry
