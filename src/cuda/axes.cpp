// Puts the axes of a problem in the order that threads walk them.
#include "core/dtype.hpp"
#include "core/layout.hpp"
#include "cuda/pooling.hpp"

namespace ndpool::cuda {
namespace {

using geometry::Windows;

std::optional<Windows> merged(const Axis& outer, const Axis& inner) {
  const int64_t length = inner.windows.inputs();
  // A global axis has one output, so the strides of its results are all 0.
  for (const auto array : {&Offsets::source, &Offsets::dest, &Offsets::side, &Offsets::index}) {
    if (outer.stride.*array != Int128{inner.stride.*array} * length) return std::nullopt;
  }
  const int64_t both = outer.windows.inputs() * length;
  if (outer.windows.is_identity() && inner.windows.is_identity()) return Windows::identity(both);
  if (outer.windows.is_global() && inner.windows.is_global()) return Windows::adaptive(both, 1);
  return std::nullopt;
}

}  // namespace

Dims element_strides(const Layout& layout) {
  Dims strides;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const bool moves = layout.shape()[axis] > 1;
    strides.push_back(moves ? layout.byte_strides()[axis] / bytes_of(layout.dtype()) : 0);
  }
  return strides;
}

Dims index_pitches(const geometry::Geometry& geometry) {
  Dims pitches = geometry.output_shape();
  int64_t cells = 1;
  for (int axis = geometry.rank - 1; axis >= 0; --axis) {
    pitches[axis] = geometry.pooled[axis] ? cells : 0;
    if (geometry.pooled[axis]) cells *= std::max<int64_t>(geometry.windows[axis].inputs(), 1);
  }
  return pitches;
}

std::vector<Axis> canonical_axes(const geometry::Geometry& geometry, const Layout& model,
                                 const std::array<Offsets, kMaxRank>& strides) {
  std::vector<Axis> axes;
  const Dims order = memory_order(model);
  for (int i = order.size() - 1; i >= 0; --i) {
    const Windows& windows = geometry.windows[order[i]];
    if (windows.is_identity() && windows.inputs() == 1) continue;
    const Axis axis{windows, windows, strides[order[i]]};
    if (const auto both = axes.empty() ? std::nullopt : merged(axis, axes.back())) {
      axes.back().windows = axes.back().divisors = *both;
    } else {
      axes.push_back(axis);
    }
  }
  if (axes.empty()) axes.emplace_back();
  return axes;
}

}  // namespace ndpool::cuda
