#include "cpu/borders.hpp"

namespace ndpool::cpu {
namespace {

constexpr int kWidth = kChannel - 1;
constexpr int kHeight = kChannel - 2;

/// The windows that read no padding that holds cells.
Box interior_of(const Axes& axes) {
  Box box{{}, axes.outputs()};
  for (int axis = 0; axis < kAxes; ++axis) {
    if (axes.windows[axis].has_edges()) box.set(axis, axes.windows[axis].interior());
  }
  return box;
}

Block exchanged(Block block) {
  for (Extents* extents : {&block.box.begin, &block.box.size, &block.stride})
    std::swap((*extents)[kHeight], (*extents)[kWidth]);
  return block;
}

InputBlocks exchanged(const Inputs& inputs) {
  return {exchanged(inputs.elements), exchanged(inputs.where), exchanged(inputs.weights)};
}

Program exchanged(Program program) {
  for (Term& term : program.terms) {
    for (Reduction& reduction : term) {
      if (reduction.divisors) reduction.divisors->exchange(kHeight, kWidth);
    }
  }
  return program;
}

/// Columns are gathered a cell at a time, which pays only if a row of a side has very few.
bool has_narrow_sides(const Axes& axes) {
  constexpr int64_t kMostCells = 8;
  constexpr int64_t kLeastRows = 32;
  const geometry::Windows& width = axes.windows[kWidth];
  return width.has_edges() && axes.windows[kChannel].inputs() == 1 &&
         width.outputs() - width.interior().size() + width.max_reach(1) <= 2 * kMostCells &&
         axes.windows[kHeight].outputs() >= kLeastRows;
}

}  // namespace

bool Borders::are_thin(const Axes& axes) {
  if (!axes.has_edges()) return false;
  constexpr int64_t kLeastOutputsForEach = 8;
  const int64_t outputs = volume(axes.outputs());
  return outputs - volume(interior_of(axes).size) <= outputs / kLeastOutputsForEach;
}

Borders::Borders(const Machine& machine, const Axes& axes, const Program& program,
                 BlockStrides strides)
    : interior_(interior_of(axes)), routes_(machine, axes, program, strides) {
  if (!has_narrow_sides(axes)) return;
  Axes other = axes;
  other.exchange(kHeight, kWidth);
  sides_.emplace(machine, other, exchanged(program), BlockStrides{&kAnyStrides, &kAnyStrides});
}

void Borders::run(const TileBlocks& blocks, Workspace workspace) const {
  if (cover(blocks.dst.box)) return routes_.run(blocks, workspace);
  const Box inside = intersection(blocks.dst.box, interior_);
  for_each_border(blocks.dst.box, inside, [&](const Box& border) {
    const Block dst = blocks.dst.part(border);
    if (!sides_ || border.size[kWidth] == blocks.dst.box.size[kWidth])
      return routes_.run(blocks.into(dst), workspace);
    sides_->run({exchanged(blocks.src), exchanged(dst), exchanged(blocks.indices),
                 exchanged(blocks.second_input)},
                workspace);
  });
}

}  // namespace ndpool::cpu
