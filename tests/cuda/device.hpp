// A device for tests: a real one, or the simulator if that is the libcuda.so.1 that gets loaded.
#pragma once

#include <span>

#include "engine/check.hpp"

namespace ndpool::test {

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

/// Runs on cuda:0, on copies of the arrays that are aligned as they are.
extern const Target kCuda;

}  // namespace ndpool::test
