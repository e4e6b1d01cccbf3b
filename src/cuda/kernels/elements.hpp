// Memory access and element types: the only code that differs between the device and the host.
// Every type that the kernels take is exact as a float.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <cstring>

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

#include "core/host_device.hpp"
#include "ndpool/enums.hpp"

namespace ndpool::cuda {

template <class To, class From>
NDPOOL_HOST_DEVICE To bits_as(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

/// Element `offset` of an array of `T`. A device faults on a misaligned access, so the host does.
template <class T, class Byte, class Int>
NDPOOL_HOST_DEVICE auto& at(Byte* base, Int offset) {
#ifndef __CUDA_ARCH__
  if (reinterpret_cast<std::uintptr_t>(base) % alignof(T) != 0) std::abort();
#endif
  return reinterpret_cast<std::conditional_t<std::is_const_v<Byte>, const T, T>*>(base)[offset];
}

NDPOOL_HOST_DEVICE bool is_finite(float x) { return fabsf(x) < INFINITY; }

NDPOOL_HOST_DEVICE float max_or_nan(float a, float b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  float result;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
#else
  return a > b || a != a ? a : b;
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

/// Calls `use(Element<dtype>{})`.
template <class Use>
NDPOOL_HOST_DEVICE void with_element(DType dtype, Use use) {
  switch (dtype) {
    case DType::float16: return use(Element<DType::float16>{});
    case DType::bfloat16: return use(Element<DType::bfloat16>{});
    case DType::int8: return use(Element<DType::int8>{});
    case DType::uint8: return use(Element<DType::uint8>{});
    default: return use(Element<DType::float32>{});
  }
}

NDPOOL_HOST_DEVICE float load(DType dtype, const std::byte* base, int64_t offset) {
  float x = 0;
  with_element(dtype, [&](auto element) { x = element.load(base, offset); });
  return x;
}

/// Also takes int64, for the sums of integers.
NDPOOL_HOST_DEVICE void store(DType dtype, std::byte* base, int64_t offset, double x) {
  if (dtype == DType::int64) {
    at<int64_t>(base, offset) = static_cast<int64_t>(x);
    return;
  }
  // Rounding to a float first could move a quotient onto a half.
  const auto single =
      static_cast<float>(dtype == DType::int8 || dtype == DType::uint8 ? rint(x) : x);
  with_element(dtype, [&](auto element) { element.store(base, offset, single); });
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

NDPOOL_HOST_DEVICE void raise_atomically(uint32_t& target, uint32_t value) {
#ifdef __CUDA_ARCH__
  atomicMax(&target, value);
#else
  target = greater(target, value);
#endif
}

}  // namespace ndpool::cuda
