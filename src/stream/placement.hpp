// Puts an array's axes where the engine expects them. Unlike a plan it merges none, so that any
// region of the array is still a box.
#pragma once

#include "cpu/axes.hpp"
#include "geometry/region.hpp"

namespace ndpool::stream {

using geometry::Region;

class Placement {
 public:
  /// `order` lists the axes from outermost to innermost in memory.
  Placement(const geometry::Geometry& geometry, const Dims& order);

  [[nodiscard]] const cpu::Axes& axes() const { return axes_; }
  [[nodiscard]] int slot(int axis) const { return slots_[axis]; }

  /// The cells of `region`, of which the first is at `data`.
  [[nodiscard]] cpu::Block block(const void* data, const Dims& byte_strides, int64_t cell_bytes,
                                 const Region& region) const;
  /// `view` holds `region` from its first element on. An absent view gives a block without data.
  [[nodiscard]] cpu::Block block(const ConstView& view, const Region& region) const;

 private:
  cpu::Axes axes_;
  std::array<int, kMaxRank> slots_{};
};

/// Strides for planning, which no kernel can use in place. Blocks may then have any.
inline constexpr cpu::Extents kAnyStrides = cpu::filled(0);

}  // namespace ndpool::stream
