// Maps between elements and the numbers in which they are summed or compared.
#pragma once

#include "cpu/kernels/common/reducers.hpp"
#include "cpu/kernels/maps/loop.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

template <class V>
NDPOOL_INLINE V divided(V v, const Side& divisors) {
  return divisors.data == nullptr ? v : v / divisors.values<V>();
}

template <class T, class Wide>
void to_wide(const MapArgs& args) {
  map_cells<StoredVec<T, kCellsPerStep<T, Wide>>>(
      args, [](auto stored, const Side& side)
                NDPOOL_INLINE_LAMBDA { return divided(widen<T, Wide>(stored), side); });
}

/// Averages of integers of up to 32 bits, from sums that are exact as doubles. Returns false unless
/// they have one small divisor, whose reciprocal is much faster than a division. The product is off
/// by less than 2^-20, and rounding it to a multiple of 2^-18 restores every tie. Any other
/// quotient lies more than 2^-17 from one.
template <class T, class Sum>
NDPOOL_INLINE bool average_by_reciprocal(const MapArgs& args) {
  if (args.side == nullptr || args.side_cell != 0 || args.side_row != 0) return false;
  const auto divisor = load<double>(args.side + args.side_offset);
  // With no more taps than the divisor, no average needs to saturate.
  if (divisor < greater(args.parameter, 1.0) || divisor >= 0x1p16) return false;
  map_cells<Vec<Sum, kLanes<Doubles>>>(
      args, [reciprocal = 1 / divisor](auto sums, const Side&) NDPOOL_INLINE_LAMBDA {
        const Doubles shifted = convert<double>(sums) * reciprocal + 0x1.8p34;
        // Next to 2^52, doubles are integers, and the low bits of their mantissa are the result.
        return convert<T>(bits_as<Native<int64_t>>(shifted + (0x1.8p52 - 0x1.8p34)));
      });
  return true;
}

template <class T, class Wide>
void from_wide(const MapArgs& args) {
  if constexpr (std::is_integral_v<T> && sizeof(T) == 4 && std::is_same_v<Wide, double>) {
    if (average_by_reciprocal<T, double>(args)) return;
  }
  map_cells<Vec<Wide, kCellsPerStep<T, Wide>>>(
      args, [](auto wide, const Side& side)
                NDPOOL_INLINE_LAMBDA { return narrow<T>(divided(wide, side)); });
}

template <class T, class Sum>
void to_integers(const MapArgs& args) {
  map_cells<Vec<T, kLanes<Native<Sum>>>>(
      args, [](auto stored, const Side&) NDPOOL_INLINE_LAMBDA { return convert<Sum>(stored); });
}

/// `Real` holds every sum with two bits to spare, so the quotient rounds as the true one does.
template <class T, class Sum, class Real>
void average_of_integers(const MapArgs& args) {
  if constexpr (std::is_same_v<Real, double>) {
    if (average_by_reciprocal<T, Sum>(args)) return;
  }
  using Lane = std::conditional_t<std::is_signed_v<T> || sizeof(Sum) == 4, Sum, std::uint16_t>;
  map_cells<Vec<Lane, kLanes<Native<Real>>>>(
      args, [](auto sums, const Side& side) NDPOOL_INLINE_LAMBDA {
        return narrow<T>(convert<Real>(sums) / side.values<Native<Real>>());
      });
}

template <class T>
void average_of_bytes(const MapArgs& args) {
  const auto divisor = load<float>(args.side + args.side_offset);
  if (args.side_cell != 0 || args.side_row != 0 || divisor < greater(args.parameter, 2.0) ||
      divisor > kMaxByteDivisor) {
    return average_of_integers<T, std::int16_t, float>(args);
  }
  const ByteDivider<T> divide(static_cast<int>(divisor));
  map_cells<Native<std::uint16_t>>(
      args, [=](auto sums, const Side&) NDPOOL_INLINE_LAMBDA { return divide(sums); });
}

