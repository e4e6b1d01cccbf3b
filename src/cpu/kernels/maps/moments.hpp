// Maps for the variance and the standard deviation, and for their gradients.
#pragma once

#include "cpu/kernels/common/accumulators.hpp"
#include "cpu/kernels/maps/loop.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// Each element becomes the moments of a window that holds it alone.
template <class T>
void to_moments(const MapArgs& args) {
  map_cells<StoredVec<T, kLanes<Doubles>>>(args, [](auto stored, const Side&) NDPOOL_INLINE_LAMBDA {
    const auto one = splat<Doubles>(1);
    if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
      // A double holds each half exactly. The offset keeps what their rounded sum loses.
      constexpr T kLowBits = 0x7ff;
      const Doubles high = convert<double>(stored & ~kLowBits) * Moments::kScale;
      const Doubles low = convert<double>(stored & kLowBits) * Moments::kScale;
      const Doubles origin = high + low;
      return Moments::V{{one, origin, low - (origin - high), Doubles{}}};
    } else {
      const Doubles x = widen<T, double>(stored) * Moments::kScale;
      // An infinite cell has no deviation from its mean, and this makes that NaN.
      const Doubles zero = kIsFloat<T> ? magnitude(x) * 0 : Doubles{};
      return Moments::V{{one, x, zero, zero}};
    }
  });
}

/// The variance, or with `kRoot` the standard deviation. The parameter is ddof.
template <class T, bool kRoot>
void from_moments(const MapArgs& args) {
  map_cells<Moments::V>(args, [ddof = args.parameter](const Moments::V& moments,
                                                      const Side&) NDPOOL_INLINE_LAMBDA {
    constexpr double kUnscale = 1 / Moments::kScale;
    const Doubles degrees = moments.v[0] - ddof;
    const Doubles variance = moments.v[3] / (degrees > 0 ? degrees : splat<Doubles>(kNaN));
    return narrow<T>(kRoot ? square_root(variance) * kUnscale : variance * (kUnscale * kUnscale));
  });
}

/// A window passes `weight * (x - mean)` to each of its cells x. With g its own gradient, the
/// weight is 2 g / (count - ddof) for the variance, and that over twice the result for its root.
template <bool kRoot>
void deviation_weight(const MapArgs& args) {
  map_cells<Moments::V>(args, [ddof = args.parameter](const Moments::V& moments,
                                                      const Side& side) NDPOOL_INLINE_LAMBDA {
    const auto& [count, origin, offset, squares] = moments.v;
    const Doubles degrees = count - ddof;
    const Doubles divisor =
        kRoot ? degrees * square_root(squares / degrees) : degrees * (Moments::kScale / 2);
    const Doubles weight = side.values<Doubles>() / divisor;
    const auto passes_on = (degrees > 0) & (divisor != 0);
    const WeightedDeviations::V result{{weight, origin, weight * offset}};
    return WeightedDeviations::V::each(
        [&](int i) NDPOOL_INLINE_LAMBDA { return passes_on ? result.v[i] : Doubles{}; });
  });
}

template <class T>
void deviation_gradient(const MapArgs& args) {
  map_cells<WeightedDeviations::V>(
      args, [](const WeightedDeviations::V& sum, const Side& side) NDPOOL_INLINE_LAMBDA {
        const auto& [weight, origin, moment] = sum.v;
        const Doubles x = side.values<Doubles>() * Moments::kScale;
        // A cell that no window holds has no gradient, even if it is NaN.
        return narrow<T>((weight == 0 ? Doubles{} : weight * (x - origin)) - moment);
      });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
