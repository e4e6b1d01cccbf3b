// The `where`, the `weights` and the segments of a problem, read-only between guard pages.
#pragma once

#include <deque>

#include "engine/guarded.hpp"
#include "engine/problem.hpp"
#include "oracle/valid_cells.hpp"

namespace ndpool::test {

class MaskArrays {
 public:
  /// The same problem always gives the same contents.
  explicit MaskArrays(const Problem& problem);

  [[nodiscard]] const Masks& views() const { return views_; }
  [[nodiscard]] const oracle::MaskValues& values() const { return values_; }
  /// `buffers` with the masks' addresses.
  [[nodiscard]] Buffers added_to(Buffers buffers) const;

 private:
  ConstView add(const Layout& layout, const oracle::Values& values, Random& random);

  std::deque<GuardedArray> arrays_;
  Masks views_;
  Buffers bounds_;
  oracle::MaskValues values_;
};

}  // namespace ndpool::test
