// Vectors that are reduced side by side, and the walk over a stretch of cells that uses them.
#pragma once

#include "cpu/kernels/common/reducers.hpp"
#include "cpu/kernels/common/tap_offsets.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// U adjacent vectors of cells that are reduced together, to hide latency and loop overhead.
template <class Reducer, int U>
struct Columns {
  using Raw = typename Reducer::Raw;
  typename Reducer::V v[U];

  NDPOOL_INLINE void clear() {
    NDPOOL_UNROLL
    for (int u = 0; u < U; ++u) v[u] = Reducer::identity();
  }

  template <class Lanes>
  NDPOOL_INLINE void add(const Reducer& reducer, const std::byte* src, const Lanes& lanes) {
    NDPOOL_UNROLL
    for (int u = 0; u < U; ++u) {
      v[u] = Reducer::combine(v[u], reducer.decode(lanes.load(src + u * kBytes<Raw>)));
    }
  }

  /// Becomes the reduction of a window, and prefetches `ahead` of each tap unless that is 0.
  template <class Window, class Lanes>
  NDPOOL_INLINE void reduce(const Reducer& reducer, const std::byte* src, const Window& taps,
                            const Lanes& lanes, int64_t ahead = 0) {
    src = opaque(src);
    clear();
    // A sum starts from +0 in every kernel, so that they agree on the sign of a zero.
    bool replaces = (Window::kIsFixed && !Reducer::kSumsFloats) || Reducer::kCombineCost > 0;
    taps.each([&](int64_t tap) NDPOOL_INLINE_LAMBDA {
      NDPOOL_UNROLL
      for (int u = 0; u < U; ++u) {
        const auto cells = reducer.decode(lanes.load(src + tap + u * kBytes<Raw>));
        v[u] = replaces ? cells : Reducer::combine(v[u], cells);
      }
      replaces = false;
    });
    if (ahead != 0) [[unlikely]] {
      prefetch_window(src, taps, ahead);
    }
  }

  template <class Window>
  NDPOOL_INLINE static void prefetch_window(const std::byte* src, const Window& taps,
                                            int64_t ahead) {
    src = opaque(displaced(src, ahead));
    taps.each([&](int64_t tap) NDPOOL_INLINE_LAMBDA { prefetch<U * kBytes<Raw>>(src, tap); });
  }

  NDPOOL_INLINE void add(const Columns& other) {
    NDPOOL_UNROLL
    for (int u = 0; u < U; ++u) v[u] = Reducer::combine(v[u], other.v[u]);
  }

  template <class Lanes>
  NDPOOL_INLINE void write(const Reducer& reducer, std::byte* dst, const Lanes& lanes, bool divides,
                           float divisor) const {
    NDPOOL_UNROLL
    for (int u = 0; u < U; ++u) {
      lanes.store(dst + u * kBytes<Raw>, finish(reducer, v[u], divides, divisor));
    }
  }
};

/// Cuts a contiguous stretch of cells into groups of U vectors, single vectors and a tail, and
/// calls `body(columns, byte_offset, lanes)` for each with cleared `Columns`.
template <class Reducer>
class Stretch {
 public:
  explicit Stretch(int64_t cells, int64_t component_stride = 0)
      : whole_bytes_(cells / Reducer::kCells * kStep),
        singles_end_(whole_bytes_),
        whole_(Reducer::whole(component_stride)),
        tail_(Reducer::part(cells % Reducer::kCells, component_stride)),
        has_tail_(cells % Reducer::kCells != 0) {}

  /// For a body that may compute a cell twice, and U above 1. Where masks are slow, the tail
  /// becomes a whole vector that overlaps the one before.
  static Stretch overlapping(int64_t cells, int64_t component_stride = 0) {
    Stretch stretch(cells, component_stride);
    if (kVectorBytes < 64 && Reducer::side_by_side(2) > 1 && cells > Reducer::kCells) {
      stretch.singles_end_ = cells * Reducer::kCellBytes;
      stretch.has_tail_ = false;
    }
    return stretch;
  }

  template <int kWanted, class Body>
  NDPOOL_INLINE void each(Body body) const {
    constexpr int U = Reducer::side_by_side(kWanted);
    int64_t at = 0;
    for (; at + U * kStep <= whole_bytes_; at += U * kStep) body(cleared<U>(), at, whole_);
    if constexpr (U > 1) {
      for (; at < singles_end_; at += kStep)
        body(cleared<1>(), lesser(at, singles_end_ - kStep), whole_);
    }
    if (has_tail_) body(cleared<1>(), at, tail_);
  }

 private:
  using Raw = typename Reducer::Raw;
  static constexpr int64_t kStep = kBytes<Raw>;

  template <int N>
  NDPOOL_INLINE static Columns<Reducer, N> cleared() {
    Columns<Reducer, N> columns;
    columns.clear();
    return columns;
  }

  int64_t whole_bytes_;
  int64_t singles_end_;
  [[no_unique_address]] WholeOf<Raw> whole_;
  PartOf<Raw> tail_;
  bool has_tail_;
};

}  // namespace ndpool::cpu::NDPOOL_ISA
