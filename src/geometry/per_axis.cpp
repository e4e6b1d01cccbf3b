#include "geometry/per_axis.hpp"

#include <ostream>
#include <utility>

#include "core/arithmetic.hpp"

namespace ndpool {

std::ostream& operator<<(std::ostream& out, const PerAxis& values) {
  if (values.is_scalar()) return out << values.values()[0];
  const char* separator = "";
  out << '(';
  for (const int64_t value : values.values()) {
    out << std::exchange(separator, ", ");
    if (value == PerAxis::kNone) {
      out << "None";
    } else {
      out << value;
    }
  }
  return out << ')';
}

namespace geometry {

Field size_field(const Spec& spec) {
  const bool by_output =
      !spec.kernel.is_set() || (spec.kernel.is_scalar() && spec.output_size.is_set());
  return by_output ? Field{"output_size", spec.output_size} : Field{"kernel", spec.kernel};
}

void check_list_lengths(const Spec& spec, int axis_count) {
  for (const Field& field :
       {Field{"kernel", spec.kernel}, Field{"output_size", spec.output_size},
        Field{"stride", spec.stride}, Field{"dilation", spec.dilation},
        Field{"padding", spec.padding.before}, Field{"padding", spec.padding.after}}) {
    const PerAxis& list = field.values;
    if (list.is_set() && !list.is_scalar() && list.values().size() != axis_count) {
      fail(field.name, " is ", list, " but ", axis_count,
           axis_count == 1 ? " axis is" : " axes are",
           " pooled; give a single number, or one entry per pooled axis");
    }
  }
}

Sliding sliding_rule(const Spec& spec, int position) {
  Sliding rule;
  rule.kernel = spec.kernel.get(position, 1);
  rule.stride = spec.stride.get(position, rule.kernel);
  rule.dilation = spec.dilation.get(position, 1);
  rule.before = spec.padding.before.get(position, 0);
  rule.after = spec.padding.after.get(position, 0);
  checked(Int128{rule.kernel - 1} * rule.dilation + 1, "the span of kernel ", rule.kernel,
          " with dilation ", rule.dilation);
  return rule;
}

}  // namespace geometry
}  // namespace ndpool
