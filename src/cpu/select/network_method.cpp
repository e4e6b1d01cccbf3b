// Runs networks on a tile: it stages the keys, brings them into lanes as an `Arrangement` says, and
// stores the results.
#include "cpu/nest.hpp"
#include "cpu/select/arrangement.hpp"
#include "cpu/select/key_load.hpp"
#include "cpu/select/key_store.hpp"

namespace ndpool::cpu {
namespace {

class NetworkMethod final : public Method {
 public:
  NetworkMethod(const SelectionProblem& problem, const Arrangement& arrangement,
                const Extents& tile, WorkspaceLayout& layout)
      : selection_(problem.selection),
        may_fill_(problem.may_fill()),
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
      run_as_staged(network, staged, results, workspace);
    }

    if (!counts) return store_.run(results, ranks, dst, workspace);
    if (network.is_balanced && !may_fill_) {  // Its counts need not fit a key.
      const Ranks halfway{0, selection_->interpolates() ? 1 : 0, 0.5};
      return store_.run(results, halfway, dst, workspace);
    }
    Block valid = results;
    valid.data += 2 * results.component_stride;
    store_.run(results, valid, dst, workspace);
  }

  void run_as_staged(const WindowNetwork& network, const StagedKeys& staged, Block results,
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
    const int64_t part = own.size[axis] * plan_.rules[axis].stride * staged.keys.stride[axis];
    const auto to_lanes = [&](const std::byte* src, const Buffer& buffer) {
      const Block lanes = workspace.block(buffer, reach, kSlotBytes);
      // Part of a square is slow. The next run overwrites the extra columns.
      for (int64_t i = 0; i < outer; ++i) {
        transpose_(bytes, {src + i * run_bytes, lanes.data + i * cells * kSlotBytes, plan_.lanes,
                           std::max(cells, vector_lanes_), part, kSlotBytes});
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
                       .balance_origin = Networks::balance_origin(row),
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
  bool may_fill_;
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

}  // namespace

MethodPtr make_network_method(const SelectionProblem& problem, const Arrangement& arrangement,
                              const Extents& tile, WorkspaceLayout& layout) {
  return std::make_unique<NetworkMethod>(problem, arrangement, tile, layout);
}

}  // namespace ndpool::cpu
