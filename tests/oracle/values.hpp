// Arrays as the oracle sees them, and their comparison with the library's results.
#pragma once

#include <string>
#include <vector>

#include "ndpool/array.hpp"
#include "oracle/elements.hpp"

namespace ndpool::oracle {

using std::int64_t;

int64_t cell_count(const Shape& shape);

/// An array's elements in row-major order, whatever its strides were.
struct Values {
  DType dtype;
  Shape shape;
  std::vector<Real> cells;

  static Values filled(DType dtype, const Shape& shape, Real value = 0);
};

/// What some cells must add up to, where the rules leave open how it is shared among them.
struct Total {
  std::vector<int64_t> cells;
  Real exact = 0;
  Real tolerance = 0;
};

/// The exact result, and how far each cell may stray from it before it is rounded to its type.
struct Expected {
  Values exact;
  std::vector<Real> tolerance;
  std::vector<Total> totals{};

  static Expected exactly(Values values);
};

/// The byte offset of each element, in row-major order.
std::vector<int64_t> element_offsets(const Layout& layout);

Values read(const ConstView& view);
void write(const Values& values, const View& view);

/// Empty if `actual` is acceptable. Otherwise the first wrong coordinate and a count of the rest.
/// All NaNs are alike, and so are both zeros.
std::string difference(const Expected& expected, const Values& actual);

}  // namespace ndpool::oracle