inline void to_pair(const MapArgs& args) {
  map_cells<Vec<double, kPairs>>(args, [](auto values, const Side& side) NDPOOL_INLINE_LAMBDA {
    const Doubles both = duplicate_lanes(divided(values, side));
    return make_pairs(both, both * AddPair::kScale);
  });
}

template <class T>
void from_pair(const MapArgs& args) {
  map_cells<Doubles, kPairs>(args, [](Doubles cell, const Side& side) NDPOOL_INLINE_LAMBDA {
    const auto is_finite = magnitude(pair_firsts(cell)) < kHighest<double>;
    const Doubles sum = is_finite ? pair_firsts(cell) : pair_seconds(cell);
    const Doubles factor = is_finite ? splat<Doubles>(1) : splat<Doubles>(1 / AddPair::kScale);
    return narrow<T>(divided(gather_firsts(sum), side) * gather_firsts(factor));
  });
}

template <class T, class Wide>
void mix(const MapArgs& args) {
  const auto of_max = static_cast<Wide>(1 - args.parameter);
  const auto of_average = static_cast<Wide>(args.parameter);
  map_cells<Native<Wide>>(args, [=](auto max, const Side& side) NDPOOL_INLINE_LAMBDA {
    return narrow<T>(of_max * max + of_average * side.values<Native<Wide>>());
  });
}

template <class T>
void to_order(const MapArgs& args) {
  map_cells<Native<std::uint16_t>>(
      args, [order = HalfOrder(order_of<T>(args.is_min))](auto bits, const Side&)
                NDPOOL_INLINE_LAMBDA { return order.from_bits(bits); });
}

template <class T>
void from_order(const MapArgs& args) {
  map_cells<Native<std::int16_t>>(
      args, [order = HalfOrder(order_of<T>(args.is_min))](auto cells, const Side&)
                NDPOOL_INLINE_LAMBDA { return order.to_bits(cells); });
}

inline void normalise_bools(const MapArgs& args) {
  map_cells<Native<std::uint8_t>>(args, [](auto bytes, const Side&) NDPOOL_INLINE_LAMBDA {
    return widen<Bool, std::uint8_t>(bytes);
  });
}

template <class T>
void to_int128(const MapArgs& args) {
  map_cells<StoredVec<T, kPairs>>(args, [](auto stored, const Side&) NDPOOL_INLINE_LAMBDA {
    const auto value = duplicate_lanes(widen<T, int64_t>(stored));
    return make_pairs(value, std::is_signed_v<T> ? value >> 63 : decltype(value){});
  });
}

__extension__ using Int128 = __int128;

/// The quotient, rounded half to even.
inline Int128 rounded_quotient(Int128 sum, int64_t divisor) {
  const bool is_negative = (sum < 0) != (divisor < 0);
  sum = sum < 0 ? -sum : sum;
  divisor = divisor < 0 ? -divisor : divisor;
  Int128 quotient = sum / divisor;
  const Int128 twice_rest = 2 * (sum - quotient * divisor);
  if (twice_rest > divisor || (twice_rest == divisor && quotient % 2 != 0)) ++quotient;
  return is_negative ? -quotient : quotient;
}

/// Integer averages saturate and sums wrap. No instruction set divides such numbers in vectors.
template <class T>
void from_int128(const MapArgs& args) {
  map_cells<Vec<int64_t, 2>, 1>(args, [](auto halves, const Side& side) {
    auto value = bits_as<Int128>(halves);
    const int64_t divisor = side.data != nullptr ? load<int64_t>(side.data + side.offset) : 1;
    if constexpr (std::is_floating_point_v<T>) {
      // The whole part is exact, so that the average of equal cells is rounded only once.
      const Int128 whole = value / divisor;
      const double rest = static_cast<double>(value % divisor) / static_cast<double>(divisor);
      return Vec<T, 1>{static_cast<T>(static_cast<double>(whole) + rest)};
    } else {
      if (side.data != nullptr) {
        value = rounded_quotient(value, divisor);
        value = lesser<Int128>(greater<Int128>(value, kLowest<T>), kHighest<T>);
      }
      return Vec<T, 1>{static_cast<T>(value)};
    }
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
