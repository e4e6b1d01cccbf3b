#include "cpu/tiles.hpp"

#include <span>

namespace ndpool::cpu {
namespace {

/// One attempt to shrink a tile, outermost axis first. Later attempts give up more for a larger
/// budget. The numbers are measured.
struct Attempt {
  int64_t budget_bytes;
  int64_t least_run_bytes;  ///< Shorter contiguous runs defeat the hardware prefetcher.
  int64_t least_halos;      ///< Outputs along an axis, as a multiple of those that share a cell.
};

constexpr std::array<Attempt, 1> kDirect{{{128 << 10, 16 << 10, 0}}};
constexpr std::array<Attempt, 4> kBuffered{{
    {48 << 10, 4 << 10, 6},
    {128 << 10, 256, 6},
    {512 << 10, 256, 3},
    {2 << 20, 64, 1},
}};

}  // namespace

int64_t balanced_extent(int64_t length, int64_t limit, int64_t granule) {
  if (limit >= length) return length;
  const int64_t extent = ceil_div(length, round_up(ceil_div(length, limit), 2));
  return granule <= limit ? std::min(round_up(extent, granule), length) : extent;
}

Extents choose_tile(const Axes& axes, const TileNeeds& needs, const FoldKernels& rule,
                    bool is_buffered) {
  const Extents outputs = axes.outputs();
  Extents tile = outputs;
  // From memory, long runs matter more than the first-level cache does.
  if (volume(axes.inputs()) <= kCachedBytes / rule.cell_bytes) {
    for (int axis = 0; axis < kAxes; ++axis)
      tile[axis] = balanced_extent(outputs[axis], needs.most[axis]);
  }
  const auto bytes_from = [&](int axis) {
    const int64_t cells = std::max(volume(axes.max_reach(tile), axis), volume(tile, axis));
    return saturating_product(cells, rule.cell_bytes);
  };
  // The largest extent of an axis, from `least` up, at which that many bytes are within `budget`.
  const auto shrink = [&](int axis, int64_t least, int first_axis, int64_t budget) {
    int64_t most = tile[axis];
    for (least = std::min(least, most); least < most;) {
      tile[axis] = most - (most - least) / 2;
      if (bytes_from(first_axis) <= budget) {
        least = tile[axis];
      } else {
        most = tile[axis] - 1;
      }
    }
    return least;
  };

  const int vector_axis = outputs[kChannel] == 1 ? kChannel - 1 : kChannel;
  for (const Attempt& attempt :
       is_buffered ? std::span<const Attempt>(kBuffered) : std::span<const Attempt>(kDirect)) {
    for (int axis = 0; axis < kAxes && bytes_from(0) > attempt.budget_bytes; ++axis) {
      const int64_t before = tile[axis];
      if (before == 1) continue;
      int64_t least = std::max(needs.least[axis],
                               saturating_product(attempt.least_halos, axes.windows[axis].halo()));
      least = shrink(axis, std::max<int64_t>(least, 1), axis, attempt.least_run_bytes);
      tile[axis] = before;
      const int64_t limit = shrink(axis, least, 0, attempt.budget_bytes);
      const int64_t granule = std::max<int64_t>(
          needs.granule[axis],
          axis == vector_axis ? rule.lanes * (limit < 4 * rule.lanes ? 1 : 4) : 1);
      tile[axis] = limit == before ? before : balanced_extent(outputs[axis], limit, granule);
    }
  }
  return tile;
}

}  // namespace ndpool::cpu
