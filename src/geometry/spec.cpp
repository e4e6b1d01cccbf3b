#include "ndpool/spec.hpp"

#include "core/arithmetic.hpp"
#include "geometry/per_axis.hpp"
#include "geometry/resolve.hpp"
#include "geometry/sizes.hpp"
#include "ops/op_table.hpp"
#include "ops/pad_modes.hpp"
#include "ops/valid_cells.hpp"

namespace ndpool {
namespace {

template <class Enum>
void check_enum(std::string_view name, Enum value, Enum last) {
  if (value < Enum{} || value > last) {
    fail(name, " is ", static_cast<int>(value), "; use one of its named values");
  }
}

void check_at_least(std::string_view name, const PerAxis& list, int64_t least,
                    bool allows_none = false) {
  for (const int64_t value : list.values()) {
    if (value == PerAxis::kNone && allows_none && !list.is_scalar()) continue;
    if (value < least) fail(name, " is ", list, "; every entry must be at least ", least);
    checked(value, name, ' ', list);
  }
}

bool differs_from(const PerAxis& list, int position, int64_t neutral) {
  return list.get(position, neutral) != neutral;
}

/// Each axis has one kind of window, and only sliding ones have a stride, dilation or padding.
void check_window_kinds(const Spec& spec, int axis_count) {
  for (int i = 0; i < axis_count; ++i) {
    const bool slides = differs_from(spec.kernel, i, 0);
    if (slides && differs_from(spec.output_size, i, 0)) {
      fail("kernel is ", spec.kernel, " and output_size is ", spec.output_size,
           "; give each axis only one of them");
    }
    if (slides) {
      geometry::sliding_rule(spec, i);
      continue;
    }
    // Beside a kernel, a single value is meant for the sliding axes alone.
    const auto refuse = [&](std::string_view name, const PerAxis& list, int64_t neutral) {
      if (differs_from(list, i, neutral) && !(list.is_scalar() && spec.kernel.is_set())) {
        fail(name, " is ", list, ", but only an axis with a kernel has one; leave it out or give ",
             neutral);
      }
    };
    refuse("stride", spec.stride, 1);
    refuse("dilation", spec.dilation, 1);
    refuse("padding", spec.padding.before, 0);
    refuse("padding", spec.padding.after, 0);
  }
}

}  // namespace

void Spec::validate() const {
  check_op_fields(*this);
  check_valid_cell_fields(*this);
  check_pad_fields(*this);
  check_enum("rounding", rounding, Rounding::floor_drop);
  check_enum("divisor", divisor, Divisor::input_if_symmetric);
  check_enum("padding mode", padding.mode, Padding::Mode::keep_length);
  check_enum("index_base", index_base, IndexBase::tensor_column_major);
  if (min_rank < 0 || min_rank > max_rank || max_rank > kMaxRank) {
    fail("min_rank is ", min_rank, " and max_rank is ", max_rank,
         "; they must be in order, from 0 to ", kMaxRank);
  }
  if (!kernel.is_set() && !output_size.is_set()) {
    fail("kernel and output_size are both unset; give a kernel for sliding windows, ",
         "or an output_size for adaptive ones");
  }
  check_at_least("kernel", kernel, 1, true);
  check_at_least("output_size", output_size, 1, true);
  check_at_least("stride", stride, 1);
  check_at_least("dilation", dilation, 1);
  check_at_least("padding", padding.before, 0);
  check_at_least("padding", padding.after, 0);
  if (padding.mode != Padding::Mode::given) {
    if (padding.before.is_set() || padding.after.is_set()) {
      fail("padding has both an automatic mode and amounts; give only one");
    }
    if (!kernel.is_set()) fail("padding is automatic, but only a kernel has any; leave it out");
    if (geometry::ignores_dilation(padding.mode) && geometry::drops_last_window(rounding)) {
      fail("padding same_undilated and keep_length never drop a window; ",
           "use rounding floor or ceil_keep");
    }
  }

  const PerAxis& size = geometry::size_field(*this).values;
  if (!axes.empty() || !size.is_scalar()) {
    const int axis_count = axes.empty() ? size.values().size() : axes.size();
    geometry::check_list_lengths(*this, axis_count);
    check_window_kinds(*this, axis_count);
  } else {  // The number of axes depends on the input. Entries past a list's end are unset.
    check_window_kinds(*this, kMaxRank);
  }

  if (divisor == Divisor::constant) {
    if (divisor_value == 0) fail("the divisor is 0; give a non-zero divisor_override");
    checked(divisor_value, "the divisor ", divisor_value);
  }
}

Shape Spec::output_shape(const Shape& input) const {
  return geometry::resolve(*this, input).output_shape();
}

Layout Spec::output_layout(const Layout& input) const {
  const Shape shape = output_shape(input.shape());
  return Layout::like(input, result_type(*this, input.dtype()), shape);
}

}  // namespace ndpool
