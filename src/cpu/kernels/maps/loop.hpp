// The loop that every elementwise kernel shares.
#pragma once

#include "cpu/assert.hpp"
#include "cpu/kernel_api.hpp"
#include "cpu/kernels/common/elements.hpp"
#include "cpu/kernels/simd/components.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// The side operand at one place in a row.
struct Side {
  const std::byte* data;
  int64_t offset;
  int64_t step;

  template <class V>
  NDPOOL_INLINE V values() const {
    return step == 0 ? splat<V>(load<LaneOf<V>>(data + offset)) : load<V>(data + offset);
  }

  /// The indices of the cells: from a table of int32, or else `offset` plus these `steps`.
  template <class V>
  NDPOOL_INLINE V indices(V steps) const {
    if (data == nullptr) return steps + static_cast<LaneOf<V>>(offset);
    return convert<LaneOf<V>>(values<Vec<std::int32_t, kLanes<V>>>());
  }
};

inline constexpr int kRowsAhead = 2;
/// How far ahead a map prefetches a source that comes from memory.
inline constexpr int kBytesAhead = 4 << 10;

/// The hardware prefetcher loses track of a tile's short rows in a wider array, so this fetches the
/// one that is `kRowsAhead` further on.
NDPOOL_INLINE void prefetch_row(const std::byte* row, int64_t pitch, int64_t bytes) {
  constexpr int64_t kPage = 4096;
  if (bytes > kPage || pitch < bytes + kPage / 8) return;
  for (int64_t at = 0; at < bytes; at += 64) prefetch<64>(row, kRowsAhead * pitch + at);
}

/// Stores `body(vector, side)` for each vector of type In, which holds N cells.
template <class In, int N = kLanes<In>, class Body>
NDPOOL_INLINE void map_cells(const MapArgs& args, Body body) {
  using Out = decltype(body(In{}, Side{}));
  const MapArgs a = args;
  const int64_t whole = a.cells / N;
  const int64_t rest = a.cells % N;
  NDPOOL_ASSERT(a.side == nullptr || a.side_cell <= 1 || a.side_cell == 4 || a.side_cell == 8);
  const auto in = Access<In>::whole(a.src_component_stride);
  const auto out = Access<Out>::whole(a.dst_component_stride);
  const auto in_tail = Access<In>::part(rest * (kLanes<In> / N), a.src_component_stride);
  const auto out_tail = Access<Out>::part(rest * (kLanes<Out> / N), a.dst_component_stride);
  for (int64_t row = 0; row < a.rows.count; ++row) {
    const std::byte* src = a.src + row * a.rows.src;
    std::byte* dst = a.dst + row * a.rows.dst;
    if (row + kRowsAhead < a.rows.count) {
      prefetch_row(src, a.rows.src, whole * kBytes<In>);
      prefetch_row(dst, a.rows.dst, whole * kBytes<Out>);
    }
    Side side{a.side, a.side_offset + row * a.side_row, a.side_cell};
    for (int64_t i = 0; i < whole; ++i) {
      if (a.is_cold) prefetch<kBytes<In>>(src, kBytesAhead);
      out.store(dst, body(in.load(src), side));
      src += kBytes<In>;
      dst += kBytes<Out>;
      side.offset += N * side.step;
    }
    if (rest != 0) out_tail.store(dst, body(in_tail.load(src), side));
  }
}

/// Cells per step, so that the wider of two types fills a native vector.
template <class A, class B>
inline constexpr int kCellsPerStep = kVectorBytes / greater(kBytes<Stored<A>>, kBytes<Stored<B>>);

/// Cells per step for 16-byte cells.
inline constexpr int kPairs = kVectorBytes / 16;

template <class T, int N>
using StoredVec = Vec<Stored<T>, N>;

}  // namespace ndpool::cpu::NDPOOL_ISA
