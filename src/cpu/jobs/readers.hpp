#pragma once

#include "cpu/axes.hpp"
#include "geometry/edges.hpp"

namespace ndpool::cpu {

/// The windows that may read a box of cells. Through padding that holds cells, windows at the
/// borders read it too, so there are up to three ranges on such an axis. A buffer holds those end
/// to end from position 0, as `Scatter::Search::readers` expects.
class Readers {
 public:
  Readers(const Axes& axes, const Box& cells) {
    for (int axis = 0; axis < kAxes; ++axis) {
      auto& ranges = ranges_[axis];
      ranges = {cells.range(axis)};
      if (axes.is_pooled(axis)) ranges = geometry::readers_of(axes.windows[axis], ranges[0]);
      packed_.begin[axis] = axes.windows[axis].has_edges() ? 0 : ranges[0].begin;
      for (const geometry::Range& range : ranges) packed_.size[axis] += range.size();
    }
  }

  /// An upper bound on the size of `packed` for any box of cells of this size.
  static Extents max_size(const Axes& axes, Extents cells) {
    for (int axis = 0; axis < kAxes; ++axis)
      cells[axis] = geometry::max_readers(axes.windows[axis], cells[axis]);
    return cells;
  }

  /// The box of a buffer with a cell for each of the windows.
  [[nodiscard]] const Box& packed() const { return packed_; }

  /// Calls `visit(windows, place)` for boxes of the windows, each with its place within `packed`.
  template <class Visit>
  void for_each(Visit visit) const {
    visit_from(0, packed_, packed_, visit);
  }

  /// The cells of `buffer` at `place`, as those of `windows`.
  static Block at(const Block& buffer, const Box& windows, const Box& place) {
    Block block = buffer.part(place);
    block.box = windows;
    return block;
  }

 private:
  template <class Visit>
  void visit_from(int axis, Box windows, Box place, Visit& visit) const {
    if (axis == kAxes) return visit(windows, place);
    for (const geometry::Range& range : ranges_[axis]) {
      if (range.size() == 0) continue;
      windows.set(axis, range);
      place.size[axis] = range.size();
      visit_from(axis + 1, windows, place, visit);
      place.begin[axis] += range.size();
    }
  }

  std::array<std::array<geometry::Range, 3>, kAxes> ranges_{};
  Box packed_;
};

}  // namespace ndpool::cpu
