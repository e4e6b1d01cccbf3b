// The part of the library that the CUDA back end computes. It refuses the rest.
#pragma once

#include <algorithm>
#include <array>

#include "ndpool/spec.hpp"

namespace ndpool::test {

inline constexpr std::array kCudaOps{Op::max, Op::min,   Op::avg, Op::sum,
                                     Op::lp,  Op::blend, Op::var, Op::std};

inline bool cuda_offers(const Spec& spec) {
  return !spec.quantization && std::ranges::count(kCudaOps, spec.op) > 0;
}

}  // namespace ndpool::test
