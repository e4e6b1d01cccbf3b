// Stands in for the CUDA back end in a build without it.
#include "core/fail.hpp"
#include "cuda/job.hpp"

namespace ndpool::cuda {

std::unique_ptr<const Job> make_job(const Problem& /*problem*/, int device) {
  fail<DeviceError>("device is cuda:", device,
                    ", but this ndpool was built without CUDA; build it with nvcc on the PATH "
                    "and NDPOOL_CUDA=ON, or use the CPU");
}

bool is_built() { return false; }

}  // namespace ndpool::cuda
