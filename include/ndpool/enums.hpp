// The element types and the ops. Kernels need these and nothing else of the public interface.
#pragma once

#include <cstdint>

namespace ndpool {

enum class DType : std::int32_t {
  float32 = 0,
  float64 = 1,
  float16 = 2,
  bfloat16 = 3,
  int8 = 4,
  uint8 = 5,
  int16 = 6,
  uint16 = 7,
  int32 = 8,
  int64 = 9,
  boolean = 10,
  uint32 = 11,
  uint64 = 12,
};

enum class Op : std::int32_t {
  max = 0,
  min = 1,
  avg = 2,
  sum = 3,
  lp = 4,
  blend = 5,
  var = 6,
  std = 7,
  quantile = 8,
  median = 9,
  mode = 10,
  area = 11,
};

}  // namespace ndpool
