// The SIMD layer: compiler vector extensions, with intrinsics where those fall short. Only the
// files of this folder know which instruction set they are built for.
//
// Everything under kernels/ lives in the namespace NDPOOL_ISA and calls no inline function from
// outside it, not even std::min, so no wide instruction can leak into baseline code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define NDPOOL_INLINE [[gnu::always_inline]] inline
#define NDPOOL_INLINE_LAMBDA __attribute__((always_inline))
/// Unrolls a loop with a constant trip count, so that arrays of vectors stay in registers.
#define NDPOOL_UNROLL _Pragma("GCC unroll 64")

namespace ndpool::cpu::NDPOOL_ISA {

using std::int64_t;

#if defined(__AVX512BW__)
inline constexpr int kVectorBytes = 64;
inline constexpr int kRegisters = 32;
#elif defined(__AVX2__)
inline constexpr int kVectorBytes = 32;
inline constexpr int kRegisters = 16;
#elif defined(__aarch64__)
inline constexpr int kVectorBytes = 16;
inline constexpr int kRegisters = 32;
#else
inline constexpr int kVectorBytes = 16;
inline constexpr int kRegisters = 16;
#endif

template <class T>
inline constexpr int kBytes = sizeof(T);

template <class T, int N>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): g++ drops the attribute from a dependent alias.
  typedef T Type __attribute__((vector_size(N * sizeof(T))));
};
template <class T, int N>
using Vec = typename VectorOf<T, N>::Type;
template <class T>
using Native = Vec<T, kVectorBytes / kBytes<T>>;
template <class V>
using LaneOf = std::remove_cvref_t<decltype(std::declval<V>()[0])>;
template <class V>
inline constexpr int kLanes = kBytes<V> / kBytes<LaneOf<V>>;

template <class T>
NDPOOL_INLINE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}
template <class T>
NDPOOL_INLINE constexpr T greater(T a, T b) {
  return b > a ? b : a;
}

/// Calls `visit.operator()<i>()` for each i below N.
template <int N, class Visit>
NDPOOL_INLINE constexpr void for_each_constant(Visit visit) {
  [&]<int... I>(std::integer_sequence<int, I...>) NDPOOL_INLINE_LAMBDA {
    (visit.template operator()<I>(), ...);
  }
  (std::make_integer_sequence<int, N>{});
}

/// 0 <= value < end, in one comparison.
NDPOOL_INLINE bool is_below(int64_t value, int64_t end) {
  return static_cast<std::uint64_t>(value) < static_cast<std::uint64_t>(end);
}

template <class To, class From>
NDPOOL_INLINE To bits_as(From from) {
  return __builtin_bit_cast(To, from);
}

template <class V>
NDPOOL_INLINE V load(const std::byte* from) {
  V v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}

template <class V>
NDPOOL_INLINE void store(std::byte* to, V v) {
  __builtin_memcpy(to, &v, sizeof v);
}

template <class V>
NDPOOL_INLINE V splat(LaneOf<V> value) {
  return value - V{};
}

/// All ones in the lanes that are not NaN.
template <class V>
NDPOOL_INLINE auto is_number(V v) {
  return v == v;  // NOLINT(misc-redundant-expression)
}

/// `a` in the lanes where `mask` is all ones, and `b` where it is zero.
template <class Mask, class V>
NDPOOL_INLINE V choose(Mask mask, V a, V b) {
#if defined(__AVX2__) && !defined(__AVX512BW__)
  if constexpr (sizeof(V) == 32) {
    // Given the intrinsic, g++ 12 compares a mask from memory with zero first.
    V result;
    asm("vpblendvb %3, %2, %1, %0" : "=x"(result) : "x"(b), "x"(a), "x"(mask));
    return result;
  }
#endif
  return bits_as<V>((bits_as<Mask>(a) & mask) | (bits_as<Mask>(b) & ~mask));
}

/// {0, 1, 2, ...}
template <class V>
NDPOOL_INLINE V lane_numbers() {
  return []<int... I>(std::integer_sequence<int, I...>) { return V{static_cast<LaneOf<V>>(I)...}; }
  (std::make_integer_sequence<int, kLanes<V>>{});
}

