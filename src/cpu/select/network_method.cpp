// Runs networks on a tile, with a window in each lane. Lanes must be adjacent cells, so they are
// either channels, or positions at stride 1 along the innermost axis with their channels. Otherwise
// an axis is cut into as many segments as there are lanes, and the tile is transposed:
//
//     [outer axes][segments x their positions][inner axes]
//     [outer axes][positions][inner axes][segments]
#include "cpu/nest.hpp"
#include "cpu/select/key_load.hpp"
#include "cpu/select/key_store.hpp"
#include "cpu/select/networks.hpp"

namespace ndpool::cpu {
namespace {

/// Beyond these a network's slots and a tile's keys miss the caches so often that it never wins.
constexpr int64_t kMostNetworkTaps = 2048;
constexpr double kMostNetworkTileBytes = 4 << 20;

/// How a network lies on the axes.
class Arrangement {
 public:
  Arrangement(const SelectionProblem& problem, int lanes_along, bool transposes, int row_along)
      : lane_axis(lanes_along),
        is_transposed(transposes),
        row_axis(row_along),
        key_bytes(problem.selection->key_bytes()),
        lanes(kSlotBytes / key_bytes) {
    for (int axis = 0; axis < kAxes; ++axis) {
      rules[axis] = problem.padded.windows[axis].rule();
      taps = saturating_product(taps, rules[axis].kernel);
    }
    const geometry::Windows& windows = problem.padded.windows[row_axis];
    shares = windows.rule().stride * windows.period() < windows.rule().span();
    period = shares ? windows.period() : 1;
  }

  /// The cells that windows read, with any padding.
  [[nodiscard]] Extents reach(Extents outputs) const {
    for (int axis = 0; axis < kAxes; ++axis)
      outputs[axis] = (outputs[axis] - 1) * rules[axis].stride + rules[axis].span();
    return outputs;
  }

  /// The windows that each lane computes.
  [[nodiscard]] Extents per_lane(Extents outputs) const {
    if (is_transposed) {
      outputs[lane_axis] = ceil_div(outputs[lane_axis], lanes);
    } else {  // One axis counts the slots that a run of lanes takes.
      const int64_t slots = ceil_div(volume(outputs, lane_axis), lanes);
      std::fill(outputs.begin() + lane_axis, outputs.end(), 1);
      outputs[kChannel] = slots;
    }
    return outputs;
  }

  /// Windows that share no slice count as one slice each.
  [[nodiscard]] WindowRow row(const Extents& outputs) const {
    const geometry::Sliding& rule = rules[row_axis];
    const auto windows = static_cast<int>(ceil_div(per_lane(outputs)[row_axis], period));
    if (!shares) return {windows, 1, 1, static_cast<int>(taps)};
    return {windows, static_cast<int>(rule.kernel),
            static_cast<int>(rule.stride * period / rule.dilation),
            static_cast<int>(taps / rule.kernel)};
  }

  int lane_axis;
  bool is_transposed;
  int row_axis;  ///< Along which the windows of a `WindowRow` lie.
  int64_t key_bytes;
  int64_t lanes;
  std::array<geometry::Sliding, kAxes> rules;
  int64_t taps = 1;
  /// Whether windows share slices. Those that do are `period` apart.
  bool shares;
  int64_t period;
};

class NetworkMethod final : public Method {
 public:
  NetworkMethod(const SelectionProblem& problem, const Arrangement& arrangement,
                const Extents& tile, WorkspaceLayout& layout)
      : selection_(problem.selection),
        plan_(arrangement),
        transpose_(problem.machine.kernels->transpose),
        vector_lanes_(problem.machine.kernels->vector_bytes / plan_.key_bytes),
        balance_(problem.kernels().balance),
        networks_(problem, plan_.row(tile)),
        load_(problem, plan_.reach(tile), layout, spare_cells(tile), plan_.lane_axis),
        store_(problem, selection_->key_sized_counts, tile, layout) {
    for (int axis = 0; axis < kAxes; ++axis)
      interior_.set(axis, problem.padded.windows[axis].interior());
    slots_ = layout.reserve(networks_.slots(), kSlotBytes);
    taps_ = layout.reserve(plan_.taps, sizeof(int64_t));
    results_ = layout.reserve(result_bytes(tile), CellFormat{1, kResultComponents});
    if (!plan_.is_transposed) return;
    const Extents own = plan_.per_lane(tile);
    const int64_t planes = selection_->is_float || !problem.may_have_holes() ? 1 : 2;
    for (int64_t i = 0; i < planes; ++i)
      lane_keys_[i] = layout.reserve(volume(plan_.reach(own)) + vector_lanes_, kSlotBytes);
    lane_results_ = layout.reserve(volume(own), CellFormat{kSlotBytes, kResultComponents});
  }

  /// Windows that reach into empty padding need the slower network, so they are done apart.
  void run(const Inputs& inputs, const Block& dst, Workspace workspace) const override {
    const Box inside = inner_part(dst.box);
    if (!selection_->quantile || 2 * volume(inside.size) < volume(dst.box.size))
      return run_box(inputs, dst, workspace);
    run_box(inputs, dst.part(inside), workspace);
    for_each_border(dst.box, inside,
                    [&](const Box& border) { run_box(inputs, dst.part(border), workspace); });
  }

