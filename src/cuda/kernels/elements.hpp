// Element types, and the arithmetic for which the device has instructions of its own.
//
// A kernel computes with one of three kinds of `Number`, in which its elements are exact: float for
// float32, the half types and bytes; double for float64 too; int64_t for other integers and bool.
#pragma once

#include <cmath>

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

#include "cuda/kernels/memory.hpp"
#include "ndpool/enums.hpp"

namespace ndpool::cuda {

/// Within a unit in the last place of 1 / x, for x from 1 to 2^64 in size.
NDPOOL_HOST_DEVICE float rough_reciprocal(float x) {
#ifdef __CUDA_ARCH__
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
#else
  return 1 / x;
#endif
}

/// A guess from the reciprocal, corrected by its exact remainder. That rounds correctly for the
/// divisors of windows. It is NaN if the dividend is infinite.
NDPOOL_HOST_DEVICE float quotient(float dividend, float divisor, float reciprocal) {
  const float guess = dividend * reciprocal;
  return fmaf(fmaf(-guess, divisor, dividend), reciprocal, guess);
}

NDPOOL_HOST_DEVICE bool is_finite(float x) { return fabsf(x) < INFINITY; }
NDPOOL_HOST_DEVICE bool is_finite(double x) { return fabs(x) < INFINITY; }

template <class Number>
NDPOOL_HOST_DEVICE Number max_or_nan(Number a, Number b) {
  return a > b || a != a ? a : b;  // NOLINT(misc-redundant-expression): only floats can be NaN.
}

NDPOOL_HOST_DEVICE float max_or_nan(float a, float b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  float result;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
#else
  return max_or_nan<float>(a, b);
#endif
}

NDPOOL_HOST_DEVICE float from_float16(uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __half2float(__ushort_as_half(static_cast<unsigned short>(bits)));
#else
  const uint32_t moved = (bits & 0x7FFF) << 13;
  const float size = (bits & 0x7C00) == 0x7C00 ? bits_as<float>(moved | 0x7F800000)
                                               : bits_as<float>(moved) * 0x1p112F;
  return (bits & 0x8000) != 0 ? -size : size;
#endif
}

NDPOOL_HOST_DEVICE uint32_t to_float16(float x) {
#ifdef __CUDA_ARCH__
  return __half_as_ushort(__float2half_rn(x));
#else
  const uint32_t sign = bits_as<uint32_t>(x) >> 16 & 0x8000;
  if (!(fabsf(x) < 65520)) return sign | (x != x ? 0x7E00 : 0x7C00);
  const int exponent = greater(std::ilogb(x), -14);
  const auto units = static_cast<uint32_t>(std::nearbyint(std::ldexp(fabsf(x), 10 - exponent)));
  return sign | (((exponent + 14) << 10) + units);
#endif
}

NDPOOL_HOST_DEVICE uint32_t to_bfloat16(float x) {
#ifdef __CUDA_ARCH__
  return __bfloat16_as_ushort(__float2bfloat16_rn(x));
#else
  const auto bits = bits_as<uint32_t>(x);
  return x != x ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
#endif
}

template <DType kType>
struct Element {
  static constexpr bool kIsInteger = kType == DType::int8 || kType == DType::uint8;
  using Stored = std::conditional_t<kType == DType::float32, uint32_t,
                                    std::conditional_t<kIsInteger, std::uint8_t, std::uint16_t>>;

  /// Bits above the element's are ignored.
  static NDPOOL_HOST_DEVICE float widen(uint32_t bits) {
    if constexpr (kType == DType::float32) {
      return bits_as<float>(bits);
    } else if constexpr (kType == DType::float16) {
      return from_float16(bits);
    } else if constexpr (kType == DType::bfloat16) {
      return bits_as<float>(bits << 16);
    } else {
      return bits_as<float>((bits & 0xFF) ^ (0x4B000000 | kBias)) - (0x1p23F + kBias);
    }
  }

  /// Rounds to nearest even. Integers saturate.
  static NDPOOL_HOST_DEVICE uint32_t narrow(float x) {
    if constexpr (kType == DType::float32) {
      return bits_as<uint32_t>(x);
    } else if constexpr (kType == DType::float16) {
      return to_float16(x);
    } else if constexpr (kType == DType::bfloat16) {
      return to_bfloat16(x);
    } else {
      return bits_as<uint32_t>(fminf(fmaxf(x, 0.0F - kBias), 255.0F - kBias) + 0x1.8p23F) & 0xFF;
    }
  }

