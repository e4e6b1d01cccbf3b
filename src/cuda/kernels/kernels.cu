// The device's entry points, and the only file that nvcc compiles.
#include <cuda.h>

#include "cuda/driver_api.hpp"
#include "cuda/kernels/kernels.hpp"

namespace ndpool::cuda {

template <class Kernel>
__device__ __forceinline__ void run_phases(const typename Kernel::Args& args,
                                           const Pointers& pointers) {
  extern __shared__ __align__(kPacketBytes) std::byte shared[];
  const Thread thread{static_cast<int32_t>(blockIdx.x), static_cast<int32_t>(threadIdx.x), shared};
#pragma unroll
  for (int phase = 0; phase < Kernel::kPhases; ++phase) {
    if (phase > 0) __syncthreads();
    Kernel::run(phase, args, pointers, thread);
  }
}

#define NDPOOL_DEFINE(name, ...)                                                               \
  extern "C" __global__ void __launch_bounds__(__VA_ARGS__::kThreads,                          \
                                               __VA_ARGS__::kResidentBlocks)                   \
      ndpool_##name(const __grid_constant__ __VA_ARGS__::Args args, const Pointers pointers) { \
    run_phases<__VA_ARGS__>(args, pointers);                                                   \
  }
#ifndef NDPOOL_PROBE  // The build first tries nvcc on the rest, which is quick.
NDPOOL_KERNELS(NDPOOL_DEFINE)
#endif

// driver_api.hpp must agree with the toolkit. It writes the driver's enumerations as int.

template <class T>
using Plain = std::conditional_t<std::is_enum_v<std::remove_pointer_t<T>>,
                                 std::conditional_t<std::is_pointer_v<T>, int*, int>, T>;
template <class... Parameters>
auto plain(CUresult (*)(Parameters...)) -> void (*)(Plain<Parameters>...);

#define NDPOOL_COMPARE(symbol, ...) \
  static_assert(std::is_same_v<decltype(plain(symbol)), void (*)(__VA_ARGS__)>);
NDPOOL_DRIVER_FUNCTIONS(NDPOOL_COMPARE)
static_assert(kMemoryType == CU_POINTER_ATTRIBUTE_MEMORY_TYPE &&
              kIsManaged == CU_POINTER_ATTRIBUTE_IS_MANAGED &&
              kDeviceOrdinal == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL &&
              kDeviceMemory == CU_MEMORYTYPE_DEVICE);
static_assert(kNotInitialised == CUDA_ERROR_NOT_INITIALIZED &&
              kInvalidContext == CUDA_ERROR_INVALID_CONTEXT);

}  // namespace ndpool::cuda
