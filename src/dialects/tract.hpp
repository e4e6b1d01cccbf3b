// What tract's geometry and its operators share.
#pragma once

#include <array>
#include <string_view>

#include "ndpool/tract.hpp"

namespace ndpool::tract {

inline constexpr std::array<std::string_view, 4> kFormatNames{"NCHW", "NHWC", "CHW", "HWC"};
inline constexpr std::array<std::string_view, 5> kPaddingNames{"Valid", "SameUpper", "SameLower",
                                                               "Explicit", "ExplicitOnnxPool"};

inline bool is_explicit(const PaddingSpec& padding) {
  return padding.kind >= PaddingSpec::Kind::Explicit;
}

/// The output length of an axis that holds no window.
inline std::int64_t fewest_outputs(const PaddingSpec& padding) {
  return is_explicit(padding) ? 1 : 0;
}

/// Max pooling over the windows of `pool_spec`. Throws `Error` if its fields disagree.
Spec windows_of(const PoolSpec& pool_spec);

}  // namespace ndpool::tract
