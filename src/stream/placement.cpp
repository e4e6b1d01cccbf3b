#include "stream/placement.hpp"

#include "core/dtype.hpp"

namespace ndpool::stream {

Placement::Placement(const geometry::Geometry& geometry, const Dims& order) {
  // Axes that hold one cell go outermost, where they cost nothing.
  Dims sorted;
  for (const bool trivial : {true, false}) {
    for (const int64_t axis : order) {
      const geometry::Windows& windows = geometry.windows[axis];
      if ((windows.is_identity() && windows.inputs() == 1) == trivial) sorted.push_back(axis);
    }
  }
  int slot = cpu::kAxes;
  for (int i = sorted.size() - 1; i >= 0; --i) {
    const geometry::Windows& windows = geometry.windows[sorted[i]];
    slot -= slot == cpu::kAxes && !windows.is_identity() ? 2 : 1;
    slots_[sorted[i]] = slot;
    axes_.windows[slot] = windows;
  }
  int64_t pitch = 1;
  for (int axis = geometry.rank - 1; axis >= 0; --axis) {
    if (!geometry.pooled[axis]) continue;
    axes_.index_pitch[slots_[axis]] = pitch;
    pitch = saturating_product(pitch, std::max<int64_t>(geometry.windows[axis].inputs(), 1));
  }
}

cpu::Block Placement::block(const void* data, const Dims& byte_strides, int64_t cell_bytes,
                            const Region& region) const {
  cpu::Block block;
  block.data = static_cast<std::byte*>(const_cast<void*>(data));
  block.box.size = cpu::filled(1);
  for (int axis = 0; axis < byte_strides.size(); ++axis) {
    block.box.set(slots_[axis], region.range(axis));
    block.stride[slots_[axis]] = byte_strides[axis];
  }
  // The stride of a single cell means nothing; make it look contiguous.
  int64_t contiguous = cell_bytes;
  for (int slot = cpu::kChannel; slot >= 0; --slot) {
    if (block.box.size[slot] <= 1) block.stride[slot] = contiguous;
    contiguous = block.stride[slot] * block.box.size[slot];
  }
  return block;
}

cpu::Block Placement::block(const ConstView& view, const Region& region) const {
  return block(view.data, view.layout.byte_strides(), bytes_of(view.layout.dtype()), region);
}

}  // namespace ndpool::stream
