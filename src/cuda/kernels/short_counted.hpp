// The counted accumulators of the direct kernel, for the commonest statistics on small windows.
// They take `missing`, `min_count`, `fill_value` and a `dtype` of float32, but no masks, and their
// elements are exact as floats.
#pragma once

#include "cuda/kernels/accumulators.hpp"

namespace ndpool::cuda {

NDPOOL_HOST_DEVICE bool is_missing(float x, const OpParams& params) {
  return x == params.as_floats.missing || (x != x && params.as_floats.skips_nan);
}

/// A plain accumulator beside a count.
template <class Plain>
struct ShortCounted {
  struct Cell {
    typename Plain::Cell plain;
    int32_t count;
  };

  static NDPOOL_HOST_DEVICE Cell identity() { return {Plain::identity(), 0}; }
  static NDPOOL_HOST_DEVICE Cell prepare(float x, int32_t index, const OpParams& params) {
    return is_missing(x, params) ? identity() : Cell{Plain::prepare(x, index, params), 1};
  }
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) {
    return {Plain::combine(a.plain, b.plain), a.count + b.count};
  }
  static NDPOOL_HOST_DEVICE float value(Cell cell, float divisor, const OpParams& params) {
    if (cell.count < params.least_count) return params.as_floats.fill;
    if (params.is_average && params.counts_valid_cells) divisor = static_cast<float>(cell.count);
    return static_cast<float>(Plain::value(cell.plain, divisor, params));
  }
};

/// The variance and the standard deviation, from the sums of the cells' distances from one of them
/// and of their squares. That takes no division for each tap. The subtraction at the end loses at
/// most a factor of the count, which double can spare for a float result.
struct ShortMoments {
  struct Cell {
    float origin;
    int32_t count;
    double distances;
    double squares;
  };

  static NDPOOL_HOST_DEVICE Cell identity() { return {0, 0, 0, 0}; }
  static NDPOOL_HOST_DEVICE Cell prepare(float x, int32_t /*index*/, const OpParams& params) {
    return is_missing(x, params) ? identity() : Cell{x, 1, 0, 0};
  }
  /// A cell that is not finite makes its shift so, even from itself, and the result NaN.
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) {
    const float origin = a.count > 0 ? a.origin : b.origin;
    const double shift = double{b.count > 0 ? b.origin : origin} - origin;
    const double moved = shift * b.count;
    return {origin, a.count + b.count, a.distances + b.distances + moved,
            a.squares + b.squares + shift * (2 * b.distances + moved)};
  }
  static NDPOOL_HOST_DEVICE float value(Cell cell, float /*divisor*/, const OpParams& params) {
    if (cell.count < params.least_count) return params.as_floats.fill;
    const double count = cell.count;
    if (count <= params.ddof) return NAN;
    const double variance =
        (count * cell.squares - cell.distances * cell.distances) / (count * (count - params.ddof));
    return static_cast<float>(params.takes_root ? sqrt(variance) : variance);
  }
};

}  // namespace ndpool::cuda
