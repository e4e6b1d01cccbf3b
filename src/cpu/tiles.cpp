#include "cpu/tiles.hpp"

namespace ndpool::cpu {
namespace {

/// One attempt to shrink a tile, outermost axis first. Later attempts give up more for a larger
/// budget. The numbers are measured.
struct Attempt {
  int64_t budget_bytes;
  int64_t least_run_bytes;  ///< Shorter contiguous runs defeat the hardware prefetcher.
  int64_t least_halos;      ///< Outputs along an axis, as a multiple of those that share a cell.
};

constexpr std::array<Attempt, 4> kForBuffers{{
    {32 << 10, 4 << 10, 6},
    {128 << 10, 256, 6},
    {512 << 10, 256, 3},
    {2 << 20, 64, 1},
}};

/// Tiles should be many enough to share out, and large enough to hide the cost of starting one.
Attempt for_sharing(int64_t total_bytes, bool is_buffered) {
  return {std::clamp<int64_t>(total_bytes / 8, 128 << 10, 512 << 10), 16 << 10,
          is_buffered ? 6 : 0};
}

}  // namespace

int64_t balanced_extent(int64_t length, int64_t limit, int64_t granule) {
  if (limit >= length) return length;
  const int64_t extent = ceil_div(length, round_up(ceil_div(length, limit), 2));
  return granule <= limit ? std::min(round_up(extent, granule), length) : extent;
}

Extents choose_tile(const Axes& axes, const TileNeeds& needs, const FoldKernels& rule,
                    const BufferedCells& buffered_cells) {
  const Extents outputs = axes.outputs();
  Extents tile = outputs;
  const auto touched_from = [&](int axis) {
    return saturating_product(std::max(volume(axes.max_reach(tile), axis), volume(tile, axis)),
                              rule.cell_bytes);
  };
  const auto touched = [&] { return touched_from(0); };
  const auto buffered = [&] { return saturating_product(buffered_cells(tile), rule.cell_bytes); };

  // The largest extent of an axis, from `least` up to its present one, that keeps within `budget`.
  const auto largest = [&](int axis, int64_t least, const auto& bytes, int64_t budget) {
    const int64_t present = tile[axis];
    int64_t most = present;
    for (least = std::min(least, most); least < most;) {
      tile[axis] = most - (most - least) / 2;
      if (bytes() <= budget) {
        least = tile[axis];
      } else {
        most = tile[axis] - 1;
      }
    }
    tile[axis] = present;
    return least;
  };

  const int vector_axis = outputs[kChannel] == 1 ? kChannel - 1 : kChannel;
  const auto shrink = [&](const Attempt& attempt, const auto& bytes) {
    for (int axis = 0; axis < kAxes && bytes() > attempt.budget_bytes; ++axis) {
      if (tile[axis] == 1) continue;
      const int64_t halo = axes.windows[axis].halo();
      const bool is_free = needs.has_free_halo[axis];
      const int64_t for_halo = is_free ? 0 : saturating_product(attempt.least_halos, halo);
      const int64_t least = largest(
          axis, std::max(needs.least[axis], for_halo), [&] { return touched_from(axis); },
          attempt.least_run_bytes);
      const int64_t limit = largest(axis, least, bytes, attempt.budget_bytes);
      const int64_t vectors = limit < 4 * rule.lanes ? 1 : 4;
      const int64_t granule = std::max({needs.granule[axis], is_free ? halo + 1 : 1,
                                        axis == vector_axis ? vectors * rule.lanes : 1});
      if (limit >= tile[axis]) continue;
      int64_t extent = balanced_extent(outputs[axis], limit, granule);
      // Balancing must not leave rows so short that their halos dominate. On outer axes, going over
      // the budget would multiply.
      if (axis == vector_axis && extent < for_halo && outputs[axis] / for_halo > 1)
        extent = round_up(ceil_div(outputs[axis], outputs[axis] / for_halo), granule);
      tile[axis] = std::min(tile[axis], extent);
    }
  };

  const int64_t total = touched();
  // From memory, long runs matter more than the first-level cache does.
  for (int axis = 0; axis < kAxes && total <= kCachedBytes; ++axis)
    tile[axis] = balanced_extent(outputs[axis], needs.most[axis]);
  shrink(for_sharing(total, buffered() > 0), touched);
  for (const Attempt& attempt : kForBuffers) shrink(attempt, buffered);
  return tile;
}

}  // namespace ndpool::cpu
