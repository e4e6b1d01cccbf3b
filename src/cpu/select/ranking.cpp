#include "cpu/select/ranking.hpp"

#include "cpu/select/radix.hpp"

namespace ndpool::cpu {
namespace {

template <class Key>
std::span<RankedCell> valid_cells_of(const Lattice& lattice, const StagedKeys& staged,
                                     RankedCell* cells) {
  Nest<2> nest;
  for (const Lattice::Side& side : lattice.sides())
    nest.push(side.cells, {side.staged_pitch, side.pitch});
  const Nest<2>::Level run = nest.pop();
  const Key* const keys = reinterpret_cast<const Key*>(staged.keys.data);
  const Key* const marks = reinterpret_cast<const Key*>(staged.marks);
  RankedCell* end = cells;
  nest.each([&, run](const Nest<2>::Offsets at) {
    RankedCell* next = end;
    int64_t place = lattice.first_staged + at[0];
    for (int64_t i = 0; i < run.count; ++i, place += run.stride[0]) {
      *next = {keys[place], at[1] + i};
      next += marks == nullptr || marks[place] != std::numeric_limits<Key>::max() ? 1 : 0;
    }
    end = next;
  });
  return {cells, end};
}

}  // namespace

std::pair<double, double> RankingMethod::cycles_and_lines(const SelectionProblem& problem, int axis,
                                                          const Extents& tile) {
  const Axes& padded = problem.padded;
  const auto& cycles = problem.machine.cycles.selection;
  const Extents reach = padded.max_reach(tile);
  if (cells_in(reach) > kMostCells) return {HUGE_VAL, 0};
  const Extents counts = Lattices::counts(padded, tile);
  const double cells = cells_in(Lattices::largest(padded, tile));
  const double sorting = cells * cycles.per_ranked_cell[problem.selection->key_size] *
                         problem.cache_factor(cells * sizeof(RankedCell));
  Extents lines = tile;
  lines[axis] = counts[axis];
  return {cycles.per_tile + problem.staging_cost(reach, padded.inputs()) +
              cells_in(counts) * (cycles.per_lattice + sorting) + cells_in(lines) * cycles.per_line,
          cells_in(lines)};
}

std::optional<CostedTile> RankingMethod::choose_tile(
    const SelectionProblem& problem, int axis,
    const std::function<double(const Extents&)>& cycles) {
  const geometry::Windows& windows = problem.padded.windows[axis];
  if (windows.is_identity() || windows.outputs() <= windows.period()) return std::nullopt;
  Extents least = filled(1);
  least[axis] = std::min(2 * windows.period(), windows.outputs());
  const CostedTile tile = grow_tile(least, problem.padded.outputs(), cycles);
  return tile.cycles_per_output < HUGE_VAL ? std::optional(tile) : std::nullopt;
}

RankingMethod::RankingMethod(const SelectionProblem& problem, int axis, const Extents& tile,
                             WorkspaceLayout& layout)
    : selection_(problem.selection),
      padded_(problem.padded),
      load_(problem, padded_.max_reach(tile), layout),
      lattices_(padded_, tile, layout),
      store_(problem, tile, layout) {
  for (int outer = 0; outer < axis; ++outer) along_ += padded_.is_pooled(outer) ? 1 : 0;
  const int64_t cells = volume(Lattices::largest(padded_, tile));
  sorted_ = layout.reserve(cells, sizeof(RankedCell));
  spare_ = layout.reserve(2 * cells + RankedLattice::kSpareWords, sizeof(std::uint64_t));
}

void RankingMethod::run(const Inputs& inputs, const Block& dst, Workspace workspace) const {
  const StagedKeys staged = load_.run(inputs, padded_.reach(dst.box), workspace);
  const PickedKeys picked = store_.keys(dst.box, workspace);
  lattices_.for_each(dst.box, staged.keys.box, workspace, [&](const Lattice& lattice) {
    auto* const cells = workspace.items<RankedCell>(sorted_, lattice.cells);
    auto* const spare = workspace.items<RankedCell>(spare_, lattice.cells);
    const std::span<RankedCell> sorted = with_key_type(selection_->key_size, [&]<class Key>() {
      return valid_cells_of<Key>(lattice, staged, cells);
    });
    check_cancellation_within(lattice.cells);
    radix_sort(sorted, spare);
    const auto is_nan = [&](const RankedCell& cell) {
      return staged.has_nan && cell.key == selection_->lowest_key();
    };
    const int64_t nans =
        std::partition_point(sorted.begin(), sorted.end(), is_nan) - sorted.begin();
    pick({lattice, sorted, nans, reinterpret_cast<std::uint64_t*>(spare), picked}, workspace);
  });
  store_.run(dst, workspace);
}

}  // namespace ndpool::cpu
