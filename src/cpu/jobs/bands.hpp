// Indices count through the pooled axes in the caller's order, which need not be memory's. A band
// is a box whose indices form one interval, so a subtraction places an index within it.
#pragma once

#include "cpu/axes.hpp"
#include "cpu/nest.hpp"

namespace ndpool::cpu {

class Bands {
 public:
  /// Bands of the inputs of `axes` with about `budget_cells` cells, or more if windows need it.
  Bands(const Axes& axes, int64_t budget_cells);

  [[nodiscard]] const Extents& size() const { return size_; }

  /// The indices within `band`.
  [[nodiscard]] geometry::Range interval(const Box& band) const;

  /// The stride per index of an array with these strides; 0 if it has no single one.
  [[nodiscard]] int64_t stride_per_index(const Extents& strides) const;

  /// Strides for a dense `band` under which each step of an index is the same number of bytes.
  [[nodiscard]] Extents dense_strides(const Extents& band, int64_t cell_bytes) const;

  /// Loops that visit the outputs of each plane in row-major order. The last operand is a band:
  /// it stays at the start of the current plane.
  [[nodiscard]] Nest<3> nest(const Extents& outputs, const Extents& first, const Extents& second,
                             const Extents& band) const;

 private:
  /// Shortens an axis, but not below `least`, until the band has about `budget_cells`.
  void cut(int axis, int64_t least, int64_t budget_cells, int64_t granule = 1);
  void cut_plane(const Axes& axes, int64_t budget_cells);

  Extents index_pitch_;
  Extents inputs_;
  /// Other axes, then the plane's in index order, then the channels if they are not among those.
  std::array<int, kAxes> order_{};
  Extents size_;
};

}  // namespace ndpool::cpu
