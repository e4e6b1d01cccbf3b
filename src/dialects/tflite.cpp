// The pooling operators of LiteRT, formerly TensorFlow Lite, by the names of its schema.
#include <array>

#include "core/fail.hpp"
#include "dialects/dialects.hpp"

namespace ndpool::dialects {
namespace {

constexpr std::array<std::string_view, 2> kTfliteOperators{"AVERAGE_POOL_2D", "MAX_POOL_2D"};
// These two are in the order of the schema's enums.
constexpr std::array<std::string_view, 2> kTflitePaddings{"SAME", "VALID"};
constexpr std::array<std::string_view, 6> kActivations{"NONE",  "RELU", "RELU_N1_TO_1",
                                                       "RELU6", "TANH", "SIGN_BIT"};
/// Only the max takes the last.
constexpr std::array<std::string_view, 4> kTensorTypes{"FLOAT32", "INT8", "UINT8", "INT16"};

/// An enum of the schema, by its name or its number. The default is 0, as in a file.
int read_schema_enum(Fields& attributes, std::string_view name, Names names) {
  const auto field = attributes.find(name);
  if (!field) return 0;
  const auto* number = field->get_if<std::int64_t>();
  return number != nullptr ? checked_position(name, names, *number) : field->choice(names);
}

/// LiteRT averages the stored integers, whatever their scale and zero point, and rounds halves away
/// from zero. ndpool's plain average rounds them to even, so the type has no default.
std::optional<Quantization> read_average_type(Fields& attributes) {
  const auto type = attributes.find("type");
  const Names types = Names(kTensorTypes).first(3);
  if (!type) {
    fail("type is missing, and decides how LiteRT rounds an average; give the input's: ",
         alternatives(types));
  }
  if (type->choice(types) == 0) return std::nullopt;
  return Quantization{.rounding = Quantization::Rounding::half_away};
}

}  // namespace

Layer read_tflite(const Request& request) {
  Fields& attributes = request.attributes;
  const auto size = [&](std::string_view name) { return attributes.require(name).integer(1); };
  Spec spec{.op = request.layer_among(kTfliteOperators) == 0 ? Op::avg : Op::max,
            .kernel = {size("filter_height"), size("filter_width")},
            .stride = {size("stride_h"), size("stride_w")}};
  place_axes(spec, 1, 2, 4);
  if (read_schema_enum(attributes, "padding", kTflitePaddings) == 0)
    spec.padding = Padding::Mode::same_upper;
  if (const int code = read_schema_enum(attributes, "fused_activation_function", kActivations)) {
    fail("fused_activation_function is ", kActivations.at(code),
         ", which is no part of a pooling; leave it out, and apply it to the result");
  }
  if (spec.op == Op::avg) {
    spec.divisor = Divisor::input;
    spec.quantization = read_average_type(attributes);
  } else {
    attributes.choice("type", kTensorTypes, 0);
  }
  return {spec};
}

}  // namespace ndpool::dialects
