// TensorRT's pooling types, under its own names. They run on ndpool's engine and need no TensorRT.
#pragma once

#include <cstdint>
#include <string>

#include "ndpool/ndpool.hpp"

namespace ndpool::tensorrt {

enum class PoolingType : std::int32_t {
  kMAX = 0,
  kAVERAGE = 1,
  /// (1 - blend factor) * max + blend factor * average
  kMAX_AVERAGE_BLEND = 2,
};

enum class PaddingMode : std::int32_t {
  kEXPLICIT_ROUND_DOWN = 0,
  kEXPLICIT_ROUND_UP = 1,
  /// The two SAME modes ignore the pre- and post-padding.
  kSAME_UPPER = 2,
  kSAME_LOWER = 3,
  /// The two Caffe modes put the pre-padding on both sides, and drop a last window that starts
  /// past the input.
  kCAFFE_ROUND_DOWN = 4,
  kCAFFE_ROUND_UP = 5,
};

/// Throw `Error` unless `value` is one of the enum's.
NDPOOL_API PoolingType to_pooling_type(std::int64_t value);
NDPOOL_API PaddingMode to_padding_mode(std::int64_t value);

/// The enumerator's name, such as "kMAX".
NDPOOL_API std::string debug_string(PoolingType type);
NDPOOL_API std::string debug_string(PaddingMode mode);

/// Mirrors `IPoolingLayer`. It pools the last axes, one for each entry of the window size.
/// Setters check nothing, so they may come in any order; `spec` and `forward` check everything.
class NDPOOL_API PoolingLayer {
 public:
  PoolingLayer(PoolingType type, const Dims& window_size) : type_(type), window_(window_size) {}

  void setPoolingType(PoolingType type) { type_ = type; }
  [[nodiscard]] PoolingType getPoolingType() const { return type_; }
  void setWindowSizeNd(const Dims& window_size) { window_ = window_size; }
  [[nodiscard]] Dims getWindowSizeNd() const { return window_; }
  void setStrideNd(const Dims& stride) { stride_ = stride; }
  [[nodiscard]] Dims getStrideNd() const { return or_all(stride_, 1); }

  /// Sets both the pre- and the post-padding.
  void setPaddingNd(const Dims& padding) { pre_ = post_ = padding; }
  /// The pre-padding.
  [[nodiscard]] Dims getPaddingNd() const { return getPrePadding(); }
  void setPrePadding(const Dims& padding) { pre_ = padding; }
  [[nodiscard]] Dims getPrePadding() const { return or_all(pre_, 0); }
  void setPostPadding(const Dims& padding) { post_ = padding; }
  [[nodiscard]] Dims getPostPadding() const { return or_all(post_, 0); }
  void setPaddingMode(PaddingMode mode) { mode_ = mode; }
  [[nodiscard]] PaddingMode getPaddingMode() const { return mode_; }

  /// From 0 to 1. Only `kMAX_AVERAGE_BLEND` reads it.
  void setBlendFactor(double factor) { blend_factor_ = factor; }
  [[nodiscard]] double getBlendFactor() const { return blend_factor_; }
  /// True by default. It governs the average within a blend too.
  void setAverageCountExcludesPadding(bool excludes) { excludes_padding_ = excludes; }
  [[nodiscard]] bool getAverageCountExcludesPadding() const { return excludes_padding_; }

  [[nodiscard]] Spec spec() const;
  [[nodiscard]] Tensor forward(const ConstView& input, const Executor& executor = {}) const {
    return ndpool::pool(input, spec(), executor);
  }

 private:
  [[nodiscard]] Dims or_all(const Dims& given, std::int64_t fallback) const;

  PoolingType type_;
  Dims window_;
  Dims stride_;
  Dims pre_;
  Dims post_;
  PaddingMode mode_ = PaddingMode::kEXPLICIT_ROUND_DOWN;
  double blend_factor_ = 0;
  bool excludes_padding_ = true;
};

/// Pools by a bare `PoolingType`, whose average counts the padding; a `PoolingLayer`'s by default
/// does not. An empty `stride` means 1, and an empty `padding` 0.
NDPOOL_API Tensor pool(const ConstView& input, PoolingType type, const Dims& window_size,
                       const Dims& stride = {}, const Dims& padding = {}, double blend_factor = 0,
                       const Executor& executor = {});

}  // namespace ndpool::tensorrt
