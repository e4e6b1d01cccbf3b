// The pooling modules of torch.nn.
#include <array>

#include "core/arithmetic.hpp"
#include "dialects/dialects.hpp"

namespace ndpool::dialects {
namespace {

/// In rows of three, one for each `Family`.
constexpr std::array<std::string_view, 15> kTorchLayers{
    "MaxPool1d",         "MaxPool2d",         "MaxPool3d",         "AvgPool1d",
    "AvgPool2d",         "AvgPool3d",         "LPPool1d",          "LPPool2d",
    "LPPool3d",          "AdaptiveMaxPool1d", "AdaptiveMaxPool2d", "AdaptiveMaxPool3d",
    "AdaptiveAvgPool1d", "AdaptiveAvgPool2d", "AdaptiveAvgPool3d"};
enum class Family { max, avg, lp, adaptive_max, adaptive_avg };

/// PyTorch spreads a list of one over all axes too, and takes an empty one for the default.
Dims per_axis(const std::optional<Field>& field, int64_t least, const Dims& fallback) {
  if (!field) return fallback;
  if (const auto* list = field->get_if<Attribute::List>(); list != nullptr && list->size() < 2) {
    return list->empty() ? fallback : repeated(fallback.size(), field->integers(1, least)[0]);
  }
  return field->integer_or_integers(fallback.size(), least);
}

void read_torch_window(Fields& attributes, int axes, Spec& spec) {
  const Field kernel_size = attributes.require("kernel_size");
  const Dims kernel = per_axis(kernel_size, 1, repeated(axes, 0));
  if (kernel[0] == 0) kernel_size.refuse("a size, or one for each axis");
  spec.kernel = kernel;
  spec.stride = per_axis(attributes.find("stride"), 1, kernel);
  if (attributes.flag("ceil_mode", false)) spec.rounding = Rounding::ceil;
}

void read_padding(Fields& attributes, int axes, Spec& spec) {
  const auto field = attributes.find("padding");
  const Dims padding = per_axis(field, 0, repeated(axes, 0));
  for (int i = 0; i < axes; ++i) {
    if (padding[i] > spec.kernel.values()[i] / 2) {
      field->refuse(concat("at most half of kernel_size ", spec.kernel.values()));
    }
  }
  spec.padding = Padding::sides(padding, padding);
}

void read_dilation(Fields& attributes, int axes, Spec& spec) {
  const Dims ones = repeated(axes, 1);
  spec.dilation = per_axis(attributes.find("dilation"), 1, ones);
  // Taps far enough apart can straddle the whole input.
  spec.allow_empty_windows = spec.dilation.values() != ones;
}

void read_divisor(Fields& attributes, int axes, Spec& spec) {
  if (!attributes.flag("count_include_pad", true)) spec.divisor = Divisor::input;
  if (axes == 1) return;
  if (const auto divisor = attributes.find("divisor_override")) {
    spec.divisor = Divisor::constant;
    spec.divisor_value = divisor->integer(-kMaxExtent);
  }
}

void read_norm(Fields& attributes, int axes, Spec& spec) {
  spec.p = attributes.require("norm_type").positive_number();
  if (spec.rounding == Rounding::ceil && spec.stride.values() != repeated(axes, 1)) {
    fail("ceil_mode is true, and LPPool then scales up a window that hangs over the end, which ",
         "ndpool's Lp norm does not; for the plain norm use the onnx dialect's LpPool");
  }
}

/// None keeps an axis as it is.
Dims read_output_size(const Field& field, int axes) {
  if (!field.is_list()) return field.integer_or_integers(axes, 1);
  const std::vector<Field> entries = field.elements();
  if (std::ssize(entries) != axes) field.refuse(concat("a size, or a list of ", axes));
  Dims sizes;
  for (const Field& entry : entries) {
    sizes.push_back(entry.is_null() ? PerAxis::kNone : entry.integer(1));
  }
  return sizes;
}

}  // namespace

Layer read_torch(const Request& request) {
  const int position = request.layer_among(kTorchLayers);
  const auto family = static_cast<Family>(position / 3);
  const int axes = position % 3 + 1;
  Fields& attributes = request.attributes;

  // The batch axis is optional.
  Spec spec{.min_rank = axes + 1, .max_rank = axes + 2};
  switch (family) {
    case Family::max:
      read_torch_window(attributes, axes, spec);
      read_padding(attributes, axes, spec);
      read_dilation(attributes, axes, spec);
      break;
    case Family::avg:
      spec.op = Op::avg;
      read_torch_window(attributes, axes, spec);
      read_padding(attributes, axes, spec);
      read_divisor(attributes, axes, spec);
      break;
    case Family::lp:
      spec.op = Op::lp;
      read_torch_window(attributes, axes, spec);
      read_norm(attributes, axes, spec);
      break;
    case Family::adaptive_avg: spec.op = Op::avg; [[fallthrough]];
    case Family::adaptive_max:
      spec.output_size = read_output_size(attributes.require("output_size"), axes);
  }
  return {spec, int64_if(spec.op == Op::max && attributes.flag("return_indices", false))};
}

}  // namespace ndpool::dialects
