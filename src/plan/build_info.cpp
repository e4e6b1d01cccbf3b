#include "cpu/isa.hpp"
#include "cpu/threads.hpp"
#include "cuda/job.hpp"
#include "ndpool/runtime.hpp"

namespace ndpool {

BuildInfo build_info() {
  BuildInfo info{NDPOOL_VERSION, NDPOOL_COMPILER, cpu::best_kernels().isa, {}, cpu::has_openmp()};
  info.cuda = cuda::is_built();
  for (const cpu::Kernels* kernels : cpu::available_kernels())
    info.available_isas.emplace_back(kernels->isa);
  return info;
}

}  // namespace ndpool