 private:
  /// Spare lanes read on past the keys.
  [[nodiscard]] int64_t spare_cells(Extents tile) const {
    if (!plan_.is_transposed) return plan_.lanes;
    tile[plan_.lane_axis] = round_up(tile[plan_.lane_axis], plan_.lanes);
    return volume(plan_.reach(tile), plan_.lane_axis) + plan_.lanes;
  }

  /// Each run of results has room for its spare lanes.
  [[nodiscard]] int64_t result_pitch(const Extents& outputs) const {
    return skewed_pitch(volume(plan_.per_lane(outputs), plan_.lane_axis) * kSlotBytes);
  }
  [[nodiscard]] int64_t result_bytes(const Extents& outputs) const {
    return volume(outputs, 0, plan_.lane_axis) * result_pitch(outputs);
  }

  /// The windows that need no padding, less those that would fill a border's spare lanes anyway.
  [[nodiscard]] Box inner_part(const Box& box) const {
    Box inside = intersection(box, interior_);
    if (plan_.is_transposed || volume(inside.size) == 0) return inside;
    const int axis = plan_.lane_axis;
    const int64_t least = std::max<int64_t>(plan_.lanes / volume(box.size, axis + 1), 1);
    const auto [begin, end] = box.range(axis);
    inside.set(axis, {begin + round_up(inside.begin[axis] - begin, least),
                      end - round_up(end - inside.range(axis).end, least)});
    inside.size[axis] = std::max<int64_t>(inside.size[axis], 0);
    return inside;
  }

  void run_box(const Inputs& inputs, const Block& dst, Workspace workspace) const {
    const Extents& outputs = dst.box.size;
    Box reach{{}, plan_.reach(outputs)};
    for (int axis = 0; axis < kAxes; ++axis)
      reach.begin[axis] = dst.box.begin[axis] * plan_.rules[axis].stride - plan_.rules[axis].before;
    StagedKeys staged = load_.run(inputs, reach, workspace);
    const bool counts = staged.marks != nullptr || (staged.has_nan && selection_->quantile);
    if (counts && staged.marks == nullptr) staged.marks = staged.keys.data;
    const WindowNetwork& network = networks_.choose(counts, staged.has_nan);
    const Ranks& ranks = networks_.ranks();
    const Block results{
        .data = workspace.bytes(results_, result_bytes(outputs)),
        .box = dst.box,
        .stride = pitched_strides(outputs, plan_.key_bytes, plan_.lane_axis, result_pitch(outputs)),
        .component_stride = results_.component_stride};

    if (plan_.is_transposed) {
      const bool has_upper = counts ? selection_->interpolates() : ranks.upper != ranks.lower;
      run_transposed(network, staged, results, {true, has_upper, counts}, workspace);
    } else {
      run_in_place(network, staged, results, workspace);
    }

    if (!counts) return store_.run(results, ranks, dst, workspace);
    Block valid = results;
    valid.data += 2 * results.component_stride;
    store_.run(results, valid, dst, workspace);
  }

  void run_in_place(const WindowNetwork& network, const StagedKeys& staged, Block results,
                    Workspace workspace) const {
    results.box.size = plan_.per_lane(results.box.size);
    results.stride[kChannel] = kSlotBytes;
    compute(network, staged, results, workspace);
  }

  /// `is_used` says which components of the results the store reads.
  void run_transposed(const WindowNetwork& network, const StagedKeys& staged, const Block& results,
                      const std::array<bool, 3>& is_used, Workspace workspace) const {
    const int axis = plan_.lane_axis;
    const int bytes = static_cast<int>(plan_.key_bytes);
    const Box own{{}, plan_.per_lane(results.box.size)};
    const Box reach{{}, plan_.reach(own.size)};
    const int64_t outer = volume(reach.size, 0, axis);
    const int64_t cells = volume(reach.size, axis);
    const int64_t run_bytes = axis > 0 ? staged.keys.stride[axis - 1] : 0;
    const int64_t segment = own.size[axis] * plan_.rules[axis].stride * staged.keys.stride[axis];
    const auto to_lanes = [&](const std::byte* src, const Buffer& buffer) {
      const Block lanes = workspace.block(buffer, reach, kSlotBytes);
      // Part of a square is slow. The next run overwrites the extra columns.
      for (int64_t i = 0; i < outer; ++i) {
        transpose_(bytes, {src + i * run_bytes, lanes.data + i * cells * kSlotBytes, plan_.lanes,
                           std::max(cells, vector_lanes_), segment, kSlotBytes});
      }
      return lanes;
    };
    StagedKeys lanes{to_lanes(staged.keys.data, lane_keys_[0]), nullptr, staged.has_nan};
    if (staged.marks != nullptr) {
      lanes.marks = staged.marks == staged.keys.data ? lanes.keys.data
                                                     : to_lanes(staged.marks, lane_keys_[1]).data;
    }

    const Block picked = workspace.block(lane_results_, own, kSlotBytes);
    compute(network, lanes, picked, workspace);

    const int64_t windows = volume(own.size, axis);
    const int64_t pitch = result_pitch(results.box.size);
    for (int component = 0; component < 3; ++component) {
      const std::byte* const src = picked.data + component * picked.component_stride;
      std::byte* const dst = results.data + component * results.component_stride;
      for (int64_t i = 0; is_used[component] && i < volume(own.size, 0, axis); ++i) {
        transpose_(bytes, {src + i * windows * kSlotBytes, dst + i * pitch, windows, plan_.lanes,
                           kSlotBytes, windows * bytes});
      }
    }
  }

