// The SIMD layer: compiler vector extensions, with intrinsics where those fall short. Only the
// simd*.hpp files know which instruction set they are built for.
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

/// {0, 1, 2, ...}
template <class V>
NDPOOL_INLINE V lane_numbers() {
  return []<int... I>(std::integer_sequence<int, I...>) { return V{static_cast<LaneOf<V>>(I)...}; }
  (std::make_integer_sequence<int, kLanes<V>>{});
}

/// Fetches `bytes` bytes into the second-level cache, which measures faster than the first. Nothing
/// is accessed, so the address may lie outside any array.
template <int kBytesToFetch>
NDPOOL_INLINE void prefetch(const std::byte* base, int64_t offset) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(base) + offset;
  NDPOOL_UNROLL
  for (int at = 0; at < kBytesToFetch; at += 64) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic must stay within an array.
    __builtin_prefetch(reinterpret_cast<const void*>(address + at), 0, 2);
  }
}

/// The processor's own max or min of native vectors. Given a NaN it either returns one, or returns
/// `b` and raises the "invalid" flag.
template <bool kMax, class V>
NDPOOL_INLINE V quick_extreme(V a, V b) {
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

/// Max or min that always propagates NaN.
template <bool kMax, class V>
NDPOOL_INLINE V exact_extreme(V a, V b) {
#if defined(__SSE2__)
  if constexpr (std::is_floating_point_v<LaneOf<V>>) {
    // One of the two orders returns the NaN, and a NaN stays one whatever bits are added.
    using Bits = Native<std::int32_t>;
    return bits_as<V>(bits_as<Bits>(quick_extreme<kMax>(a, b)) |
                      bits_as<Bits>(quick_extreme<kMax>(b, a)));
  }
#endif
  return quick_extreme<kMax>(a, b);
}

template <class V>
NDPOOL_INLINE V square_root(V v) {
  NDPOOL_UNROLL  // The compiler joins these into one instruction, as errno is off.
      for (int i = 0; i < kLanes<V>; ++i) {
    v[i] = sizeof(v[i]) == 4 ? __builtin_sqrtf(v[i]) : __builtin_sqrt(v[i]);
  }
  return v;
}

}  // namespace ndpool::cpu::NDPOOL_ISA
