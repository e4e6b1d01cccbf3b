#include "cpu/load.hpp"

namespace ndpool::cpu {

Load::Load(const Loading& loading, const Axes& axes, const Extents& largest,
           WorkspaceLayout& layout)
    : loading_(loading), axes_(axes), has_edges_(axes.has_edges()) {
  if (loading.weighing) weights_ = layout.reserve(volume(largest), sizeof(double));
  // A map computes indices that rise evenly, so with channels it would take one pixel at a time.
  constexpr int64_t kChannelsOfLongRows = 16;
  const int64_t channels = axes.windows[kChannel].inputs();
  if (loading.reads_index_table && !has_edges_ && channels > 1 && channels < kChannelsOfLongRows &&
      axes.plane_cells() <= INT32_MAX) {
    indices_ = layout.reserve(volume(largest), sizeof(std::int32_t));
  }
  if (loading.mask) masker_.emplace(*loading.mask, largest, layout);
}

Load::Load(const Reduction& reduction, const Axes& axes, const Extents& largest,
           WorkspaceLayout& layout)
    : Load(static_cast<const Loading&>(reduction), axes, largest, layout) {
  if (reduction.divides_on_load) divisors_ = reduction.divisors;
  if (divisors_) divisors_->lay_out(largest, layout);
}

void Load::run(const Inputs& inputs, const Block& cells, Workspace workspace) const {
  if (!has_edges_) {
    SideOperand side;
    if (loading_.takes_indices) side = indices_of(cells.box, workspace);
    if (divisors_) side = divisors_->tabulate(cells.box, workspace);
    return load_elements(inputs, side, cells, workspace);
  }
  for_each_patch(axes_, cells.box, [&](const Patch& patch) {
    if (patch.is_constant) return load_constant(cells.part(patch.box));
    load_elements(patch.view(axes_, inputs),
                  loading_.takes_indices ? patch.indices(axes_) : SideOperand{},
                  cells.part(patch.box), workspace);
  });
}

void Load::load_elements(const Inputs& inputs, const SideOperand& side, const Block& cells,
                         Workspace workspace) const {
  if (volume(cells.box.size) == 0) return;
  const Block src = inputs[loading_.input].part(cells.box);
  const auto& weighing = loading_.weighing;
  // A mask copies the cells that it keeps, which saves a step.
  if (masker_ && !weighing && loading_.load.function == nullptr)
    return masker_->run(inputs, src, cells, workspace);
  loading_.load.apply(src, cells, side);
  if (weighing) {
    // Weights that are broadcast along an axis are converted once, and stay so.
    Box distinct = cells.box;
    for (int axis = 0; axis < kAxes; ++axis) {
      if (inputs.weights.stride[axis] == 0) distinct.size[axis] = 1;
    }
    Block weights = workspace.block(weights_, distinct, sizeof(double));
    weighing->widen.apply(inputs.weights.part(distinct), weights);
    for (int axis = 0; axis < kAxes; ++axis) {
      if (distinct.size[axis] == 1) weights.stride[axis] = 0;
    }
    weighing->multiply.apply(cells, cells, SideOperand::of(weights));
  }
  if (masker_) masker_->run(inputs, cells, cells, workspace);
}

SideOperand Load::indices_of(const Box& box, Workspace workspace) const {
  const SideOperand computed = SideOperand::indices(axes_, box);
  if (!indices_ || volume(box.size) == 0) return computed;
  auto* const table = workspace.items<std::int32_t>(*indices_, volume(box.size));
  table[0] = static_cast<std::int32_t>(computed.offset);
  // Along each axis, from the innermost, the part that is filled doubles until it is whole.
  for (int axis = kChannel; axis >= 0; --axis) {
    const int64_t inner = volume(box.size, axis + 1);
    for (int64_t done = 1; done < box.size[axis]; done *= 2) {
      const auto rise = static_cast<std::int32_t>(done * computed.stride[axis]);
      std::transform(table, table + std::min(done, box.size[axis] - done) * inner,
                     table + done * inner, [rise](std::int32_t index) { return index + rise; });
    }
  }
  return SideOperand::of(workspace.block(*indices_, box, sizeof(std::int32_t)));
}

void Load::load_constant(const Block& cells) const {
  Map load = loading_.load;
  load.constants.count = 0;  // The constant is never missing.
  std::uint64_t element = loading_.pad_bits;
  alignas(kWorkspaceAlignment) std::array<std::byte, kMaxCellBytes * kMaxComponents> bytes{};
  Block cell{.data = bytes.data(), .box = {{}, filled(1)}, .component_stride = kMaxCellBytes};
  load.apply({reinterpret_cast<std::byte*>(&element), cell.box}, cell,
             {.offset = loading_.takes_indices ? -1 : 0});
  cell.box = cells.box;  // With its strides of 0, the one cell stands for them all.
  Map::copy(load.dst).apply(cell, cells);
}

}  // namespace ndpool::cpu
