// An accumulator says how two partial results combine, and which value stands for no cell at all.
#pragma once

#include "cpu/kernels/common/elements.hpp"
#include "cpu/kernels/simd/components.hpp"
#include "cpu/kernels/simd/logarithms.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

using Floats = Native<float>;

template <class Lane, int kLanesInCell = 1>
struct Cells {
  using V = Native<Lane>;
  static constexpr int kCellLanes = kLanesInCell;
  static constexpr bool kSumsFloats = false;
  /// See `KernelSet::combine_cost`.
  static constexpr int kCombineCost = 0;
};

template <class T>
struct Max : Cells<T> {
  using V = Native<T>;
  NDPOOL_INLINE static V identity() { return splat<V>(kLowest<T>); }
  NDPOOL_INLINE static V combine(V a, V b) { return exact_max(a, b); }
};

template <class T, bool kMax>
struct FastExtreme : Cells<T> {
  using V = Native<T>;
  NDPOOL_INLINE static V identity() { return splat<V>(kMax ? kLowest<T> : kHighest<T>); }
  NDPOOL_INLINE static V combine(V a, V b) { return fast_extreme<kMax>(a, b); }
};

/// The max of the cells that are not NaN.
struct MaxNumber : Cells<float> {
  NDPOOL_INLINE static V identity() { return splat<V>(kNaN); }
  NDPOOL_INLINE static V combine(V a, V b) { return max_number(a, b); }
};

struct SumAndCount : Cells<float> {
  using V = Components<Floats, 2>;
  NDPOOL_INLINE static V identity() { return V{}; }
  NDPOOL_INLINE static V combine(const V& a, const V& b) {
    return {{a.v[0] + b.v[0], a.v[1] + b.v[1]}};
  }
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
    const V exponent = fast_extreme<true>(pair_seconds(a), pair_seconds(b));
    // The floor keeps clear of slow subnormals, and of 0 * inf.
    const auto aligned = [&](V cell) NDPOOL_INLINE_LAMBDA {
      return cell * exp2_integer(fast_extreme<true>(pair_seconds(cell) - exponent, splat<V>(-500)));
    };
    return make_pairs(aligned(a) + aligned(b), exponent);
  }
};

/// The count, the mean and the sum of squared deviations from it, merged as Chan, Golub and LeVeque
/// do. The mean is `origin + offset`, where the origin is one of the cells. No mean is ever rounded
/// at the data's own magnitude, so accuracy does not depend on its distance from zero, and equal
/// cells have no deviation at all.
struct Moments : Cells<double> {
  using V = Components<Doubles, 4>;  // count, origin, offset, squares
  static constexpr int kCombineCost = 16;
  /// Cells are multiplied by this, so that no difference of finite means overflows.
  static constexpr double kScale = 0.25;

  NDPOOL_INLINE static V identity() { return V{}; }
  NDPOOL_INLINE static V combine(const V& a, const V& b) {
    const auto& [a_count, a_origin, a_offset, a_squares] = a.v;
    const auto& [b_count, b_origin, b_offset, b_squares] = b.v;
    const auto has_a = a_count > 0;
    const Doubles count = a_count + b_count;
    const Doubles share_of_b = b_count / fast_extreme<true>(count, splat<Doubles>(1));
    const Doubles distance = (b_origin - a_origin) + (b_offset - a_offset);
    const Doubles step = distance * share_of_b;
    // In this order, the product is 0 if either side is empty, however large the distance.
    const Doubles between = step * a_count * distance;
    return {{count, has_a ? a_origin : b_origin, has_a ? a_offset + step : b_offset,
             a_squares + b_squares + between}};
  }
};

/// The function `weight * (x - origin) - moment`. A sum of `w * (x - mean)` over windows has this
/// form. The origin of the heavier side is kept, so that a far mean with little weight, such as
/// that of a window with an outlier, cannot swamp the others in rounding errors.
struct WeightedDeviations : Cells<double> {
  using V = Components<Doubles, 3>;  // weight, origin, moment
  static constexpr int kCombineCost = 6;

  NDPOOL_INLINE static V identity() { return V{}; }
  NDPOOL_INLINE static V combine(const V& a, const V& b) {
    const auto& [a_weight, a_origin, a_moment] = a.v;
    const auto& [b_weight, b_origin, b_moment] = b.v;
    const auto keeps_a = magnitude(a_weight) >= magnitude(b_weight);
    const Doubles moved = (keeps_a ? b_weight : -a_weight) * (b_origin - a_origin);
    return {{a_weight + b_weight, keeps_a ? a_origin : b_origin, a_moment + b_moment + moved}};
  }
};

}  // namespace ndpool::cpu::NDPOOL_ISA
