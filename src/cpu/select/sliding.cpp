// The method for large windows that overlap. It sorts a tile once and numbers its cells by rank.
// A window then slides along each line of the tile, and a tracker hears of the cells that enter and
// leave it, so the work for a window follows its slice and not its volume.
#include "cpu/select/key_store.hpp"
#include "cpu/select/ranking.hpp"
#include "cpu/select/trackers.hpp"

namespace ndpool::cpu {
namespace {

/// Ranks have 32 bits.
constexpr double kMostSlidingCells = 1 << 30;
constexpr std::int32_t kHoleRank = -1;

/// Numbers cells by their rank, and finds quantiles among them.
class QuantileTracker {
 public:
  QuantileTracker(const Selection& selection, std::span<RankedCell> sorted, bool has_nan,
                  std::int32_t* numbers, std::uint64_t* words)
      : cells(words, std::ssize(sorted)), quantile_(*selection.quantile), sorted_(sorted) {
    std::int32_t rank = 0;
    for_each_item(sorted, [&](const RankedCell& cell) { numbers[cell.cell] = rank++; });
    while (has_nan && nans_ < rank && sorted[nans_].key == selection.lowest_key()) ++nans_;
  }

  Picked pick(int64_t count) {
    if (nans_ > 0 && cells.first_from(0) < nans_) return {sorted_[0].key, sorted_[0].key, count};
    if (count != count_) ranks_ = quantile_.ranks(count_ = count);
    const int64_t lower = cells.at(ranks_.lower);
    const int64_t upper = ranks_.upper == ranks_.lower ? lower : cells.first_from(lower + 1);
    return {sorted_[lower].key, sorted_[upper].key, count};
  }

  RankSet cells;

 private:
  Quantile quantile_;
  std::span<RankedCell> sorted_;
  int64_t nans_ = 0;
  int64_t count_ = 0;
  Ranks ranks_;
};

/// Numbers cells by the rank of their value among the distinct ones, and finds modes among them.
class ModeTracker {
 public:
  ModeTracker(const Selection& selection, std::span<RankedCell> sorted, bool has_nan,
              std::int32_t* numbers, std::uint64_t* words)
      : cells(words, number_values(sorted, numbers)),
        values_(sorted),
        has_nan_(has_nan && !sorted.empty() && sorted[0].key == selection.lowest_key()) {}

  [[nodiscard]] Picked pick(int64_t count) const {
    const int64_t key = values_[has_nan_ && cells.has(0) ? 0 : cells.commonest()].key;
    return {key, key, count};
  }

  ValueCounts cells;

 private:
  /// Moves the distinct keys to the front, and returns how many there are.
  static int64_t number_values(std::span<RankedCell> sorted, std::int32_t* numbers) {
    std::int32_t last = 0;
    for_each_item(sorted, [&](const RankedCell& cell) {
      last += cell.key != sorted[last].key ? 1 : 0;
      sorted[last].key = cell.key;
      numbers[cell.cell] = last;
    });
    return last + 1;
  }

  std::span<RankedCell> values_;
  bool has_nan_;
};

class SlidingMethod final : public Method {
 public:
  SlidingMethod(const SelectionProblem& problem, int axis, const Extents& tile,
                WorkspaceLayout& layout)
      : selection_(problem.selection),
        padded_(problem.padded),
        load_(problem, padded_.max_reach(tile), layout),
        lattices_(padded_, tile, layout),
        store_(problem, tile, layout) {
    for (int outer = 0; outer < axis; ++outer) side_ += padded_.is_pooled(outer) ? 1 : 0;
    const int64_t cells = volume(Lattices::largest(padded_, tile));
    sorted_ = layout.reserve(cells, sizeof(RankedCell));
    // The sort is done with its spare items before a tracker needs words.
    spare_ = layout.reserve(std::max(ValueCounts::words_for(cells), RankSet::words_for(cells)),
                            sizeof(std::uint64_t));
    numbers_ = layout.reserve(cells, sizeof(std::int32_t));
    Extents slice = padded_.max_taps();
    slice[axis] = 1;
    slice_ = layout.reserve(volume(slice), sizeof(std::int32_t));
  }

  void run(const Inputs& inputs, const Block& dst, Workspace workspace) const override {
    const StagedKeys staged = load_.run(inputs, padded_.reach(dst.box), workspace);
    const PickedKeys picked = store_.keys(dst.box, workspace);
    lattices_.for_each(dst.box, staged.keys.box, workspace, [&](const Lattice& lattice) {
      auto* const cells = workspace.items<RankedCell>(sorted_, lattice.cells);
      auto* const spare = workspace.items<RankedCell>(spare_, lattice.cells);
      const std::span<RankedCell> sorted = with_key_type(
          *selection_, [&]<class Key>() { return sort_cells<Key>(staged, lattice, cells, spare); });
      auto* const numbers = workspace.items<std::int32_t>(numbers_, lattice.cells);
      if (std::ssize(sorted) < lattice.cells) std::fill_n(numbers, lattice.cells, kHoleRank);
      auto* const words = reinterpret_cast<std::uint64_t*>(spare);
      if (selection_->quantile) {
        slide(QuantileTracker(*selection_, sorted, staged.has_nan, numbers, words), lattice,
              numbers, picked, workspace);
      } else {
        slide(ModeTracker(*selection_, sorted, staged.has_nan, numbers, words), lattice, numbers,
              picked, workspace);
      }
    });
    store_.run(dst, workspace);
  }

