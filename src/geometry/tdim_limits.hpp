// Bounds on the text of a symbolic size. They hold for what is parsed and for what arithmetic
// makes, so that every size can be read back from its text.
#pragma once

#include <cstddef>

namespace ndpool::geometry {

inline constexpr std::size_t kMaxSizeText = 16384;
/// Of brackets and minus signs.
inline constexpr int kMaxSizeDepth = 64;

}  // namespace ndpool::geometry
