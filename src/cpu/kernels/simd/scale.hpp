// Scales numbers, rounds them to nearest even, adds an offset and saturates them to bytes. Every
// product is a float32, and must be below 2^31.
#pragma once

#include "cpu/kernels/simd/convert.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// The float that lies this many floats further from zero.
template <class V>
NDPOOL_INLINE V step_away_from_zero(V v, int steps) {
  using Words =
      Vec<std::conditional_t<sizeof(LaneOf<V>) == 4, std::uint32_t, std::uint64_t>, kLanes<V>>;
  return bits_as<V>(bits_as<Words>(v) + static_cast<LaneOf<Words>>(steps));
}

/// With `rounds_away`, a product takes one step away from zero before it is rounded.
template <class Byte>
class FloatsToBytes {
 public:
  NDPOOL_INLINE FloatsToBytes(float factor, std::int16_t offset, bool rounds_away)
      : factor_(splat<Native<float>>(factor)),
        shift_back_(splat<Native<float>>(offset - kShift)),
        steps_(rounds_away ? 1 : 0) {}

  NDPOOL_INLINE Vec<Byte, kVectorBytes / 4> operator()(Native<float> v) const {
    const Native<float> shifted = step_away_from_zero(v * factor_, steps_) + kShift;
    return round_to_bytes<Byte>(shifted + shift_back_);
  }

 private:
  /// Next to this, floats are integers. A product that is too large to stay there saturates anyway.
  static constexpr float kShift = 0x1.8p23F;

  Native<float> factor_;
  Native<float> shift_back_;
  int steps_;
};

#if defined(__SSE2__)
#if defined(__AVX2__)
#define NDPOOL_WIDEST(intrinsic) NDPOOL_NATIVE(intrinsic)
#else
#define NDPOOL_WIDEST(intrinsic) _mm_##intrinsic
#endif

template <class Byte>
class ShortsToBytes {
 public:
  using Bytes = Vec<Byte, kVectorBytes / 2>;

  NDPOOL_INLINE ShortsToBytes(float factor, std::int16_t offset)
      : factor_(splat<Native<float>>(factor * 0x1p-16F)),
        offset_(splat<Native<std::int16_t>>(offset)) {}

  NDPOOL_INLINE Bytes operator()(Native<std::int16_t> v) const {
    // Each short becomes the upper half of a word, so its sign needs no extending. Packing undoes
    // the order in which unpacking takes the lanes.
    const auto scaled = [&](Register words) NDPOOL_INLINE_LAMBDA {
      return NDPOOL_WIDEST(cvtps_epi32)(NDPOOL_WIDEST(cvtepi32_ps)(words) * factor_);
    };
    const Register rounded = NDPOOL_WIDEST(packs_epi32)(
        scaled(NDPOOL_WIDEST(unpacklo_epi16)(Register{}, bits_as<Register>(v))),
        scaled(NDPOOL_WIDEST(unpackhi_epi16)(Register{}, bits_as<Register>(v))));
    const Register shorts = NDPOOL_WIDEST(adds_epi16)(rounded, bits_as<Register>(offset_));
    constexpr bool kSigned = std::is_signed_v<Byte>;
#if defined(__AVX512BW__)
    return bits_as<Bytes>(kSigned ? _mm512_cvtsepi16_epi8(shorts)
                                  : _mm512_cvtusepi16_epi8(_mm512_max_epi16(shorts, __m512i{})));
#else
#if defined(__AVX2__)
    const __m128i lower = _mm256_castsi256_si128(shorts);
    const __m128i upper = _mm256_extracti128_si256(shorts, 1);
#else
    const __m128i lower = shorts;
    const __m128i upper = shorts;
#endif
    const __m128i bytes = kSigned ? _mm_packs_epi16(lower, upper) : _mm_packus_epi16(lower, upper);
    return load<Bytes>(reinterpret_cast<const std::byte*>(&bytes));
#endif
  }

 private:
  using Register = Native<long long>;

  Native<float> factor_;
  Native<std::int16_t> offset_;
};

#undef NDPOOL_WIDEST
#elif defined(__aarch64__)

template <class Byte>
class ShortsToBytes {
 public:
  using Bytes = Vec<Byte, kVectorBytes / 2>;

  NDPOOL_INLINE ShortsToBytes(float factor, std::int16_t offset)
      : factor_(vdupq_n_f32(factor)), offset_(vdupq_n_s16(offset)) {}

  NDPOOL_INLINE Bytes operator()(Native<std::int16_t> v) const {
    const auto scaled = [&](int16x4_t half) NDPOOL_INLINE_LAMBDA {
      return vqmovn_s32(vcvtnq_s32_f32(vmulq_f32(vcvtq_f32_s32(vmovl_s16(half)), factor_)));
    };
    const auto sums = bits_as<int16x8_t>(v);
    const int16x8_t shorts =
        vqaddq_s16(vcombine_s16(scaled(vget_low_s16(sums)), scaled(vget_high_s16(sums))), offset_);
    return std::is_signed_v<Byte> ? bits_as<Bytes>(vqmovn_s16(shorts))
                                  : bits_as<Bytes>(vqmovun_s16(shorts));
  }

 private:
  float32x4_t factor_;
  int16x8_t offset_;
};

#else

template <class Byte>
class ShortsToBytes {
 public:
  using Bytes = Vec<Byte, kVectorBytes / 2>;

  NDPOOL_INLINE ShortsToBytes(float factor, std::int16_t offset)
      : to_bytes_(factor, offset, /*rounds_away=*/false) {}

  NDPOOL_INLINE Bytes operator()(Native<std::int16_t> v) const {
    return join(to_bytes_(convert<float>(lower_half(v))), to_bytes_(convert<float>(upper_half(v))));
  }

 private:
  FloatsToBytes<Byte> to_bytes_;
};

#endif

}  // namespace ndpool::cpu::NDPOOL_ISA
