// Keys turn "the max and where it is" into a plain max, which every pooling kernel can take in any
// order. A key is the value's rank, then a tie-breaker: the index inverted, so that the first of
// equal values wins, or for NaN, which ranks highest, the index plus 1, so that the last wins.
// Constant padding has the index -1, whose tie-breaker is the lowest of either kind.
#pragma once

#include "cpu/kernels/maps/loop.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// Maps elements to signed integers of type Rank whose max is the elements' max or min.
template <class T, class Rank>
struct Ranking {
  using Real = std::conditional_t<sizeof(Rank) == 4, float, double>;
  static constexpr Rank kNan = kHighest<Rank>;

  /// What an integer is XORed with. The top bit brings an unsigned type as wide as the rank into
  /// its order, and all bits reverse the order.
  NDPOOL_INLINE static Rank flips(bool is_min) {
    constexpr bool kFillsRank = std::is_unsigned_v<T> && sizeof(T) == sizeof(Rank);
    return (kFillsRank ? kLowest<Rank> : 0) ^ (is_min ? -1 : 0);
  }

  template <class V, int N = kLanes<V>>
  NDPOOL_INLINE static Vec<Rank, N> rank(V stored, bool is_min) {
    using Ranks = Vec<Rank, N>;
    if constexpr (kIsFloat<T>) {
      const Vec<Real, N> value = widen<T, Real>(stored);
      // Subtracting from zero, like adding to it, turns -0 into +0, so that the two tie.
      const Vec<Real, N> oriented = is_min ? Real{0} - value : Real{0} + value;
      return is_number(value) ? flip_negatives(bits_as<Ranks>(oriented)) : splat<Ranks>(kNan);
    } else {
      return widen<T, Rank>(stored) ^ flips(is_min);
    }
  }

  /// `is_empty` marks windows without a cell, which get the value that loses to all.
  template <class V, int N = kLanes<V>>
  NDPOOL_INLINE static StoredVec<T, N> value(V ranks, V is_empty, bool is_min) {
    if constexpr (kIsFloat<T>) {
      using Reals = Vec<Real, N>;
      const Reals oriented =
          is_empty != 0 ? splat<Reals>(kLowest<Real>) : bits_as<Reals>(flip_negatives(ranks));
      return narrow<T>(is_min ? Real{0} - oriented : oriented);
    } else {
      constexpr Stored<T> kTop = std::is_same_v<T, Bool> ? 1 : kHighest<Stored<T>>;
      const V loser = splat<V>(static_cast<Rank>(is_min ? kTop : kLowest<Stored<T>>));
      return narrow<T>(is_empty != 0 ? loser : ranks ^ flips(is_min));
    }
  }
};

using Keys = Native<int64_t>;

/// A narrow key is `bias + (rank << 30) + tie-breaker`. The bias makes it the bits of a positive
/// normal double, because every instruction set has a max of doubles and few have one of int64.
/// The identity, -inf, is then the only negative key.
inline constexpr int64_t kKeyBias = (int64_t{1} << 61) + (int64_t{1} << 52);
inline constexpr int64_t kKeyIndexMask = (int64_t{1} << kKeyIndexBits) - 1;

template <class T>
void to_key(const MapArgs& args) {
  using Ranks = Vec<std::int32_t, kLanes<Keys>>;
  const Keys index_steps = lane_numbers<Keys>() * args.side_cell;
  map_cells<StoredVec<T, kLanes<Keys>>>(
      args, [=, is_min = args.is_min](auto stored, const Side& side) NDPOOL_INLINE_LAMBDA {
        const Ranks rank = Ranking<T, std::int32_t>::rank(stored, is_min);
        // The inverted index is the negative of the index plus 1.
        Keys tie_breaker = ~side.indices(index_steps);
        if constexpr (kIsFloat<T>) {
          const Keys is_nan = convert<int64_t>(rank == Ranking<T, std::int32_t>::kNan);
          tie_breaker = (tie_breaker ^ is_nan) - is_nan;
        }
        return convert<int64_t>(rank) * (kKeyIndexMask + 1) + (tie_breaker & kKeyIndexMask) +
               kKeyBias;
      });
}

NDPOOL_INLINE auto rank_in(Keys keys) {
  return convert<std::int32_t>((bits_as<Native<std::uint64_t>>(keys) - kKeyBias) >> kKeyIndexBits);
}

template <class T>
void key_value(const MapArgs& args) {
  map_cells<Keys>(args, [is_min = args.is_min](Keys keys, const Side&) NDPOOL_INLINE_LAMBDA {
    return Ranking<T, std::int32_t>::value(rank_in(keys), convert<std::int32_t>(keys < 0), is_min);
  });
}

/// `parameter` is non-zero if the values were floats, whose top rank means NaN.
template <class Index>
void key_index(const MapArgs& args) {
  const int64_t least_nan = args.parameter != 0
                                ? kKeyBias + (int64_t{kHighest<std::int32_t>} << kKeyIndexBits)
                                : kHighest<int64_t>;
  map_cells<Keys>(args, [=](Keys keys, const Side&) NDPOOL_INLINE_LAMBDA {
    // The low bits of the identity are 0, so it too gives -1.
    return convert<Index>(((keys < least_nan ? -keys : keys) & kKeyIndexMask) - 1);
  });
}

// A wide key is the pair [rank, tie-breaker]. The identity has the lowest int64 in both. The
// tie-breaker of a number has its two top bits set, and that of a NaN has neither.
inline constexpr int64_t kWideKeyIndexMask = (int64_t{1} << 62) - 1;

template <class T>
void to_wide_key(const MapArgs& args) {
  using Half = Vec<int64_t, kPairs>;
  const Half index_steps = lane_numbers<Half>() * args.side_cell;
  map_cells<StoredVec<T, kPairs>>(
      args, [=, is_min = args.is_min](auto stored, const Side& side) NDPOOL_INLINE_LAMBDA {
        const Half rank = Ranking<T, int64_t>::rank(stored, is_min);
        const Half index = side.indices(index_steps);
        Half tie_breaker = ~index | ~kWideKeyIndexMask;
        if constexpr (kIsFloat<T>)
          tie_breaker = rank == Ranking<T, int64_t>::kNan ? index + 1 : tie_breaker;
        return make_pairs(duplicate_lanes(rank), duplicate_lanes(tie_breaker));
      });
}

template <class T>
void wide_key_value(const MapArgs& args) {
  map_cells<Keys, kPairs>(
      args, [is_min = args.is_min](Keys keys, const Side&) NDPOOL_INLINE_LAMBDA {
        const Keys is_empty = pair_seconds(keys) == kLowest<int64_t>;
        return Ranking<T, int64_t>::value(gather_firsts(keys), gather_firsts(is_empty), is_min);
      });
}

template <class Index>
void wide_key_index(const MapArgs& args) {
  map_cells<Keys, kPairs>(args, [](Keys keys, const Side&) NDPOOL_INLINE_LAMBDA {
    const Keys tie_breaker = pair_seconds(keys);
    const Keys low_bits = tie_breaker & kWideKeyIndexMask;
    const Keys index = ((tie_breaker < 0 ? -low_bits : low_bits) & kWideKeyIndexMask) - 1;
    return convert<Index>(gather_firsts(index));
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
