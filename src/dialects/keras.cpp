// The pooling layers of keras.layers.
#include <array>

#include "core/fail.hpp"
#include "dialects/dialects.hpp"

namespace ndpool::dialects {
namespace {

/// In rows of three, for one to three axes.
constexpr std::array<std::string_view, 30> kKerasLayers{"MaxPooling1D",
                                                        "MaxPooling2D",
                                                        "MaxPooling3D",
                                                        "AveragePooling1D",
                                                        "AveragePooling2D",
                                                        "AveragePooling3D",
                                                        "GlobalMaxPooling1D",
                                                        "GlobalMaxPooling2D",
                                                        "GlobalMaxPooling3D",
                                                        "GlobalAveragePooling1D",
                                                        "GlobalAveragePooling2D",
                                                        "GlobalAveragePooling3D",
                                                        "AdaptiveMaxPooling1D",
                                                        "AdaptiveMaxPooling2D",
                                                        "AdaptiveMaxPooling3D",
                                                        "AdaptiveAveragePooling1D",
                                                        "AdaptiveAveragePooling2D",
                                                        "AdaptiveAveragePooling3D",
                                                        "MaxPool1D",
                                                        "MaxPool2D",
                                                        "MaxPool3D",
                                                        "AvgPool1D",
                                                        "AvgPool2D",
                                                        "AvgPool3D",
                                                        "GlobalMaxPool1D",
                                                        "GlobalMaxPool2D",
                                                        "GlobalMaxPool3D",
                                                        "GlobalAvgPool1D",
                                                        "GlobalAvgPool2D",
                                                        "GlobalAvgPool3D"};
constexpr std::array<std::string_view, 2> kFormats{"channels_last", "channels_first"};
constexpr std::array<std::string_view, 4> kPaddings{"valid", "same", "VALID", "SAME"};

void read_keras_window(Fields& attributes, int axes, Spec& spec) {
  const auto pool_size = attributes.find("pool_size");
  const auto strides = attributes.find("strides");
  spec.kernel = pool_size ? pool_size->integer_or_integers(axes, 1) : repeated(axes, 2);
  spec.stride = strides ? strides->integer_or_integers(axes, 1) : spec.kernel.values();
  if (attributes.choice("padding", kPaddings, 0) % 2 == 1) spec.padding = Padding::Mode::same_upper;
  if (spec.op == Op::avg) spec.divisor = Divisor::input;
}

}  // namespace

Layer read_keras(const Request& request) {
  const int axes = request.layer_among(kKerasLayers) % 3 + 1;
  Fields& attributes = request.attributes;
  Spec spec{.op = request.layer.find("Max") == std::string_view::npos ? Op::avg : Op::max};
  if (request.layer.starts_with("Adaptive")) {
    spec.output_size = attributes.require("output_size").integer_or_integers(axes, 1);
  } else if (!request.layer.starts_with("Global")) {
    read_keras_window(attributes, axes, spec);
  } else if (attributes.flag("keepdims", false)) {
    spec.output_size = repeated(axes, 1);
  } else {
    fail("keepdims is false, Keras's default, but a Spec keeps its pooled axes with length 1; ",
         "set keepdims to true and reshape the result");
  }
  place_axes(spec, 1 + attributes.choice("data_format", kFormats, 0), axes, axes + 2);
  // A layer's get_config() has these too. They do not bear on the windows.
  for (const std::string_view name : {"name", "trainable", "dtype"}) attributes.find(name);
  return {spec};
}

}  // namespace ndpool::dialects
