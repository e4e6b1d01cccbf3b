// The only place that knows the output length and automatic padding of a sliding axis. One set of
// formulas serves numbers and symbols.
#pragma once

#include "geometry/windows.hpp"
#include "ndpool/spec.hpp"

namespace ndpool {

class TDim;

namespace geometry {

constexpr bool rounds_up(Rounding rounding) {
  return rounding == Rounding::ceil || rounding == Rounding::ceil_keep;
}

constexpr bool drops_last_window(Rounding rounding) {
  return rounding == Rounding::ceil || rounding == Rounding::floor_drop;
}

constexpr bool ignores_dilation(Padding::Mode mode) {
  return mode == Padding::Mode::same_undilated || mode == Padding::Mode::keep_length;
}

template <class Size>
struct SlidingSizes {
  /// Below 1 if no window fits.
  Size outputs;
  Size before;
  Size after;
};

/// The padding in `rule` counts only if `mode` is `given`.
SlidingSizes<std::int64_t> sliding_sizes(const Sliding& rule, Padding::Mode mode, Rounding rounding,
                                         std::int64_t length);
SlidingSizes<TDim> sliding_sizes(const Sliding& rule, Padding::Mode mode, Rounding rounding,
                                 const TDim& length);

}  // namespace geometry
}  // namespace ndpool
