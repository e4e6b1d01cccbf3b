// Applies a `Spec` to a shape, and refuses a shape that it does not fit.
#pragma once

#include <array>

#include "geometry/windows.hpp"
#include "ndpool/spec.hpp"

namespace ndpool::geometry {

/// The windows of every axis of an array.
struct Geometry {
  int rank = 0;
  std::array<Windows, kMaxRank> windows{};
  /// Which axes the spec names. They make up the plane that indices count in.
  std::array<bool, kMaxRank> pooled{};
  /// The spec's rule for this shape: never `input_if_symmetric`.
  Divisor divisor = Divisor::padded;

  [[nodiscard]] Shape output_shape() const;
};

/// The axes that `spec` pools in an array of `rank` axes, non-negative and in the spec's order.
Dims pooled_axes(const Spec& spec, int rank);

/// The windows of `axis`, the pooled axis at `position` of a valid spec.
Windows resolve_axis(const Spec& spec, int position, int axis, std::int64_t length);

/// Throws `Error` if the spec is invalid or does not apply to `input`.
Geometry resolve(const Spec& spec, const Shape& input);

}  // namespace ndpool::geometry
