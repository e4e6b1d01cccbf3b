#include "cpu/select/method.hpp"

namespace ndpool::cpu {

bool SelectionProblem::may_have_holes() const {
  const auto is_clipped = [](const geometry::Windows& axis) {
    return axis.is_sliding() && axis.interior().size() != axis.outputs();
  };
  return selection->skips_cells ||
         std::any_of(padded.windows.begin(), padded.windows.end(), is_clipped);
}

bool SelectionProblem::may_fill() const {
  const auto has_empty = [](const geometry::Windows& axis) { return axis.first_empty() >= 0; };
  return may_have_holes() && (selection->skips_cells || selection->least_count > 1 ||
                              std::any_of(padded.windows.begin(), padded.windows.end(), has_empty));
}

double SelectionProblem::staging_cost(const Extents& box, const Extents& whole,
                                      double buffers) const {
  const auto& cycles = machine.cycles.selection;
  const double cells = cells_in(box);
  if (cells == 0) return 0;
  const double bytes = cells * static_cast<double>(selection->key_bytes()) * buffers / 2;
  // Runs end at the innermost axis that is cut or padded.
  int axis = kChannel;
  while (axis > 0 && box[axis] == whole[axis] && !axes.windows[axis].has_edges()) --axis;
  const double runs = cells / static_cast<double>(volume(box, axis));
  return cycles.per_staged_byte * bytes * cache_factor(bytes) + cycles.per_staged_run * runs;
}

double SelectionProblem::cache_factor(double bytes) const {
  const auto exceeds = [bytes](int64_t budget) {
    return std::max(1 - static_cast<double>(budget) / bytes, 0.0);
  };
  const CacheBudgets& cache = machine.cache;
  return 1 + exceeds(cache.second_level) / 2 + exceeds(cache.whole_second_level) / 2 +
         exceeds(cache.third_level);
}

CostedTile grow_tile(Extents tile, const Extents& outputs,
                     const std::function<double(const Extents&)>& cycles) {
  constexpr double kLeastGain = 1.015;
  for (CostedTile best{tile, cycles(tile) / cells_in(tile)};; tile = best.size) {
    const double to_beat = best.cycles_per_output / kLeastGain;
    for (int axis = kChannel; axis >= 0; --axis) {
      if (tile[axis] >= outputs[axis]) continue;
      Extents larger = tile;
      // A tile takes the rest of its axis rather than leave a sliver.
      larger[axis] = outputs[axis] <= tile[axis] * 5 / 2 ? outputs[axis] : 2 * tile[axis];
      const double cost = cycles(larger) / cells_in(larger);
      if (cost < std::min(best.cycles_per_output, to_beat)) best = {larger, cost};
    }
    if (best.size == tile) return best;
  }
}

}  // namespace ndpool::cpu
