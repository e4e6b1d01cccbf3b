#include "cpu/cascade.hpp"

namespace ndpool::cpu {
namespace {

/// A level's accumulators stay in the second-level cache until the next level has read them.
constexpr int64_t kLevelBytes = 64 << 10;
/// Threads share the tiles of the last level, so one tile covers no more elements than this.
constexpr int64_t kElementsOfTask = 1 << 20;
/// Routes that were planned for few channels need them all, so channels are cut no finer than this.
constexpr int64_t kLeastChannels = 256;

/// Blocks of `factor` cells over an array of this size, of which the last may be partial.
Axes blocks_over(const Extents& size, const Extents& factor) {
  Axes axes;
  for (int axis = 0; axis < kAxes; ++axis) {
    const int64_t side = std::min(factor[axis], size[axis]);
    axes.windows[axis] = geometry::Windows::sliding(size[axis], ceil_div(size[axis], side),
                                                    {.kernel = side, .stride = side});
  }
  return axes;
}

/// A box of about `cells` within `whole`, made of blocks of `unit`, with rows as long as they come.
Extents tile_of_blocks(const Extents& whole, Extents unit, int64_t cells) {
  unit[kChannel] = kLeastChannels;
  Extents tile;
  for (int axis = 0; axis < kAxes; ++axis) tile[axis] = std::min(unit[axis], whole[axis]);
  for (int axis = kChannel; axis >= 0; --axis) {
    const int64_t times = std::max<int64_t>(cells / volume(tile), 1);
    tile[axis] = std::min(tile[axis] * times, whole[axis]);
  }
  return tile;
}

/// The exact reduction of a term, without its store. Unless it `loads`, it reads accumulators.
Reduction accumulating(const Term& term, bool loads) {
  const Reduction& exact = term.back();
  Reduction made;
  made.name = exact.name;
  made.accumulator = exact.accumulator;
  made.load = made.store = Map::copy(format_of(*exact.accumulator));
  if (loads) static_cast<Loading&>(made) = static_cast<const Loading&>(exact);
  return made;
}

Program with_divisors_of(Program program, const Axes& windows, const Spec& spec) {
  for (Term& term : program.terms) {
    if (auto& divisors = term.back().divisors) divisors = Divisors(windows, spec, divisors->type());
  }
  return program;
}

/// A multiple of the alignment keeps each of the arrays in `Partials` aligned.
int64_t capacity_for(const Extents& tile) { return round_up(volume(tile), kWorkspaceAlignment); }

}  // namespace

Cascade::Cascade(const Machine& machine, const Program& program, const Spec& spec,
                 const Extents& factor, std::span<const Axes> levels, const Source& source)
    : format_(program), factor_(factor), source_(source) {
  const auto* const inputs = std::get_if<InputBlocks>(&source_);
  Extents below = inputs ? inputs->elements.box.size : std::get<PartialBlock>(source_).box.size;
  const int64_t source_cells = volume(below);
  for (const Axes& windows : levels) {
    const Axes step = blocks_over(below, factor);
    below = step.outputs();
    const bool loads = inputs != nullptr && levels_.empty();
    std::vector<Route> routes;
    for (const Term* term : program.all_terms()) {
      routes.emplace_back(machine, step, accumulating(*term, loads),
                          BlockStrides{.src = loads ? &inputs->elements.stride : nullptr});
      workspace_bytes_ = std::max(workspace_bytes_, routes.back().workspace_bytes());
    }
    const int64_t cells = kLevelBytes / format_.bytes_per_window();
    const int64_t cells_of_task = kElementsOfTask / (source_cells / volume(below));
    const Extents tile = &windows == &levels.back()
                             ? tile_of_blocks(below, filled(1), std::min(cells, cells_of_task))
                             : tile_of_blocks(below, factor, cells);
    levels_.push_back({step, std::move(routes),
                       PartialStore(with_divisors_of(program, windows, spec), tile), tile});
    workspace_bytes_ = std::max(workspace_bytes_, levels_.back().store.workspace_bytes());
  }
  WorkspaceLayout layout(workspace_bytes_);
  for (Level& level : levels_)
    level.accumulators = layout.reserve(capacity_for(level.tile), format_.bytes_per_window());
  workspace_bytes_ = layout.bytes();
}

PartialBlock Cascade::run_level(std::size_t number, const Box& box, std::span<const Block> results,
                                Workspace workspace) const {
  const Level& level = levels_[number];
  const int64_t capacity = capacity_for(box.size);
  const PartialBlock cells{
      {workspace.bytes(level.accumulators, capacity * format_.bytes_per_window()), capacity},
      box,
      dense_strides(box.size, 1)};
  if (number > 0) {
    const Extents over_one_tile = blocks_over(levels_[number - 1].tile, factor_).outputs();
    for_each_tile(box, over_one_tile, [&](const Box& part) {
      merge(level, run_level(number - 1, level.step.reach(part), results, workspace), cells, part,
            workspace);
    });
  } else if (const auto* const inputs = std::get_if<InputBlocks>(&source_)) {
    for (std::size_t term = 0; term < level.routes.size(); ++term)
      level.routes[term].accumulate(*inputs, format_.block(term, cells), workspace);
  } else {
    merge(level, std::get<PartialBlock>(source_), cells, box, workspace);
  }
  level.store.run(cells, results[number].part(box), kNoBlock, workspace);
  return cells;
}

void Cascade::merge(const Level& level, const PartialBlock& below, const PartialBlock& cells,
                    const Box& box, Workspace workspace) const {
  for (std::size_t term = 0; term < level.routes.size(); ++term) {
    level.routes[term].accumulate(format_.block(term, below), format_.block(term, cells).part(box),
                                  workspace);
  }
}

}  // namespace ndpool::cpu
