// The part of the library that the CUDA back end computes. It refuses the rest.
#pragma once

#include <algorithm>
#include <array>

#include "ndpool/spec.hpp"

namespace ndpool::test {

inline constexpr std::array kCudaOps{Op::max, Op::min, Op::avg, Op::sum, Op::lp, Op::blend};
inline constexpr std::array kCudaTypes{
    DType::float32, DType::float64, DType::float16, DType::bfloat16, DType::int8,   DType::uint8,
    DType::int16,   DType::uint16,  DType::int32,   DType::int64,    DType::boolean};

inline bool cuda_offers(const Spec& spec, DType dtype) {
  return !spec.dtype && !spec.missing && !spec.min_count && !spec.fill_value &&
         !spec.quantization && !spec.pad_mode.codes().is_set() &&
         std::ranges::count(kCudaOps, spec.op) > 0 && std::ranges::count(kCudaTypes, dtype) > 0;
}

}  // namespace ndpool::test
