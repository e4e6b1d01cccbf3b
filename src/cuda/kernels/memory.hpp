// Memory access. This file and elements.hpp hold the only code that differs between the device and
// the host.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "core/host_device.hpp"

namespace ndpool::cuda {

template <class To, class From>
NDPOOL_HOST_DEVICE To bits_as(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

/// Element `offset` of an array of `T`. A device faults on a misaligned access, so the host does.
template <class T, class Byte, class Int>
NDPOOL_HOST_DEVICE auto& at(Byte* base, Int offset) {
#ifndef __CUDA_ARCH__
  if (reinterpret_cast<std::uintptr_t>(base) % alignof(T) != 0) std::abort();
#endif
  return reinterpret_cast<std::conditional_t<std::is_const_v<Byte>, const T, T>*>(base)[offset];
}

/// The bits of one access. Fewer than four bytes lie in the low bits of a word.
template <int kBytes>
struct alignas(kBytes < 4 ? 4 : kBytes) Packet {
  static constexpr int kWords = (kBytes + 3) / 4;
  using Narrow = std::conditional_t<kBytes == 1, std::uint8_t, std::uint16_t>;

  static NDPOOL_HOST_DEVICE Packet filled(uint32_t word) {
    Packet packet;
    NDPOOL_DEVICE_UNROLL
    for (uint32_t& each : packet.words) each = word;
    return packet;
  }

  static NDPOOL_HOST_DEVICE Packet load(const std::byte* from) {
    if constexpr (kBytes < 4) {
      return {{at<Narrow>(from, 0)}};
    } else {
      return at<Packet>(from, 0);
    }
  }

  NDPOOL_HOST_DEVICE void store(std::byte* to) const {
    if constexpr (kBytes < 4) {
      at<Narrow>(to, 0) = static_cast<Narrow>(words[0]);
    } else {
      at<Packet>(to, 0) = *this;
    }
  }

  /// The bits from one element of `size` bytes upwards.
  [[nodiscard]] NDPOOL_HOST_DEVICE uint32_t element(int i, int size) const {
    return words[i * size / 4] >> i * size % 4 * 8;
  }

  uint32_t words[kWords];
};

/// Starts to copy 16 aligned bytes from global to shared memory. They take no register on the way,
/// so a thread can have any number in flight.
NDPOOL_HOST_DEVICE void start_copy(std::byte* shared, const std::byte* global) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                   static_cast<uint32_t>(__cvta_generic_to_shared(shared))),
               "l"(global));
#else
  Packet<16>::load(global).store(shared);
#endif
}

/// Tells the compiler where a pointer leads, and hides how it was computed. The compiler would
/// otherwise repeat that computation for each access, to save a register.
template <class Byte>
NDPOOL_HOST_DEVICE Byte* in_global_memory(Byte* pointer) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

/// Shared memory by 32-bit addresses. The device's include the start of the block's memory, which
/// would otherwise be added for every access.
class SharedMemory {
 public:
  NDPOOL_HOST_DEVICE explicit SharedMemory(std::byte* start) : start_(start) {}

  [[nodiscard]] NDPOOL_HOST_DEVICE uint32_t address(uint32_t offset) const {
#ifdef __CUDA_ARCH__
    offset += static_cast<uint32_t>(__cvta_generic_to_shared(start_));
#endif
    return offset;
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE std::byte* pointer(uint32_t address) const {
#ifdef __CUDA_ARCH__
    return static_cast<std::byte*>(__cvta_shared_to_generic(address));
#else
    return start_ + address;
#endif
  }

 private:
  std::byte* start_;
};

/// Stops the compiler from moving an access past this, as it may if their types differ.
NDPOOL_HOST_DEVICE void keep_accesses_in_order() { asm volatile("" ::: "memory"); }

/// Waits for the copies that this thread has started.
NDPOOL_HOST_DEVICE void finish_copies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

NDPOOL_HOST_DEVICE void raise_atomically(uint32_t& target, uint32_t value) {
#ifdef __CUDA_ARCH__
  atomicMax(&target, value);
#else
  target = greater(target, value);
#endif
}

}  // namespace ndpool::cuda
