#include "cpu/jobs/bands.hpp"

#include <numeric>

#include "cpu/tiles.hpp"

namespace ndpool::cpu {
namespace {

constexpr int64_t kMostChannels = 256;
constexpr int64_t kFewestChannels = 64;
constexpr int64_t kLineCells = 16;
constexpr int64_t kWholePlaneCells = 64 << 10;
/// Beyond this a band is cut even where that makes its neighbours look at the same outputs.
constexpr int64_t kLargeBandCells = 256 << 10;
/// A band much shorter than a window looks at each output about a window's span times, which for
/// long windows costs more than a band that leaves the cache.
constexpr int64_t kShortSpan = 32;
constexpr int64_t kLongWindowBandCells = 2 << 20;

}  // namespace

Bands::Bands(const Axes& axes, int64_t budget_cells)
    : index_pitch_(axes.index_pitch), inputs_(axes.inputs()), size_(inputs_) {
  std::iota(order_.begin(), order_.end(), 0);
  const auto rank = [&](int axis) {
    if (index_pitch_[axis] != 0) return std::pair{1, -axes.plane_depth[axis]};
    return std::pair{axis == kChannel ? 2 : 0, int64_t{0}};
  };
  std::stable_sort(order_.begin(), order_.end(), [&](int a, int b) { return rank(a) < rank(b); });

  const bool has_channels = index_pitch_[kChannel] == 0;
  // Whether an index at a cut lies in the band is a branch that cannot be predicted, so planes that
  // fit the second-level cache stay whole.
  const bool keeps_planes =
      axes.plane_cells() <=
      kWholePlaneCells / (has_channels ? std::min(size_[kChannel], kFewestChannels) : 1);

  if (has_channels && volume(size_) > budget_cells) cut(kChannel, kMostChannels, 0, kLineCells);
  for (int axis = 0; axis < kChannel; ++axis) {
    if (index_pitch_[axis] == 0) cut(axis, 1, budget_cells);
  }
  if (!keeps_planes) cut_plane(axes, budget_cells);
  if (has_channels) {
    // Threads that share out the channels of a pixel prefetch each other's cache lines, so it is
    // the last resort.
    const bool is_whole_plane = volume(size_, 0, kChannel) >= axes.plane_cells();
    cut(kChannel, kFewestChannels,
        std::max(4 * budget_cells, is_whole_plane ? kLargeBandCells : kWholePlaneCells),
        kLineCells);
  }
}

void Bands::cut(int axis, int64_t least, int64_t budget_cells, int64_t granule) {
  if (volume(size_) <= budget_cells) return;
  const int64_t others = volume(size_) / size_[axis];
  size_[axis] = balanced_extent(size_[axis], std::max(budget_cells / others, least), granule);
}

void Bands::cut_plane(const Axes& axes, int64_t budget_cells) {
  for (const int axis : order_) {
    if (index_pitch_[axis] == 0 || volume(size_) <= budget_cells) continue;
    // Bands look at every output whose window meets them, so they should be longer than windows.
    const geometry::Windows& windows = axes.windows[axis];
    const int64_t span = windows.halo() > 0 ? windows.max_reach(1) : 1;
    const int64_t most_cells = span > kShortSpan ? kLongWindowBandCells : kLargeBandCells;
    const int64_t affordable =
        std::max<int64_t>(std::max(budget_cells, most_cells) / (volume(size_) / size_[axis]), 1);
    // If it cannot come near that, it is cut further in, which bounds what its windows span.
    cut(axis, affordable < ceil_div(span, 4) ? 1 : std::min(2 * span - 1, affordable),
        budget_cells);
    if (size_[axis] > 1) return;  // A cut further in would break the interval of indices.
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
