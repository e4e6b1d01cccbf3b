// A problem's geometry in memory order.
#pragma once

#include "cpu/block.hpp"

namespace ndpool::cpu {

struct Axes {
  std::array<geometry::Windows, kAxes> windows{};
  /// What a step along the axis adds to an index; 0 outside the plane.
  Extents index_pitch{};
  /// The plane's axes in the caller's order, which breaks ties. Larger is further out.
  Extents plane_depth{};

  [[nodiscard]] bool is_pooled(int axis) const { return !windows[axis].is_identity(); }

  [[nodiscard]] Extents inputs() const {
    return each([&](int axis) { return windows[axis].inputs(); });
  }
  [[nodiscard]] Extents outputs() const {
    return each([&](int axis) { return windows[axis].outputs(); });
  }
  [[nodiscard]] Extents max_taps() const {
    return each([&](int axis) { return windows[axis].max_taps(); });
  }
  /// An upper bound on the size of `reach` for any box of this size.
  [[nodiscard]] Extents max_reach(const Extents& outputs) const {
    return each([&](int axis) { return windows[axis].max_reach(outputs[axis]); });
  }

  /// The inputs that `outputs` read.
  [[nodiscard]] Box reach(const Box& outputs) const {
    Box inputs = outputs;
    for (int axis = 0; axis < kChannel; ++axis) {
      if (is_pooled(axis)) inputs.set(axis, windows[axis].reach(outputs.range(axis)));
    }
    return inputs;
  }

  [[nodiscard]] bool has_edges() const {
    return std::any_of(windows.begin(), windows.end(),
                       [](const geometry::Windows& axis) { return axis.has_edges(); });
  }

  /// The axis whose windows are segments, or -1.
  [[nodiscard]] int given_axis() const {
    int axis = kChannel;
    while (axis >= 0 && !windows[axis].is_given()) --axis;
    return axis;
  }

  // These apply the function of the same name to the windows of each axis.
  [[nodiscard]] Axes transposed() const { return with_each(&geometry::Windows::transposed); }
  [[nodiscard]] Axes padded() const { return with_each(&geometry::Windows::padded); }
  [[nodiscard]] Axes without_edges() const { return with_each(&geometry::Windows::without_edges); }

  void exchange(int first, int second) {
    std::swap(windows[first], windows[second]);
    std::swap(index_pitch[first], index_pitch[second]);
    std::swap(plane_depth[first], plane_depth[second]);
  }

  /// Whether the axes of the plane lie in memory in the caller's order, outside the channels.
  [[nodiscard]] bool has_plain_plane() const {
    int64_t depth = kAxes;
    for (int axis = 0; axis < kAxes; ++axis) {
      if (plane_depth[axis] > depth) return false;
      if (plane_depth[axis] != 0) depth = plane_depth[axis];
    }
    return plane_depth[kChannel] == 0;
  }

  /// The number of distinct indices.
  [[nodiscard]] int64_t plane_cells() const {
    return volume(
        each([&](int axis) { return index_pitch[axis] != 0 ? windows[axis].inputs() : 1; }));
  }

 private:
  [[nodiscard]] Axes with_each(geometry::Windows (geometry::Windows::*change)() const) const {
    Axes result = *this;
    for (geometry::Windows& axis : result.windows) {
      if (!axis.is_identity()) axis = (axis.*change)();
    }
    return result;
  }

  template <class Get>
  static Extents each(Get get) {
    Extents extents;
    for (int axis = 0; axis < kAxes; ++axis) extents[axis] = get(axis);
    return extents;
  }
};

}  // namespace ndpool::cpu
