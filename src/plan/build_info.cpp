#include "cpu/isa.hpp"
#include "cuda/job.hpp"
#include "ndpool/runtime.hpp"
#include "platform/openmp.hpp"

namespace ndpool {

BuildInfo build_info() {
  BuildInfo info{NDPOOL_VERSION, NDPOOL_COMPILER, cpu::best_kernels().isa, {}};
  info.openmp = platform::openmp() != nullptr;
  info.cuda = cuda::is_built();
  for (const cpu::Kernels* kernels : cpu::available_kernels())
    info.available_isas.emplace_back(kernels->isa);
  return info;
}

}  // namespace ndpool
