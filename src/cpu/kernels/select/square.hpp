// The whole network for the median of 3 x 3 or 5 x 5 windows, as one instruction that keeps its
// lists in registers. For these few comparisons, going through slots would double the time. It is
// the rule of cpu/select/network.hpp for two windows at a time, and the compiler drops the
// comparisons whose results are not needed.
#pragma once

#include "cpu/kernels/select/instructions.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// With `kCounts` it does the work of `pick`, and otherwise that of `select`.
template <class Key, int kSide, bool kCounts>
class SquareMedian {
 public:
  static void run(const Instruction& /*step*/, const NetworkFrame& given) {
    SquareMedian kernel(given);
    for (int64_t at = 0; at < kSlotBytes; at += kBytes<V>) kernel.run_lanes(at);
  }

 private:
  using V = Comparable<Key>;
  static constexpr int kMiddle = kSide * kSide / 2;
  /// Measured: the plain 3 x 3 has no time to spare for fetching the next slot's cells.
  static constexpr bool kPrefetches = kSide > 3 || kCounts;

  /// Sorted keys, and minus the number of holes among them.
  template <int N>
  struct List {
    V keys[N];
    V holes;
  };

  explicit SquareMedian(const NetworkFrame& frame) : frame_(frame) {
    NDPOOL_UNROLL
    for (int i = 0; i < kSide; ++i) taps_[i] = frame.taps[i];
    for (int i = 2; kCounts && i < 2 * kMiddle + 2; ++i)
      too_few_[i] = splat<V>(static_cast<Key>(frame.least_counts[i] - 1));
  }

  NDPOOL_INLINE void run_lanes(int64_t at) {
    const std::byte* keys = frame_.keys + at;
    std::byte* out = frame_.results + at;
    const auto next = [&]() NDPOOL_INLINE_LAMBDA {
      const List<kSide> sorted = slice(keys);
      if constexpr (kPrefetches) prefetch<1, Cache::first_level>(keys, kSlotBytes + kBytes<V>);
      keys = opaque(displaced(keys, frame_.slice_pitch));
      return sorted;
    };
    // Two windows share all their slices but the first of one and the last of the other. With five
    // slices, the later pair of those is the earlier pair of the next two windows.
    List<kSide> first = next();
    List<kSide> second = next();
    List<kSide> third{};
    List<2 * kSide> pair{};
    if constexpr (kSide == 5) {
      third = next();
      pair = merge(second, third);
      second = next();
    }
    for (int64_t left = frame_.windows;; left -= 2) {
      const List<kSide> newest = next();
      const List<2 * kSide> later = merge(second, newest);
      List<kSide*(kSide - 1)> shared;
      if constexpr (kSide == 5) {
        shared = merge(pair, later);
      } else {
        shared = later;
      }
      finish(shared, first, out);
      if (left == 1) return;
      second = next();
      finish(shared, second, out + frame_.result_pitch);
      if (left == 2) return;
      out += 2 * frame_.result_pitch;
      first = kSide == 5 ? third : newest;
      third = newest;
      pair = later;
    }
  }

  NDPOOL_INLINE List<kSide> slice(const std::byte* keys) const {
    List<kSide> list{};
    NDPOOL_UNROLL
    for (int i = 0; i < kSide; ++i) {
      list.keys[i] = load_once<V>(keys + taps_[i]);
      if constexpr (kCounts)
        list.holes += load<V>(displaced(keys, marks_ + taps_[i])) == kHighest<Key>;
    }
    sort_vectors(list.keys);
    return list;
  }

  template <int M, int N>
  NDPOOL_INLINE static List<M + N> merge(const List<M>& a, const List<N>& b) {
    List<M + N> list;
    NDPOOL_UNROLL
    for (int i = 0; i < M; ++i) list.keys[i] = a.keys[i];
    NDPOOL_UNROLL
    for (int i = 0; i < N; ++i) list.keys[M + i] = b.keys[i];
    sort_vectors<M>(list.keys);
    list.holes = a.holes + b.holes;
    return list;
  }

  NDPOOL_INLINE void finish(const List<kSide*(kSide - 1)>& shared, const List<kSide>& own,
                            std::byte* out) const {
    if constexpr (kPrefetches) prefetch<1, Cache::first_level>(out, kSlotBytes);
    if constexpr (kCounts) {
      const auto all = merge(shared, own);
      const V count = all.holes + static_cast<Key>(kSide * kSide);
      store(out + 2 * frame_.component_stride, count);
      // With a NaN, the lower key stays the lowest.
      const V counts[2] = {count & ~((all.keys[0] == kLowest<Key>)&has_nan_), count};
      NDPOOL_UNROLL
      for (int component = 0; component < 2; ++component) {
        V picked = all.keys[0];
        NDPOOL_UNROLL
        for (int rank = 1; rank <= kMiddle; ++rank)
          picked =
              choose(counts[component] > too_few_[2 * rank + component], all.keys[rank], picked);
        store(out + component * frame_.component_stride, picked);
      }
    } else {
      V least = shared.keys[kMiddle];
      NDPOOL_UNROLL
      for (int i = 0; i < kSide; ++i) {
        least = fast_extreme<false>(least,
                                    fast_extreme<true>(own.keys[i], shared.keys[kMiddle - 1 - i]));
      }
      store(out, least);
    }
  }

  const NetworkFrame frame_;
  int64_t marks_ = kCounts ? frame_.marks - frame_.keys : 0;
  V has_nan_ = splat<V>(frame_.has_nan ? -1 : 0);
  int64_t taps_[kSide];
  V too_few_[2 * kMiddle + 2];
};

}  // namespace ndpool::cpu::NDPOOL_ISA
