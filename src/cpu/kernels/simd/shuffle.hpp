// Rearranges the lanes of vectors.
#pragma once

#include "cpu/kernels/simd/vector.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// N lanes, where lane i is lane `source(i)` of a followed by b.
template <int N, class V, class Source>
NDPOOL_INLINE auto shuffle(V a, V b, Source /*source*/) {
  return [&]<int... I>(std::integer_sequence<int, I...>) NDPOOL_INLINE_LAMBDA {
    return bits_as<Vec<LaneOf<V>, N>>(__builtin_shufflevector(a, b, Source{}(I)...));
  }
  (std::make_integer_sequence<int, N>{});
}

template <class V>
NDPOOL_INLINE auto lower_half(V v) {
  return shuffle<kLanes<V> / 2>(v, v, [](int i) { return i; });
}
template <class V>
NDPOOL_INLINE auto upper_half(V v) {
  return shuffle<kLanes<V> / 2>(v, v, [](int i) { return i + kLanes<V> / 2; });
}
template <class V>
NDPOOL_INLINE auto join(V lower, V upper) {
  return shuffle<kLanes<V> * 2>(lower, upper, [](int i) { return i; });
}

/// Lanes N onwards of a followed by b. For N = 1:  [a0 a1 a2 a3] [b0 b1 b2 b3] -> [a1 a2 a3 b0]
template <int N, class V>
NDPOOL_INLINE V shift(V a, V b) {
  [[maybe_unused]] constexpr int kShift = N * kBytes<LaneOf<V>>;
  if constexpr (N == 0) {
    return a;
  } else if constexpr (N == kLanes<V>) {
    return b;
#if defined(__AVX512BW__)
  } else if constexpr (kShift % 4 == 0) {
    return bits_as<V>(_mm512_alignr_epi32(bits_as<__m512i>(b), bits_as<__m512i>(a), kShift / 4));
  } else {  // Bytes shift only within 16-byte blocks, so first line the blocks up.
    constexpr int kBlockStart = kShift / 16 * 16 / kBytes<LaneOf<V>>;
    const auto first = bits_as<__m512i>(shift<kBlockStart>(a, b));
    const auto second = bits_as<__m512i>(shift<kBlockStart + kLanes<V> / 4>(a, b));
    return bits_as<V>(_mm512_alignr_epi8(second, first, kShift % 16));
#elif defined(__AVX2__)
  } else {
    const auto low = bits_as<__m256i>(a);
    const auto high = bits_as<__m256i>(b);
    const __m256i middle = _mm256_permute2x128_si256(low, high, 0x21);
    return bits_as<V>(kShift < 16 ? _mm256_alignr_epi8(middle, low, kShift % 16)
                                  : _mm256_alignr_epi8(high, middle, kShift % 16));
#elif defined(__SSE2__)
  } else {
    return bits_as<V>(_mm_srli_si128(bits_as<__m128i>(a), kShift) |
                      _mm_slli_si128(bits_as<__m128i>(b), 16 - kShift));
#else
  } else {
    return shuffle<kLanes<V>>(a, b, [](int i) { return i + N; });
#endif
  }
}

/// The even (0) or odd (1) groups of G lanes.  [a0 a1 a2 a3] [b0 b1 b2 b3] -> [a0 a2 b0 b2]
template <int kParity, int G = 1, class V>
NDPOOL_INLINE V alternate(V a, V b) {
#if defined(__AVX512BW__)
  if constexpr (sizeof(LaneOf<V>) * G == 1) {  // There is no byte permute without VBMI.
    const auto bytes = [](V v) NDPOOL_INLINE_LAMBDA {
      const auto words = bits_as<Native<std::uint16_t>>(v);
      return bits_as<__m512i>(kParity == 0 ? words & 0xff : words >> 8);
    };
    const __m512i packed = _mm512_packus_epi16(bytes(a), bytes(b));
    return bits_as<V>(_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed));
  }
