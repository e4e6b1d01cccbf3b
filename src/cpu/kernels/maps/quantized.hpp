// The maps of quantised poolings: see `Requantization`. tables/quantized.cpp fuses the same steps.
#pragma once

#include "cpu/kernels/maps/loop.hpp"
#include "cpu/kernels/maps/weights.hpp"
#include "cpu/kernels/simd/scale.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

template <class T, class Sum>
void to_centred(const MapArgs& args) {
  using Integer = std::conditional_t<std::is_integral_v<Sum>, Sum, std::int32_t>;
  const Integer zero_point = args.requantization.zero_point;
  map_cells<Vec<T, kLanes<Native<Sum>>>>(args, [=](auto bytes, const Side&) NDPOOL_INLINE_LAMBDA {
    return convert<Sum>(convert<Integer>(bytes) - zero_point);
  });
}

template <class T>
void requantize_shorts(const MapArgs& args) {
  const Requantization& given = args.requantization;
  if (given.multiplier != 0 && args.side_cell == 0 && args.side_row == 0 &&
      load<float>(args.side + args.side_offset) == given.uniform_divisor) {
    const ShortsToBytes<T> to_bytes(given.multiplier, given.output_zero_point);
    return map_cells<Native<std::int16_t>>(
        args, [=](auto sums, const Side&) NDPOOL_INLINE_LAMBDA { return to_bytes(sums); });
  }
  // The sums of up to 256 taps may have wrapped, but none is 2^16 or more above the least possible.
  const auto taps = static_cast<int>(args.parameter);
  const auto lift = static_cast<std::uint16_t>(taps * (given.zero_point - kLowest<T>));
  const FloatsToBytes<T> to_bytes(static_cast<float>(given.ratio), given.output_zero_point,
                                  given.rounds_away);
  map_cells<Vec<std::uint16_t, kLanes<Floats>>>(
      args, [=](auto sums, const Side& side) NDPOOL_INLINE_LAMBDA {
        const auto exact = convert<std::int32_t>(sums + lift) - lift;
        return to_bytes(convert<float>(exact) / side.values<Floats>());
      });
}

template <class T>
void requantize_floats(const MapArgs& args) {
  const Requantization& given = args.requantization;
  const FloatsToBytes<T> to_bytes(static_cast<float>(given.ratio), given.output_zero_point,
                                  given.rounds_away);
  map_cells<Floats>(args, [=](Floats sums, const Side& side) NDPOOL_INLINE_LAMBDA {
    return to_bytes(sums / side.values<Floats>());
  });
}

template <class T>
void requantize_doubles(const MapArgs& args) {
  store_means<T>(args, [given = args.requantization](Doubles mean) NDPOOL_INLINE_LAMBDA {
    constexpr double kSaturated = 256;
    const Doubles scaled = clamp(mean * given.ratio, -kSaturated, kSaturated);
    const Doubles stepped = step_away_from_zero(scaled, given.rounds_away ? 1 : 0);
    // A step could turn a NaN, which weights can give, into a zero.
    return round_small(is_number(scaled) ? stepped : scaled) +
           static_cast<double>(given.output_zero_point);
  });
}

template <class T>
void requantize_elements(const MapArgs& args) {
  const Requantization& given = args.requantization;
  const ShortsToBytes<T> to_bytes(given.multiplier, given.output_zero_point);
  map_cells<typename ShortsToBytes<T>::Bytes>(
      args, [=, zero_point = given.zero_point](auto bytes, const Side&) NDPOOL_INLINE_LAMBDA {
        return to_bytes(convert<std::int16_t>(bytes) - zero_point);
      });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
