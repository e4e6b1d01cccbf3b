// Converts lanes between types.
#pragma once

#include "cpu/kernels/simd/shuffle.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

#if defined(__AVX2__)
#if defined(__AVX512BW__)
#define NDPOOL_NATIVE(intrinsic) _mm512_##intrinsic
#else
#define NDPOOL_NATIVE(intrinsic) _mm256_##intrinsic
#endif

/// A vector narrower than native, as the register that intrinsics take.
template <class V>
NDPOOL_INLINE auto as_register(V v) {
  if constexpr (sizeof(V) == 32) {
    return bits_as<__m256i>(v);
  } else if constexpr (sizeof(V) == 16) {
    return bits_as<__m128i>(v);
  } else {
    return _mm_cvtsi64_si128(bits_as<int64_t>(v));
  }
}
#endif

/// Each lane by `static_cast`; values must fit. g++ 12 scalarises conversions that change the size
/// more than twofold and splits the rest in halves, so the common ones use intrinsics.
template <class To, class V>
NDPOOL_INLINE Vec<To, kLanes<V>> convert(V v) {
  using From = LaneOf<V>;
  using Result = Vec<To, kLanes<V>>;
  constexpr bool kIntegers = std::is_integral_v<From> && std::is_integral_v<To>;
  [[maybe_unused]] constexpr bool kSigned = std::is_signed_v<From>;
#if defined(__AVX2__)
  if constexpr (kIntegers && sizeof(Result) == kVectorBytes && sizeof(To) == 4) {
    if constexpr (sizeof(From) == 1) {
      return bits_as<Result>(kSigned ? NDPOOL_NATIVE(cvtepi8_epi32)(as_register(v))
                                     : NDPOOL_NATIVE(cvtepu8_epi32)(as_register(v)));
    } else if constexpr (sizeof(From) == 2) {
      return bits_as<Result>(kSigned ? NDPOOL_NATIVE(cvtepi16_epi32)(as_register(v))
                                     : NDPOOL_NATIVE(cvtepu16_epi32)(as_register(v)));
    }
  } else if constexpr (kIntegers && sizeof(Result) == kVectorBytes && sizeof(To) == 2 &&
                       sizeof(From) == 1) {
    return bits_as<Result>(kSigned ? NDPOOL_NATIVE(cvtepi8_epi16)(as_register(v))
                                   : NDPOOL_NATIVE(cvtepu8_epi16)(as_register(v)));
  } else if constexpr (sizeof(Result) == kVectorBytes && sizeof(To) == 8 && sizeof(From) == 4) {
    if constexpr (kIntegers && kSigned) {
      return bits_as<Result>(NDPOOL_NATIVE(cvtepi32_epi64)(as_register(v)));
    } else if constexpr (std::is_same_v<From, float> && std::is_same_v<To, double>) {
      return NDPOOL_NATIVE(cvtps_pd)(v);
    } else if constexpr (std::is_same_v<From, std::int32_t> && std::is_same_v<To, double>) {
      return NDPOOL_NATIVE(cvtepi32_pd)(as_register(v));
    }
  }
#endif
#if defined(__AVX512BW__)
  if constexpr (kIntegers && sizeof(V) == 64 && sizeof(From) == 8 && sizeof(To) == 2)
    return bits_as<Result>(_mm512_cvtepi64_epi16(bits_as<__m512i>(v)));
#endif
  if constexpr (!kIntegers && lesser(sizeof(From), sizeof(To)) < 4) {
    return convert<To>(convert<std::int32_t>(v));
  } else if constexpr (kIntegers && sizeof(To) >= 4 * sizeof(From)) {
    return convert<To>(
        convert<std::conditional_t<sizeof(From) == 1, std::int16_t, std::int32_t>>(v));
  } else if constexpr (kIntegers && sizeof(From) >= 4 * sizeof(To)) {
    return convert<To>(
        convert<std::conditional_t<sizeof(From) == 8, std::int32_t, std::int16_t>>(v));
  } else {
    return __builtin_convertvector(v, Result);
  }
}

/// Floats below 2^31 as bytes: rounded to nearest even, and saturated.
template <class Byte>
NDPOOL_INLINE Vec<Byte, kVectorBytes / 4> round_to_bytes(Native<float> v) {
  using Result = Vec<Byte, kVectorBytes / 4>;
  constexpr bool kSigned = std::is_signed_v<Byte>;
#if defined(__AVX512BW__)
  const __m512i words = _mm512_cvtps_epi32(v);
  return bits_as<Result>(kSigned ? _mm512_cvtsepi32_epi8(words)
                                 : _mm512_cvtusepi32_epi8(_mm512_max_epi32(words, __m512i{})));
#elif defined(__SSE2__)
#if defined(__AVX2__)
  const __m256i words = _mm256_cvtps_epi32(v);
  const __m128i halves =
      _mm_packs_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
#else
  const __m128i halves = _mm_packs_epi32(_mm_cvtps_epi32(v), __m128i{});
#endif
  const __m128i bytes =
      kSigned ? _mm_packs_epi16(halves, halves) : _mm_packus_epi16(halves, halves);
  return load<Result>(reinterpret_cast<const std::byte*>(&bytes));
#else
  v = fast_extreme<true>(v, splat<Native<float>>(kSigned ? -128 : 0));
  v = fast_extreme<false>(v, splat<Native<float>>(kSigned ? 127 : 255));
  const Native<float> shifted = v + 0x1.8p23F;
  return bits_as<Result>(convert<Byte>(shifted - 0x1.8p23F));
#endif
}

