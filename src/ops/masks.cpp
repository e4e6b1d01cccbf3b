#include "ops/masks.hpp"

#include "core/fail.hpp"
#include "ops/op_table.hpp"

namespace ndpool {

MaskLayouts layouts_of(const Masks& masks) {
  MaskLayouts layouts;
  if (masks.where) layouts.where = masks.where->layout;
  if (masks.weights) layouts.weights = masks.weights->layout;
  return layouts;
}

MaskTypes types_of(const MaskLayouts& masks) {
  if (masks.where && masks.where->dtype() != DType::boolean) {
    fail<TypeError>("where has type ", name_of(masks.where->dtype()),
                    "; it must be bool, such as the result of a comparison");
  }
  return {masks.where.has_value(),
          masks.weights ? std::optional(masks.weights->dtype()) : std::nullopt};
}

void check_masks_are(const MaskTypes& expected, const Masks& given) {
  const MaskTypes types = types_of(layouts_of(given));
  const auto check = [](std::string_view name, bool is_expected, bool is_given) {
    if (is_given == is_expected) return;
    fail(name, is_given ? " is given, but none was declared" : " is not given, but was declared",
         "; give it with every chunk, or with none");
  };
  check("where", expected.has_where, types.has_where);
  check("weights", expected.weights.has_value(), types.weights.has_value());
  if (types.weights && expected.weights && types.weights != expected.weights) {
    fail<TypeError>("weights has type ", name_of(*types.weights), "; it must be ",
                    name_of(*expected.weights), ", as declared");
  }
}

Spec with_masks(Spec spec, const MaskTypes& masks) {
  if (!masks.has_where && !masks.weights) return spec;
  const OpInfo& op = info_of(spec.op);
  if (masks.weights && !op.takes_weights) {
    fail("weights is given, but ", op.name,
         " pooling takes none; only avg and area do. To skip cells, use where");
  }
  if (op.divides && spec.divisor == Divisor::constant) {
    fail("divisor_override is ", spec.divisor_value, ", but with ",
         masks.weights ? "weights an average divides by their sum"
                       : "where an average divides by its valid cells",
         "; leave one of them out");
  }
  if (!spec.min_count) spec.min_count = 1;
  return spec;
}

Layout broadcast(std::string_view name, const Layout& mask, const Shape& shape) {
  const int lacking = shape.size() - mask.rank();
  bool fits = lacking >= 0;
  Dims strides;
  for (int axis = 0; axis < shape.size() && fits; ++axis) {
    const std::int64_t length = axis < lacking ? 1 : mask.shape()[axis - lacking];
    fits = length == 1 || length == shape[axis];
    strides.push_back(length == 1 ? 0 : mask.byte_strides()[axis - lacking]);
  }
  if (!fits) {
    fail(name, " has shape ", mask.shape(), ", which does not broadcast to the input's ", shape,
         "; counted from the last axis, give each the input's length or 1");
  }
  return Layout::from_byte_strides(mask.dtype(), shape, strides);
}

}  // namespace ndpool
