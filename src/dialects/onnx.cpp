// ONNX's pooling operators, as the standard defines them at each opset, and the two quantised ones
// of the domain com.microsoft, as ONNX Runtime computes them.
#include <array>
#include <charconv>
#include <climits>

#include "core/arithmetic.hpp"
#include "core/text.hpp"
#include "dialects/dialects.hpp"

namespace ndpool::dialects {
namespace {

constexpr std::array<std::string_view, 8> kOnnxLayers{"MaxPool",
                                                      "AveragePool",
                                                      "LpPool",
                                                      "GlobalMaxPool",
                                                      "GlobalAveragePool",
                                                      "GlobalLpPool",
                                                      "QLinearAveragePool",
                                                      "QLinearGlobalAveragePool"};

/// The opsets that gave an operator its later attributes.
struct Operator {
  Op op;
  int ceil_mode_since;
  int dilations_since;
  /// The standard's sizes do not depend on ceil_mode if auto_pad is set.
  bool valid_obeys_ceil_mode = false;
};
constexpr int kNever = 0;
constexpr std::array<Operator, 3> kOperators{
    {{Op::max, 10, 10}, {Op::avg, 10, 19}, {Op::lp, 18, 18}}};
constexpr Operator kQLinearOperator{Op::avg, 1, kNever, true};

/// The last opset that changed pooling: from it on, ceil mode drops a window past the input.
constexpr int kDroppingOpset = 22;

constexpr std::array<std::string_view, 4> kAutoPads{"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"};
enum class AutoPad { not_set, valid, same_upper, same_lower };

struct Node {
  Fields& attributes;
  int opset;

  /// Whether this opset has `name`. Throws `Error` if it does not and `name` is given.
  [[nodiscard]] bool knows(std::string_view name, int since) const {
    if (opset < since && attributes.has(name)) {
      fail(name, " is unknown to this operator at opset ", opset, "; leave it out, or use opset ",
           since, " or later");
    }
    return opset >= since;
  }

