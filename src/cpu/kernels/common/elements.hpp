// The element types as kernels see them: how each is stored, widened and narrowed.
#pragma once

#include <limits>

#include "cpu/kernel_api.hpp"
#include "cpu/kernels/simd/convert.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

// Types that C++20 lacks, or cannot put in a vector.
struct Float16 {
  static constexpr std::int16_t kNansPerSign = 1023;
};
struct BFloat16 {
  static constexpr std::int16_t kNansPerSign = 127;
};
struct Bool {};

/// `use.operator()<T>()` for the C++ type of `dtype`, or null for a number that is no `DType`.
template <class Use>
constexpr auto with_element_type(DType dtype, Use use)
    -> decltype(use.template operator()<float>()) {
  switch (dtype) {
    case DType::float32: return use.template operator()<float>();
    case DType::float64: return use.template operator()<double>();
    case DType::float16: return use.template operator()<Float16>();
    case DType::bfloat16: return use.template operator()<BFloat16>();
    case DType::int8: return use.template operator()<std::int8_t>();
    case DType::uint8: return use.template operator()<std::uint8_t>();
    case DType::int16: return use.template operator()<std::int16_t>();
    case DType::uint16: return use.template operator()<std::uint16_t>();
    case DType::int32: return use.template operator()<std::int32_t>();
    case DType::uint32: return use.template operator()<std::uint32_t>();
    case DType::int64: return use.template operator()<std::int64_t>();
    case DType::uint64: return use.template operator()<std::uint64_t>();
    case DType::boolean: return use.template operator()<Bool>();
  }
  return nullptr;
}

/// The inverse of `with_element_type`.
template <class T>
inline constexpr DType kDTypeOf = [] {
  const auto is_this = []<class Other>() { return std::is_same_v<Other, T> ? "" : nullptr; };
  int code = 0;
  while (with_element_type(static_cast<DType>(code), is_this) == nullptr) ++code;
  return static_cast<DType>(code);
}();

template <class T>
inline constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;
template <class T>
inline constexpr bool kIsFloat = kIsHalf<T> || std::is_floating_point_v<T>;

template <class T>
using Stored = std::conditional_t<kIsHalf<T>, std::uint16_t,
                                  std::conditional_t<std::is_same_v<T, Bool>, std::uint8_t, T>>;

/// The value that loses every max, and the one that loses every min.
template <class T>
inline constexpr T kHighest = std::is_floating_point_v<T> ? std::numeric_limits<T>::infinity()
                                                          : std::numeric_limits<T>::max();
template <class T>
inline constexpr T kLowest = std::is_floating_point_v<T> ? -std::numeric_limits<T>::infinity()
                                                         : std::numeric_limits<T>::min();

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// To the nearest integer, ties to even, for magnitudes below 2^22 (float) or 2^51 (double).
template <class V>
NDPOOL_INLINE V round_small(V v) {
  constexpr LaneOf<V> kShift = sizeof(LaneOf<V>) == 4 ? 0x1.8p23 : 0x1.8p52;
  const V shifted = v + kShift;
  return shifted - kShift;
}

template <class V>
NDPOOL_INLINE V clamp(V v, LaneOf<V> low, LaneOf<V> high) {
  v = v < low ? splat<V>(low) : v;
  return v > high ? splat<V>(high) : v;
}

template <class V>
NDPOOL_INLINE V magnitude(V v) {
  using Word = std::conditional_t<sizeof(LaneOf<V>) == 4, std::int32_t, int64_t>;
  return bits_as<V>(bits_as<Vec<Word, kLanes<V>>>(v) & kHighest<Word>);
}

/// Stored elements of type T as lanes of type Wide.
template <class T, class Wide, class V>
NDPOOL_INLINE Vec<Wide, kLanes<V>> widen(V stored) {
  if constexpr (std::is_same_v<T, Float16>) {
    return convert<Wide>(float16_to_float(stored));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return convert<Wide>(bfloat16_to_float(stored));
  } else if constexpr (std::is_same_v<T, Bool>) {
    return convert<Wide>((stored != 0) & 1);
  } else {
    return convert<Wide>(stored);
  }
}

