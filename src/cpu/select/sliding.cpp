// The method for the quantile of long windows with thin slices, and for the mode of any large
// windows. A window slides along each line of a lattice, and a tracker hears of the cells that
// enter and leave it, so the work for a window follows its slice and not its volume.
#include "cpu/select/radix.hpp"
#include "cpu/select/ranking.hpp"
#include "cpu/select/trackers.hpp"

namespace ndpool::cpu {
namespace {

constexpr std::int32_t kHoleNumber = -1;

/// Numbers cells by their rank, and finds quantiles among them.
class QuantileTracker {
 public:
  QuantileTracker(const Quantile& quantile, const RankedLattice& lattice, std::int32_t* numbers)
      : cells(lattice.spare, std::ssize(lattice.sorted)),
        quantile_(quantile),
        sorted_(lattice.sorted),
        nans_(lattice.nans) {
    std::int32_t rank = 0;
    for_each_item(sorted_, [&](const RankedCell& cell) { numbers[cell.cell] = rank++; });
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
  int64_t nans_;
  int64_t count_ = 0;
  Ranks ranks_;
};

/// Numbers cells by the rank of their value among the distinct ones, and finds modes among them.
class ModeTracker {
 public:
  ModeTracker(const RankedLattice& lattice, std::int32_t* numbers)
      : cells(lattice.spare, number_values(lattice.sorted, numbers)),
        values_(lattice.sorted),
        has_nan_(lattice.nans > 0) {}

  [[nodiscard]] Picked pick(int64_t count) const {
    const int64_t key = values_[has_nan_ && cells.has(0) ? 0 : cells.commonest()].key;
    return {key, key, count};
  }

  ValueCounts cells;

 private:
  /// Moves the distinct keys to the front, and returns how many there are.
  static int64_t number_values(std::span<RankedCell> sorted, std::int32_t* numbers) {
    std::int32_t last = 0;
    int64_t previous = sorted.empty() ? 0 : sorted[0].key;
    for_each_item(sorted, [&](const RankedCell& cell) {
      last += cell.key != previous ? 1 : 0;
      sorted[last].key = previous = cell.key;
      numbers[cell.cell] = last;
    });
    return last + 1;
  }

  std::span<RankedCell> values_;
  bool has_nan_;
};

class SlidingMethod final : public RankingMethod {
 public:
  SlidingMethod(const SelectionProblem& problem, int axis, const Extents& tile,
                WorkspaceLayout& layout)
      : RankingMethod(problem, axis, tile, layout),
        numbers_(
            layout.reserve(volume(Lattices::largest(problem.padded, tile)), sizeof(std::int32_t))) {
    Extents slice = problem.padded.max_taps();
    slice[axis] = 1;
    slice_ = layout.reserve(volume(slice), sizeof(std::int32_t));
  }

 private:
  void pick(const RankedLattice& lattice, Workspace workspace) const override {
    auto* const numbers = workspace.items<std::int32_t>(numbers_, lattice.cells);
    if (std::ssize(lattice.sorted) < lattice.cells)
      std::fill_n(numbers, lattice.cells, kHoleNumber);
    const auto slide_all = [&](auto tracker) {
      lattice.for_each_line(along_, [&](const Lattice::Line& line) {
        tracker =
            slide(tracker, lattice, line.first_output, numbers, line.list_slice(slice_, workspace));
      });
    };
    if (!selection_->quantile) return slide_all(ModeTracker(lattice, numbers));
    slide_all(QuantileTracker(*selection_->quantile, lattice, numbers));
  }

  /// The tracker starts empty and ends empty. As a copy, it can stay in registers.
  template <class Tracker>
  Tracker slide(Tracker tracker, const RankedLattice& lattice, int64_t output,
                const std::int32_t* numbers, std::span<const std::int32_t> slice) const {
    const Lattice::Side along = lattice.all[along_];
    const PickedKeys picked = lattice.picked;
    int64_t count = 0;
    // The cells of the slice `entering` take the place of those of `leaving`. Either may be null.
    const auto exchange = [&](const std::int32_t* leaving, const std::int32_t* entering) {
      for (const std::int32_t offset : slice) {
        const std::int32_t out = leaving != nullptr ? leaving[offset] : kHoleNumber;
        const std::int32_t in = entering != nullptr ? entering[offset] : kHoleNumber;
        if (in == out) continue;
        if (in != kHoleNumber) tracker.cells.add(in);
        if (out != kHoleNumber) tracker.cells.remove(out);
        count += (in != kHoleNumber ? 1 : 0) - (out != kHoleNumber ? 1 : 0);
      }
    };
    // Both ends of the windows that are not empty move forward only.
    geometry::Range held;
    int64_t unchecked = 0;
    const auto move_to = [&](geometry::Range window) {
      const int64_t kept = std::min(held.end, window.begin);
      for (int64_t out = held.begin, in = std::max(held.end, window.begin);
           out < kept || in < window.end; ++out, ++in) {
        exchange(out < kept ? numbers + out * along.pitch : nullptr,
                 in < window.end ? numbers + in * along.pitch : nullptr);
        unchecked += std::ssize(slice);
        if (unchecked < kCellsBetweenChecks) continue;
        unchecked = 0;
        check_cancellation();
      }
      held = window;
    };
    for (const Taps taps : along.windows) {
      if (taps.count > 0) move_to({taps.first, taps.first + taps.count});
      picked.put(output, taps.count > 0 && count > 0 ? tracker.pick(count) : Picked{});
      output += along.output_pitch;
    }
    move_to({held.end, held.end});
    return tracker;
  }

  Buffer numbers_;
  Buffer slice_;
};

double sliding_cycles(const SelectionProblem& problem, int axis, const Extents& tile) {
  const auto& cycles = problem.machine.cycles.selection;
  const auto [ranking, lines] = RankingMethod::cycles_and_lines(problem, axis, tile);
  // Each cell that a line of windows reads enters once, and leaves once.
  Extents read = problem.padded.max_taps();
  read[axis] = Lattices::largest(problem.padded, tile)[axis];
  const double per_cell =
      problem.selection->quantile ? cycles.per_tracked_rank : cycles.per_tracked_value;
  return ranking + lines * cells_in(read) * per_cell + cells_in(tile) * cycles.per_slid_window;
}

}  // namespace

void offer_sliding(const SelectionProblem& problem, std::vector<Candidate>& candidates) {
  for (int axis = 0; axis < kChannel; ++axis) {
    const std::optional<CostedTile> tile = RankingMethod::choose_tile(
        problem, axis, [&](const Extents& size) { return sliding_cycles(problem, axis, size); });
    if (!tile) continue;
    candidates.push_back(
        {"sliding", *tile, [&problem, axis, size = tile->size](WorkspaceLayout& layout) {
           return std::make_unique<SlidingMethod>(problem, axis, size, layout);
         }});
  }
}

}  // namespace ndpool::cpu
