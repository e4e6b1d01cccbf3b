// Logarithms and powers of two on vectors of doubles, to a few units in the last place.
#pragma once

#include "cpu/kernels/common/elements.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

using Doubles = Native<double>;

inline constexpr double kLn2 = 0.693147180559945309417;

/// 2^n for integers n from -1022 to 1023.
NDPOOL_INLINE Doubles exp2_integer(Doubles n) {
  return bits_as<Doubles>(bits_as<Native<std::uint64_t>>(n + (0x1p52 + 1023)) << 52);
}

/// 2^x for |x| <= 1/2, by the Taylor series.
NDPOOL_INLINE Doubles exp2_fraction(Doubles x) {
  const Doubles y = x * kLn2;
  Doubles sum = splat<Doubles>(1);
  NDPOOL_UNROLL
  for (int n = 13; n >= 1; --n) sum = 1.0 + sum * (y * (1.0 / n));
  return sum;
}

NDPOOL_INLINE Doubles round_any(Doubles x) { return magnitude(x) < 0x1p51 ? round_small(x) : x; }

/// 2^x for any x, overflowing and underflowing as it should.
NDPOOL_INLINE Doubles exp2(Doubles x) {
  x = clamp(x, -1100, 1100);
  const Doubles whole = round_small(x);
  const Doubles half = round_small(x * 0.5);
  return exp2_fraction(x - whole) * exp2_integer(half) * exp2_integer(whole - half);
}

/// log2(x) for finite x > 0. Other values give something finite.
NDPOOL_INLINE Doubles log2(Doubles x) {
  using Bits = Native<std::uint64_t>;
  constexpr std::uint64_t kOne = 0x3ff0000000000000;
  constexpr std::uint64_t kRootOfHalf = 0x3fe6a09e667f3bcd;
  constexpr std::uint64_t kTwoTo52 = 0x4330000000000000;
  const auto is_subnormal = x < 0x1p-1022;
  // x = m * 2^e with m between the square roots of 1/2 and 2.
  const Bits bits = bits_as<Bits>(is_subnormal ? x * 0x1p54 : x) + (kOne - kRootOfHalf);
  const auto m = bits_as<Doubles>((bits & 0xfffffffffffff) + kRootOfHalf);
  const Doubles e = bits_as<Doubles>(bits >> 52 | kTwoTo52) - (0x1p52 + 1023);
  // ln(m) = 2 * (s + s^3/3 + s^5/5 + ...)
  const Doubles s = (m - 1) / (m + 1);
  Doubles sum{};
  NDPOOL_UNROLL
  for (int n = 21; n >= 1; n -= 2) sum = 2 / kLn2 / n + sum * (s * s);
  return (is_subnormal ? e - 54 : e) + s * sum;
}

}  // namespace ndpool::cpu::NDPOOL_ISA
