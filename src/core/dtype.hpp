#pragma once

#include "ndpool/array.hpp"

namespace ndpool {

inline constexpr int kDTypeCount = 11;

constexpr bool is_half(DType dtype) { return dtype == DType::float16 || dtype == DType::bfloat16; }

constexpr bool is_float(DType dtype) {
  return dtype == DType::float32 || dtype == DType::float64 || is_half(dtype);
}

/// `size_of`, signed for address arithmetic.
inline std::int64_t bytes_of(DType dtype) { return static_cast<std::int64_t>(size_of(dtype)); }

}  // namespace ndpool