  /// Two half floats in one word, the first in its low bits.
  static NDPOOL_HOST_DEVICE uint32_t narrow_pair(float low, float high) {
#ifdef __CUDA_ARCH__
    if constexpr (kType == DType::float16) return bits_as<uint32_t>(__floats2half2_rn(low, high));
    return bits_as<uint32_t>(__floats2bfloat162_rn(low, high));
#else
    return narrow(low) | narrow(high) << 16;
#endif
  }

  /// The max of each pair of elements in two words, or NaN if either is.
  static NDPOOL_HOST_DEVICE uint32_t packed_max(uint32_t a, uint32_t b) {
    static_assert(kType != DType::int8);
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    if constexpr (kType == DType::float32) {
      a = bits_as<uint32_t>(max_or_nan(bits_as<float>(a), bits_as<float>(b)));
    } else if constexpr (kType == DType::float16) {
      asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    } else if constexpr (kType == DType::bfloat16) {
      asm("max.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    } else {
      a = __vmaxu4(a, b);
    }
    return a;
#else
    uint32_t result = 0;
    for (unsigned shift = 0; shift < 32; shift += 8 * sizeof(Stored)) {
      const float first = widen(a >> shift);
      const uint32_t larger = first > widen(b >> shift) || first != first ? a : b;
      result |= uint32_t{static_cast<Stored>(larger >> shift)} << shift;
    }
    return result;
#endif
  }

  template <class Int>
  static NDPOOL_HOST_DEVICE float load(const std::byte* base, Int offset) {
    return widen(at<Stored>(base, offset));
  }
  template <class Int>
  static NDPOOL_HOST_DEVICE void store(std::byte* base, Int offset, float x) {
    at<Stored>(base, offset) = static_cast<Stored>(narrow(x));
  }

 private:
  // Integers pass through the low bits of 2^23, as conversion instructions are slow.
  static constexpr uint32_t kBias = kType == DType::int8 ? 128 : 0;
};

/// An element that is not exact as a float, or is too rare to have kernels of its own.
template <class T>
struct PlainElement {
  static NDPOOL_HOST_DEVICE T load(const std::byte* base, int64_t offset) {
    // A bool is any byte but 0.
    return static_cast<T>(
        at<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>>(base, offset));
  }
};

/// Calls `use` with the element of a type that is exact as a `Number`. The host chooses a `Number`
/// that suits `dtype`. A uint64 keeps its bits as an int64_t.
template <class Number = float, class Use>
NDPOOL_HOST_DEVICE void with_element(DType dtype, Use use) {
  if constexpr (std::is_same_v<Number, int64_t>) {
    if (dtype == DType::int16) return use(PlainElement<std::int16_t>{});
    if (dtype == DType::uint16) return use(PlainElement<std::uint16_t>{});
    if (dtype == DType::int32) return use(PlainElement<int32_t>{});
    if (dtype == DType::uint32) return use(PlainElement<uint32_t>{});
    if (dtype == DType::boolean) return use(PlainElement<bool>{});
    use(PlainElement<int64_t>{});
  } else {
    if constexpr (std::is_same_v<Number, double>) {
      if (dtype == DType::float64) return use(PlainElement<double>{});
    }
    if (dtype == DType::float16) return use(Element<DType::float16>{});
    if (dtype == DType::bfloat16) return use(Element<DType::bfloat16>{});
    if (dtype == DType::int8) return use(Element<DType::int8>{});
    if (dtype == DType::uint8) return use(Element<DType::uint8>{});
    use(Element<DType::float32>{});
  }
}

NDPOOL_HOST_DEVICE double load(DType dtype, const std::byte* base, int64_t offset) {
  double x = 0;
  with_element<double>(dtype, [&](auto element) { x = element.load(base, offset); });
  return x;
}

NDPOOL_HOST_DEVICE int64_t load_index(DType dtype, const std::byte* base, int64_t offset) {
  return dtype == DType::int64 ? at<int64_t>(base, offset) : at<int32_t>(base, offset);
}

NDPOOL_HOST_DEVICE void store_index(DType dtype, std::byte* base, int64_t offset, int64_t index) {
  if (dtype == DType::int64) {
    at<int64_t>(base, offset) = index;
  } else {
    at<int32_t>(base, offset) = static_cast<int32_t>(index);
  }
}

}  // namespace ndpool::cuda