#elif defined(__AVX2__)
  if constexpr (sizeof(LaneOf<V>) * G == 4) {  // Two shuffles, where the compiler would use three.
    const __m256 mixed =
        _mm256_shuffle_ps(bits_as<__m256>(a), bits_as<__m256>(b), kParity == 0 ? 0x88 : 0xdd);
    return bits_as<V>(_mm256_permute4x64_pd(_mm256_castps_pd(mixed), 0xd8));
  } else if constexpr (sizeof(LaneOf<V>) * G < 4) {
    constexpr int kBits = kBytes<LaneOf<V>> * G * 8;
    const auto widened = [](V v) NDPOOL_INLINE_LAMBDA {
      const auto pairs = bits_as<Native<std::conditional_t<kBits == 8, uint16_t, uint32_t>>>(v);
      return bits_as<__m256i>(kParity == 0 ? pairs & ((1 << kBits) - 1) : pairs >> kBits);
    };
    const __m256i packed = kBits == 8 ? _mm256_packus_epi16(widened(a), widened(b))
                                      : _mm256_packus_epi32(widened(a), widened(b));
    return bits_as<V>(_mm256_permute4x64_epi64(packed, 0xd8));
  }
#endif
  return shuffle<kLanes<V>>(a, b, [](int i) { return (i / G * 2 + kParity) * G + i % G; });
}

/// `combine` of the even and the odd groups of G lanes.
///     [a0 a1 a2 a3] [b0 b1 b2 b3] -> [a0+a1 a2+a3 b0+b1 b2+b3]
template <int G, class V, class Combine>
NDPOOL_INLINE V combine_pairs(V a, V b, Combine combine) {
#if defined(__AVX2__) && !defined(__AVX512BW__)
  if constexpr (sizeof(LaneOf<V>) * G == 4) {  // Both halves share the shuffle across blocks.
    const auto x = bits_as<__m256>(a);
    const auto y = bits_as<__m256>(b);
    const V mixed = combine(bits_as<V>(_mm256_shuffle_ps(x, y, 0x88)),
                            bits_as<V>(_mm256_shuffle_ps(x, y, 0xdd)));
    return bits_as<V>(_mm256_permute4x64_pd(bits_as<__m256d>(mixed), 0xd8));
  }
#endif
  return combine(alternate<0, G>(a, b), alternate<1, G>(a, b));
}

/// Every S-th lane of S consecutive vectors, from lane P on.
template <int S, int P, class V>
NDPOOL_INLINE V phase(const V* v) {
  constexpr int kN = kLanes<V>;
  if constexpr (S == 1) {
    return v[0];
  } else if constexpr (S % 2 == 0) {
    return alternate<P / (S / 2)>(phase<S / 2, P % (S / 2)>(v),
                                  phase<S / 2, P % (S / 2)>(v + S / 2));
  } else {
    static_assert(S == 3);
    const V two =
        shuffle<kN>(v[0], v[1], [](int i) { return i * S + P < 2 * kN ? i * S + P : -1; });
    return shuffle<kN>(two, v[2], [](int i) { return i * S + P < 2 * kN ? i : i * S + P - kN; });
  }
}

/// The lower (0) or upper (1) half of [a0 b0 a1 b1 ...].
template <int kHalf, class V>
NDPOOL_INLINE V interleave(V a, V b) {
  return shuffle<kLanes<V>>(
      a, b, [](int i) { return kHalf * kLanes<V> / 2 + i / 2 + i % 2 * kLanes<V>; });
}

/// Within each 16-byte block, interleaves the lower (0) or upper (1) halves of a and b.
template <int kHalf, class V>
NDPOOL_INLINE V interleave_in_blocks(V a, V b) {
  constexpr int kBlock = 16 / kBytes<LaneOf<V>>;
  return shuffle<kLanes<V>>(a, b, [](int i) {
    return i / kBlock * kBlock + kHalf * kBlock / 2 + i % kBlock / 2 + i % 2 * kLanes<V>;
  });
}

// A 16-byte cell takes a pair of lanes.

