#include "cpu/placement.hpp"

#include "core/dtype.hpp"
#include "ops/masks.hpp"

namespace ndpool::cpu {

Placement::Placement(const geometry::Geometry& geometry, const geometry::AxisOrder& order) {
  const Dims pitches = index_pitches(geometry);
  // The channels are never pooled, so their slot stays spare if the innermost axis is.
  int slot = order.empty() || order.front().windows.is_identity() ? kAxes : kChannel;
  for (const auto& [windows, members] : order) {
    axes_.windows[--slot] = windows;
    axes_.index_pitch[slot] = pitches[static_cast<int>(members[0])];
    for (const int64_t axis : members) slots_[axis] = slot;
  }
  // Trivial axes go outermost, where they cost nothing.
  for (int axis = geometry.rank - 1; axis >= 0; --axis) {
    if (is_trivial(geometry.windows[axis])) slots_[axis] = --slot;
  }
}

Block Placement::block(const void* data, const Dims& byte_strides, int64_t cell_bytes,
                       const geometry::Region& region) const {
  Block block;
  block.data = static_cast<std::byte*>(const_cast<void*>(data));
  block.box.size = filled(1);
  for (int axis = 0; axis < byte_strides.size(); ++axis) {
    block.box.set(slots_[axis], region.range(axis));
    block.stride[slots_[axis]] = byte_strides[axis];
  }
  // The stride of a single cell means nothing; make it look contiguous.
  int64_t contiguous = cell_bytes;
  for (int slot = kChannel; slot >= 0; --slot) {
    if (block.box.size[slot] <= 1) block.stride[slot] = contiguous;
    contiguous = block.stride[slot] * block.box.size[slot];
  }
  return block;
}

Block Placement::block(const ConstView& view, const geometry::Region& region) const {
  return block(view.data, view.layout.byte_strides(), bytes_of(view.layout.dtype()), region);
}

InputBlocks Placement::inputs(const ConstView& input, const Masks& masks,
                              const geometry::Region& region) const {
  const auto mask_block = [&](std::string_view name, const std::optional<ConstView>& mask) {
    if (!mask) return Block{};
    return block({mask->data, broadcast(name, mask->layout, region.shape)}, region);
  };
  return {block(input, region), mask_block("where", masks.where),
          mask_block("weights", masks.weights)};
}

}  // namespace ndpool::cpu
