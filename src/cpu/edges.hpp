// Reads a padded array without making it. Any box of it is made of a few patches, and each patch
// is a box of the input seen through other strides: backwards for a mirror, or zero for a repeat.
#pragma once

#include <optional>

#include "cpu/inputs.hpp"
#include "cpu/map.hpp"
#include "geometry/edges.hpp"
#include "geometry/region.hpp"

namespace ndpool::cpu {

/// One `geometry::Section` of each axis.
struct Patch {
  Box box;  ///< In the coordinates of `Axes::padded`.
  Extents source;
  Extents step = filled(1);
  bool is_constant = false;

  void set(int axis, const geometry::Section& section) {
    box.set(axis, section.positions);
    source[axis] = section.source;
    step[axis] = section.step;
  }

  /// The cells of `block`, which holds the sources, as those of `box`. No data gives no data.
  [[nodiscard]] Block view(const Axes& axes, const Block& block) const;
  [[nodiscard]] InputBlocks view(const Axes& axes, const Inputs& inputs) const {
    return {view(axes, inputs.elements), view(axes, inputs.where), view(axes, inputs.weights)};
  }
  /// The index of each cell's source.
  [[nodiscard]] SideOperand indices(const Axes& axes) const;
  /// The part whose sources lie in `cells`, if there is one.
  [[nodiscard]] std::optional<Patch> copying(const Box& cells) const;
};

/// Cuts `patch` along the axes from `axis` on, where it still has the whole of its box.
template <class Visit>
void cut_into_patches(const Axes& axes, Patch patch, int axis, Visit& visit) {
  while (axis < kAxes && !axes.windows[axis].has_edges()) ++axis;
  if (axis == kAxes || patch.is_constant) return visit(patch);
  geometry::Range rest = patch.box.range(axis);
  for (int64_t count = 1; rest.size() > 0; ++count) {
    // A long padding of a short axis has many sections.
    if (count % 1024 == 0) check_cancellation();
    const geometry::Section section = geometry::first_section(axes.windows[axis], rest);
    patch.set(axis, section);
    patch.is_constant = section.is_constant;
    cut_into_patches(axes, patch, axis + 1, visit);
    rest.begin = section.positions.end;
  }
}

/// Calls `visit(patch)` for the patches that make up `box` of the padded input.
template <class Visit>
void for_each_patch(const Axes& axes, const Box& box, Visit visit) {
  if (volume(box.size) > 0) cut_into_patches(axes, {box, box.begin}, 0, visit);
}

/// `for_each_patch`, but it may leave out what no window reads. Strides and dilation can make that
/// nearly all of a padding that is far longer than its axis.
template <class Visit>
void for_each_patch_read(const Axes& axes, Box box, const Visit& visit) {
  for (int axis = 0; axis < kAxes; ++axis) {
    const geometry::Windows& windows = axes.windows[axis];
    if (!windows.has_edges() || box.size[axis] <= 4 * windows.inputs() + 64) continue;
    const geometry::Windows padded = windows.padded();
    const auto [begin, end] = box.range(axis);
    const int64_t middle = begin + (end - begin) / 2;
    for (const auto half : {geometry::Range{begin, middle}, {middle, end}}) {
      const geometry::Range readers = padded.transposed().reach(half);
      box.set(axis, half);
      check_cancellation();
      if (readers.size() > 0 && geometry::may_read(padded, readers, half))
        for_each_patch_read(axes, box, visit);
    }
    return;
  }
  for_each_patch(axes, box, visit);
}

/// Calls `visit(patch)` for the patches of the padded input that are `cells`, or copy some of them.
/// It may leave out those that no window reads.
template <class Visit>
void for_each_copy(const Axes& axes, const Box& cells, Visit visit) {
  Box box = cells;
  for (int axis = 0; axis < kAxes; ++axis) {
    const geometry::Windows& windows = axes.windows[axis];
    if (windows.has_edges()) box.set(axis, windows.padded().reach({0, windows.outputs()}));
  }
  for_each_patch_read(axes, box, [&](const Patch& patch) {
    if (const std::optional<Patch> part = patch.copying(cells)) visit(*part);
  });
}

}  // namespace ndpool::cpu
