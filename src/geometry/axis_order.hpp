// Puts the axes of a problem in memory order, and merges neighbours. Plans on the CPU and on CUDA,
// streams and regions all start here, and differ only in which merges they allow.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "geometry/resolve.hpp"

namespace ndpool::geometry {

/// One or more neighbouring axes of an array, walked as one.
struct MergedAxis {
  Windows windows;
  Dims members;  ///< Innermost first.
};

/// Innermost first.
using AxisOrder = std::vector<MergedAxis>;

/// The windows of `axis` and the last of `inner` as one axis, or null to keep them apart.
using Merge = std::function<std::optional<Windows>(int axis, const AxisOrder& inner)>;

/// Whether the axis has one cell and is not pooled, so that its place makes no difference.
inline bool is_trivial(const Windows& windows) {
  return windows.is_identity() && windows.inputs() == 1;
}

/// `memory_order` lists the axes from outermost to innermost. Trivial ones are left out. Without
/// `merge`, every other axis stays on its own.
AxisOrder order_axes(const Geometry& geometry, const Dims& memory_order, const Merge& merge = {});

/// Two axes that are both unpooled or both global, as one. Null for any others.
std::optional<Windows> merge_alike(const Windows& outer, const Windows& inner);

/// What a step along each axis adds to an index; 0 for an axis that is not pooled.
Dims index_pitches(const Geometry& geometry);

}  // namespace ndpool::geometry
