#include "oracle/values.hpp"

#include <cmath>
#include <iomanip>
#include <sstream>

namespace ndpool::oracle {
namespace {

bool is_acceptable(DType dtype, Real exact, Real tolerance, Real actual) {
  if (std::isnan(exact)) return std::isnan(actual);
  if (actual == exact) return true;
  if (std::isinf(exact)) return false;
  if (!is_float(dtype)) {
    const auto rounded = [&](Real bound) {
      return std::clamp(std::rint(bound), lowest(dtype), highest(dtype));
    };
    return rounded(exact - tolerance) <= actual && actual <= rounded(exact + tolerance);
  }
  // Rounding the bounds allows half a unit in the last place, and overflow just where it is due.
  return round_to(dtype, exact - tolerance) <= actual &&
         actual <= round_to(dtype, exact + tolerance);
}

/// The most by which rounding to a float type can have moved a number that became `value`.
Real rounding_error(DType dtype, Real value) {
  if (dtype == DType::float16) return std::abs(value) * 0x1p-11L + 0x1p-25L;
  if (dtype == DType::bfloat16) return std::abs(value) * 0x1p-8L + 0x1p-134L;
  return std::abs(value) * (dtype == DType::float32 ? 0x1p-24L : 0x1p-53L);
}

Dims coordinate_of(int64_t cell, const Shape& shape) {
  Dims coordinate = shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    coordinate[axis] = cell % shape[axis];
    cell /= shape[axis];
  }
  return coordinate;
}

}  // namespace

int64_t cell_count(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t length : shape) count *= length;
  return count;
}

Values Values::filled(DType dtype, const Shape& shape, Real value) {
  return {dtype, shape, std::vector<Real>(cell_count(shape), value)};
}

Expected Expected::exactly(Values values) {
  std::vector<Real> none(values.cells.size());
  return {std::move(values), std::move(none)};
}

std::vector<int64_t> element_offsets(const Layout& layout) {
  if (cell_count(layout.shape()) == 0) return {};
  std::vector<int64_t> offsets{0};
  offsets.reserve(cell_count(layout.shape()));
  for (int axis = layout.rank() - 1; axis >= 0; --axis) {
    const std::size_t inner = offsets.size();
    for (int64_t i = 1; i < layout.shape()[axis]; ++i) {
      const int64_t shift = i * layout.byte_strides()[axis];
      for (std::size_t j = 0; j < inner; ++j) offsets.push_back(offsets[j] + shift);
    }
  }
  return offsets;
}

Values read(const ConstView& view) {
  Values values{view.layout.dtype(), view.layout.shape(), {}};
  values.cells.reserve(cell_count(values.shape));
  for (const int64_t offset : element_offsets(view.layout)) {
    values.cells.push_back(load(values.dtype, static_cast<const std::byte*>(view.data) + offset));
  }
  return values;
}

void write(const Values& values, const View& view) {
  std::size_t cell = 0;
  for (const int64_t offset : element_offsets(view.layout)) {
    store(view.layout.dtype(), values.cells.at(cell++),
          static_cast<std::byte*>(view.data) + offset);
  }
}

std::string difference(const Expected& expected, const Values& actual) {
  const Values& exact = expected.exact;
  std::ostringstream text;
  if (actual.dtype != exact.dtype || actual.shape != exact.shape) {
    text << "got " << name_of(actual.dtype) << ' ' << actual.shape << ", expected "
         << name_of(exact.dtype) << ' ' << exact.shape;
    return text.str();
  }
  int64_t wrong = 0;
  for (std::size_t i = 0; i < exact.cells.size(); ++i) {
    if (is_acceptable(exact.dtype, exact.cells[i], expected.tolerance[i], actual.cells[i]))
      continue;
    if (++wrong > 1) continue;
    text << "at " << coordinate_of(static_cast<int64_t>(i), exact.shape) << " of " << exact.shape
         << std::setprecision(size_of(exact.dtype) == 8 ? 19 : 10) << " got " << actual.cells[i]
         << ", expected " << exact.cells[i] << std::setprecision(2) << " within "
         << expected.tolerance[i];
  }
  if (wrong > 0) text << "; " << wrong << " of " << exact.cells.size() << " cells are wrong";
  for (std::size_t i = 0; i < expected.totals.size() && wrong == 0; ++i) {
    const Total& total = expected.totals[i];
    Real sum = 0;
    Real tolerance = total.tolerance;
    for (const int64_t cell : total.cells) {
      sum += actual.cells[cell];
      tolerance += rounding_error(exact.dtype, actual.cells[cell]);
    }
    // A cell that overflowed has been judged above.
    if (!std::isfinite(sum) || std::abs(sum - total.exact) <= tolerance) continue;
    ++wrong;
    text << "the " << total.cells.size() << " cells that tie with "
         << coordinate_of(total.cells.front(), exact.shape) << " add up to " << sum << ", expected "
         << total.exact;
  }
  return text.str();
}

}  // namespace ndpool::oracle
