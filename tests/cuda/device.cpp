#include "cuda/device.hpp"

#include <dlfcn.h>

#include <cstring>
#include <deque>
#include <vector>

namespace ndpool::test {
namespace {

void check_status(const char* symbol, int status) {
  if (status != 0) throw Error(symbol + (" failed with CUDA error " + std::to_string(status)));
}

void* function_named(const char* symbol) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  void* function = library != nullptr ? dlsym(library, symbol) : nullptr;
  if (function == nullptr) throw Error(std::string("there is no CUDA driver with ") + symbol);
  return function;
}

template <class... Arguments>
void call(const char* symbol, Arguments... arguments) {
  check_status(symbol,
               reinterpret_cast<int (*)(Arguments...)>(function_named(symbol))(arguments...));
}

}  // namespace

void with_driver(int device, const char* symbol, const std::function<int(void* function)>& use) {
  static std::array<void*, 2> contexts{};
  void*& context = contexts.at(device);
  if (context == nullptr) {
    int handle = 0;
    call("cuInit", 0U);
    call("cuDeviceGet", &handle, device);
    call("cuDevicePrimaryCtxRetain", &context, handle);
  }
  call("cuCtxPushCurrent_v2", context);
  check_status(symbol, use(function_named(symbol)));
  void* popped = nullptr;
  call("cuCtxPopCurrent_v2", &popped);
}

void run_on_copies(const Run& run, const Buffers& buffers, std::span<const Storage> arrays,
                   std::span<std::byte> workspace, bool aligns) {
  std::deque<DeviceBytes> copies;
  const auto copy = [&](std::span<std::byte> bytes, const void* first) -> const DeviceBytes& {
    const auto origin = aligns ? reinterpret_cast<std::uintptr_t>(first) : 0;
    copies.emplace_back(bytes.size(),
                        (reinterpret_cast<std::uintptr_t>(bytes.data()) - origin) % 16);
    copies.back().write(0, bytes.data(), bytes.size());
    return copies.back();
  };
  for (const Storage& array : arrays) copy(array.bytes, array.first);
  const auto moved = [&](const void* first) -> void* {
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      if (arrays[i].first != first) continue;
      return copies[i].data() + (static_cast<const std::byte*>(first) - arrays[i].bytes.data());
    }
    return nullptr;
  };
  const std::span<std::byte> scratch = copy(workspace, nullptr).bytes();
  run({moved(buffers.input), moved(buffers.output), moved(buffers.indices),
       moved(buffers.saved_indices), moved(buffers.grad_output), moved(buffers.grad_input),
       moved(buffers.where), moved(buffers.weights)},
      scratch);
  synchronise();
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    std::vector<std::byte> after(arrays[i].bytes.size());
    copies[i].read(0, after.data(), after.size());
    // An input's pages are read-only, so a change to one is a crash.
    if (!after.empty() && std::memcmp(after.data(), arrays[i].bytes.data(), after.size()) != 0) {
      std::memcpy(arrays[i].bytes.data(), after.data(), after.size());
    }
  }
}

DeviceBytes::DeviceBytes(std::size_t size, std::size_t shift, int device) : device_(device) {
  if (size == 0) return;
  call_driver_on(device, "cuMemAlloc_v2", &allocation_, size + shift);
  bytes_ = {reinterpret_cast<std::byte*>(allocation_) + shift, size};  // NOLINT(*-int-to-ptr)
}

DeviceBytes::~DeviceBytes() {
  try {
    if (allocation_ != 0) call_driver_on(device_, "cuMemFree_v2", allocation_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // After a kernel's fault every call fails, and the first failure has been reported.
  }
}

void DeviceBytes::write(std::size_t offset, const void* from, std::size_t count) const {
  if (count > 0) call_driver_on(device_, "cuMemcpyHtoD_v2", data() + offset, from, count);
}

void DeviceBytes::read(std::size_t offset, void* to, std::size_t count) const {
  if (count > 0) call_driver_on(device_, "cuMemcpyDtoH_v2", to, data() + offset, count);
}

void synchronise() { call_driver("cuCtxSynchronize"); }

const Target kCuda{
    Device::cuda(), [](const Plan& plan, const Buffers& buffers, std::span<const Storage> arrays,
                       std::span<std::byte> workspace) {
      run_on_copies(
          [&](const Buffers& copies, std::span<std::byte> scratch) { plan.run(copies, scratch); },
          buffers, arrays, workspace);
    }};

}  // namespace ndpool::test
