// Regions of interest and fractional max pooling, one bin and one sample at a time.
#pragma once

#include "ndpool/bounds.hpp"
#include "oracle/values.hpp"

namespace ndpool::oracle {

struct BinResults {
  Expected values;
  Values indices;
  /// Empty unless the result's gradient was given.
  Expected gradient;
};

/// `grad_output` may be null. Its time follows the number of samples, wherever they lie.
BinResults rois(const RoiSpec& spec, const Values& input, const Values& boxes,
                const Values* grad_output);

BinResults fractional_max(const Dims& kernel, const Values& input, const Values& samples,
                          const Shape& output);

}  // namespace ndpool::oracle