/// The reverse. Floats that become integers are rounded and saturated; the planner sees to it that
/// they are small enough for `round_small`.
template <class T, class V>
NDPOOL_INLINE Vec<Stored<T>, kLanes<V>> narrow(V wide) {
  using Wide = LaneOf<V>;
  if constexpr (std::is_same_v<T, Float16>) {
    return float_to_float16(convert<float>(wide));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return float_to_bfloat16(convert<float>(wide));
  } else if constexpr (kIsFloat<T> || std::is_integral_v<Wide>) {
    return convert<Stored<T>>(wide);
  } else if constexpr (sizeof(T) == 1 && std::is_same_v<V, Native<float>>) {
    return round_to_bytes<T>(wide);
  } else if constexpr (sizeof(T) == 2) {
    // No sum of floats reaches 2^31, but one of doubles can.
    return round_to_shorts<T>(sizeof(Wide) == 8 ? clamp(wide, -0x1p30, 0x1p30) : wide);
  } else if constexpr (sizeof(T) < sizeof(Wide)) {
    return convert<Stored<T>>(round_small(clamp(wide, kLowest<Stored<T>>, kHighest<Stored<T>>)));
  } else {
    using Integer = std::conditional_t<sizeof(Wide) == 4, std::int32_t, int64_t>;
    return convert<T>(convert<Integer>(round_small(wide)));
  }
}

/// Turns a float's bits, read as signed integers, into integers that order as the floats do.
/// It is its own inverse.
template <class V>
NDPOOL_INLINE V flip_negatives(V bits) {
  return bits ^ ((bits >> (kBytes<LaneOf<V>> * 8 - 1)) & kHighest<LaneOf<V>>);
}

/// Half floats as int16 whose max is their max, or with their signs flipped their min. NaN wins:
/// the subtraction wraps the negative NaNs round to the top and leaves -inf at the very bottom.
///     -NaN < -inf < ... < +inf < +NaN   becomes   -inf < ... < +inf < +NaN < -NaN
class HalfOrder {
 public:
  using Bits = Native<std::uint16_t>;
  using Order = Native<std::int16_t>;

  NDPOOL_INLINE explicit HalfOrder(const CellOrder& order)
      : flips_(splat<Bits>(order.flips)), nans_per_sign_(splat<Bits>(order.nans_per_sign)) {}

  NDPOOL_INLINE Order from_bits(Bits bits) const {
    const Order flipped = flip_negatives(bits_as<Order>(bits ^ flips_));
    return bits_as<Order>(bits_as<Bits>(flipped) - nans_per_sign_);
  }
  NDPOOL_INLINE Bits to_bits(Order order) const {
    const auto flipped = bits_as<Order>(bits_as<Bits>(order) + nans_per_sign_);
    return bits_as<Bits>(flip_negatives(flipped)) ^ flips_;
  }

 private:
  Bits flips_;
  Bits nans_per_sign_;
};

/// The lanes whose max stands for the max and the min of a T. SSE2 has a max of unsigned bytes and
/// of signed 16-bit lanes only.
template <class T>
using OrderedLane = std::conditional_t<
    std::is_floating_point_v<T>, T,
    std::conditional_t<
        sizeof(Stored<T>) == 1, std::uint8_t,
        std::conditional_t<sizeof(Stored<T>) == 2, std::int16_t,
                           std::conditional_t<sizeof(T) == 4, std::int32_t, int64_t>>>>;

template <class T>
constexpr CellOrder order_of(bool is_min) {
  constexpr int kBits = 8 * kBytes<Stored<T>>;
  constexpr std::uint64_t kAll = ~std::uint64_t{0};
  constexpr std::uint64_t kTopBits = kAll / (kAll >> (64 - kBits)) << (kBits - 1);
  if constexpr (kIsHalf<T>) {
    return {is_min ? kTopBits : 0, T::kNansPerSign};
  } else if constexpr (kIsFloat<T>) {
    return {is_min ? kTopBits : 0};
  } else {
    constexpr bool kDiffers = std::is_signed_v<T> != std::is_signed_v<OrderedLane<T>>;
    return {(kDiffers ? kTopBits : 0) ^ (is_min ? kAll : 0)};
  }
}

}  // namespace ndpool::cpu::NDPOOL_ISA