/// Hides where a pointer came from. g++ otherwise gives each tap of a loop a pointer of its own,
/// and setting those up costs more than a short loop does.
template <class Byte>
NDPOOL_INLINE Byte* opaque(Byte* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

/// Data from memory measures faster when fetched into the second level only.
enum class Cache { second_level = 2, first_level = 3 };

/// The result may lie outside any array.
template <class Byte>
NDPOOL_INLINE Byte* displaced(Byte* base, int64_t offset) {
  // NOLINTNEXTLINE(*-int-to-ptr)
  return reinterpret_cast<Byte*>(reinterpret_cast<std::uintptr_t>(base) + offset);
}

/// Nothing is accessed, so the address may lie outside any array.
template <int kBytesToFetch, Cache kInto = Cache::second_level>
NDPOOL_INLINE void prefetch(const std::byte* base, int64_t offset) {
  NDPOOL_UNROLL
  for (int at = 0; at < kBytesToFetch; at += 64)
    __builtin_prefetch(displaced(base, offset + at), 0, static_cast<int>(kInto));
}

/// The processor's own max or min of native vectors. Given a NaN it either returns one, or returns
/// `b` and raises the "invalid" flag.
template <bool kMax, class V>
NDPOOL_INLINE V fast_extreme(V a, V b) {
  if constexpr (std::is_integral_v<LaneOf<V>>) {
    return kMax ? (a > b ? a : b) : (a < b ? a : b);
#if defined(__AVX512BW__)
  } else if constexpr (sizeof(LaneOf<V>) == 4) {
    return kMax ? _mm512_max_ps(a, b) : _mm512_min_ps(a, b);
  } else {
    return kMax ? _mm512_max_pd(a, b) : _mm512_min_pd(a, b);
#elif defined(__AVX2__)
  } else if constexpr (sizeof(LaneOf<V>) == 4) {
    return kMax ? _mm256_max_ps(a, b) : _mm256_min_ps(a, b);
  } else {
    return kMax ? _mm256_max_pd(a, b) : _mm256_min_pd(a, b);
#elif defined(__SSE2__)
  } else if constexpr (sizeof(LaneOf<V>) == 4) {
    return kMax ? _mm_max_ps(a, b) : _mm_min_ps(a, b);
  } else {
    return kMax ? _mm_max_pd(a, b) : _mm_min_pd(a, b);
#elif defined(__aarch64__)
  } else if constexpr (sizeof(LaneOf<V>) == 4) {
    return kMax ? vmaxq_f32(a, b) : vminq_f32(a, b);
  } else {
    return kMax ? vmaxq_f64(a, b) : vminq_f64(a, b);
#else
  } else {
    return ((kMax ? a > b : a < b) | (a != a)) ? a : b;
#endif
  }
}

#if defined(__SSE2__)
inline constexpr bool kFastExtremeDropsNan = true;
#else
inline constexpr bool kFastExtremeDropsNan = false;
#endif

/// A max that always propagates NaN. Without one it gives the same bits as `fast_extreme`.
template <class V>
NDPOOL_INLINE V exact_max(V a, V b) {
#if defined(__AVX512BW__)
  if constexpr (std::is_same_v<LaneOf<V>, float>) {
    return _mm512_mask_max_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
  } else if constexpr (std::is_same_v<LaneOf<V>, double>) {
    return _mm512_mask_max_pd(a, _mm512_cmp_pd_mask(a, a, _CMP_ORD_Q), a, b);
  }
#elif defined(__SSE2__)
  if constexpr (std::is_floating_point_v<LaneOf<V>>) {
    const auto is_nan = a != a;  // NOLINT(misc-redundant-expression)
    // A lane of all ones is a NaN too.
    return bits_as<V>(bits_as<decltype(is_nan)>(fast_extreme<true>(a, b)) | is_nan);
  }
#endif
  return fast_extreme<true>(a, b);
}

/// A max of floats that gives NaN only if both are. It may raise the "invalid" flag.
NDPOOL_INLINE Native<float> max_number(Native<float> a, Native<float> b) {
#if defined(__SSE2__)
  return is_number(b) ? fast_extreme<true>(a, b) : a;
#else
  return (is_number(b) & ~(a > b)) ? b : a;
#endif
}

/// The upper half of each product.
NDPOOL_INLINE Native<std::uint16_t> multiply_high(Native<std::uint16_t> a,
                                                  Native<std::uint16_t> b) {
  using V = Native<std::uint16_t>;
#if defined(__AVX512BW__)
  return bits_as<V>(_mm512_mulhi_epu16(bits_as<__m512i>(a), bits_as<__m512i>(b)));
#elif defined(__AVX2__)
  return bits_as<V>(_mm256_mulhi_epu16(bits_as<__m256i>(a), bits_as<__m256i>(b)));
#elif defined(__SSE2__)
  return bits_as<V>(_mm_mulhi_epu16(bits_as<__m128i>(a), bits_as<__m128i>(b)));
#else
  using Wide = Vec<std::uint32_t, kLanes<V>>;
  return __builtin_convertvector(
      __builtin_convertvector(a, Wide) * __builtin_convertvector(b, Wide) >> 16, V);
#endif
}

/// Adds floats in the lanes where two integers are equal, and remembers which lanes ever were.
class Matcher {
 public:
  using Integers = Native<std::int32_t>;

#if defined(__AVX512BW__)
  NDPOOL_INLINE void add(Native<float>& sum, Native<float> addend, Integers a, Integers b) {
    const __mmask16 equal = _mm512_cmpeq_epi32_mask(bits_as<__m512i>(a), bits_as<__m512i>(b));
    matched_ = is_first_ ? equal : _kor_mask16(matched_, equal);
    is_first_ = false;
    sum = _mm512_mask_add_ps(sum, equal, sum, addend);
  }
  /// Adds 1 in those lanes.
  NDPOOL_INLINE void count(Integers& counts) const {
    const auto before = bits_as<__m512i>(counts);
    counts =
        bits_as<Integers>(_mm512_mask_add_epi32(before, matched_, before, _mm512_set1_epi32(1)));
  }

 private:
  __mmask16 matched_ = 0;
  bool is_first_ = true;
#else
  NDPOOL_INLINE void add(Native<float>& sum, Native<float> addend, Integers a, Integers b) {
    const Integers equal = a == b;
    matched_ |= equal;
    sum += bits_as<Native<float>>(bits_as<Integers>(addend) & equal);
  }
  /// Adds 1 in those lanes.
  NDPOOL_INLINE void count(Integers& counts) const { counts -= matched_; }

 private:
  Integers matched_{};
#endif
};

template <class V>
NDPOOL_INLINE V square_root(V v) {
  NDPOOL_UNROLL  // The compiler joins these into one instruction, as errno is off.
      for (int i = 0; i < kLanes<V>; ++i) {
    v[i] = sizeof(v[i]) == 4 ? __builtin_sqrtf(v[i]) : __builtin_sqrt(v[i]);
  }
  return v;
}

}  // namespace ndpool::cpu::NDPOOL_ISA
