// Stands in for NVIDIA's libcuda.so.1, so that the library runs unchanged on a machine with no GPU.
// A launch runs the kernel's own body on the host, one block, phase and thread at a time. What a
// device would refuse or fault on ends the program.
//
// Each synchronisation reverses the order of blocks and threads and changes the poison in shared
// memory, so a race or a read of unwritten memory makes two runs differ.
#include "cuda/simulator.hpp"

#include <sys/mman.h>

#include <chrono>
#include <cstdio>
#include <deque>
#include <map>
#include <string_view>
#include <vector>

#include "cuda/driver_api.hpp"
#include "cuda/kernels/kernels.hpp"

struct CUctx_st {
  int device;
};

struct CUfunc_st {
  std::string_view name;
  void (*run)(void** parameters, unsigned blocks, std::size_t shared_bytes);
  unsigned threads;
  int launches = 0;
};

namespace ndpool::cuda {
namespace {

constexpr int kDevices = 2;
constexpr int kInvalidValue = 1;
constexpr int kNotFound = 500;
/// Larger allocations are only reserved, so that a test may use a few cells that lie far apart.
constexpr std::size_t kLargestFilled = std::size_t{1} << 30;

struct Allocation {
  std::size_t bytes;
  int device;
};

using Event = std::chrono::steady_clock::time_point;

std::deque<Event> events;
CUctx_st contexts[kDevices] = {{0}, {1}};
thread_local CUctx_st* current[8];
thread_local int depth = 0;
std::map<std::uintptr_t, Allocation> allocations;
bool is_reversed = false;
NdpoolSimulator controls;

void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "The CUDA simulator requires that %s\n", rule);
  std::abort();
}

int current_device() {
  require(depth > 0, "a context is current");
  return current[depth - 1]->device;
}

template <class Kernel>
void run_grid(void** parameters, unsigned blocks, std::size_t shared_bytes) {
  static_assert(sizeof(typename Kernel::Args) + sizeof(Pointers) <= 4096, "CUDA's limit");
  static_assert(std::is_trivially_copyable_v<typename Kernel::Args>);
  const auto args = *static_cast<const typename Kernel::Args*>(parameters[0]);
  const auto pointers = *static_cast<const Pointers*>(parameters[1]);
  const auto in_order = [](unsigned i, unsigned count) {
    return static_cast<int32_t>(is_reversed ? count - 1 - i : i);
  };
  // Of the exact size, so that AddressSanitizer sees an access past it.
  auto* shared = static_cast<std::byte*>(shared_bytes > 0 ? std::malloc(shared_bytes) : nullptr);
  for (unsigned block = 0; block < blocks; ++block) {
    // As floats, these are NaN and nearly the largest number.
    if (shared != nullptr) std::memset(shared, is_reversed ? 0x7F : 0xFF, shared_bytes);
    for (int phase = 0; phase < Kernel::kPhases; ++phase) {
      for (unsigned thread = 0; thread < Kernel::kThreads; ++thread) {
        Kernel::run(phase, args, pointers,
                    {in_order(block, blocks), in_order(thread, Kernel::kThreads), shared});
      }
    }
  }
  std::free(shared);
}

#define NDPOOL_ENTRY(name, ...) {"ndpool_" #name, run_grid<__VA_ARGS__>, __VA_ARGS__::kThreads},
CUfunc_st functions[] = {NDPOOL_KERNELS(NDPOOL_ENTRY)};

}  // namespace

