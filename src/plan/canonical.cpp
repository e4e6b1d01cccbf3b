#include "plan/canonical.hpp"

#include <optional>

#include "core/dtype.hpp"
#include "core/layout.hpp"

namespace ndpool {
namespace {

using cpu::kChannel;
using geometry::Windows;

/// Above this, the cost of starting a row no longer matters, and separate rows can be transposed.
constexpr int64_t kSmallKernel = 4;

/// See `cpu::Axes::index_pitch` and `plane_depth`.
struct PlanePosition {
  int64_t pitch = 0;
  int64_t depth = 0;
};

bool is_trivial(const Windows& windows) { return windows.is_identity() && windows.inputs() == 1; }

std::array<PlanePosition, kMaxRank> plane_positions(const geometry::Geometry& geometry) {
  std::array<PlanePosition, kMaxRank> positions{};
  PlanePosition next{1, 1};
  for (int axis = geometry.rank - 1; axis >= 0; --axis) {
    if (!geometry.pooled[axis] || is_trivial(geometry.windows[axis])) continue;
    positions[axis] = next;
    next = {next.pitch * std::max<int64_t>(geometry.windows[axis].inputs(), 1), next.depth + 1};
  }
  return positions;
}

/// Two axes as one, if their windows allow it.
std::optional<Windows> merged(const Windows& outer, const Windows& inner, bool has_few_channels,
                              bool has_indices) {
  const int64_t length = outer.inputs() * inner.inputs();
  if (outer.is_identity() && inner.is_identity()) return Windows::identity(length);
  // Windows that tile their axis run on from one row or plane into the next.
  const geometry::Sliding& rule = inner.rule();
  if (outer.is_identity() && !has_indices && inner.is_sliding() && inner.outputs() > 1 &&
      rule.kernel <= kSmallKernel && rule.before == 0 && rule.span() <= rule.stride &&
      Int128{inner.outputs()} * rule.stride == inner.inputs()) {
    return Windows::sliding(length, outer.outputs() * inner.outputs(), rule);
  }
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
    *operand = {layout->dtype(), cpu::filled(1), cpu::filled(bytes_of(layout->dtype())),
                layout->element_count() * bytes_of(layout->dtype()) > cpu::kCachedBytes};
  }
  const auto positions = plane_positions(geometry);
  const Dims order = memory_order(*arrays.front().layout);

  int slot = cpu::kAxes;  // The outermost one in use; axes are placed from the innermost out.
  for (int i = order.size() - 1; i >= 0; --i) {
    const auto axis = static_cast<int>(order[i]);
    const Windows& windows = geometry.windows[axis];
    if (is_trivial(windows)) continue;
    const auto [pitch, depth] = has_indices ? positions[axis] : PlanePosition{};

    std::optional<Windows> both;
    if (slot < cpu::kAxes &&
        depth == (axes.plane_depth[slot] == 0 ? 0 : axes.plane_depth[slot] + 1)) {
      const int64_t channels = axes.windows[kChannel].inputs();
      both = merged(windows, axes.windows[slot],
                    slot == kChannel - 1 && channels > 1 && channels < 16, has_indices);
    }
    for (const auto& [layout, operand] : arrays) {
      if (both && layout->shape()[axis] > 1 &&
          layout->byte_strides()[axis] != operand->stride[slot] * operand->size[slot]) {
        both.reset();
      }
    }
    if (both) {
      axes.windows[slot] = *both;
      axes.plane_depth[slot] = depth;
      for (const auto& [layout, operand] : arrays) operand->size[slot] *= layout->shape()[axis];
      continue;
    }

    slot -= slot == cpu::kAxes && !windows.is_identity() ? 2 : 1;
    axes.windows[slot] = windows;
    axes.index_pitch[slot] = pitch;
    axes.plane_depth[slot] = depth;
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
