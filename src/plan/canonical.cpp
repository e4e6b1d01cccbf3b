#include "plan/canonical.hpp"

#include <optional>

#include "core/dtype.hpp"
#include "core/layout.hpp"

namespace ndpool {
namespace {

using cpu::kChannel;
using geometry::Windows;

Dims index_pitches(const geometry::Geometry& geometry) {
  Dims pitches = geometry.output_shape();
  int64_t pitch = 1;
  for (int axis = geometry.rank - 1; axis >= 0; --axis) {
    pitches[axis] = geometry.pooled[axis] ? pitch : 0;
    if (geometry.pooled[axis]) pitch *= std::max<int64_t>(geometry.windows[axis].inputs(), 1);
  }
  return pitches;
}

/// Two axes as one, if their windows allow it.
std::optional<Windows> merged(const Windows& outer, const Windows& inner, bool has_few_channels) {
  const int64_t length = outer.inputs() * inner.inputs();
  if (outer.is_identity() && inner.is_identity()) return Windows::identity(length);
  // Apart, the outer axis is folded in whole rows, which fill vectors when a pixel does not.
  if (outer.is_global() && inner.is_global() && !has_few_channels)
    return Windows::adaptive(length, 1);
  return std::nullopt;
}

}  // namespace

cpu::Axes canonicalise(const geometry::Geometry& geometry, std::span<const Binding> arrays,
                       bool has_indices) {
  cpu::Axes axes;
  for (const auto& [layout, operand] : arrays) {
    *operand = {layout->dtype(), cpu::filled(1), cpu::filled(bytes_of(layout->dtype()))};
  }
  const Dims pitches = index_pitches(geometry);
  const Dims order = memory_order(*arrays.front().layout);

  int slot = cpu::kAxes;  // The outermost one in use; axes are placed from the innermost out.
  for (int i = order.size() - 1; i >= 0; --i) {
    const auto axis = static_cast<int>(order[i]);
    const Windows& windows = geometry.windows[axis];
    if (windows.is_identity() && windows.inputs() == 1) continue;
    const int64_t pitch = has_indices ? pitches[axis] : 0;

    std::optional<Windows> both;
    if (slot < cpu::kAxes && pitch == axes.index_pitch[slot] * axes.windows[slot].inputs()) {
      const int64_t channels = axes.windows[kChannel].inputs();
      both = merged(windows, axes.windows[slot],
                    slot == kChannel - 1 && channels > 1 && channels < 16);
    }
    for (const auto& [layout, operand] : arrays) {
      if (both && layout->shape()[axis] > 1 &&
          layout->byte_strides()[axis] != operand->stride[slot] * operand->size[slot]) {
        both.reset();
      }
    }
    if (both) {
      axes.windows[slot] = *both;
      for (const auto& [layout, operand] : arrays) operand->size[slot] *= layout->shape()[axis];
      continue;
    }

    slot -= slot == cpu::kAxes && !windows.is_identity() ? 2 : 1;
    axes.windows[slot] = windows;
    axes.index_pitch[slot] = pitch;
    for (const auto& [layout, operand] : arrays) {
      operand->size[slot] = layout->shape()[axis];
      // The stride of a single cell means nothing; make it look contiguous.
      const int64_t contiguous = slot == kChannel
                                     ? operand->stride[slot]
                                     : operand->stride[slot + 1] * operand->size[slot + 1];
      operand->stride[slot] = operand->size[slot] > 1 ? layout->byte_strides()[axis] : contiguous;
    }
  }
  return axes;
}

}  // namespace ndpool
