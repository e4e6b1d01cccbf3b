// Puts an array's axes in the slots where the engine expects them: see block.hpp.
#pragma once

#include "cpu/axes.hpp"
#include "cpu/inputs.hpp"
#include "geometry/axis_order.hpp"
#include "geometry/region.hpp"
#include "ndpool/masks.hpp"

namespace ndpool::cpu {

class Placement {
 public:
  Placement(const geometry::Geometry& geometry, const geometry::AxisOrder& order);
  /// Merges no axes, so that any region of the array is still a box. `memory_order` lists the axes
  /// from outermost to innermost.
  static Placement unmerged(const geometry::Geometry& geometry, const Dims& memory_order) {
    return {geometry, order_axes(geometry, memory_order)};
  }

  [[nodiscard]] const Axes& axes() const { return axes_; }
  [[nodiscard]] int slot(int axis) const { return slots_[axis]; }

  // These three are for a placement that is unmerged.

  /// The cells of `region`, of which the first is at `data`.
  [[nodiscard]] Block block(const void* data, const Dims& byte_strides, int64_t cell_bytes,
                            const geometry::Region& region) const;
  /// `view` holds `region` from its first element on. An absent view gives a block without data.
  [[nodiscard]] Block block(const ConstView& view, const geometry::Region& region) const;
  /// The same for an input and the masks that broadcast to it.
  [[nodiscard]] InputBlocks inputs(const ConstView& input, const Masks& masks,
                                   const geometry::Region& region) const;

 private:
  Axes axes_;
  std::array<int, kMaxRank> slots_{};
};

}  // namespace ndpool::cpu
