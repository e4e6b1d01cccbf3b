#include "geometry/sizes.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "ndpool/symbolic.hpp"

namespace ndpool::geometry {
namespace {

using Mode = Padding::Mode;

// What the formulas need of a size beyond + and -.
int64_t quotient(int64_t a, int64_t b) { return floor_div(a, b); }
TDim quotient(const TDim& a, int64_t b) { return a / b; }
int64_t product(int64_t a, int64_t b) { return checked(Int128{a} * b, "the automatic padding"); }
TDim product(const TDim& a, const TDim& b) { return a * b; }

/// The padding that lets ceil(length / stride) windows of `span` fit, and no less than zero.
template <class Size>
Size same_total(const Size& length, int64_t span, int64_t stride) {
  // The cells that follow the start of the last window, from 0 to stride - 1.
  const Size tail = length - 1 - quotient(length - 1, stride) * stride;
  if (span >= stride) return span - 1 - tail;
  if (span == 1) return 0;
  // Symbols have no `max`, but this quotient is 1 exactly where the total would be negative.
  const Size is_negative = quotient(tail + (stride - span), stride);
  return product(span - 1 - tail, 1 - is_negative);
}

/// The `c` for which floor((padded length + c) / stride) windows fit.
int64_t rounding_offset(const Sliding& rule, Rounding rounding) {
  const int64_t all = rule.stride - rule.span() + (rounds_up(rounding) ? rule.stride - 1 : 0);
  if (!drops_last_window(rounding)) return all;
  // Count only the windows that start before the input's end, but drop one at most.
  const int64_t starting_in_time = rule.stride - 1 - rule.after;
  return std::clamp(starting_in_time, all - rule.stride, all);
}

template <class Size>
SlidingSizes<Size> sizes_of(const Sliding& rule, Mode mode, Rounding rounding, const Size& length) {
  const int64_t stride = rule.stride;
  Size before = rule.before;
  Size after = rule.after;
  // Padding that ignores dilation reaches its aim only without any, and only if nothing rounds up.
  const bool is_plain = rule.span() == rule.kernel && rounding == Rounding::floor;

  if (mode == Mode::causal) {
    before = rule.span() - 1;
  } else if (mode == Mode::keep_length) {
    before = after = quotient(product(length - 1, stride - 1) + rule.kernel, 2);
    if (is_plain && (stride > 1 || rule.kernel % 2 == 1)) return {length, before, after};
  } else if (mode != Mode::given) {
    const bool undilated = mode == Mode::same_undilated;
    const Size total = same_total(length, undilated ? rule.kernel : rule.span(), stride);
    before = quotient(total + (mode == Mode::same_lower ? 1 : 0), 2);
    after = total - before;
    if (!undilated || is_plain) return {quotient(length + (stride - 1), stride), before, after};
  }
  return {quotient(length + before + after + rounding_offset(rule, rounding), stride), before,
          after};
}

}  // namespace

SlidingSizes<int64_t> sliding_sizes(const Sliding& rule, Mode mode, Rounding rounding,
                                    int64_t length) {
  // Automatic padding around nothing gives no window, and its formulas assume a cell.
  if (length == 0 && mode != Mode::given) return {0, 0, 0};
  return sizes_of(rule, mode, rounding, length);
}

SlidingSizes<TDim> sliding_sizes(const Sliding& rule, Mode mode, Rounding rounding,
                                 const TDim& length) {
  return sizes_of(rule, mode, rounding, length);
}

}  // namespace ndpool::geometry
