#include "plan/canonical.hpp"

#include "core/dtype.hpp"
#include "core/layout.hpp"
#include "cpu/placement.hpp"

namespace ndpool {
namespace {

using cpu::kChannel;
using geometry::AxisOrder;
using geometry::Windows;

/// Above this, the cost of starting a row no longer matters, and separate rows can be transposed.
constexpr int64_t kSmallKernel = 4;

/// With fewer channels than this, a pixel does not fill a vector.
constexpr int64_t kVectorChannels = 16;

/// See `cpu::Axes::plane_depth`.
std::array<int64_t, kMaxRank> plane_depths(const geometry::Geometry& geometry) {
  std::array<int64_t, kMaxRank> depths{};
  int64_t depth = 0;
  for (int axis = geometry.rank - 1; axis >= 0; --axis) {
    if (geometry.pooled[axis] && !is_trivial(geometry.windows[axis])) depths[axis] = ++depth;
  }
  return depths;
}

/// `outer` and the last axis of `order` as one, if their windows allow it and it pays.
std::optional<Windows> merged_windows(const Windows& outer, const AxisOrder& order,
                                      bool has_indices) {
  const Windows& inner = order.back().windows;
  // Windows that tile their axis run on from one row or plane into the next.
  const geometry::Sliding& rule = inner.rule();
  if (outer.is_identity() && !inner.is_identity() && !has_indices && inner.is_sliding() &&
      inner.outputs() > 1 && rule.kernel <= kSmallKernel && rule.before == 0 &&
      rule.span() <= rule.stride && Int128{inner.outputs()} * rule.stride == inner.inputs()) {
    return Windows::sliding(outer.inputs() * inner.inputs(), outer.outputs() * inner.outputs(),
                            rule);
  }
  // Kept apart, the outer axis is folded in whole rows, which fill vectors when a pixel does not.
  const Windows& channels = order.front().windows;
  const bool has_few_channels = order.size() == 2 && channels.is_identity() &&
                                channels.inputs() > 1 && channels.inputs() < kVectorChannels;
  if (has_few_channels && !(outer.is_identity() && inner.is_identity())) return std::nullopt;
  return geometry::merge_alike(outer, inner);
}

int64_t length_of(const Layout& layout, const Dims& members) {
  int64_t length = 1;
  for (const int64_t axis : members) length *= layout.shape()[static_cast<int>(axis)];
  return length;
}

/// Whether, in this array, `axis` carries on where the merged `members` end.
bool continues_in(const Layout& layout, const Dims& members, int axis) {
  const Dims& strides = layout.byte_strides();
  return layout.shape()[axis] <= 1 ||
         strides[axis] ==
             Int128{strides[static_cast<int>(members[0])]} * length_of(layout, members);
}

cpu::Operand operand_of(const Layout& layout, const AxisOrder& order,
                        const cpu::Placement& placement) {
  const int64_t element = bytes_of(layout.dtype());
  cpu::Operand operand{layout.dtype(), cpu::filled(1), cpu::filled(element),
                       layout.element_count() * element > cpu::kCachedBytes};
  for (const geometry::MergedAxis& merged : order) {
    const auto innermost = static_cast<int>(merged.members[0]);
    const int slot = placement.slot(innermost);
    operand.size[slot] = length_of(layout, merged.members);
    if (operand.size[slot] > 1) {
      operand.stride[slot] = layout.byte_strides()[innermost];
    } else if (slot < kChannel) {  // The stride of a single cell is made to look contiguous.
      operand.stride[slot] = operand.stride[slot + 1] * operand.size[slot + 1];
    }
  }
  return operand;
}

}  // namespace

cpu::Axes canonicalise(const geometry::Geometry& geometry, std::span<const Binding> arrays,
                       bool has_indices) {
  const auto depths = has_indices ? plane_depths(geometry) : std::array<int64_t, kMaxRank>{};
  const auto merge = [&](int axis, const AxisOrder& inner) -> std::optional<Windows> {
    const Dims& members = inner.back().members;
    // Merged axes of the plane must also follow each other in the order that indices count in.
    const int64_t inner_depth = depths[members[members.size() - 1]];
    if (depths[axis] != (inner_depth == 0 ? 0 : inner_depth + 1)) return std::nullopt;
    for (const Binding& array : arrays) {
      if (!continues_in(*array.layout, members, axis)) return std::nullopt;
    }
    return merged_windows(geometry.windows[axis], inner, has_indices);
  };
  const AxisOrder order = order_axes(geometry, memory_order(*arrays.front().layout), merge);
  const cpu::Placement placement(geometry, order);
  for (const auto& [layout, operand] : arrays) *operand = operand_of(*layout, order, placement);

  cpu::Axes axes = placement.axes();
  if (!has_indices) axes.index_pitch = {};
  for (const geometry::MergedAxis& merged : order) {
    const auto outermost = static_cast<int>(merged.members[merged.members.size() - 1]);
    axes.plane_depth[placement.slot(outermost)] = depths[outermost];
  }
  return axes;
}

}  // namespace ndpool
