#include "cpu/tiles.hpp"

#include <utility>

namespace ndpool::cpu {
namespace {

/// One attempt to shrink a tile, outermost axis first. Later attempts give up more for a larger
/// budget. The numbers are measured.
struct Attempt {
  int64_t budget_bytes;
  int64_t least_run_bytes;  ///< Shorter contiguous runs defeat the hardware prefetcher.
  int64_t least_halos;      ///< Outputs along an axis, as a multiple of those that share a cell.
};

/// A tile this many halos long computes little twice.
constexpr int64_t kAmpleHalos = 6;

std::array<Attempt, 4> attempts_for_buffers(const CacheBudgets& cache) {
  return {{{cache.buffers, 4 << 10, kAmpleHalos},
           {cache.buffers_of_long_rows, 256, kAmpleHalos},
           {cache.whole_second_level, 256, kAmpleHalos / 2},
           {cache.third_level, 64, 1}}};
}

class TileChooser {
 public:
  TileChooser(const Axes& axes, const TileNeeds& needs, const KernelSet& set)
      : axes_(axes), needs_(needs), set_(set), outputs_(axes.outputs()), tile_(outputs_) {}

  Extents choose(const CacheBudgets& cache, const BufferedCells& buffered_cells) {
    const auto touched = [&] { return touched_from(0); };
    const auto buffered = [&] {
      return saturating_product(buffered_cells(tile_), format_of(set_).total_bytes());
    };
    const int64_t total = touched();
    // Tiles should be many enough to share out, and large enough to hide the cost of starting one.
    constexpr int64_t kWantedTiles = 8;
    shrink({.budget_bytes =
                std::clamp(total / kWantedTiles, cache.second_level, cache.whole_second_level),
            .least_run_bytes = 16 << 10,
            .least_halos = buffered() > 0 ? kAmpleHalos : 0},
           touched);
    // From memory, long runs matter more than the first-level cache does.
    for (int axis = 0; axis < kAxes && total <= kCachedBytes; ++axis)
      tile_[axis] = std::min(tile_[axis], balanced_extent(outputs_[axis], needs_.most[axis]));
    for (const Attempt& attempt : attempts_for_buffers(cache)) shrink(attempt, buffered);
    return tile_;
  }

 private:
  /// The bytes of the tile's input or output, whichever is larger, on the axes from this one in.
  [[nodiscard]] int64_t touched_from(int axis) const {
    return saturating_product(std::max(volume(axes_.max_reach(tile_), axis), volume(tile_, axis)),
                              format_of(set_).total_bytes());
  }

  /// The largest extent of an axis, from `least` up to its present one, that keeps within `budget`.
  template <class Bytes>
  int64_t largest(int axis, int64_t least, const Bytes& bytes, int64_t budget) {
    const int64_t present = tile_[axis];
    int64_t most = present;
    for (least = std::min(least, most); least < most;) {
      tile_[axis] = most - (most - least) / 2;
      if (bytes() <= budget) {
        least = tile_[axis];
      } else {
        most = tile_[axis] - 1;
      }
    }
    tile_[axis] = present;
    return least;
  }

  /// Whether the axis has far more outputs than inputs, and cutting it would save no bytes. Each
  /// tile would then read the same inputs again.
  template <class Bytes>
  bool only_repeats_work(int axis, const Bytes& bytes) {
    if (axes_.windows[axis].inputs() > outputs_[axis] / 4) return false;
    const int64_t whole = bytes();
    const int64_t present = std::exchange(tile_[axis], 1);
    const int64_t cut = bytes();
    tile_[axis] = present;
    return cut > whole / 2;
  }

  template <class Bytes>
  void shrink(const Attempt& attempt, const Bytes& bytes) {
    for (int axis = 0; axis < kAxes && bytes() > attempt.budget_bytes; ++axis) {
      if (tile_[axis] == 1 || only_repeats_work(axis, bytes)) continue;
      const int64_t for_halo =
          needs_.has_free_halo[axis]
              ? 0
              : saturating_product(attempt.least_halos, axes_.windows[axis].halo());
      const int64_t least = largest(
          axis, std::max(needs_.least[axis], for_halo), [&] { return touched_from(axis); },
          attempt.least_run_bytes);
      const int64_t limit = largest(axis, least, bytes, attempt.budget_bytes);
      if (limit < tile_[axis]) tile_[axis] = std::min(tile_[axis], rounded(axis, limit, for_halo));
    }
  }

  /// An extent near `limit` that cuts the axis evenly, and where its kernel likes it cut.
  [[nodiscard]] int64_t rounded(int axis, int64_t limit, int64_t for_halo) const {
    const int64_t length = outputs_[axis];
    const bool holds_vectors = axis == (outputs_[kChannel] == 1 ? kChannel - 1 : kChannel);
    const int64_t vectors = limit < 4 * set_.lanes ? 1 : 4;
    const int64_t granule = std::max(
        {needs_.granule[axis], needs_.has_free_halo[axis] ? axes_.windows[axis].halo() + 1 : 1,
         holds_vectors ? vectors * set_.lanes : 1});
    const int64_t extent = balanced_extent(length, limit, granule);
    // Rows must not become so short that their halos dominate. On outer axes, going over the budget
    // would multiply.
    const bool is_too_short = holds_vectors && extent < for_halo && length / for_halo > 1;
    return is_too_short ? round_up(ceil_div(length, length / for_halo), granule) : extent;
  }

  const Axes& axes_;
  const TileNeeds& needs_;
  const KernelSet& set_;
  Extents outputs_;
  Extents tile_;
};

}  // namespace

int64_t balanced_extent(int64_t length, int64_t limit, int64_t granule) {
  if (limit >= length) return length;
  const int64_t extent = ceil_div(length, round_up(ceil_div(length, limit), 2));
  return granule <= limit ? std::min(round_up(extent, granule), length) : extent;
}

Extents choose_tile(const PassContext& context, const TileNeeds& needs,
                    const BufferedCells& buffered_cells) {
  // Passes for a few channels need all of them in each block. Another term's route may be given
  // this tile, and with cells as narrow as a byte it finds channels few that are not few here.
  TileNeeds shared = needs;
  const int64_t channels = context.axes.outputs()[kChannel];
  if (context.axes.is_pooled(kChannel - 1) && channels <= context.most_bytes_of_few_channels())
    shared.least[kChannel] = std::max(shared.least[kChannel], channels);
  return TileChooser(context.axes, shared, *context.set)
      .choose(context.machine->cache, buffered_cells);
}

}  // namespace ndpool::cpu
