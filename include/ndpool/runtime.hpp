// Devices, threads, and facts about the build and the machine.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ndpool/error.hpp"
#include "ndpool/export.h"

namespace ndpool {

/// Where a plan's arrays and workspace lie, and so what computes it. See docs/networks/cuda.md.
struct Device {
  enum class Kind : std::int32_t { cpu = 0, cuda = 1 };

  Kind kind = Kind::cpu;
  /// For CUDA, the device's ordinal.
  int index = 0;

  static constexpr Device cuda(int ordinal = 0) { return {Kind::cuda, ordinal}; }

  friend bool operator==(const Device&, const Device&) = default;
};

/// A device that cannot be used: the build or the machine lacks it, or its driver reports a
/// failure. After a failed launch the results may be partly written.
class NDPOOL_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// Where a run's work goes. The default is `get_num_threads()` threads: OpenMP's, or in a build
/// without OpenMP the library's own.
struct Executor {
  using Task = void (*)(void* job, int index);
  /// Must call `task(job, i)` once for each i in [0, count) and return when all are done. The
  /// calls are independent: any order and any threads will do. They neither throw nor block.
  using ParallelFor = void (*)(void* context, int count, Task task, void* job);

  /// The most tasks that a run is split into; 0 means `get_num_threads()`.
  int threads = 0;
  /// The host's scheduler; null means the default threads.
  ParallelFor parallel_for = nullptr;
  void* context = nullptr;
  /// The `cudaStream_t` for a CUDA plan, which ignores the fields above; null means the legacy
  /// default stream. Other plans ignore this one.
  void* cuda_stream = nullptr;
};

/// Sets the default thread count for the process. Throws `Error` unless 1 <= count <= 4096.
NDPOOL_API void set_num_threads(int count);
/// OMP_NUM_THREADS or the number of processors, until one is set; 1 in a forked child.
NDPOOL_API int get_num_threads();

struct BuildInfo {
  std::string version;
  std::string compiler;
  /// The instruction set that new plans use: the best available, capped by NDPOOL_MAX_ISA.
  std::string isa;
  /// Those that both this build and this processor have, worst first.
  std::vector<std::string> available_isas;
  /// Whether the default threads are OpenMP's.
  bool openmp = false;
  /// Whether the build has the CUDA kernels. The machine may still have no device.
  bool cuda = false;
};

NDPOOL_API BuildInfo build_info();

}  // namespace ndpool
