#include "cpu/jobs/bands.hpp"

#include <numeric>

#include "cpu/tiles.hpp"

namespace ndpool::cpu {

Bands::Bands(const Axes& axes, int64_t budget_cells)
    : index_pitch_(axes.index_pitch), inputs_(axes.inputs()), size_(inputs_) {
  std::iota(order_.begin(), order_.end(), 0);
  const auto rank = [&](int axis) {
    if (index_pitch_[axis] != 0) return std::pair{1, -axes.plane_depth[axis]};
    return std::pair{axis == kChannel ? 2 : 0, int64_t{0}};
  };
  std::stable_sort(order_.begin(), order_.end(), [&](int a, int b) { return rank(a) < rank(b); });

  // Beyond this a band is cut even where that makes its neighbours look at the same outputs.
  const int64_t limit_cells = std::max<int64_t>(budget_cells, 1 << 18);
  const auto cut = [&](int axis, int64_t least, int64_t budget, int64_t granule) {
    const int64_t others = volume(size_) / size_[axis];
    size_[axis] = balanced_extent(size_[axis], std::max(budget / others, least), granule);
  };
  constexpr int64_t kMostChannels = 256;
  // Whether an index at a cut lies in the band is a branch that cannot be predicted, so planes that
  // fit the second-level cache stay whole.
  constexpr int64_t kWholePlaneCells = 64 << 10;
  const bool has_channels = index_pitch_[kChannel] == 0;
  const int64_t plane_cells = axes.plane_cells();
  bool may_cut_plane =
      plane_cells >
      kWholePlaneCells / (has_channels ? std::min(size_[kChannel], kMostChannels / 4) : 1);
  if (has_channels && volume(size_) > budget_cells) cut(kChannel, kMostChannels, 0, 16);
  for (const int axis : order_) {
    if (volume(size_) <= budget_cells) break;
    if (axis == kChannel && index_pitch_[axis] == 0) {
      // Threads that share out the channels of a pixel prefetch each other's cache lines.
      const bool is_whole_plane = volume(size_) / size_[axis] >= plane_cells;
      cut(axis, kMostChannels / 4,
          std::max(4 * budget_cells, is_whole_plane ? limit_cells : kWholePlaneCells), 16);
    } else if (index_pitch_[axis] == 0) {
      cut(axis, 1, budget_cells, 1);
    } else if (may_cut_plane) {
      // Bands look at every output whose window meets them, so they should be longer than windows.
      const geometry::Windows& windows = axes.windows[axis];
      const int64_t span = windows.halo() > 0 ? windows.max_reach(1) : 1;
      const int64_t affordable = std::max<int64_t>(limit_cells / (volume(size_) / size_[axis]), 1);
      // If it cannot come near that, it is cut further in, which bounds what its windows span.
      cut(axis, affordable < ceil_div(span, 4) ? 1 : std::min(2 * span - 1, affordable),
          budget_cells, 1);
      may_cut_plane = size_[axis] == 1;
    }
  }
}

geometry::Range Bands::interval(const Box& band) const {
  int64_t first = 0;
  int64_t count = 1;
  for (int axis = 0; axis < kAxes; ++axis) {
    first += band.begin[axis] * index_pitch_[axis];
    if (index_pitch_[axis] != 0) count *= band.size[axis];
  }
  return {first, first + count};
}

int64_t Bands::stride_per_index(const Extents& strides) const {
  int64_t found = 0;
  for (int axis = 0; axis < kAxes; ++axis) {
    if (index_pitch_[axis] == 0 || inputs_[axis] == 1) continue;
    if (found == 0) found = strides[axis] / index_pitch_[axis];
    if (found == 0 || Int128{found} * index_pitch_[axis] != strides[axis]) return 0;
  }
  return found == 0 ? 1 : found;
}

Extents Bands::dense_strides(const Extents& band, int64_t cell_bytes) const {
  Extents strides{};
  int64_t plane_stride = 0;
  for (auto axis = order_.rbegin(); axis != order_.rend(); ++axis) {
    if (index_pitch_[*axis] != 0 && plane_stride == 0) plane_stride = cell_bytes;
    strides[*axis] = index_pitch_[*axis] != 0 ? plane_stride * index_pitch_[*axis] : cell_bytes;
    cell_bytes *= band[*axis];
  }
  return strides;
}

Nest<3> Bands::nest(const Extents& outputs, const Extents& first, const Extents& second,
                    const Extents& band) const {
  Nest<3> nest;
  for (const int axis : order_) {
    nest.push(outputs[axis], {first[axis], second[axis], index_pitch_[axis] != 0 ? 0 : band[axis]});
  }
  return nest;
}

}  // namespace ndpool::cpu
