// The part of CUDA's driver interface that ndpool calls, which is stable. It is declared here so
// that the host code builds without the toolkit; kernels.cu checks it against <cuda.h>.
#pragma once

struct CUctx_st;
struct CUfunc_st;
struct CUmod_st;
struct CUstream_st;

/// X(symbol, parameter types...). Each returns 0, or else an error code.
#define NDPOOL_DRIVER_FUNCTIONS(X)                                                          \
  X(cuInit, unsigned)                                                                       \
  X(cuGetErrorString, int, const char**)                                                    \
  X(cuDeviceGetCount, int*)                                                                 \
  X(cuDeviceGet, int*, int)                                                                 \
  X(cuDevicePrimaryCtxRetain, CUctx_st**, int)                                              \
  X(cuCtxPushCurrent_v2, CUctx_st*)                                                         \
  X(cuCtxPopCurrent_v2, CUctx_st**)                                                         \
  X(cuModuleLoadData, CUmod_st**, const void*)                                              \
  X(cuModuleGetFunction, CUfunc_st**, CUmod_st*, const char*)                               \
  X(cuPointerGetAttributes, unsigned, int*, void**, unsigned long long)                     \
  X(cuStreamIsCapturing, CUstream_st*, int*)                                                \
  X(cuLaunchKernel, CUfunc_st*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, CUstream_st*, void**, void**)

namespace ndpool::cuda {

// Attributes of a pointer, and a value of the first.
inline constexpr int kMemoryType = 2;
inline constexpr int kIsManaged = 8;
inline constexpr int kDeviceOrdinal = 9;
inline constexpr int kDeviceMemory = 2;

// Error codes.
inline constexpr int kNotInitialised = 3;
inline constexpr int kInvalidContext = 201;

}  // namespace ndpool::cuda
