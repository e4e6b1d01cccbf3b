// Integer helpers. Divisors are positive throughout.
#pragma once

#include <cstdint>

#include "core/fail.hpp"
#include "platform/int128.hpp"

namespace ndpool {

using std::int64_t;

/// The bound on every length, span and byte extent. Sums of a few such values cannot overflow.
inline constexpr int64_t kMaxExtent = int64_t{1} << 60;

constexpr int64_t floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
constexpr int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }
constexpr int64_t floor_mod(int64_t a, int64_t b) { return a % b + (a % b < 0 ? b : 0); }
constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

/// `value`, or an error that says that `what` is too large.
template <class... What>
int64_t checked(Int128 value, const What&... what) {
  if (value > kMaxExtent || value < -kMaxExtent) {
    fail(what..., " overflows the limit of 2^60; use smaller sizes");
  }
  return static_cast<int64_t>(value);
}

/// The product of two non-negative values, or `kMaxExtent` if that is less.
constexpr int64_t saturating_product(int64_t a, int64_t b) {
  const Int128 product = Int128{a} * b;
  return product > kMaxExtent ? kMaxExtent : static_cast<int64_t>(product);
}

}  // namespace ndpool
