#include "cpu/select/window_reader.hpp"

namespace ndpool::cpu {
namespace {

constexpr int64_t kMostStagedCells = 1 << 16;

bool is_staged_whole(const Axes& padded, const Extents& tile) {
  return volume(padded.max_reach(tile)) <= kMostStagedCells;
}

Extents largest_piece(const Axes& padded) {
  Extents piece = padded.max_taps();
  int64_t room = kMostStagedCells;
  for (int axis = kChannel; axis >= 0; --axis) {
    piece[axis] = padded.windows[axis].step() > 1 ? 1 : std::clamp<int64_t>(piece[axis], 1, room);
    room /= piece[axis];
  }
  return piece;
}

/// With many channels a segment is worth staging alone, and with few its neighbours join it.
Extents tile_of_segments(const Axes& axes) {
  constexpr int64_t kMostChannels = 64;
  Extents tile = filled(1);
  tile[kChannel] = std::clamp<int64_t>(axes.windows[kChannel].inputs(), 1, kMostChannels);
  tile[axes.given_axis()] = kMostChannels / tile[kChannel];
  return tile;
}

Extents piece_of_segments(const Axes& axes, Extents tile) {
  const int axis = axes.given_axis();
  tile[axis] =
      std::clamp<int64_t>(axes.windows[axis].inputs(), 1, kMostStagedCells / tile[kChannel]);
  return tile;
}

}  // namespace

CostedTile WindowReader::choose_tile(const SelectionProblem& problem, double cycles_per_tap) {
  const Axes& padded = problem.padded;
  const auto& cycles = problem.machine.cycles.selection;
  const double taps = cells_in(padded.max_taps());
  const double per_window = cycles.per_window + cycles_per_tap * taps;
  if (padded.given_axis() >= 0) return {tile_of_segments(padded), per_window};
  if (!is_staged_whole(padded, filled(1)))
    return {filled(1), per_window + cycles.per_tile * taps / cells_in(largest_piece(padded))};
  return grow_tile(filled(1), padded.outputs(), [&](const Extents& tile) {
    if (!is_staged_whole(padded, tile)) return HUGE_VAL;
    return cycles.per_tile + problem.staging_cost(padded.max_reach(tile), padded.inputs()) +
           cells_in(tile) * per_window;
  });
}

WindowReader::WindowReader(const SelectionProblem& problem, const Extents& tile, bool with_indices,
                           WorkspaceLayout& layout)
    : padded_(problem.padded),
      given_axis_(padded_.given_axis()),
      most_taps_(volume(padded_.max_taps())),
      stages_tile_(is_staged_whole(padded_, tile)),
      piece_(given_axis_ >= 0 ? piece_of_segments(padded_, tile)
             : stages_tile_   ? padded_.max_reach(tile)
                              : largest_piece(padded_)),
      load_(problem, piece_, layout),
      keys_(layout.reserve(most_taps_, problem.selection->key_bytes())) {
  if (!with_indices) return;
  load_indices_.emplace(problem.selection->indices, problem.axes, piece_, layout);
  staged_indices_ = layout.reserve(volume(piece_), sizeof(int64_t));
  indices_ = layout.reserve(most_taps_, sizeof(int64_t));
}

std::optional<Box> WindowReader::staged_reach(const Inputs& inputs, const Box& outputs) const {
  if (given_axis_ < 0) return stages_tile_ ? std::optional(padded_.reach(outputs)) : std::nullopt;
  geometry::Range all;
  int64_t taps = 0;
  for (const geometry::Range& segment :
       inputs.segments.subspan(outputs.begin[given_axis_], outputs.size[given_axis_])) {
    all = hull(all, segment);
    taps += std::min(segment.size(), kMostStagedCells);
  }
  // Segments that lie far apart would have most of their hull staged for nothing.
  if (all.size() > std::min(piece_[given_axis_], 8 * taps)) return std::nullopt;
  Box reach = outputs;
  reach.set(given_axis_, all);
  return reach;
}

WindowReader::Staged WindowReader::stage(const Inputs& inputs, const Box& box,
                                         Workspace workspace) const {
  Staged staged{load_.run(inputs, box, workspace)};
  if (!load_indices_ || volume(box.size) == 0) return staged;
  const Block indices = workspace.block(staged_indices_, box, sizeof(int64_t));
  load_indices_->run(inputs, indices, workspace);
  staged.indices = reinterpret_cast<const int64_t*>(indices.data);
  return staged;
}

}  // namespace ndpool::cpu
