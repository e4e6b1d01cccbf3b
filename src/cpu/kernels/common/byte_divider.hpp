// Averages of bytes without a division.
#pragma once

#include "cpu/kernels/common/elements.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// Divides sums of at most n elements by n, from 2 to `kMaxByteDivisor`, and rounds half to even.
/// With l = ceil(log2 n) and m = ceil(2^(15 + l) / n), the quotient of a t below 2^15 is
/// (t * m) >> (15 + l), as Granlund and Montgomery show.
template <class T>
class ByteDivider {
 public:
  using Sums = Native<std::uint16_t>;
  using Bytes = Vec<T, kLanes<Sums>>;

  NDPOOL_INLINE explicit ByteDivider(int n)
      : shift_(31 - __builtin_clz(n - 1)),
        multiplier_(splat<Sums>(((1 << (16 + shift_)) + n - 1) / n)),
        offset_(splat<Sums>(kLift * n + n / 2)),
        // No odd divisor gives a tie, and no product with 0 equals a sum that has been offset.
        even_divisor_(splat<Sums>(n % 2 == 0 ? n : 0)) {}

  NDPOOL_INLINE Bytes operator()(Sums sums) const {
    const Sums lifted = sums + offset_;
    const Sums half_up = multiply_high(lifted, multiplier_) >> shift_;
    // A tie was rounded up, and goes back down if that made it odd.
    const Sums rounded = half_up * even_divisor_ == lifted ? half_up & 0xfe : half_up;
    return bits_as<Bytes>(convert<std::uint8_t>(rounded) ^ kLift);
  }

 private:
  /// A signed sum is lifted by this for each term, which keeps the parity of its quotient.
  static constexpr std::uint8_t kLift = std::is_signed_v<T> ? 128 : 0;

  int shift_;  // l - 1
  Sums multiplier_;
  Sums offset_;
  Sums even_divisor_;
};

}  // namespace ndpool::cpu::NDPOOL_ISA
