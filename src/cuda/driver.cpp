#include "cuda/driver.hpp"

#include <array>
#include <map>
#include <mutex>

#include "cuda/image.hpp"
#include "ndpool/runtime.hpp"
#include "platform/shared_library.hpp"

namespace ndpool::cuda {
namespace {

struct Driver {
#define NDPOOL_DECLARE(symbol, ...) int (*symbol)(__VA_ARGS__) = nullptr;  // NOLINT(*-parentheses)
  NDPOOL_DRIVER_FUNCTIONS(NDPOOL_DECLARE)

  Driver() {
    const platform::SharedLibrary library("libcuda.so.1");
    if (!library.failure().empty()) {
      fail<DeviceError>("the CUDA driver could not be loaded (", library.failure(),
                        "); install NVIDIA's driver, or use the CPU");
    }
    const auto find = [&](auto& function, const char* symbol) {
      if (!library.find(function, symbol))
        fail<DeviceError>("the CUDA driver lacks ", symbol, "; update it");
    };
#define NDPOOL_FIND(symbol, ...) find(symbol, #symbol);
    NDPOOL_DRIVER_FUNCTIONS(NDPOOL_FIND)
  }
};

const Driver& driver() {
  static const Driver opened;
  return opened;
}

template <class... What>
void check(int status, std::string_view advice, const What&... what) {
  if (status == 0) return;
  if (status == kNotInitialised) {
    advice = "a process that was forked after CUDA started cannot use it, so spawn one instead";
  }
  const char* reason = nullptr;
  driver().cuGetErrorString(status, &reason);
  fail<DeviceError>(what..., " failed with CUDA error ", status, " (",
                    reason != nullptr ? reason : "unknown", "); ", advice);
}

constexpr std::string_view kCheckDevice = "check the device with nvidia-smi, or use the CPU";

}  // namespace

Context::Scope::Scope(const Context& context) : pop_(driver().cuCtxPopCurrent_v2) {
  check(driver().cuCtxPushCurrent_v2(context.context_), kCheckDevice,
        "selecting cuda:", context.device_);
}

Context::Scope::~Scope() {
  CUctx_st* popped = nullptr;
  pop_(&popped);
}

Context::Context(int device) : device_(device) {
  check(driver().cuInit(0), kCheckDevice, "starting the CUDA driver");
  int count = 0;
  check(driver().cuDeviceGetCount(&count), kCheckDevice, "counting the CUDA devices");
  if (device >= count) {
    fail<DeviceError>("device is cuda:", device, ", but this process sees ", count,
                      " CUDA device(s); choose one of those");
  }
  int handle = 0;
  check(driver().cuDeviceGet(&handle, device), kCheckDevice, "opening cuda:", device);
  check(driver().cuDevicePrimaryCtxRetain(&context_, handle), kCheckDevice,
        "opening cuda:", device);
  const Scope scope(*this);
  check(driver().cuModuleLoadData(&module_, ndpool_cuda_image),
        "they need a driver as new as the nvcc that built them, and a GPU that "
        "NDPOOL_CUDA_ARCHITECTURES covered",
        "loading ndpool's kernels on cuda:", device);
}

const Context& Context::of(int device) {
  // Never destroyed: other threads may still run plans while the process exits.
  static auto& contexts = *new std::map<int, Context>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const auto found = contexts.find(device);
  return (found != contexts.end() ? found : contexts.emplace(device, Context(device)).first)
      ->second;
}

CUfunc_st* Context::function(const Launch& launch) const {
  CUfunc_st* function = nullptr;
  check(driver().cuModuleGetFunction(&function, module_, ("ndpool_" + launch.kernel).c_str()),
        kCheckDevice, "loading the kernel ", launch.kernel, " on cuda:", device_);
  return function;
}

void Context::check_memory(std::string_view name, const void* data, void* stream) const {
  int type = 0;
  int is_managed = 0;
  int owner = 0;
  std::array attributes{kMemoryType, kIsManaged, kDeviceOrdinal};
  std::array<void*, 3> answers{&type, &is_managed, &owner};
  const int status = driver().cuPointerGetAttributes(
      attributes.size(), attributes.data(), answers.data(), reinterpret_cast<std::uintptr_t>(data));
  const bool is_elsewhere = type == kDeviceMemory && is_managed == 0 && owner != device_;
  if (status == 0 && type != 0 && !is_elsewhere) return;
  // Memory that a graph allocates does not exist until the graph runs.
  int is_capturing = 0;
  const bool is_known =
      driver().cuStreamIsCapturing(static_cast<CUstream_st*>(stream), &is_capturing) == 0;
  if (is_known && is_capturing != 0 && !is_elsewhere) return;
  // The driver may give this code for memory that no context owns.
  if (status != kInvalidContext) check(status, kCheckDevice, "looking up the memory of ", name);
  fail(name, " is in the memory of ", is_elsewhere ? concat("cuda:", owner) : "the CPU",
       ", but the plan is for cuda:", device_, "; copy it there");
}

void Context::launch(CUfunc_st* function, const Launch& launch, Pointers pointers,
                     void* stream) const {
  const void* args = std::visit([](const auto& held) -> const void* { return &held; }, launch.args);
  std::array<void*, 2> parameters{const_cast<void*>(args), &pointers};
  check(driver().cuLaunchKernel(function, static_cast<unsigned>(launch.blocks), 1, 1,
                                static_cast<unsigned>(launch.threads), 1, 1,
                                static_cast<unsigned>(launch.shared_bytes),
                                static_cast<CUstream_st*>(stream), parameters.data(), nullptr),
        "check that the stream belongs to that device, and that no earlier work on it has failed",
        "launching ", launch.kernel, " on cuda:", device_);
}

}  // namespace ndpool::cuda
