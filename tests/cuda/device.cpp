#include "cuda/device.hpp"

#include <dlfcn.h>

#include <cstring>
#include <deque>
#include <vector>

namespace ndpool::test {
namespace {

template <class... Arguments>
void call(const char* symbol, Arguments... arguments) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  void* function = library != nullptr ? dlsym(library, symbol) : nullptr;
  if (function == nullptr) throw Error(std::string("there is no CUDA driver with ") + symbol);
  if (const int status = reinterpret_cast<int (*)(Arguments...)>(function)(arguments...)) {
    throw Error(symbol + (" failed with CUDA error " + std::to_string(status)));
  }
}

/// No context is left current, so the library has to select its own.
template <class... Arguments>
void call_on(int device, const char* symbol, Arguments... arguments) {
  static std::array<void*, 2> contexts{};
  void*& context = contexts.at(device);
  if (context == nullptr) {
    int handle = 0;
    call("cuInit", 0U);
    call("cuDeviceGet", &handle, device);
    call("cuDevicePrimaryCtxRetain", &context, handle);
  }
  call("cuCtxPushCurrent_v2", context);
  call(symbol, arguments...);
  void* popped = nullptr;
  call("cuCtxPopCurrent_v2", &popped);
}

void run_on_copies(const Plan& plan, const Buffers& buffers, std::span<const Storage> arrays,
                   std::span<std::byte> workspace) {
  std::deque<DeviceBytes> copies;
  const auto copy = [&](std::span<std::byte> bytes) -> const DeviceBytes& {
    copies.emplace_back(bytes.size(), reinterpret_cast<std::uintptr_t>(bytes.data()) % 16);
    copies.back().write(0, bytes.data(), bytes.size());
    return copies.back();
  };
  for (const Storage& array : arrays) copy(array.bytes);
  const auto moved = [&](const void* first) -> void* {
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      if (arrays[i].first != first) continue;
      return copies[i].data() + (static_cast<const std::byte*>(first) - arrays[i].bytes.data());
    }
    return nullptr;
  };
  const std::span<std::byte> scratch = copy(workspace).bytes();
  plan.run({moved(buffers.input), moved(buffers.output), moved(buffers.indices),
            moved(buffers.saved_indices), moved(buffers.grad_output), moved(buffers.grad_input)},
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

}  // namespace

DeviceBytes::DeviceBytes(std::size_t size, std::size_t shift, int device) : device_(device) {
  if (size == 0) return;
  call_on(device, "cuMemAlloc_v2", &allocation_, size + shift);
  bytes_ = {reinterpret_cast<std::byte*>(allocation_) + shift, size};  // NOLINT(*-int-to-ptr)
}

DeviceBytes::~DeviceBytes() {
  try {
    if (allocation_ != 0) call_on(device_, "cuMemFree_v2", allocation_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // After a kernel's fault every call fails, and the first failure has been reported.
  }
}

void DeviceBytes::write(std::size_t offset, const void* from, std::size_t count) const {
  if (count > 0) call_on(device_, "cuMemcpyHtoD_v2", data() + offset, from, count);
}

void DeviceBytes::read(std::size_t offset, void* to, std::size_t count) const {
  if (count > 0) call_on(device_, "cuMemcpyDtoH_v2", to, data() + offset, count);
}

void synchronise() { call_on(0, "cuCtxSynchronize"); }

const Target kCuda{Device::cuda(), run_on_copies};

}  // namespace ndpool::test
