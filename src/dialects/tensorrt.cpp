#include "ndpool/tensorrt.hpp"

#include <array>

#include "core/fail.hpp"
#include "dialects/dialects.hpp"

namespace ndpool {
namespace {

using dialects::checked_position;

constexpr std::array<std::string_view, 3> kTypes{"kMAX", "kAVERAGE", "kMAX_AVERAGE_BLEND"};
constexpr std::array<std::string_view, 6> kModes{"kEXPLICIT_ROUND_DOWN", "kEXPLICIT_ROUND_UP",
                                                 "kSAME_UPPER",          "kSAME_LOWER",
                                                 "kCAFFE_ROUND_DOWN",    "kCAFFE_ROUND_UP"};

int position_of(tensorrt::PoolingType type) {
  return checked_position("the pooling type", kTypes, static_cast<int>(type));
}

int position_of(tensorrt::PaddingMode mode) {
  return checked_position("padding_mode", kModes, static_cast<int>(mode));
}

}  // namespace

namespace tensorrt {

PoolingType to_pooling_type(std::int64_t value) {
  return static_cast<PoolingType>(checked_position("the pooling type", kTypes, value));
}

PaddingMode to_padding_mode(std::int64_t value) {
  return static_cast<PaddingMode>(checked_position("padding_mode", kModes, value));
}

std::string debug_string(PoolingType type) { return std::string(kTypes[position_of(type)]); }
std::string debug_string(PaddingMode mode) { return std::string(kModes[position_of(mode)]); }

Dims PoolingLayer::or_all(const Dims& given, std::int64_t fallback) const {
  return given.empty() ? dialects::repeated(window_.size(), fallback) : given;
}

Spec PoolingLayer::spec() const {
  using dialects::checked_sizes;
  constexpr std::array kOps{Op::max, Op::avg, Op::blend};
  constexpr std::array kRoundings{Rounding::floor, Rounding::ceil_keep,  Rounding::floor,
                                  Rounding::floor, Rounding::floor_drop, Rounding::ceil};
  const int axes = window_.size();
  Spec spec{.op = kOps[position_of(type_)],
            .kernel = checked_sizes("window_size", window_, 0, 1),
            .stride = checked_sizes("stride", getStrideNd(), axes, 1),
            .rounding = kRoundings[position_of(mode_)],
            .allow_empty_windows = true,
            .min_rank = std::min(axes + 1, kMaxRank)};

  const Dims pre = checked_sizes("pre_padding", getPrePadding(), axes, 0);
  const Dims post = checked_sizes("post_padding", getPostPadding(), axes, 0);
  spec.padding = Padding::sides(pre, mode_ >= PaddingMode::kCAFFE_ROUND_DOWN ? pre : post);
  if (mode_ == PaddingMode::kSAME_UPPER) spec.padding = Padding::Mode::same_upper;
  if (mode_ == PaddingMode::kSAME_LOWER) spec.padding = Padding::Mode::same_lower;

  if (spec.op != Op::max && excludes_padding_) spec.divisor = Divisor::input;
  if (spec.op == Op::blend) {
    if (!(blend_factor_ >= 0 && blend_factor_ <= 1)) {
      fail("blend_factor is ", blend_factor_, "; it must be from 0 (max) to 1 (average)");
    }
    spec.blend = blend_factor_;
  }
  return spec;
}

Tensor pool(const ConstView& input, PoolingType type, const Dims& window_size, const Dims& stride,
            const Dims& padding, double blend_factor, const Executor& executor) {
  PoolingLayer layer(type, window_size);
  layer.setStrideNd(stride);
  layer.setPaddingNd(padding);
  layer.setBlendFactor(blend_factor);
  layer.setAverageCountExcludesPadding(false);
  return layer.forward(input, executor);
}

}  // namespace tensorrt

namespace dialects {
namespace {

/// By its name in C++ or in Python.
tensorrt::PoolingType read_pooling_type(const Request& request) {
  constexpr std::array<std::string_view, 6> kNames{"MAX",     "AVERAGE", "MAX_AVERAGE_BLEND",
                                                   kTypes[0], kTypes[1], kTypes[2]};
  return tensorrt::to_pooling_type(request.layer_among(kNames) % std::ssize(kTypes));
}

/// The name under which an attribute is given: TensorRT 10's, or that of earlier releases.
std::string_view name_in_use(Fields& attributes, std::string_view current,
                             std::string_view earlier) {
  const bool has_current = attributes.find(current).has_value();
  if (!attributes.find(earlier)) return current;
  if (has_current) fail(current, " and ", earlier, " are both given; keep only ", current);
  return earlier;
}

}  // namespace

tensorrt::PaddingMode read_padding_mode(const Field& field) {
  if (const auto* value = field.get_if<std::int64_t>()) return tensorrt::to_padding_mode(*value);
  if (const auto* name = field.get_if<std::string>()) {
    const auto* const found = std::find(kModes.begin(), kModes.end(), 'k' + *name);
    if (found != kModes.end()) return tensorrt::to_padding_mode(found - kModes.begin());
  }
  return tensorrt::to_padding_mode(field.choice(kModes));
}

Layer read_tensorrt(const Request& request) {
  Fields& attributes = request.attributes;
  const tensorrt::PoolingType type = read_pooling_type(request);
  const Field window = attributes.require(name_in_use(attributes, "window_size_nd", "window_size"));
  tensorrt::PoolingLayer layer(type, window.integers(0, 1));
  const int axes = layer.getWindowSizeNd().size();
  layer.setStrideNd(attributes.integers(name_in_use(attributes, "stride_nd", "stride"), axes, 1));
  layer.setPaddingNd(
      attributes.integers(name_in_use(attributes, "padding_nd", "padding"), axes, 0));
  if (const auto pre = attributes.find("pre_padding")) layer.setPrePadding(pre->integers(axes, 0));
  if (const auto post = attributes.find("post_padding")) {
    layer.setPostPadding(post->integers(axes, 0));
  }
  if (const auto mode = attributes.find("padding_mode")) {
    layer.setPaddingMode(read_padding_mode(*mode));
  }
  if (const auto factor = attributes.find("blend_factor")) layer.setBlendFactor(factor->number());
  layer.setAverageCountExcludesPadding(attributes.flag("average_count_excludes_padding", true));
  return {layer.spec()};
}

}  // namespace dialects
}  // namespace ndpool
