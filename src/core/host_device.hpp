// For code that nvcc compiles for the device and an ordinary compiler for the host.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define NDPOOL_HOST_DEVICE __host__ __device__ __forceinline__
/// For rare paths, which would otherwise be copied into every unrolled step.
#define NDPOOL_HOST_DEVICE_RARE __host__ __device__ __noinline__ inline
#define NDPOOL_DEVICE_UNROLL _Pragma("unroll")
#define NDPOOL_DEVICE_UNROLL_BY_4 _Pragma("unroll 4")
#define NDPOOL_DEVICE_LOOP _Pragma("unroll 1")
#else
#define NDPOOL_HOST_DEVICE inline
#define NDPOOL_HOST_DEVICE_RARE inline
#define NDPOOL_DEVICE_UNROLL
#define NDPOOL_DEVICE_UNROLL_BY_4
#define NDPOOL_DEVICE_LOOP
#endif

namespace ndpool {

using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;

// `std::min` and `std::max` are not device functions.

template <class T>
NDPOOL_HOST_DEVICE T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
NDPOOL_HOST_DEVICE T greater(T a, T b) {
  return a < b ? b : a;
}

}  // namespace ndpool
