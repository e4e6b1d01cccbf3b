// Lists the arrangements that a problem allows, each with its tile and its cost.
#include "cpu/select/arrangement.hpp"

namespace ndpool::cpu {
namespace {

/// Beyond these a network's slots and a tile's keys miss the caches so often that it never wins.
constexpr int64_t kMostNetworkTaps = 2048;
constexpr double kMostNetworkTileBytes = 4 << 20;

double network_cycles(const SelectionProblem& problem, const Arrangement& plan,
                      const Extents& tile) {
  const auto& cycles = problem.machine.cycles.selection;
  const Extents own = plan.per_lane(tile);
  const Extents reach = plan.reach(tile);
  const auto key_bytes = static_cast<double>(plan.key_bytes);
  const double slots = cells_in(own);
  double bytes = std::max(cells_in(reach) * key_bytes, slots * kSlotBytes);
  // Holes add the marks, and two more components of the results.
  const double buffers = problem.selection->skips_cells ? 5 : 2;
  double total = cycles.per_tile + problem.staging_cost(reach, problem.padded.inputs(), buffers) +
                 problem.staging_cost(tile, problem.padded.outputs(), buffers);
  const double vectors = static_cast<double>(kSlotBytes) / problem.machine.kernels->vector_bytes;
  if (plan.is_transposed) {
    // Runs that are shorter than a vector cost as much as whole ones.
    const auto moved = [&](const Extents& size) {
      const auto run = static_cast<double>(volume(size, plan.lane_axis));
      return cells_in(size) / run * std::max(run, static_cast<double>(plan.lanes) / vectors);
    };
    const Extents read = plan.reach(own);
    Extents spare = tile;
    spare[plan.lane_axis] = own[plan.lane_axis] * plan.lanes;
    bytes = std::max(cells_in(plan.reach(spare)) * key_bytes, cells_in(read) * kSlotBytes);
    total += (moved(read) + moved(own)) * vectors * cycles.per_transposed_vector *
             (1 + 1 / key_bytes) * problem.cache_factor(2 * bytes);
  }
  if (bytes > kMostNetworkTileBytes) return HUGE_VAL;

  const WindowRow row = plan.row(tile);
  const auto taps = static_cast<double>(plan.taps);
  const auto [stores, generated] = Networks::estimate_stores(problem, row);
  // Generating instructions takes time too, which the tiles share.
  const double outputs = std::min(cells_in(problem.padded.outputs()), cycles.outputs_per_plan);
  return total + cycles.per_network_row * slots / row.windows +
         generated * row.windows * cycles.per_generated_store * cells_in(tile) / outputs +
         slots * stores * vectors * cycles.per_stored_vector[problem.selection->key_size] *
             problem.cache_factor(4 * taps * kSlotBytes);
}

}  // namespace

void offer_networks(const SelectionProblem& problem, std::vector<Candidate>& candidates) {
  const Extents outputs = problem.padded.outputs();
  int64_t taps = 1;
  for (const geometry::Windows& axis : problem.padded.windows) {
    if (!axis.is_sliding()) return;
    const geometry::Sliding& rule = axis.rule();
    if (static_cast<double>(std::max(rule.span(), rule.stride)) > kMostNetworkTileBytes) return;
    taps = saturating_product(taps, rule.kernel);
  }
  if (taps > kMostNetworkTaps || taps < problem.selection->least_count) return;

  const auto offer = [&](int lane_axis, bool is_transposed) {
    // Axis 0 is a spare one unless the array has the most axes, and serves if no other is long.
    for (int row_axis = 0; row_axis < (is_transposed ? kChannel : lane_axis); ++row_axis) {
      if (row_axis > 0 && outputs[row_axis] == 1) continue;
      const Arrangement plan(problem, lane_axis, is_transposed, row_axis);
      Extents least = filled(1);
      least[row_axis] = std::min(plan.period, outputs[row_axis]);
      const CostedTile tile = grow_tile(
          least, outputs, [&](const Extents& size) { return network_cycles(problem, plan, size); });
      if (tile.cycles_per_output == HUGE_VAL) continue;
      candidates.push_back({is_transposed ? "transposed network" : "network", tile,
                            [&problem, plan, tile](WorkspaceLayout& layout) {
                              return make_network_method(problem, plan, tile.size, layout);
                            }});
    }
  };
  if (outputs[kChannel] > 1) offer(kChannel, false);
  if (problem.padded.windows[kChannel - 1].rule().stride == 1) offer(kChannel - 1, false);
  for (int axis = 0; axis < kChannel; ++axis) {
    if (outputs[axis] > 1) offer(axis, true);
  }
}

}  // namespace ndpool::cpu
