// The scans walk along the whole width with a few vectors of cells at a time. This chooses them.
#pragma once

#include "cpu/kernels/common/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// U vectors that are scanned together, at any offsets. Some may overlap or coincide.
template <int U>
struct ScatteredVectors {
  static constexpr int kCount = U;
  int64_t src[U];
  int64_t dst[U];
};

/// U vectors side by side, whose offsets need no registers.
template <int U, int kStep = kVectorBytes>
struct AdjacentVectors {
  struct Offsets {
    int64_t first;
    NDPOOL_INLINE int64_t operator[](int u) const { return first + u * kStep; }
  };
  static constexpr int kCount = U;
  Offsets src;
  Offsets dst;
};

/// The vectors in a group of each kind.
struct GroupSizes {
  int adjacent;  ///< 0 for no such groups.
  int scattered;
  int partial;  ///< Scattered too, for calls with fewer cells than a vector.
};

/// Covers the cells of every batch entry, from the byte `first` on, with calls of `visit(group,
/// lanes)`. A group takes vectors from several entries, so that a few cells fill it.
template <class Reducer, GroupSizes kSizes, class Visit>
NDPOOL_INLINE void for_each_vector_group(const PoolArgs& args, int64_t first, Visit visit) {
  constexpr int kStep = kBytes<typename Reducer::Raw>;
  const Loop batch = args.batch;
  if (args.cells < Reducer::kCells) {
    for (int64_t b = 0; b < batch.count; b += kSizes.partial) {
      ScatteredVectors<kSizes.partial> group;
      for (int u = 0; u < kSizes.partial; ++u) {
        const int64_t entry = lesser(b + u, batch.count - 1);
        group.src[u] = entry * batch.src;
        group.dst[u] = entry * batch.dst;
      }
      visit(group, Reducer::part(args.cells, args.component_stride));
    }
    return;
  }

  const auto whole = Reducer::whole(args.component_stride);
  ScatteredVectors<kSizes.scattered> group{};
  int filled = 0;
  const int64_t bytes = args.cells * Reducer::kCellBytes;
  for (int64_t b = 0; b < batch.count; ++b) {
    int64_t next = first;
    if constexpr (kSizes.adjacent > 0) {
      for (; next + kSizes.adjacent * kStep <= bytes; next += kSizes.adjacent * kStep) {
        visit(
            AdjacentVectors<kSizes.adjacent, kStep>{{b * batch.src + next}, {b * batch.dst + next}},
            whole);
      }
    }
    for (; next < bytes; next += kStep) {
      const int64_t at = lesser(next, bytes - kStep);
      for (int u = filled; u < kSizes.scattered; ++u) {
        group.src[u] = b * batch.src + at;
        group.dst[u] = b * batch.dst + at;
      }
      filled = (filled + 1) % kSizes.scattered;
      if (filled == 0) visit(group, whole);
    }
  }
  if (filled != 0) visit(group, whole);
}

}  // namespace ndpool::cpu::NDPOOL_ISA
