// A thread's temporary memory. Each step reserves its buffers once, when the plan is made, and at
// run time only looks them up. A step puts its own buffers after those of the steps that it calls,
// and steps that never run together share their bytes:
//
//     | first pass      |
//     | second pass |   | between the passes | staged input | staged output |
#pragma once

#include <stdexcept>

#include "cpu/block.hpp"

namespace ndpool::cpu {

inline constexpr int64_t kWorkspaceAlignment = 64;

/// A place in the workspace.
struct Buffer {
  int64_t offset = 0;
  int64_t bytes = 0;  ///< For each component.
  int64_t component_stride = 0;
};

class WorkspaceLayout {
 public:
  /// The first `taken` bytes belong to others.
  explicit WorkspaceLayout(int64_t taken = 0) : bytes_(taken) {}

  [[nodiscard]] int64_t bytes() const { return bytes_; }

  /// A spare vector follows each buffer, which kernels may read but not use.
  Buffer reserve(int64_t count, int64_t item_bytes) {
    const Buffer buffer{bytes_, checked(Int128{count} * item_bytes, "the workspace")};
    grow(round_up(buffer.bytes, kWorkspaceAlignment) + kWorkspaceAlignment);
    return buffer;
  }

  Buffer reserve(int64_t cells, CellFormat format) {
    Buffer buffer = reserve(cells, format.bytes);
    buffer.component_stride = repeat_from(buffer.offset, format.components);
    return buffer;
  }

  /// Makes room for further components of every buffer from `offset` on. Returns their stride.
  int64_t repeat_from(int64_t offset, int components) {
    if (components == 1) return 0;
    // Components that lay a whole number of pages apart would compete for one set of the cache.
    constexpr int64_t kPage = 4096;
    constexpr int64_t kSkew = 17 * kWorkspaceAlignment;
    const int64_t stride = round_up(bytes_ - offset, kPage) + kSkew;
    grow(Int128{stride} * (components - 1));
    return stride;
  }

 private:
  void grow(Int128 more) { bytes_ = checked(bytes_ + more, "the workspace"); }

  int64_t bytes_;
};

/// Thrown, before any byte outside the workspace is touched, if a buffer was reserved too small.
struct WorkspaceOverrun : std::logic_error {
  WorkspaceOverrun()
      : logic_error("a plan reserved too little workspace; this is a bug in ndpool") {}
};

/// Memory that was sized by a `WorkspaceLayout`.
class Workspace {
 public:
  explicit Workspace(std::byte* aligned) : data_(aligned) {}

  [[nodiscard]] std::byte* bytes(const Buffer& buffer, int64_t count) const {
    if (count > buffer.bytes) [[unlikely]] {
      refuse();
    }
    return data_ + buffer.offset;
  }

  template <class T>
  [[nodiscard]] T* items(const Buffer& buffer, int64_t count) const {
    return reinterpret_cast<T*>(bytes(buffer, count * static_cast<int64_t>(sizeof(T))));
  }

  /// The buffer as the dense cells of `box`.
  [[nodiscard]] Block block(const Buffer& buffer, const Box& box, int64_t cell_bytes) const {
    return {.data = bytes(buffer, volume(box.size) * cell_bytes),
            .box = box,
            .stride = dense_strides(box.size, cell_bytes),
            .component_stride = buffer.component_stride};
  }

 private:
  [[noreturn, gnu::cold, gnu::noinline]] static void refuse() { throw WorkspaceOverrun(); }

  std::byte* data_;
};

/// Uninitialised memory that is aligned as a workspace, for streams and regions, which own theirs.
class AlignedBytes {
 public:
  AlignedBytes() = default;
  explicit AlignedBytes(int64_t bytes) : bytes_(DType::uint8, {bytes}) {}

  [[nodiscard]] std::byte* data() { return static_cast<std::byte*>(bytes_.data()); }

 private:
  Tensor bytes_;
};

}  // namespace ndpool::cpu