/// Likewise to 16 bits, from floats or doubles.
template <class Short, class V, int N = kLanes<V>>
NDPOOL_INLINE Vec<Short, N> round_to_shorts(V v) {
  constexpr bool kSigned = std::is_signed_v<Short>;
#if defined(__AVX2__) && !defined(__AVX512BW__)
  if constexpr (sizeof(V) == 32) {
    __m128i lower{};
    __m128i upper{};
    if constexpr (N == 8) {
      const __m256i words = _mm256_cvtps_epi32(v);
      lower = _mm256_castsi256_si128(words);
      upper = _mm256_extracti128_si256(words, 1);
    } else {
      lower = _mm256_cvtpd_epi32(v);
    }
    const __m128i shorts = kSigned ? _mm_packs_epi32(lower, upper) : _mm_packus_epi32(lower, upper);
    return load<Vec<Short, N>>(reinterpret_cast<const std::byte*>(&shorts));
  }
#endif
  constexpr LaneOf<V> kShift = sizeof(LaneOf<V>) == 4 ? 0x1.8p23 : 0x1.8p52;
  const V lowest = splat<V>(kSigned ? -32768 : 0);
  const V highest = splat<V>(kSigned ? 32767 : 65535);
  const V shifted = (v < lowest ? lowest : v > highest ? highest : v) + kShift;
  return convert<Short>(shifted - kShift);
}

template <class V, int N = kLanes<V>>
NDPOOL_INLINE Vec<float, N> bfloat16_to_float(V bits) {
  return bits_as<Vec<float, N>>(convert<std::uint32_t>(bits) << 16);
}

/// Rounds to nearest even. A NaN stays one.
template <class V, int N = kLanes<V>>
NDPOOL_INLINE Vec<std::uint16_t, N> float_to_bfloat16(V v) {
  const auto bits = bits_as<Vec<std::uint32_t, N>>(v);
  const auto rounded = bits + 0x7fff + (bits >> 16 & 1);
  return convert<std::uint16_t>((is_number(v) ? rounded : bits | 0x400000) >> 16);
}

template <class V, int N = kLanes<V>>
NDPOOL_INLINE Vec<float, N> float16_to_float(V bits) {
#if defined(__AVX2__)
  if constexpr (N * 4 == kVectorBytes) return NDPOOL_NATIVE(cvtph_ps)(as_register(bits));
#endif
  using Words = Vec<std::uint32_t, N>;
  using Floats = Vec<float, N>;
  const Words words = convert<std::uint32_t>(bits);
  // Multiplying by 2^112 moves the exponent's bias from 15 to 127, for subnormals too.
  const Floats magnitude = bits_as<Floats>((words & 0x7fff) << 13) * 0x1p112F;
  const Words special = bits_as<Words>(magnitude >= 65536.0F) & 0x7f800000;
  return bits_as<Floats>(bits_as<Words>(magnitude) | special | (words & 0x8000) << 16);
}

/// Rounds to nearest even. A NaN stays one.
template <class V, int N = kLanes<V>>
NDPOOL_INLINE Vec<std::uint16_t, N> float_to_float16(V v) {
#if defined(__AVX2__)
  if constexpr (N * 4 == kVectorBytes) {
    return bits_as<Vec<std::uint16_t, N>>(NDPOOL_NATIVE(cvtps_ph)(v, _MM_FROUND_TO_NEAREST_INT));
  }
#endif
  using Words = Vec<std::uint32_t, N>;
  const Words sign = bits_as<Words>(v) >> 16 & 0x8000;
  const Words bits = bits_as<Words>(v) & 0x7fffffff;
  const auto magnitude = bits_as<V>(bits);
  const Words normal = (bits - (112U << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
  // Next to 0.5, floats are spaced as subnormal halves are, so the addition does the rounding.
  const Words subnormal = bits_as<Words>(magnitude + 0.5F) - 0x3f000000;
  const Words special = is_number(v) ? splat<Words>(0x7c00) : splat<Words>(0x7e00);
  const Words finite = magnitude < 0x1p-14F ? subnormal : normal;
  return convert<std::uint16_t>(sign | (magnitude < 65536.0F ? finite : special));
}

}  // namespace ndpool::cpu::NDPOOL_ISA
