// Loads and stores the indices that go with a vector of float32 values. In registers they are
// int32; the planner uses these kernels only for planes of at most 2^30 cells.
#pragma once

#include "cpu/kernels/common/reducers.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

using Indices = Native<std::int32_t>;

/// Equals no index, nor any difference of two.
inline constexpr std::int32_t kNowhere = kLowest<std::int32_t>;

NDPOOL_INLINE Indices splat_index(int64_t index) {
  return splat<Indices>(static_cast<std::int32_t>(index));
}

/// Which lanes of the values, and of int32 or int64 indices, are real.
template <template <class> class Lanes>
struct IndexLanes {
  Lanes<Floats> values;
  Lanes<Indices> narrow;
  Lanes<Native<int64_t>> lower;
  Lanes<Native<int64_t>> upper;
};

NDPOOL_INLINE IndexLanes<Part> index_lanes(int64_t first, int64_t end) {
  constexpr int kHalf = kLanes<Floats> / 2;
  return {{first, end}, {first, end}, {first, end}, {first - kHalf, end - kHalf}};
}

/// The `IndexLanes` that match what `Stretch` passes.
NDPOOL_INLINE IndexLanes<Whole> matching(Whole<Floats> /*lanes*/,
                                         const IndexLanes<Part>& /*tail*/) {
  return {};
}
NDPOOL_INLINE const IndexLanes<Part>& matching(const Part<Floats>& /*lanes*/,
                                               const IndexLanes<Part>& tail) {
  return tail;
}

NDPOOL_INLINE int64_t total(Indices counts) {
  int64_t sum = 0;
  for (int i = 0; i < kLanes<Indices>; ++i) sum += counts[i];
  return sum;
}

/// `kScale` is `IndexArray::scale`, or 0 to look at that on every access.
template <int kScale = 0>
class IndexAccess {
 public:
  explicit IndexAccess(const IndexArray& array) : array_(array) {}

  template <class Lanes>
  NDPOOL_INLINE Indices load(const std::byte* values, const Lanes& lanes) const {
    if (scale() == 1) return lanes.narrow.load(array_.indices + (values - array_.values));
    const std::byte* at = array_.indices + (values - array_.values) * 2;
    return alternate<0>(bits_as<Indices>(lanes.lower.load(at)),
                        bits_as<Indices>(lanes.upper.load(at + kVectorBytes)));
  }

  template <class Lanes>
  NDPOOL_INLINE void store(const std::byte* values, const Lanes& lanes, Indices indices) const {
    if (scale() == 1) return lanes.narrow.store(array_.indices + (values - array_.values), indices);
    std::byte* at = array_.indices + (values - array_.values) * 2;
    lanes.lower.store(at, convert<int64_t>(lower_half(indices)));
    lanes.upper.store(at + kVectorBytes, convert<int64_t>(upper_half(indices)));
  }

  /// Prefetches N vectors of values, `ahead` bytes on, and their indices.
  template <int N, Cache kInto = Cache::second_level>
  NDPOOL_INLINE void prefetch_both(const std::byte* values, int64_t ahead) const {
    prefetch<N * kVectorBytes, kInto>(values, ahead);
    prefetch<2 * N * kVectorBytes, kInto>(array_.indices,
                                          (values - array_.values + ahead) * scale());
  }

 private:
  [[nodiscard]] NDPOOL_INLINE int64_t scale() const { return kScale != 0 ? kScale : array_.scale; }

  IndexArray array_;
};

}  // namespace ndpool::cpu::NDPOOL_ISA