/// [a b c d] -> [a a c c]
template <class V>
NDPOOL_INLINE V pair_firsts(V v) {
  return shuffle<kLanes<V>>(v, v, [](int i) { return i & ~1; });
}
/// [a b c d] -> [b b d d]
template <class V>
NDPOOL_INLINE V pair_seconds(V v) {
  return shuffle<kLanes<V>>(v, v, [](int i) { return i | 1; });
}
/// [a0 a1 a2 a3] [b0 b1 b2 b3] -> [a0 b1 a2 b3]
template <class V>
NDPOOL_INLINE V make_pairs(V firsts, V seconds) {
  return shuffle<kLanes<V>>(firsts, seconds, [](int i) { return i + i % 2 * kLanes<V>; });
}
/// [a b] -> [a a b b]
template <class V>
NDPOOL_INLINE auto duplicate_lanes(V v) {
  // g++ 12 for AArch64 hangs on a shuffle of a single lane.
  if constexpr (kLanes<V> == 1) {
    return Vec<LaneOf<V>, 2>{v[0], v[0]};
  } else {
    return shuffle<kLanes<V> * 2>(v, v, [](int i) { return i / 2; });
  }
}
/// [a b c d] -> [a c]
template <class V>
NDPOOL_INLINE auto gather_firsts(V v) {
  return shuffle<kLanes<V> / 2>(v, v, [](int i) { return i * 2; });
}

/// The lanes in which `permute` moves those of a V. A lane of eight bytes moves as two.
template <class V>
using Sources = Native<
    std::conditional_t<sizeof(LaneOf<V>) == 1, std::int8_t,
                       std::conditional_t<sizeof(LaneOf<V>) == 2, std::int16_t, std::int32_t>>>;

/// Lane i of the result is v[sources[i]], for native vectors whose lanes have up to four bytes.
/// Loops compute whatever depends on `sources` alone only once.
template <class V>
NDPOOL_INLINE V permute(V v, V sources) {
  [[maybe_unused]] constexpr int kLaneBytes = kBytes<LaneOf<V>>;
#if defined(__AVX512BW__)
  const auto cells = bits_as<__m512i>(v);
  if constexpr (kLaneBytes == 4) {
    return bits_as<V>(_mm512_permutexvar_epi32(bits_as<__m512i>(sources), cells));
  } else if constexpr (kLaneBytes == 2) {
    return bits_as<V>(_mm512_permutexvar_epi16(bits_as<__m512i>(sources), cells));
  } else {
    // There is no byte permute without VBMI. The even and the odd bytes each fetch the pair that
    // holds their source, and shift that to their own half of the pair.
    using Pairs = Native<std::uint16_t>;
    const auto both = bits_as<Pairs>(sources);
    const Pairs even = permute<Pairs>(bits_as<Pairs>(v), both >> 1) >> ((both & 1) << 3);
    const Pairs odd = permute<Pairs>(bits_as<Pairs>(v), both >> 9) << (~both >> 5 & 8);
    return bits_as<V>((even & 0x00ff) | (odd & 0xff00));
  }
#elif defined(__AVX2__)
  const auto cells = bits_as<__m256i>(v);
  if constexpr (kLaneBytes == 4) {
    return bits_as<V>(_mm256_permutevar8x32_epi32(cells, bits_as<__m256i>(sources)));
  } else {
    // Bytes move only within 16-byte blocks, so those of the other block come from a swapped copy.
    using Bytes = Native<std::int8_t>;
    if constexpr (kLaneBytes == 2) sources = sources * 0x0202 + 0x0100;
    const auto bytes = bits_as<Bytes>(sources);
    const Bytes is_near = (bytes ^ lane_numbers<Bytes>()) < 16;
    const __m256i swapped = _mm256_permute2x128_si256(cells, cells, 1);
    return bits_as<V>(_mm256_shuffle_epi8(cells, bits_as<__m256i>(bytes | ~is_near)) |
                      _mm256_shuffle_epi8(swapped, bits_as<__m256i>(bytes | is_near)));
  }
#elif defined(__aarch64__)
  // Spell each lane's number out as the numbers of its bytes.
  if constexpr (kLaneBytes == 4) sources = sources * 0x04040404 + 0x03020100;
  if constexpr (kLaneBytes == 2) sources = sources * 0x0202 + 0x0100;
  return bits_as<V>(vqtbl1q_u8(bits_as<uint8x16_t>(v), bits_as<uint8x16_t>(sources)));
#else
  V result{};
  for (int i = 0; i < kLanes<V>; ++i) result[i] = v[sources[i]];
  return result;
#endif
}

}  // namespace ndpool::cpu::NDPOOL_ISA
