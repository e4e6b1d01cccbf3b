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

template <class T, class Wide>
void from_wide(const MapArgs& args) {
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
  using Lane = std::conditional_t<std::is_signed_v<T> || sizeof(Sum) == 4, Sum, std::uint16_t>;
  map_cells<Vec<Lane, kLanes<Native<Real>>>>(
      args, [](auto sums, const Side& side) NDPOOL_INLINE_LAMBDA {
        return narrow<T>(convert<Real>(sums) / side.values<Native<Real>>());
      });
}

/// Where all sums have one divisor n, and none has more than n terms, a multiplication in 16-bit
/// lanes divides. With l = ceil(log2 n) and m = ceil(2^(15 + l) / n), the quotient of a t below
/// 2^15 is (t * m) >> (15 + l), as Granlund and Montgomery show.
template <class T>
void average_of_bytes(const MapArgs& args) {
  using Sums = Native<std::uint16_t>;
  const auto divisor = load<float>(args.side + args.side_offset);
  if (args.side_cell != 0 || args.side_row != 0 || divisor < greater(args.parameter, 2.0) ||
      divisor > 128) {
    return average_of_integers<T, std::int16_t, float>(args);
  }
  const auto n = static_cast<std::uint16_t>(divisor);
  const int shift = 31 - __builtin_clz(n - 1);  // l - 1
  const auto multiplier = splat<Sums>(((1 << (16 + shift)) + n - 1) / n);
  // A signed sum is lifted by 128 for each term, which keeps the parity of its quotient.
  constexpr std::uint16_t kLift = std::is_signed_v<T> ? 128 : 0;
  const auto offset = splat<Sums>(kLift * n + n / 2);
  const auto may_tie = splat<Sums>(1 - n % 2);
  map_cells<Sums>(args, [=](Sums sums, const Side&) NDPOOL_INLINE_LAMBDA {
    const Sums lifted = sums + offset;
    const Sums half_up = multiply_high(lifted, multiplier) >> shift;
    // A tie was rounded up, and goes back down if that made it odd.
    const Sums is_tie = bits_as<Sums>(half_up * n == lifted) & may_tie;
    return convert<std::uint8_t>((half_up & ~is_tie) ^ kLift);
  });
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
      args, [is_min = args.is_min](auto bits, const Side&)
                NDPOOL_INLINE_LAMBDA { return HalfOrder<T>::from_bits(bits, is_min); });
}

template <class T>
void from_order(const MapArgs& args) {
  map_cells<Native<std::int16_t>>(
      args, [is_min = args.is_min](auto order, const Side&)
                NDPOOL_INLINE_LAMBDA { return HalfOrder<T>::to_bits(order, is_min); });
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
