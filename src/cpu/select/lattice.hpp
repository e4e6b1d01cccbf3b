// The cells of a tile that one family of windows reads. Those windows lie in one plane, and under
// a dilation they are a period apart, so within their lattice each is a plain box.
#pragma once

#include <span>

#include "cpu/axes.hpp"
#include "cpu/nest.hpp"
#include "cpu/workspace.hpp"

namespace ndpool::cpu {

struct Lattice {
  /// The lattice along one axis.
  struct Side {
    int64_t cells;
    int64_t pitch;         ///< Cells are numbered in row-major order.
    int64_t staged_pitch;  ///< In keys of the tile.
    std::span<const Taps> windows;
    int64_t output_pitch;  ///< In windows of the tile.
  };

  /// The pooled axes, outermost first.
  [[nodiscard]] std::span<const Side> sides() const { return std::span(all).first(rank); }

  /// The windows that differ only in their position along one side.
  struct Line {
    /// Their taps on the other sides.
    std::array<Taps, kChannel> taps{};
    /// The cells of the slice at position 0, from `first_cell` on.
    Nest<1> slice;
    int64_t slice_cells = 1;
    int64_t first_cell = 0;
    int64_t first_output = 0;

    /// The numbers of the cells at which the loops of `slice` stop.
    [[nodiscard]] std::span<const std::int32_t> list_slice(const Buffer& buffer,
                                                           Workspace workspace) const {
      auto* const listed = workspace.items<std::int32_t>(buffer, slice_cells);
      std::int32_t* next = listed;
      slice.each([&](const Nest<1>::Offsets& at) {
        *next++ = static_cast<std::int32_t>(first_cell + at[0]);
      });
      return {listed, next};
    }
  };

  template <class Visit>
  void for_each_line(int along, Visit visit) const {
    Extents lines = filled(1);
    for (int side = 0; side < rank; ++side)
      lines[side] = side == along ? 1 : std::ssize(all[side].windows);
    for_each_tile({{}, lines}, filled(1), [&](const Box& place) {
      Line line;
      line.first_output = first_output;
      for (int side = 0; side < rank; ++side) {
        if (side == along) continue;
        const Taps taps = line.taps[side] = all[side].windows[place.begin[side]];
        line.slice.push(taps.count, {all[side].pitch});
        line.slice_cells *= taps.count;
        line.first_cell += taps.first * all[side].pitch;
        line.first_output += place.begin[side] * all[side].output_pitch;
      }
      visit(line);
    });
  }

  std::array<Side, kChannel> all{};
  int rank = 0;
  int64_t cells = 1;
  int64_t first_staged = 0;
  int64_t first_output = 0;
};

class Lattices {
 public:
  Lattices(const Axes& padded, const Extents& tile, WorkspaceLayout& layout) : axes_(padded) {
    for (int axis = 0; axis < kChannel; ++axis) {
      if (axes_.is_pooled(axis)) tables_[axis] = layout.reserve(tile[axis], sizeof(Taps));
    }
  }

  /// The size of the largest lattice of a tile.
  static Extents largest(const Axes& padded, const Extents& tile) {
    Extents size = padded.max_reach(tile);
    for (int axis = 0; axis < kAxes; ++axis)
      size[axis] = padded.is_pooled(axis) ? ceil_div(size[axis], padded.windows[axis].step()) : 1;
    return size;
  }

  /// How many lattices a tile has along each axis.
  static Extents counts(const Axes& padded, Extents tile) {
    for (int axis = 0; axis < kAxes; ++axis) {
      if (padded.is_pooled(axis)) tile[axis] = std::min(tile[axis], padded.windows[axis].period());
    }
    return tile;
  }

  /// Calls `visit(lattice)` for those of a tile, whose keys are staged densely in the box `staged`.
  template <class Visit>
  void for_each(const Box& outputs, const Box& staged, Workspace workspace, Visit visit) const {
    const Extents staged_pitch = dense_strides(staged.size, 1);
    const Extents output_pitch = dense_strides(outputs.size, 1);
    for_each_tile({{}, counts(axes_, outputs.size)}, filled(1), [&](const Box& first) {
      Lattice lattice;
      for (int axis = 0; axis < kAxes; ++axis) {
        const int64_t skipped = first.begin[axis];
        lattice.first_output += skipped * output_pitch[axis];
        if (!axes_.is_pooled(axis)) {
          lattice.first_staged += skipped * staged_pitch[axis];
          continue;
        }
        const geometry::Windows& windows = axes_.windows[axis];
        const int64_t count = ceil_div(outputs.size[axis] - skipped, windows.period());
        const std::span table(workspace.items<Taps>(tables_[axis], count), count);
        const int64_t phase =
            tabulate(windows, outputs.begin[axis] + skipped, staged.range(axis), table);
        lattice.first_staged += phase * staged_pitch[axis];
        lattice.all[lattice.rank++] = {
            ceil_div(staged.size[axis] - phase, windows.step()), 0,
            staged_pitch[axis] * std::min(windows.step(), staged.size[axis]), table,
            output_pitch[axis] * std::min(windows.period(), outputs.size[axis])};
      }
      for (int side = lattice.rank - 1; side >= 0; --side) {
        lattice.all[side].pitch = lattice.cells;
        lattice.cells *= lattice.all[side].cells;
      }
      visit(lattice);
    });
  }

 private:
  /// Returns the position among `cells` at which the lattice starts.
  static int64_t tabulate(const geometry::Windows& windows, int64_t first, geometry::Range cells,
                          std::span<Taps> table) {
    if (windows.step() == 1) {
      windows.tabulate({first, first + std::ssize(table)}, cells, table.data());
      return 0;
    }
    int64_t phase = 0;
    for (Taps& taps : table) {
      windows.tabulate({first, first + 1}, cells, &taps);
      if (taps.count > 0) phase = taps.first % windows.step();
      taps.first /= windows.step();
      first += windows.period();
    }
    return phase;
  }

  Axes axes_;
  std::array<Buffer, kChannel> tables_;
};

}  // namespace ndpool::cpu
