// Puts the axes of a problem in the order that threads walk them.
#include <algorithm>

#include "core/dtype.hpp"
#include "core/layout.hpp"
#include "cuda/pooling.hpp"

namespace ndpool::cuda {

Dims element_strides(const Layout& layout) {
  Dims strides;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const bool moves = layout.shape()[axis] > 1;
    strides.push_back(moves ? layout.byte_strides()[axis] / bytes_of(layout.dtype()) : 0);
  }
  return strides;
}

std::vector<Axis> canonical_axes(const geometry::Geometry& geometry, const Layout& model,
                                 const std::array<Offsets, kMaxRank>& strides) {
  static constexpr std::array kArrays{&Offsets::source, &Offsets::dest,  &Offsets::side,
                                      &Offsets::index,  &Offsets::input, &Offsets::where,
                                      &Offsets::weights};
  const auto merge = [&](int axis, const geometry::AxisOrder& order) {
    const auto& [inner, members] = order.back();
    // A global axis has one output, so the strides of its results are all 0.
    const auto continues = [&](int64_t Offsets::*array) {
      return strides[axis].*array == Int128{strides[members[0]].*array} * inner.inputs();
    };
    const bool is_contiguous = std::ranges::all_of(kArrays, continues);
    return is_contiguous ? geometry::merge_alike(geometry.windows[axis], inner) : std::nullopt;
  };
  std::vector<Axis> axes;
  for (const auto& [windows, members] : order_axes(geometry, memory_order(model), merge)) {
    axes.push_back({windows.padded(), windows.padded(), strides[members[0]], windows});
  }
  if (axes.empty()) axes.emplace_back();
  return axes;
}

}  // namespace ndpool::cuda
