// Maps for weighted averages and their gradient, which are computed in float64.
#pragma once

#include "cpu/kernels/common/accumulators.hpp"
#include "cpu/kernels/maps/loop.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

template <class T>
void product(const MapArgs& args) {
  map_cells<Doubles>(args, [](Doubles cells, const Side& side) NDPOOL_INLINE_LAMBDA {
    return narrow<T>(cells == 0 ? cells : cells * side.values<Doubles>());
  });
}

/// `narrow` for any number. Negative weights can put a mean far outside the range of its cells.
template <class T>
NDPOOL_INLINE auto narrow_saturating(Doubles numbers) {
  if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
    constexpr double kLimit = std::is_signed_v<T> ? 0x1p63 : 0x1p64;
    const auto fits = numbers < kLimit;
    const Doubles inside = clamp(fits ? numbers : Doubles{}, kLowest<T>, kLimit);
    // Adding 2^52 rounds a smaller magnitude to an integer, which a larger one is already.
    const Doubles shift = inside < 0 ? splat<Doubles>(-0x1p52) : splat<Doubles>(0x1p52);
    const Doubles whole = magnitude(inside) < 0x1p52 ? (inside + shift) - shift : inside;
    return fits ? convert<T>(whole) : splat<Native<T>>(kHighest<T>);
  } else {
    return narrow<T>(numbers);
  }
}

/// Stores `adjust` of each cell over its side operand, or the replacement if that operand is 0.
template <class T, class Adjust>
NDPOOL_INLINE void store_means(const MapArgs& args, Adjust adjust) {
  using Bits =
      std::conditional_t<sizeof(Stored<T>) <= 2,
                         std::conditional_t<sizeof(Stored<T>) == 1, std::int8_t, std::int16_t>,
                         std::conditional_t<sizeof(Stored<T>) == 4, std::int32_t, int64_t>>;
  using Results = Vec<Bits, kLanes<Doubles>>;
  const auto fill = splat<Results>(static_cast<Bits>(args.constants.replacement[0]));
  map_cells<Doubles>(args, [=](Doubles sums, const Side& side) NDPOOL_INLINE_LAMBDA {
    const auto weights = side.values<Doubles>();
    const Doubles mean = adjust(sums / weights);
    auto has_result = weights != 0;
    if constexpr (!kIsFloat<T>) has_result &= is_number(mean);  // No integer is NaN.
    const auto results = bits_as<Results>(narrow_saturating<T>(has_result ? mean : Doubles{}));
    return convert<Bits>(has_result) != 0 ? results : fill;
  });
}

template <class T>
void weighted_mean(const MapArgs& args) {
  store_means<T>(args, [](Doubles mean) NDPOOL_INLINE_LAMBDA { return mean; });
}

inline void weighted_share(const MapArgs& args) {
  map_cells<Doubles>(args, [](Doubles weights, const Side& side) NDPOOL_INLINE_LAMBDA {
    return weights != 0 ? side.values<Doubles>() / weights : Doubles{};
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
