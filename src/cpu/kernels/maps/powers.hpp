// Maps for Lp pooling. Any p goes through logarithms into scaled cells, which cannot overflow;
// small integers also have plain forms.
#pragma once

#include "cpu/kernels/common/reducers.hpp"
#include "cpu/kernels/maps/loop.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

template <class T, class Wide, int kPower>
void to_plain_power(const MapArgs& args) {
  map_cells<StoredVec<T, kCellsPerStep<T, Wide>>>(
      args, [](auto stored, const Side&) NDPOOL_INLINE_LAMBDA {
        const auto value = widen<T, Wide>(stored);
        return kPower == 1 ? magnitude(value) : value * value;
      });
}

template <class T, class Wide>
void from_square(const MapArgs& args) {
  map_cells<Native<Wide>>(
      args, [](auto sum, const Side&) NDPOOL_INLINE_LAMBDA { return narrow<T>(square_root(sum)); });
}

template <class T, class Wide>
void to_whole_power(const MapArgs& args) {
  map_cells<StoredVec<T, kCellsPerStep<T, Wide>>>(
      args, [p = static_cast<int>(args.parameter)](auto stored, const Side&) NDPOOL_INLINE_LAMBDA {
        const auto value = magnitude(widen<T, Wide>(stored));
        auto power = value * value * value;
        for (int done = 3; done < p; ++done) power *= value;
        return power;
      });
}

template <class T, class Wide>
void root(const MapArgs& args) {
  map_cells<Vec<Wide, kLanes<Doubles>>>(
      args, [p = args.parameter](auto cells, const Side&) NDPOOL_INLINE_LAMBDA {
        const Doubles sum = convert<double>(cells);
        // Zero, infinity and NaN are their own roots.
        const auto has_logarithm = (sum > 0) & (sum < kHighest<double>);
        const Doubles result = exp2(log2(has_logarithm ? sum : splat<Doubles>(1)) / p);
        return narrow<T>(has_logarithm ? result : sum);
      });
}

// The next two are the gradient for p = 2, of types whose squares cannot leave the range of
// float64.

inline void norm_weight(const MapArgs& args) {
  map_cells<Doubles>(args, [](Doubles sum, const Side& side) NDPOOL_INLINE_LAMBDA {
    // An infinite sum counts as a finite one that dwarfs every cell.
    const Doubles norm = square_root(sum == kHighest<double> ? splat<Doubles>(1e300) : sum);
    return sum == 0 ? Doubles{} : side.values<Doubles>() / norm;
  });
}

template <class T>
void norm_gradient(const MapArgs& args) {
  map_cells<Doubles>(args, [](Doubles weight, const Side& side) NDPOOL_INLINE_LAMBDA {
    const auto x = side.values<Doubles>();
    // x * 0 makes the gradient at an infinite cell NaN.
    return narrow<T>(((x == 0) | (weight == 0)) ? Doubles{} : weight * x + x * 0);
  });
}

// Below, each number fills both lanes of a pair.

/// factor * 2^logarithm as a scaled cell.
NDPOOL_INLINE Doubles to_scaled(Doubles factor, Doubles logarithm) {
  const Doubles exponent = round_any(logarithm);
  const Doubles cell = make_pairs(factor * exp2_fraction(logarithm - exponent), exponent);
  return factor == 0 ? AddScaled::identity() : cell;
}

NDPOOL_INLINE Doubles log2_of_scaled(Doubles cell) {
  return pair_seconds(cell) + log2(pair_firsts(cell));
}

/// 1 for finite values above zero. Zero, infinity and NaN, which have no logarithm, stand for
/// themselves.
NDPOOL_INLINE Doubles special_factor(Doubles x) {
  return ((x > 0) & (x < kHighest<double>)) ? splat<Doubles>(1) : x;
}

NDPOOL_INLINE Doubles side_pairs(const Side& side) {
  return duplicate_lanes(side.values<Vec<double, kPairs>>());
}

template <class T>
void to_power(const MapArgs& args) {
  map_cells<StoredVec<T, kPairs>>(
      args, [p = args.parameter](auto stored, const Side&) NDPOOL_INLINE_LAMBDA {
        const Doubles x = magnitude(duplicate_lanes(widen<T, double>(stored)));
        return to_scaled(special_factor(x), p * log2(x));
      });
}

template <class T>
void power_root(const MapArgs& args) {
  map_cells<Doubles, kPairs>(
      args, [p = args.parameter](Doubles sum, const Side&) NDPOOL_INLINE_LAMBDA {
        const Doubles factor = special_factor(pair_firsts(sum));
        return narrow<T>(gather_firsts(factor == 1 ? exp2(log2_of_scaled(sum) / p) : factor));
      });
}

inline void power_weight(const MapArgs& args) {
  map_cells<Doubles, kPairs>(
      args, [p = args.parameter](Doubles sum, const Side& side) NDPOOL_INLINE_LAMBDA {
        const Doubles factor = special_factor(pair_firsts(sum));
        // An infinite sum counts as a finite one that dwarfs every double.
        const auto is_infinite = factor == kHighest<double>;
        const Doubles logarithm = is_infinite ? splat<Doubles>(1e6 * p) : log2_of_scaled(sum);
        const Doubles gradient = is_infinite ? side_pairs(side) : side_pairs(side) * factor;
        return to_scaled(factor == 0 ? factor : gradient, logarithm / p - logarithm);
      });
}

template <class T>
void power_gradient(const MapArgs& args) {
  map_cells<Doubles, kPairs>(
      args, [p = args.parameter](Doubles sum, const Side& side) NDPOOL_INLINE_LAMBDA {
        const Doubles x = side_pairs(side);
        const Doubles weight = pair_firsts(sum);
        const Doubles size = weight * exp2(pair_seconds(sum) + (p - 1) * log2(magnitude(x)));
        // x * 0 makes the gradient at an infinite cell NaN.
        const Doubles gradient = (x < 0 ? -size : size) + (p == 1 ? Doubles{} : x * 0);
        return narrow<T>(gather_firsts(((x == 0) | (weight == 0)) ? Doubles{} : gradient));
      });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
