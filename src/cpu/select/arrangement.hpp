// How networks lie on a tile, with a window in each lane. Lanes must be adjacent cells, so they are
// either channels, or positions at stride 1 along the innermost axis with their channels. Otherwise
// an axis is cut into as many parts as there are lanes, and the tile is transposed:
//
//     [outer axes][parts x their positions][inner axes]
//     [outer axes][positions][inner axes][parts]
#pragma once

#include "cpu/select/networks.hpp"

namespace ndpool::cpu {

struct Arrangement {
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

MethodPtr make_network_method(const SelectionProblem& problem, const Arrangement& arrangement,
                              const Extents& tile, WorkspaceLayout& layout);

}  // namespace ndpool::cpu
