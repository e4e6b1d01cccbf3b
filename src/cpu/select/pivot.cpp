// The method for the quantile of large windows that overlap on two axes or more. It lays out the
// ranks of a lattice for the kernel in kernels/select/pivot.hpp.
#include "cpu/select/ranking.hpp"

namespace ndpool::cpu {
namespace {

/// The plan holds a table with an entry for each count of valid cells.
constexpr int64_t kMostPivotTaps = 1 << 22;

/// Whether ranks fit 16 bits, and coordinates 8.
bool has_narrow_ranks(const Extents& lattice) {
  return volume(lattice) <= INT16_MAX && *std::max_element(lattice.begin(), lattice.end()) <= 255;
}

template <class Rank, class Coordinate>
class PivotMethod final : public RankingMethod {
 public:
  PivotMethod(const SelectionProblem& problem, int axis, const Extents& tile,
              WorkspaceLayout& layout)
      : RankingMethod(problem, axis, tile, layout),
        kernel_(problem.machine.kernels->select->pivot[sizeof(Rank) == 2 ? 0 : 1]) {
    const Axes& padded = problem.padded;
    const int64_t cells = volume(Lattices::largest(padded, tile));
    int sides = 0;
    for (int other = 0; other < kChannel; ++other) sides += padded.is_pooled(other) ? 1 : 0;
    // The kernel reads whole words of ranks, and holes have the rank after the last.
    coordinates_ = layout.reserve(round_up(cells + 1, 64), CellFormat{sizeof(Coordinate), sides});
    Extents slice = padded.max_taps();
    places_.resize(volume(slice) + 1);
    for (int64_t count = 0; count < std::ssize(places_); ++count) {
      const Ranks ranks = selection_->quantile->ranks(count);
      places_[count] = static_cast<std::int32_t>(ranks.lower + ranks.upper);
    }
    slice[axis] = 1;
    runs_ = layout.reserve(volume(slice), sizeof(std::int32_t));
    results_ = layout.reserve(tile[axis], sizeof(PivotResult));
  }

 private:
  void pick(const RankedLattice& lattice, Workspace workspace) const override {
    const Lattice::Side& along = lattice.all[along_];
    const int64_t windows = std::ssize(along.windows);
    std::byte* const coordinates =
        workspace.bytes(coordinates_, lattice.cells * sizeof(Coordinate));
    lay_out(lattice, coordinates);
    int64_t first_word = 0;
    lattice.for_each_line(along_, [&](Lattice::Line& line) {
      auto* const results = workspace.items<PivotResult>(results_, windows);
      if (line.slice_cells == 0) {
        std::fill_n(results, windows, PivotResult{});
      } else {
        const int64_t run_length = line.slice.pop_run({1});
        const std::span<const std::int32_t> runs = line.list_slice(runs_, workspace);
        kernel_({.ranks = reinterpret_cast<const std::byte*>(lattice.spare),
                 .coordinates = coordinates,
                 .coordinate_pitch = coordinates_.component_stride,
                 .valid_cells = std::ssize(lattice.sorted),
                 .has_holes = std::ssize(lattice.sorted) < lattice.cells,
                 .nans = lattice.nans,
                 .sides = lattice.rank,
                 .along = along_,
                 .taps = line.taps.data(),
                 .windows = along.windows.data(),
                 .window_count = windows,
                 .pitch = along.pitch,
                 .runs = runs.data(),
                 .run_count = std::ssize(runs),
                 .run_length = run_length,
                 .places = places_.data(),
                 .first_word = &first_word,
                 .results = results});
      }
      const RankedCell* const sorted = lattice.sorted.data();
      lattice.picked.put(line.first_output, along.output_pitch, windows, [=](int64_t i) {
        const auto [lower, upper, count] = results[i];
        return count > 0 ? Picked{sorted[lower].key, sorted[upper].key, count} : Picked{};
      });
    });
  }

  /// Writes the rank of each cell, and the coordinates of each rank.
  void lay_out(const RankedLattice& lattice, std::byte* coordinates) const {
    Rank* const ranks = reinterpret_cast<Rank*>(lattice.spare);
    const auto valid = static_cast<Rank>(lattice.sorted.size());
    if (valid < lattice.cells) std::fill_n(ranks, lattice.cells, valid);
    Rank rank = 0;
    for (const RankedCell& cell : lattice.sorted) ranks[cell.cell] = rank++;
    for (const Lattice::Side side : lattice.sides()) {
      check_cancellation_within(lattice.cells);
      auto* const own = reinterpret_cast<Coordinate*>(coordinates);
      for (const Rank *next = ranks, *end = ranks + lattice.cells; next != end;) {
        for (int64_t position = 0; position < side.cells && side.pitch == 1; ++position)
          own[*next++] = static_cast<Coordinate>(position);
        for (int64_t position = 0; position < side.cells && side.pitch > 1; ++position) {
          for (int64_t i = 0; i < side.pitch; ++i) own[*next++] = static_cast<Coordinate>(position);
        }
      }
      coordinates += coordinates_.component_stride;
    }
  }

  void (*kernel_)(const PivotArgs&);
  std::vector<std::int32_t> places_;
  Buffer coordinates_;
  Buffer runs_;
  Buffer results_;
};

/// `inner` is the innermost pooled axis, along which slices have their runs.
double pivot_cycles(const SelectionProblem& problem, int axis, int inner, const Extents& tile) {
  const auto& cycles = problem.machine.cycles.selection;
  const auto [ranking, lines] = RankingMethod::cycles_and_lines(problem, axis, tile);
  const Extents lattice = Lattices::largest(problem.padded, tile);
  const bool is_narrow = has_narrow_ranks(lattice);
  const int64_t vector_bytes = problem.machine.kernels->vector_bytes;
  Extents read = problem.padded.max_taps();
  const double taps = std::max(cells_in(read), 1.0);
  // A quantile moves by about the root of the cells that change, and the lattice has more.
  const double moved = std::sqrt(taps / static_cast<double>(std::max<int64_t>(read[axis], 1))) *
                       cells_in(lattice) / taps;
  const double tested = (64 + moved) * (is_narrow ? 1 : 4) / static_cast<double>(vector_bytes);
  read[axis] = lattice[axis];
  read[inner] = ceil_div(read[inner] * (is_narrow ? 2 : 4), vector_bytes) + 1;
  return ranking + lines * cells_in(read) * cycles.per_counted_vector +
         cells_in(tile) * (cycles.per_pivot_window + tested * cycles.per_tested_vector);
}

}  // namespace

void offer_pivot(const SelectionProblem& problem, std::vector<Candidate>& candidates) {
  if (!problem.selection->quantile || volume(problem.padded.max_taps()) > kMostPivotTaps) return;
  int inner = kChannel;
  while (inner > 0 && !problem.padded.is_pooled(inner)) --inner;
  for (int axis = 0; axis < inner; ++axis) {
    const std::optional<CostedTile> tile = RankingMethod::choose_tile(
        problem, axis,
        [&](const Extents& size) { return pivot_cycles(problem, axis, inner, size); });
    if (!tile) continue;
    const auto make = [&problem, axis, size = tile->size](WorkspaceLayout& layout) -> MethodPtr {
      if (has_narrow_ranks(Lattices::largest(problem.padded, size))) {
        return std::make_unique<PivotMethod<std::int16_t, std::uint8_t>>(problem, axis, size,
                                                                         layout);
      }
      return std::make_unique<PivotMethod<std::int32_t, std::int32_t>>(problem, axis, size, layout);
    };
    candidates.push_back({"pivot", *tile, make});
  }
}

}  // namespace ndpool::cpu