  [[nodiscard]] bool flag(std::string_view name, int since) const {
    return knows(name, since) && attributes.flag(name, false);
  }
};

/// All beginnings, then all ends.
Padding read_pads(const Field& pads, int axes) {
  const std::vector<Field> amounts = pads.elements();
  if (std::ssize(amounts) != 2 * axes) {
    pads.refuse(concat("a list of ", 2 * axes, " whole numbers: all beginnings, then all ends"));
  }
  Dims before;
  Dims after;
  for (int i = 0; i < axes; ++i) {
    before.push_back(amounts[i].integer(0));
    after.push_back(amounts[axes + i].integer(0));
  }
  return Padding::sides(before, after);
}

void read_window(const Node& node, const Operator& traits, Spec& spec) {
  Fields& attributes = node.attributes;
  spec.kernel = attributes.require("kernel_shape").integers(0, 1);
  const int axes = spec.kernel.values().size();
  spec.stride = attributes.integers("strides", axes, 1);
  spec.dilation =
      traits.dilations_since != kNever && node.knows("dilations", traits.dilations_since)
          ? attributes.integers("dilations", axes, 1)
          : repeated(axes, 1);
  spec.allow_empty_windows = true;

  const Padding none = Padding::sides(repeated(axes, 0), repeated(axes, 0));
  const auto pads = attributes.find("pads");
  spec.padding = pads ? read_pads(*pads, axes) : none;
  const auto auto_pad = static_cast<AutoPad>(attributes.choice("auto_pad", kAutoPads, 0));
  const bool ceil_mode = node.flag("ceil_mode", traits.ceil_mode_since);
  if (ceil_mode && (auto_pad == AutoPad::not_set ||
                    (auto_pad == AutoPad::valid && traits.valid_obeys_ceil_mode))) {
    spec.rounding = node.opset >= kDroppingOpset ? Rounding::ceil : Rounding::ceil_keep;
  }
  if (auto_pad == AutoPad::not_set) return;
  if (pads && !(auto_pad == AutoPad::valid && spec.padding == none)) {
    pads->refuse("left out when auto_pad is set");
  }
  if (auto_pad == AutoPad::same_upper) spec.padding = Padding::Mode::same_upper;
  if (auto_pad == AutoPad::same_lower) spec.padding = Padding::Mode::same_lower;
}

/// A node has these four as inputs, which attributes stand for here.
Quantization read_qlinear_inputs(Fields& attributes) {
  const auto zero_point = [&](std::string_view name) {
    const auto field = attributes.find(name);
    return field ? field->integer(INT8_MIN) : 0;
  };
  return {.scale = attributes.require("x_scale").positive_number(),
          .zero_point = zero_point("x_zero_point"),
          .output_scale = attributes.require("y_scale").positive_number(),
          .output_zero_point = zero_point("y_zero_point")};
}

/// These operators are the same at every opset of the standard.
Spec read_qlinear(Fields& attributes, bool is_global) {
  Spec spec{.op = Op::avg, .quantization = read_qlinear_inputs(attributes)};
  const int first_axis = attributes.flag("channels_last", false) ? 1 : 2;
  if (is_global) {
    spec.output_size = 1;
    spec.min_rank = 3;
    // No spec can say "every axis but the first and the last" without knowing how many there are.
    const auto rank = attributes.find("rank");
    if (!rank && first_axis == 2) return spec;
    const auto axes = static_cast<int>(std::min<int64_t>(rank ? rank->integer(3) : 4, INT_MAX)) - 2;
    place_axes(spec, first_axis, axes, axes + 2);
    return spec;
  }
  read_window({attributes, kDroppingOpset}, kQLinearOperator, spec);
  const int axes = spec.kernel.values().size();
  place_axes(spec, first_axis, axes, axes + 2);
  spec.divisor = attributes.flag("count_include_pad", false) ? Divisor::kernel : Divisor::input;
  return spec;
}

}  // namespace

int onnx_opset(std::string_view version) {
  if (version.empty()) return kDroppingOpset;
  int opset = 0;
  const auto [end, error] = std::from_chars(version.begin(), version.end(), opset);
  if (error != std::errc{} || end != version.end() || opset < 1) {
    fail("version is ", in_quotes(version), "; it must be an opset, such as 22");
  }
  return opset;
}

Shape onnx_unpooled_shape(const Attributes& attributes, const Shape& input) {
  Fields fields(attributes);
  const Dims kernel = fields.require("kernel_shape").integers(0, 1);
  const int axes = kernel.size();
  const Dims strides = fields.integers("strides", axes, 1);
  const auto pads = fields.find("pads");
  const Padding padding = pads ? read_pads(*pads, axes) : Padding();
  fields.refuse_unknown();
  if (input.size() != axes + 2) {
    fail("the input has shape ", input, " but kernel_shape is ", kernel,
         "; give a batch, channels and an axis for each entry");
  }
  Shape output = input;
  for (int i = 0; i < axes; ++i) {
    const Int128 padded = Int128{input[i + 2] - 1} * strides[i] + kernel[i];
    output[i + 2] = checked(padded - padding.before.get(i, 0) - padding.after.get(i, 0),
                            "the unpooled length of axis ", i + 2);
    if (output[i + 2] < 0) fail("the pads leave axis ", i + 2, " no cells; use smaller pads");
  }
  return output;
}

Layer read_onnx(const Request& request) {
  const int position = request.layer_among(kOnnxLayers);
  const Node node{request.attributes, onnx_opset(request.version)};
  if (request.layer.starts_with("QLinear"))
    return {read_qlinear(node.attributes, request.layer.starts_with("QLinearGlobal"))};

  const Operator& traits = kOperators[position % 3];
  Spec spec{.op = traits.op};
  if (spec.op == Op::lp) {
    if (const auto p = node.attributes.find("p")) {
      spec.p = node.opset == 1 ? p->positive_number() : static_cast<double>(p->integer(1));
    }
  }
  if (request.layer.starts_with("Global")) {
    spec.output_size = 1;
    spec.min_rank = 3;
    return {spec};
  }
  read_window(node, traits, spec);
  const int axes = spec.kernel.values().size();
  place_axes(spec, 2, axes, axes + 2);
  if (spec.op == Op::avg && !node.flag("count_include_pad", 7)) spec.divisor = Divisor::input;
  if (spec.op != Op::max) return {spec};
  spec.index_base =
      node.flag("storage_order", 8) ? IndexBase::tensor_column_major : IndexBase::tensor;
  // A node asks for Indices by naming a second output, which attributes alone cannot do.
  return {spec, int64_if(node.flag("return_indices", 8))};
}

}  // namespace ndpool::dialects
