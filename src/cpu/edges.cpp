#include "cpu/edges.hpp"

namespace ndpool::cpu {

Block Patch::view(const Axes& axes, const Block& block) const {
  Block seen = block;
  seen.box = box;
  for (int axis = 0; axis < kAxes && block.data != nullptr; ++axis) {
    int64_t offset = source[axis] - block.box.begin[axis];
    // A region of an axis that wraps may hold the cells a whole turn from their place.
    if (axes.windows[axis].has_edges()) offset = floor_mod(offset, axes.windows[axis].inputs());
    seen.data += offset * block.stride[axis];
    seen.stride[axis] *= step[axis];
  }
  return seen;
}

SideOperand Patch::indices(const Axes& axes) const {
  SideOperand side = SideOperand::indices(axes, {source, box.size});
  for (int axis = 0; axis < kAxes; ++axis) side.stride[axis] *= step[axis];
  return side;
}

std::optional<Patch> Patch::copying(const Box& cells) const {
  if (is_constant) return std::nullopt;
  Patch part = *this;
  for (int axis = 0; axis < kAxes; ++axis) {
    const geometry::Section whole{box.range(axis), source[axis], step[axis]};
    part.set(axis, whole.copying(cells.range(axis)));
    if (part.box.size[axis] == 0) return std::nullopt;
  }
  return part;
}

}  // namespace ndpool::cpu