  /// Runs the network for each slot of `results`.
  void compute(const WindowNetwork& network, const StagedKeys& staged, const Block& results,
               Workspace workspace) const {
    const int row_axis = plan_.row_axis;
    const Extents& pitch = staged.keys.stride;
    const int64_t window_pitch = plan_.rules[row_axis].stride * pitch[row_axis];
    const int64_t tap_pitch = plan_.rules[row_axis].dilation * pitch[row_axis];
    if (network.is_balanced) balance(staged);
    const WindowRow row = plan_.row(filled(1));
    NetworkFrame frame{.keys = nullptr,
                       .marks = nullptr,
                       .windows = 0,
                       .taps = list_taps(pitch, workspace),
                       .tap_count = plan_.taps,
                       .moving_taps = 2 * row.stride < row.slices ? row.stride * row.slice_taps : 0,
                       .slice_pitch = plan_.shares ? tap_pitch : window_pitch,
                       .window_pitch = window_pitch * plan_.period,
                       .slots = workspace.bytes(slots_, network.steps.slots() * kSlotBytes),
                       .results = nullptr,
                       .result_pitch = results.stride[row_axis] * plan_.period,
                       .component_stride = results.component_stride,
                       .least_counts = network.least_counts.data(),
                       .has_nan = staged.has_nan};
    Nest<2> nest;
    for (int axis = 0; axis < kAxes; ++axis) {
      Nest<2>::Offsets steps{plan_.rules[axis].stride * pitch[axis], results.stride[axis]};
      if (axis == kChannel) steps.fill(kSlotBytes);
      if (axis != row_axis) nest.push(results.box.size[axis], steps);
    }
    const int64_t length = results.box.size[row_axis];
    for (int64_t first = 0; first < std::min(plan_.period, length); ++first) {
      frame.windows = ceil_div(length - first, plan_.period);
      nest.each([&](const Nest<2>::Offsets& at) {
        const int64_t offset = at[0] + first * window_pitch;
        frame.keys = staged.keys.data + offset;
        frame.marks = staged.marks != nullptr ? staged.marks + offset : nullptr;
        frame.results = results.data + at[1] + first * results.stride[row_axis];
        network.steps.run(frame);
      });
    }
  }

  /// The columns run along the row axis, through the taps of its windows.
  void balance(const StagedKeys& staged) const {
    const Extents& size = staged.keys.box.size;
    const int axis = plan_.row_axis;
    const int64_t pitch = staged.keys.stride[axis];
    const int64_t dilation = plan_.rules[axis].dilation;
    for (int64_t outer = 0; outer < volume(size, 0, axis); ++outer) {
      for (int64_t first = 0; first < dilation; ++first) {
        const int64_t offset = (outer * size[axis] + first) * pitch;
        balance_({staged.keys.data + offset, staged.marks + offset,
                  ceil_div(size[axis] - first, dilation), dilation * pitch, pitch});
      }
    }
  }

  [[nodiscard]] const int64_t* list_taps(const Extents& pitch, Workspace workspace) const {
    Nest<1> nest;
    const auto push = [&](int axis) {
      nest.push(plan_.rules[axis].kernel, {plan_.rules[axis].dilation * pitch[axis]});
    };
    push(plan_.row_axis);
    for (int axis = 0; axis < kAxes; ++axis) {
      if (axis != plan_.row_axis) push(axis);
    }
    auto* const taps = workspace.items<int64_t>(taps_, plan_.taps);
    int64_t* next = taps;
    nest.each([&](const Nest<1>::Offsets& at) { *next++ = at[0]; });
    return taps;
  }

  std::shared_ptr<const Selection> selection_;
  Arrangement plan_;
  void (*transpose_)(int, const TransposeArgs&);
  int64_t vector_lanes_;
  void (*balance_)(const BalanceArgs&);
  Networks networks_;
  KeyLoad load_;
  KeyStore store_;
  Box interior_;
  Buffer slots_;
  Buffer taps_;
  Buffer results_;
  /// The keys, the marks and the results, transposed.
  std::array<Buffer, 2> lane_keys_;
  Buffer lane_results_;
};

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
  if (taps > kMostNetworkTaps || !Networks::can_count(problem, taps)) return;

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
                              return std::make_unique<NetworkMethod>(problem, plan, tile.size,
                                                                     layout);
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
