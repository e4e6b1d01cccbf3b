// Division by a number that is known ahead. A GPU has no instruction for it, so below 2^31 it is a
// multiplication and a shift (Granlund and Montgomery, 1994).
#pragma once

#include "core/host_device.hpp"

namespace ndpool {

/// The divisor is positive, and dividends are not negative.
class Divider {
 public:
  Divider() = default;
  explicit Divider(int64_t value) : value_(value) {
    while (shift_ < 31 && (int64_t{1} << shift_) < value) ++shift_;
    const int64_t excess = (int64_t{1} << shift_) - value;
    multiplier_ = excess < 0 ? 0 : static_cast<uint32_t>((excess << 32) / value + 1);
  }

  template <class Int = int64_t>
  [[nodiscard]] NDPOOL_HOST_DEVICE Int value() const {
    return static_cast<Int>(value_);
  }

  template <class Int>
  [[nodiscard]] NDPOOL_HOST_DEVICE Int divide(Int dividend) const {
    if constexpr (sizeof(Int) > sizeof(int32_t)) {
      if (dividend > INT32_MAX) return divide_wide(dividend, value_);
    }
    const auto narrow = static_cast<uint32_t>(dividend);
    const auto high = static_cast<uint32_t>(std::uint64_t{narrow} * multiplier_ >> 32);
    return static_cast<Int>((high + narrow) >> shift_);
  }

  /// Removes the last digit of a mixed-radix `number`, and returns it.
  template <class Int>
  NDPOOL_HOST_DEVICE Int take_from(Int& number) const {
    const Int whole = number;
    number = divide(whole);
    return whole - number * value<Int>();
  }

 private:
  static NDPOOL_HOST_DEVICE_RARE int64_t divide_wide(int64_t a, int64_t b) { return a / b; }

  int64_t value_ = 1;
  uint32_t multiplier_ = 1;
  uint32_t shift_ = 0;
};

}  // namespace ndpool