// NOLINTBEGIN(performance-no-int-to-ptr): the driver's addresses are integers.
#pragma GCC visibility push(default)
extern "C" {

NdpoolSimulator* ndpool_simulator() { return &controls; }

const char* ndpool_simulator_unused_kernel() {
  for (const CUfunc_st& function : functions) {
    if (function.launches == 0) return function.name.data();
  }
  return nullptr;
}

int cuInit(unsigned /*flags*/) { return controls.init_status; }

int cuGetErrorString(int /*status*/, const char** text) {
  *text = "simulated failure";
  return 0;
}

int cuDeviceGetCount(int* count) {
  *count = kDevices;
  return 0;
}

int cuDeviceGet(int* handle, int ordinal) {
  *handle = ordinal;
  return ordinal < kDevices ? 0 : kInvalidValue;
}

int cuDevicePrimaryCtxRetain(CUctx_st** context, int handle) {
  *context = &contexts[handle];
  return 0;
}

int cuCtxPushCurrent_v2(CUctx_st* context) {
  require(depth < std::ssize(current), "each context that is pushed is popped");
  if (controls.push_status == 0) current[depth++] = context;
  return controls.push_status;
}

int cuCtxPopCurrent_v2(CUctx_st** context) {
  require(depth > 0, "a context is current");
  *context = current[--depth];
  return 0;
}

int cuModuleLoadData(CUmod_st** module, const void* image) {
  constexpr std::string_view kFatbinMagic = "\x50\xED\x55\xBA";
  require(std::string_view(static_cast<const char*>(image), 4) == kFatbinMagic,
          "it loads a fatbin");
  *module = reinterpret_cast<CUmod_st*>(&contexts[current_device()]);
  return controls.load_status;
}

int cuModuleGetFunction(CUfunc_st** found, CUmod_st* module, const char* name) {
  require(reinterpret_cast<CUctx_st*>(module)->device == current_device(),
          "the module's context is current");
  for (CUfunc_st& function : functions) {
    *found = &function;
    if (function.name == name) return 0;
  }
  return kNotFound;
}

int cuPointerGetAttributes(unsigned count, int* attributes, void** answers,
                           unsigned long long address) {
  const auto after = allocations.upper_bound(address);
  const auto entry = after == allocations.begin() ? allocations.end() : std::prev(after);
  const bool is_known = entry != allocations.end() && address < entry->first + entry->second.bytes;
  for (unsigned i = 0; i < count; ++i) {
    int& answer = *static_cast<int*>(answers[i]);
    answer = 0;
    if (is_known && attributes[i] == kMemoryType) answer = kDeviceMemory;
    if (is_known && attributes[i] == kDeviceOrdinal) answer = entry->second.device;
  }
  return is_known ? 0 : controls.unknown_address_status;
}

int cuStreamIsCapturing(CUstream_st* /*stream*/, int* status) {
  *status = controls.is_capturing;
  return controls.capture_status;
}

int cuLaunchKernel(CUfunc_st* function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                   unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   CUstream_st* stream, void** parameters, void** extra) {
  require(blocks >= 1 && blocks <= INT32_MAX && grid_y * grid_z == 1,
          "a grid has 1 to 2^31 - 1 blocks");
  require(threads == function->threads && block_y * block_z == 1,
          "a block has the launch bound's threads");
  require(shared_bytes <= 48 << 10, "a block has at most 48 KiB of shared memory");
  require(extra == nullptr, "arguments are passed once");
  if (controls.launch_status != 0) return controls.launch_status;
  ++function->launches;
  ++controls.launches;
  controls.last_stream = stream;
  controls.last_device = current_device();
  if (controls.is_capturing == 0) function->run(parameters, blocks, shared_bytes);
  return 0;
}

// The rest is for the tests. The library has no way to allocate, copy or wait.

int cuMemAlloc_v2(unsigned long long* address, std::size_t bytes) {
  void* memory = nullptr;
  if (bytes > kLargestFilled) {
    memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(memory != MAP_FAILED, "there is address space");
  } else {
    require(bytes > 0 && posix_memalign(&memory, 256, bytes) == 0, "there is memory");
  }
  *address = reinterpret_cast<std::uintptr_t>(memory);
  allocations[*address] = {bytes, current_device()};
  return 0;
}

int cuMemFree_v2(unsigned long long address) {
  const std::size_t bytes = allocations.extract(address).mapped().bytes;
  if (bytes > kLargestFilled) return munmap(reinterpret_cast<void*>(address), bytes);
  std::free(reinterpret_cast<void*>(address));
  return 0;
}

int cuMemcpyHtoD_v2(unsigned long long to, const void* from, std::size_t bytes) {
  std::memcpy(reinterpret_cast<void*>(to), from, bytes);
  return 0;
}

int cuMemcpyDtoH_v2(void* to, unsigned long long from, std::size_t bytes) {
  std::memcpy(to, reinterpret_cast<const void*>(from), bytes);
  return 0;
}

int cuMemcpyDtoD_v2(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
  return 0;
}

int cuMemcpyDtoDAsync_v2(void* to, const void* from, std::size_t bytes, CUstream_st* /*stream*/) {
  return cuMemcpyDtoD_v2(to, from, bytes);
}

int cuMemsetD8_v2(void* to, unsigned char value, std::size_t bytes) {
  std::memset(to, value, bytes);
  return 0;
}

int cuEventCreate(Event** event, unsigned /*flags*/) {
  *event = &events.emplace_back();
  return 0;
}

int cuEventRecord(Event* event, CUstream_st* /*stream*/) {
  *event = Event::clock::now();
  return 0;
}

int cuEventElapsedTime(float* milliseconds, const Event* start, const Event* end) {
  *milliseconds = std::chrono::duration<float, std::milli>(*end - *start).count();
  return 0;
}

int cuCtxSynchronize() {
  is_reversed = !is_reversed;
  return 0;
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(performance-no-int-to-ptr)

}  // namespace ndpool::cuda
