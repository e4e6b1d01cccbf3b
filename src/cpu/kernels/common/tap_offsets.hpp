// The taps of a window, as byte offsets from its first. They come in three forms with one
// interface: `each` visits the offsets, and `kIsFixed` says that it is unrolled and not empty.
#pragma once

#include "cpu/kernels/simd/vector.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// A list of any length.
struct AnyTaps {
  static constexpr bool kIsFixed = false;
  static constexpr int kVectors = 4;
  const int64_t* offsets;
  int64_t count;

  [[nodiscard]] NDPOOL_INLINE int64_t last() const { return count > 0 ? offsets[count - 1] : 0; }

  template <class Visit>
  NDPOOL_INLINE void each(Visit visit) const {
    for (int64_t i = 0; i < count; ++i) visit(offsets[i]);
  }
};

/// The first N of a list, held in registers. N loads hide the cost of the loop around them, so
/// kernels take only one cache line of cells at a time.
template <int N>
struct FixedTaps {
  static constexpr bool kIsFixed = true;
  static constexpr int kVectors = 64 / kVectorBytes;
  int64_t offsets[N];

  NDPOOL_INLINE explicit FixedTaps(const int64_t* list) {
    NDPOOL_UNROLL
    for (int i = 1; i < N; ++i) offsets[i] = list[i];
  }

  template <class Visit>
  NDPOOL_INLINE void each(Visit visit) const {
    visit(0);
    NDPOOL_UNROLL
    for (int i = 1; i < N; ++i) visit(offsets[i]);
  }
};

/// N taps that lie evenly apart, or `count` if N is 0.
template <int N>
struct EvenTaps {
  static constexpr bool kIsFixed = N > 0;
  int64_t pitch;
  int64_t count = N;

  template <class Visit>
  NDPOOL_INLINE void each(Visit visit) const {
    if constexpr (kIsFixed) {
      NDPOOL_UNROLL
      for (int i = 0; i < N; ++i) visit(i * pitch);
    } else {
      for (int64_t i = 0; i < count; ++i) visit(i * pitch);
    }
  }
};

}  // namespace ndpool::cpu::NDPOOL_ISA
