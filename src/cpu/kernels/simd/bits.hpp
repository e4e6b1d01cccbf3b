// Between the lanes of a vector and the bits of an integer.
#pragma once

#include "cpu/kernels/simd/shuffle.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// The vector in which integers compare fastest. SSE2 has no comparison of 64-bit lanes, and its
/// emulation is slower and far longer than one lane at a time.
#if defined(__SSE2__) && !defined(__AVX2__)
template <class T>
using Comparable = Vec<T, sizeof(T) == 8 ? 1 : kVectorBytes / kBytes<T>>;
#else
template <class T>
using Comparable = Native<T>;
#endif

/// Bit i is set if lane i, which is all ones or zero, is. For native vectors of bytes or words.
template <class V>
NDPOOL_INLINE std::uint64_t lane_bits(V mask) {
  constexpr bool kIsBytes = sizeof(LaneOf<V>) == 1;
#if defined(__AVX512BW__)
  return kIsBytes ? _mm512_movepi8_mask(bits_as<__m512i>(mask))
                  : _mm512_movepi32_mask(bits_as<__m512i>(mask));
#elif defined(__AVX2__)
  return static_cast<std::uint32_t>(kIsBytes ? _mm256_movemask_epi8(bits_as<__m256i>(mask))
                                             : _mm256_movemask_ps(bits_as<__m256>(mask)));
#elif defined(__SSE2__)
  return kIsBytes ? _mm_movemask_epi8(bits_as<__m128i>(mask))
                  : _mm_movemask_ps(bits_as<__m128>(mask));
#else
  // Each lane keeps a bit of its own, and the product adds them up in the top lane.
  constexpr int kHalf = kLanes<V> / 2;
  const auto own =
      bits_as<Native<std::uint64_t>>(mask) & (kIsBytes ? 0x8040201008040201U : 0x0000000200000001U);
  const auto sums = kIsBytes ? own * 0x0101010101010101U >> 56 : own * 0x100000001U >> 32;
  return sums[0] | sums[1] << kHalf;
#endif
}

/// Clears the `count` lowest bits that are set. There must be more than that.
NDPOOL_INLINE std::uint64_t without_lowest_bits(std::uint64_t bits, int64_t count) {
#if defined(__BMI2__)
  return _pdep_u64(~std::uint64_t{0} << count, bits);
#else
  for (; count > 0; --count) bits &= bits - 1;
  return bits;
#endif
}

/// The sum must fit a lane.
template <class V>
NDPOOL_INLINE LaneOf<V> sum_of_lanes(V v) {
  if constexpr (sizeof(V) > 16) {
    return sum_of_lanes(lower_half(v) + upper_half(v));
  } else {
    for_each_constant<__builtin_ctz(kLanes<V>)>([&]<int kRound>() NDPOOL_INLINE_LAMBDA {
      v += shuffle<kLanes<V>>(v, v, [](int i) { return i ^ (kLanes<V> / 2 >> kRound); });
    });
    return v[0];
  }
}

/// A load that happens once. g++ otherwise repeats it for each instruction that uses the vector.
template <class V>
NDPOOL_INLINE V load_once(const std::byte* from) {
  V v = load<V>(from);
#if defined(__SSE2__)
  if constexpr (sizeof(V) >= 16) asm("" : "+v"(v));
#endif
  return v;
}

}  // namespace ndpool::cpu::NDPOOL_ISA
