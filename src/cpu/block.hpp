// Boxes of coordinates, and the memory that holds them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

#include "core/arithmetic.hpp"
#include "cpu/cancellation.hpp"
#include "geometry/windows.hpp"

namespace ndpool::cpu {

/// Every array has this many axes here, outermost first, with spare ones of length 1 in front.
inline constexpr int kAxes = kMaxRank + 1;
/// The last axis is never pooled. It has length 1 if the array's innermost axis is pooled.
inline constexpr int kChannel = kAxes - 1;

/// Measured: prefetching slows the reading of a smaller array, and speeds up that of a larger one.
inline constexpr int64_t kCachedBytes = 10 << 20;

using Extents = std::array<int64_t, kAxes>;

constexpr Extents filled(int64_t value) {
  Extents extents{};
  extents.fill(value);
  return extents;
}

/// The product of `extents` over the axes [first, last).
inline int64_t volume(const Extents& extents, int first = 0, int last = kAxes) {
  int64_t cells = 1;
  for (int axis = first; axis < last; ++axis) cells = saturating_product(cells, extents[axis]);
  return cells;
}

inline Extents dense_strides(const Extents& size, int64_t cell_bytes) {
  Extents strides;
  for (int axis = kChannel; axis >= 0; --axis) {
    strides[axis] = cell_bytes;
    cell_bytes *= size[axis];
  }
  return strides;
}

struct Box {
  Extents begin{};
  Extents size{};

  [[nodiscard]] geometry::Range range(int axis) const {
    return {begin[axis], begin[axis] + size[axis]};
  }
  void set(int axis, geometry::Range range) {
    begin[axis] = range.begin;
    size[axis] = range.size();
  }
};

/// The part of `box` that lies within `bounds`. It starts within them even if it is empty.
inline Box intersection(Box box, const Box& bounds) {
  for (int axis = 0; axis < kAxes; ++axis) {
    const auto [low, high] = bounds.range(axis);
    const auto [begin, end] = box.range(axis);
    box.set(axis, {std::clamp(begin, low, high), std::clamp(end, low, high)});
  }
  return box;
}

/// What one cell takes in memory. See `kMaxComponents`.
struct CellFormat {
  int64_t bytes = 0;  ///< Of each component.
  int components = 1;

  [[nodiscard]] int64_t total_bytes() const { return bytes * components; }
};

struct IndexArray;

/// The cells of `box`, in an array or in the workspace. Coordinates are always the whole array's,
/// so code that works on a block needs no offsets. Inputs are blocks too, and are only read.
struct Block {
  std::byte* data = nullptr;  ///< The cell at `box.begin`.
  Box box;
  Extents stride{};  ///< In bytes.
  /// Part of an array that is too large for the caches, and so worth prefetching.
  bool is_cold = false;
  /// The indices that go with these values, for kernels that handle both.
  IndexArray* indices = nullptr;
  /// The bytes from one component of a cell to the next, if cells have several.
  int64_t component_stride = 0;

  [[nodiscard]] Block part(const Box& inner) const {
    Block block(*this);
    // One axis at a time: wide loads of a box that was just written would stall.
#pragma GCC unroll 9
    for (int axis = 0; axis < kAxes; ++axis) {
      const int64_t begin = inner.begin[axis];
      block.data += (begin - box.begin[axis]) * stride[axis];
      block.box.set(axis, {begin, begin + inner.size[axis]});
    }
    return block;
  }
};

/// Stands for an array that a call does not have.
inline constexpr Block kNoBlock{};

/// An element at any alignment.
template <class T>
T read(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

/// Calls `visit(tile)` for the tiles of size `tile` that cover `box`, in row-major order. The run
/// can be cancelled between tiles.
template <class Visit>
void for_each_tile(const Box& box, const Extents& tile, Visit visit) {
  Box current = box;
  for (int axis = 0; axis < kAxes; ++axis) {
    if (box.size[axis] == 0) return;
    current.size[axis] = std::min(tile[axis], box.size[axis]);
  }
  for (int axis = 0; axis >= 0;) {
    visit(current);
    for (axis = kChannel; axis >= 0; --axis) {
      const int64_t end = box.range(axis).end;
      const bool wraps = current.range(axis).end == end;
      current.begin[axis] = wraps ? box.begin[axis] : current.range(axis).end;
      current.size[axis] = std::min(tile[axis], end - current.begin[axis]);
      if (!wraps) break;
    }
    if (axis >= 0) check_cancellation();
  }
}

/// Calls `visit(border)` for boxes that make up the rest of `box` around a part of it.
template <class Visit>
void for_each_border(Box box, const Box& inside, Visit visit) {
  for (int axis = 0; axis < kAxes; ++axis) {
    const geometry::Range all = box.range(axis);
    const geometry::Range kept = inside.range(axis);
    for (const geometry::Range side :
         {geometry::Range{all.begin, kept.begin}, {kept.end, all.end}}) {
      box.set(axis, side);
      if (side.size() > 0) visit(box);
    }
    box.set(axis, kept);
  }
}

}  // namespace ndpool::cpu
