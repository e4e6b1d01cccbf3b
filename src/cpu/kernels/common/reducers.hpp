// Reducers say how cells combine. A rule adds how they are read and written, and is what the
// pooling kernels take as their template argument.
#pragma once

#include "cpu/kernel_api.hpp"
#include "cpu/kernels/common/elements.hpp"
#include "cpu/kernels/simd/logarithms.hpp"
#include "cpu/kernels/simd/partial.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

using Floats = Native<float>;

template <class Lane, int kLanesInCell = 1>
struct Cells {
  using V = Native<Lane>;
  static constexpr int kCellLanes = kLanesInCell;
  static constexpr bool kSumsFloats = false;
};

template <class T, bool kMax>
struct Extreme : Cells<T> {
  using V = Native<T>;
  NDPOOL_INLINE static V identity() { return splat<V>(kMax ? kLowest<T> : kHighest<T>); }
  NDPOOL_INLINE static V combine(V a, V b) { return exact_extreme<kMax>(a, b); }
};

template <class T, bool kMax>
struct QuickExtreme : Extreme<T, kMax> {
  using V = Native<T>;
  NDPOOL_INLINE static V combine(V a, V b) { return quick_extreme<kMax>(a, b); }
};

template <class T>
struct Add : Cells<T> {
  using V = Native<T>;
  static constexpr bool kSumsFloats = std::is_same_v<T, float>;
  NDPOOL_INLINE static V identity() { return V{}; }
  NDPOOL_INLINE static V combine(V a, V b) { return a + b; }
};

/// Cells are [sum, sum * kScale]. The second lane cannot overflow, but loses the smallest values,
/// so it is read only where the first lane is not finite.
struct AddPair : Cells<double, 2> {
  /// A window has at most 2^60 cells.
  static constexpr double kScale = 0x1p-64;
  NDPOOL_INLINE static V identity() { return V{}; }
  NDPOOL_INLINE static V combine(V a, V b) { return a + b; }
};

/// Cells are [value, tie-breaker], compared in that order.
struct MaxWideKey : Cells<int64_t, 2> {
  NDPOOL_INLINE static V identity() { return splat<V>(kLowest<int64_t>); }
  NDPOOL_INLINE static V combine(V a, V b) {
    const V above = a > b;
    const V wins = pair_firsts(above) | (pair_firsts<V>(a == b) & pair_seconds(above));
    return (a & wins) | (b & ~wins);
  }
};

/// Cells are [low half, high half].
struct AddInt128 : Cells<std::uint64_t, 2> {
  NDPOOL_INLINE static V identity() { return V{}; }
  NDPOOL_INLINE static V combine(V a, V b) {
    const V sum = a + b;
    const V carry = ((a & b) | ((a | b) & ~sum)) >> 63;
    return sum + make_pairs(V{}, pair_firsts(carry));
  }
};

/// Cells are [mantissa, exponent], where the exponent is an integer of any size.
struct AddScaled : Cells<double, 2> {
  static constexpr double kExponentOfZero = -1e300;
  NDPOOL_INLINE static V identity() { return make_pairs(V{}, splat<V>(kExponentOfZero)); }
  NDPOOL_INLINE static V combine(V a, V b) {
    const V exponent = quick_extreme<true>(pair_seconds(a), pair_seconds(b));
    // The floor keeps clear of slow subnormals, and of 0 * inf.
    const auto aligned = [&](V cell) NDPOOL_INLINE_LAMBDA {
      return cell *
             exp2_integer(quick_extreme<true>(pair_seconds(cell) - exponent, splat<V>(-500)));
    };
    return make_pairs(aligned(a) + aligned(b), exponent);
  }
};

/// What every rule derives from its reducer and the type that it reads and writes.
template <class Reduce, class StoredLane>
struct RuleBase : Reduce {
  using Raw = Vec<StoredLane, kLanes<typename Reduce::V>>;
  static constexpr int kCells = kLanes<Raw> / Reduce::kCellLanes;
  static constexpr int kCellBytes = kBytes<Raw> / kCells;
  NDPOOL_INLINE static Part<Raw> part(int64_t cells) {
    return Part<Raw>(cells * Reduce::kCellLanes);
  }
};

/// Memory holds the reducer's own cells.
template <class Reduce>
struct Plain : RuleBase<Reduce, LaneOf<typename Reduce::V>> {
  using V = typename Reduce::V;
  NDPOOL_INLINE static V decode(V raw) { return raw; }
  NDPOOL_INLINE static V encode(V v) { return v; }
};

/// Narrow elements, summed as float32.
template <class T>
struct WidenedSum : RuleBase<Add<float>, Stored<T>> {
  using Raw = typename WidenedSum::RuleBase::Raw;
  NDPOOL_INLINE static Native<float> decode(Raw raw) { return widen<T, float>(raw); }
  NDPOOL_INLINE static Raw encode(Native<float> v) { return narrow<T>(v); }
};

/// Max or min of half floats at their own width.
template <class T, bool kMax>
struct HalfExtreme : RuleBase<Extreme<std::int16_t, true>, std::uint16_t> {
  NDPOOL_INLINE static V decode(Raw raw) { return HalfOrder<T>::from_bits(raw, !kMax); }
  NDPOOL_INLINE static Raw encode(V v) { return HalfOrder<T>::to_bits(v, !kMax); }
};

/// A result ready to store. A true division, not a reciprocal, so that exact averages come out
/// exact and ties round as they should.
template <class Rule, class Divisor>
NDPOOL_INLINE typename Rule::Raw finish(typename Rule::V v, bool divides, Divisor divisor) {
  if constexpr (Rule::kSumsFloats) {
    if (divides) v /= divisor;
  }
  return Rule::encode(v);
}

/// One round of a reduction across lanes, which halves the number of vectors.
template <class Rule, class V>
NDPOOL_INLINE V pair_up(V a, V b) {
  return combine_pairs<Rule::kCellLanes>(
      a, b, [](V x, V y) NDPOOL_INLINE_LAMBDA { return Rule::combine(x, y); });
}

/// Combines many chains of at most `kMaxChain` taps. Float32 sums are kept in double.
template <class Rule, bool = Rule::kSumsFloats>
struct Total {
  using V = typename Rule::V;
  V sum;

  NDPOOL_INLINE void clear() { sum = Rule::identity(); }
  NDPOOL_INLINE void add(V chain) { sum = Rule::combine(sum, chain); }
  NDPOOL_INLINE V value() const { return sum; }
};

template <class Rule>
struct Total<Rule, true> {
  using V = Native<float>;
  Doubles lower;
  Doubles upper;

  NDPOOL_INLINE void clear() { lower = upper = Doubles{}; }
  NDPOOL_INLINE void add(V chain) {
    lower += convert<double>(lower_half(chain));
    upper += convert<double>(upper_half(chain));
  }
  NDPOOL_INLINE V value() const { return join(convert<float>(lower), convert<float>(upper)); }
};

}  // namespace ndpool::cpu::NDPOOL_ISA
