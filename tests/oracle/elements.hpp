// Elements of every type as one wide number, converted without the library's help.
#pragma once

#include <cstddef>
#include <limits>

#include "ndpool/array.hpp"

namespace ndpool::oracle {

using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64, "Real must hold every 64-bit integer");

inline constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
inline constexpr Real kNaN = std::numeric_limits<Real>::quiet_NaN();

bool is_float(DType dtype);

/// The finite range of a type.
Real lowest(DType dtype);
Real highest(DType dtype);

/// `address` needs no alignment.
Real load(DType dtype, const std::byte* address);
/// Floats round to nearest even. For other types `value` must be in range.
void store(DType dtype, Real value, std::byte* address);
/// What `store` keeps of `value`.
Real round_to(DType dtype, Real value);

}  // namespace ndpool::oracle