 private:
  template <class Tracker>
  void slide(Tracker tracker, const Lattice& lattice, const std::int32_t* numbers,
             const PickedKeys picked, Workspace workspace) const {
    const Lattice::Side along = lattice.all[side_];
    lattice.for_each_line(side_, [&](const Lattice::Line& line) {
      const std::span slice(workspace.items<std::int32_t>(slice_, line.slice_cells),
                            line.slice_cells);
      std::int32_t* next = slice.data();
      line.slice.each([&](const Nest<1>::Offsets& at) {
        *next++ = static_cast<std::int32_t>(line.first_cell + at[0]);
      });
      int64_t count = 0;
      int64_t unchecked = 0;
      const auto update = [&](geometry::Range slices, auto enters) {
        for (int64_t position = slices.begin; position < slices.end; ++position) {
          const std::int32_t* const own = numbers + position * along.pitch;
          for (const std::int32_t offset : slice) {
            if (own[offset] == kHoleRank) continue;
            count += enters ? 1 : -1;
            enters ? tracker.cells.add(own[offset]) : tracker.cells.remove(own[offset]);
          }
          if ((unchecked += line.slice_cells) < kCellsBetweenChecks) continue;
          unchecked = 0;
          check_cancellation();
        }
      };
      // Both ends of the windows that are not empty move forward only.
      geometry::Range held;
      int64_t output = line.first_output;
      for (const Taps& taps : along.windows) {
        if (taps.count > 0) {
          const geometry::Range window{taps.first, taps.first + taps.count};
          update({std::max(held.end, window.begin), window.end}, std::true_type{});
          update({held.begin, std::min(held.end, window.begin)}, std::false_type{});
          held = window;
        }
        picked.put(output, taps.count > 0 && count > 0 ? tracker.pick(count) : Picked{});
        output += along.output_pitch;
      }
      update(held, std::false_type{});
    });
  }

  std::shared_ptr<const Selection> selection_;
  Axes padded_;
  int side_ = 0;  ///< Of a lattice, along which windows slide.
  KeyLoad load_;
  Lattices lattices_;
  PickedStore store_;
  Buffer sorted_;
  Buffer spare_;
  Buffer numbers_;
  Buffer slice_;
};

double sliding_cycles(const SelectionProblem& problem, int axis, const Extents& tile) {
  const Axes& padded = problem.padded;
  const auto& cycles = problem.machine.cycles.selection;
  const Extents reach = padded.max_reach(tile);
  if (cells_in(reach) > kMostSlidingCells) return HUGE_VAL;
  const Extents lattice = Lattices::largest(padded, tile);
  const Extents counts = Lattices::counts(padded, tile);
  const double cells = cells_in(lattice);
  const double sorting = cells * cycles.per_ranked_cell[problem.selection->key_size] *
                         problem.cache_factor(cells * sizeof(RankedCell));
  // Each cell that a line of windows reads enters once, and leaves once.
  Extents read = padded.max_taps();
  read[axis] = lattice[axis];
  const double lines =
      cells_in(tile) / static_cast<double>(tile[axis]) * static_cast<double>(counts[axis]);
  const double per_cell =
      problem.selection->quantile ? cycles.per_tracked_rank : cycles.per_tracked_value;
  return cycles.per_tile + problem.staging_cost(reach, padded.inputs()) +
         cells_in(counts) * (cycles.per_lattice + sorting) +
         lines * (cycles.per_line + cells_in(read) * per_cell) +
         cells_in(tile) * cycles.per_slid_window;
}

}  // namespace

void offer_sliding(const SelectionProblem& problem, std::vector<Candidate>& candidates) {
  const Extents outputs = problem.padded.outputs();
  for (int axis = 0; axis < kChannel; ++axis) {
    const geometry::Windows& windows = problem.padded.windows[axis];
    if (windows.is_identity() || outputs[axis] <= windows.period()) continue;
    Extents least = filled(1);
    least[axis] = std::min(2 * windows.period(), outputs[axis]);
    const CostedTile tile = grow_tile(
        least, outputs, [&](const Extents& size) { return sliding_cycles(problem, axis, size); });
    if (tile.cycles_per_output == HUGE_VAL) continue;
    candidates.push_back({"sliding", tile, [&problem, axis, tile](WorkspaceLayout& layout) {
                            return std::make_unique<SlidingMethod>(problem, axis, tile.size,
                                                                   layout);
                          }});
  }
}

}  // namespace ndpool::cpu
