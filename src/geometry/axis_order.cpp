#include "geometry/axis_order.hpp"

#include "core/arithmetic.hpp"

namespace ndpool::geometry {

AxisOrder order_axes(const Geometry& geometry, const Dims& memory_order, const Merge& merge) {
  AxisOrder order;
  for (int i = memory_order.size() - 1; i >= 0; --i) {
    const auto axis = static_cast<int>(memory_order[i]);
    if (is_trivial(geometry.windows[axis])) continue;
    if (const auto both = merge && !order.empty() ? merge(axis, order) : std::nullopt) {
      order.back().windows = *both;
      order.back().members.push_back(axis);
    } else {
      order.push_back({geometry.windows[axis], {axis}});
    }
  }
  return order;
}

std::optional<Windows> merge_alike(const Windows& outer, const Windows& inner) {
  const std::int64_t length = outer.inputs() * inner.inputs();
  if (outer.is_identity() && inner.is_identity()) return Windows::identity(length);
  if (outer.is_global() && inner.is_global()) return Windows::adaptive(length, 1);
  return std::nullopt;
}

Dims index_pitches(const Geometry& geometry) {
  Dims pitches = geometry.output_shape();
  std::int64_t cells = 1;
  for (int axis = geometry.rank - 1; axis >= 0; --axis) {
    pitches[axis] = geometry.pooled[axis] ? cells : 0;
    if (!geometry.pooled[axis]) continue;
    cells = saturating_product(cells, std::max<std::int64_t>(geometry.windows[axis].inputs(), 1));
  }
  return pitches;
}

}  // namespace ndpool::geometry
