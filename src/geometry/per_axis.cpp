#include "geometry/per_axis.hpp"

#include <ostream>
#include <utility>

#include "core/arithmetic.hpp"
#include "ops/pad_modes.hpp"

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
  const auto check = [&](std::string_view name, const PerAxis& list, const auto& shown) {
    if (list.is_set() && !list.is_scalar() && list.values().size() != axis_count) {
      fail(name, " is ", shown, " but ", axis_count, axis_count == 1 ? " axis is" : " axes are",
           " pooled; give a single ", name == "pad_mode" ? "mode" : "number",
           ", or one entry per pooled axis");
    }
  };
  for (const Field& field :
       {Field{"kernel", spec.kernel}, Field{"output_size", spec.output_size},
        Field{"stride", spec.stride}, Field{"dilation", spec.dilation},
        Field{"padding", spec.padding.before}, Field{"padding", spec.padding.after}}) {
    check(field.name, field.values, field.values);
  }
  check("pad_mode", spec.pad_mode.codes(), spec.pad_mode);
}

Sliding sliding_rule(const Spec& spec, int position) {
  Sliding rule;
  rule.kernel = spec.kernel.get(position, 1);
  rule.stride = spec.stride.get(position, rule.kernel);
  rule.dilation = spec.dilation.get(position, 1);
  rule.before = spec.padding.before.get(position, 0);
  rule.after = spec.padding.after.get(position, 0);
  rule.mode = spec.pad_mode.get(position);
  checked(Int128{rule.kernel - 1} * rule.dilation + 1, "the span of kernel ", rule.kernel,
          " with dilation ", rule.dilation);
  return rule;
}

}  // namespace geometry
}  // namespace ndpool
