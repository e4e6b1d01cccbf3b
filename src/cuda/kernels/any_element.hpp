// Elements whose type is known only at run time. They pass through 64 bits, in which a narrower
// element has zeros above it.
#pragma once

#include "cuda/kernels/arguments.hpp"
#include "cuda/kernels/elements.hpp"

namespace ndpool::cuda {

/// Calls `use` with an unsigned integer of this size.
template <class Use>
NDPOOL_HOST_DEVICE void with_bits(int32_t bytes, Use use) {
  if (bytes == 4) return use(uint32_t{});
  if (bytes == 8) return use(uint64_t{});
  if (bytes == 2) return use(std::uint16_t{});
  use(std::uint8_t{});
}

NDPOOL_HOST_DEVICE uint64_t load_bits(int32_t bytes, const std::byte* base, int64_t offset) {
  uint64_t bits = 0;
  with_bits(bytes, [&]<class Bits>(Bits) { bits = at<Bits>(base, offset); });
  return bits;
}

NDPOOL_HOST_DEVICE void store_bits(int32_t bytes, std::byte* base, int64_t offset, uint64_t bits) {
  with_bits(bytes, [&]<class Bits>(Bits) { at<Bits>(base, offset) = static_cast<Bits>(bits); });
}

/// A bool is any byte but 0, and becomes 1.
NDPOOL_HOST_DEVICE uint64_t load_bits(const ElementType& type, const std::byte* base,
                                      int64_t offset) {
  const uint64_t bits = load_bits(type.bytes, base, offset);
  return type.dtype == DType::boolean && bits != 0 ? 1 : bits;
}

/// For an integer type. A uint64 keeps its bits, and so may come out negative.
NDPOOL_HOST_DEVICE int64_t integer_of(const ElementType& type, uint64_t bits) {
  const uint64_t sign = 0 - static_cast<uint64_t>(type.lowest);
  return static_cast<int64_t>((bits ^ sign) - sign);
}

/// For any type. It rounds integers beyond 2^53.
NDPOOL_HOST_DEVICE double real_of(const ElementType& type, uint64_t bits) {
  const auto word = static_cast<uint32_t>(bits);
  if (type.dtype == DType::float32) return bits_as<float>(word);
  if (type.dtype == DType::float64) return bits_as<double>(bits);
  if (type.dtype == DType::float16) return Element<DType::float16>::widen(word);
  if (type.dtype == DType::bfloat16) return Element<DType::bfloat16>::widen(word);
  return type.lowest == 0 ? static_cast<double>(bits) : static_cast<double>(integer_of(type, bits));
}

/// Rounds to nearest even. Integers saturate, and must not be given NaN.
NDPOOL_HOST_DEVICE uint64_t bits_of(const ElementType& type, double x) {
  if (type.dtype == DType::float64) return bits_as<uint64_t>(x);
  const auto single = static_cast<float>(x);
  if (type.dtype == DType::float32) return bits_as<uint32_t>(single);
  if (type.dtype == DType::float16) return to_float16(single);
  if (type.dtype == DType::bfloat16) return to_bfloat16(single);
  const double whole = fmax(rint(x), static_cast<double>(type.lowest));
  if (whole >= static_cast<double>(type.highest)) return type.highest;
  return whole < 0 ? static_cast<uint64_t>(static_cast<int64_t>(whole))
                   : static_cast<uint64_t>(whole);
}

/// For an integer type. One of fewer than 64 bits saturates.
NDPOOL_HOST_DEVICE uint64_t bits_of(const ElementType& type, int64_t x) {
  if (type.bytes < 8) x = greater(lesser(x, static_cast<int64_t>(type.highest)), type.lowest);
  return static_cast<uint64_t>(x);
}

}  // namespace ndpool::cuda
