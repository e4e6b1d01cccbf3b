// Kernels count indices within a plane. This recounts them from another base, in place.
#pragma once

#include <cstddef>

#include "geometry/resolve.hpp"

namespace ndpool {

class IndexRebase {
 public:
  /// `base` is not `plane`. Throws `Error` if the indices' type cannot count the whole input.
  IndexRebase(IndexBase base, const geometry::Geometry& geometry, const Layout& indices);

  /// Leaves -1 as it is. `origin` is where the indices start, if they are a part of the whole.
  void run(void* indices, const Dims& origin = {}) const;

 private:
  template <class Index>
  void run_from_axis(int position, std::byte* first, std::int64_t plane_start) const;
  [[nodiscard]] std::int64_t column_major(std::int64_t index) const;

  Layout indices_;
  /// The axes of `indices_`, from outermost to innermost in memory.
  Dims order_;
  /// How far a step along each axis moves the plane's start: 0 for the pooled ones.
  Dims plane_pitches_;
  /// The input's pooled lengths, last first. Empty if planes stay row-major.
  Dims reversed_lengths_;
};

}  // namespace ndpool
