// The rules of `Spec::quantization`.
#pragma once

#include "ndpool/spec.hpp"
#include "oracle/values.hpp"

namespace ndpool::oracle {

/// Each element less the zero point.
Values centred(const Quantization& quantization, Values input);

struct Interval {
  Real low;
  Real high;
};

/// The elements that may stand for a statistic of centred elements, which is known within `slack`.
/// There is one if the statistic is exact and the ratio of the scales is a power of two.
Interval requantized(const Quantization& quantization, DType dtype, Real statistic, Real slack,
                     int64_t divisor);

}  // namespace ndpool::oracle
