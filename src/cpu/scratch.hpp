#pragma once

#include <cstdlib>

#include "cpu/block.hpp"

namespace ndpool::cpu {

/// A thread's share of the workspace, handed out from the front. It is passed by value, so what a
/// callee takes is free again when it returns.
class Scratch {
 public:
  static constexpr int64_t kAlignment = 64;

  Scratch(std::byte* aligned, int64_t bytes) : next_(aligned), left_(bytes) {}

  /// What `take` uses up. A spare vector follows each piece, which kernels may read but not use.
  static int64_t cost(int64_t count, int64_t item_bytes) {
    return round_up(checked(Int128{count} * item_bytes, "the workspace"), kAlignment) + kAlignment;
  }

  std::byte* take(int64_t count, int64_t item_bytes) {
    const int64_t bytes = (count * item_bytes + 2 * kAlignment - 1) & -kAlignment;
    if (bytes > left_) std::abort();  // The plan miscounted; never write past the workspace.
    left_ -= bytes;
    next_ += bytes;
    return next_ - bytes;
  }

  template <class T>
  T* take(int64_t count) {
    return reinterpret_cast<T*>(take(count, sizeof(T)));
  }

  Block take(const Box& box, int64_t cell_bytes) {
    return {take(volume(box.size), cell_bytes), box, dense_strides(box.size, cell_bytes)};
  }

 private:
  std::byte* next_;
  int64_t left_;
};

}  // namespace ndpool::cpu
