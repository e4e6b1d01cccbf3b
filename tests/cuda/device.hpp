// A device for tests: a real one, or the simulator if that is the libcuda.so.1 that gets loaded.
#pragma once

#include <span>

#include "engine/check.hpp"

namespace ndpool::test {

/// Hands one of the driver's functions to `use`, and throws `Error` unless that returns 0. No
/// context is left current, so the library has to select its own.
void with_driver(int device, const char* symbol, const std::function<int(void* function)>& use);

template <class... Arguments>
void call_driver_on(int device, const char* symbol, Arguments... arguments) {
  with_driver(device, symbol, [&](void* function) {
    return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
  });
}

template <class... Arguments>
void call_driver(const char* symbol, Arguments... arguments) {
  call_driver_on(0, symbol, arguments...);
}

class DeviceBytes {
 public:
  /// They end where their allocation does, and start `shift` bytes after its aligned start.
  explicit DeviceBytes(std::size_t size, std::size_t shift = 0, int device = 0);
  DeviceBytes(const DeviceBytes&) = delete;
  DeviceBytes& operator=(const DeviceBytes&) = delete;
  ~DeviceBytes();

  [[nodiscard]] std::byte* data() const { return bytes_.data(); }
  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  void write(std::size_t offset, const void* from, std::size_t count) const;
  void read(std::size_t offset, void* to, std::size_t count) const;

 private:
  unsigned long long allocation_ = 0;
  int device_;
  std::span<std::byte> bytes_;
};

/// Waits for cuda:0. Throws `Error` if a kernel has failed.
void synchronise();

using Run = std::function<void(const Buffers& buffers, std::span<std::byte> workspace)>;

/// Runs on cuda:0, on copies of the arrays. Their first elements are aligned as the originals' are,
/// or with `aligns` to 16 bytes.
void run_on_copies(const Run& run, const Buffers& buffers, std::span<const Storage> arrays,
                   std::span<std::byte> workspace, bool aligns = false);

/// Runs a plan that way.
extern const Target kCuda;

}  // namespace ndpool::test
