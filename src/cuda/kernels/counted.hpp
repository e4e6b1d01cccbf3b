// Counted accumulators, which also count the valid cells of a window. They take an `InputCell` of
// any type, so each serves every type and every keyword; the plain ones of accumulators.hpp serve
// the common cases faster.
//
// Beside what any accumulator has, each has `count`, and `has_result` for the windows that do not
// give the fill value. The gradient of an op is a sum of its windows' `share`s, over the windows
// that hold a cell.
#pragma once

#include "cuda/kernels/accumulators.hpp"
#include "cuda/kernels/input.hpp"

namespace ndpool::cuda {

template <class Accumulator>
inline constexpr bool kIsCounted = requires {
  Accumulator::count(Accumulator::identity());
};

/// A plain accumulator beside a count.
template <class Plain>
struct Counted {
  struct Cell {
    typename Plain::Cell plain;
    int64_t count;
  };

  static NDPOOL_HOST_DEVICE Cell identity() { return {Plain::identity(), 0}; }
  static NDPOOL_HOST_DEVICE Cell prepare(const InputCell& cell, const OpParams& params) {
    if constexpr (std::is_integral_v<typename Plain::Number>) {
      return {Plain::prepare(integer_of(params.input.type, cell.bits), cell.index, params), 1};
    } else {
      return {Plain::prepare(real_of(params.input.type, cell.bits), cell.index, params), 1};
    }
  }
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) {
    return {Plain::combine(a.plain, b.plain), a.count + b.count};
  }
  static NDPOOL_HOST_DEVICE int64_t count(Cell cell) { return cell.count; }
  static NDPOOL_HOST_DEVICE bool has_result(Cell cell, const OpParams& params) {
    return cell.count >= params.least_count;
  }
  static NDPOOL_HOST_DEVICE auto value(Cell cell, int64_t divisor, const OpParams& params) {
    return Plain::value(cell.plain, divisor, params);
  }
};

template <class T>
struct CountedArgmax : Counted<Argmax<T>> {
  static NDPOOL_HOST_DEVICE int64_t index(typename Counted<Argmax<T>>::Cell cell) {
    return Argmax<T>::index(cell.plain);
  }
};

struct CountedTotal : Counted<Total<double>> {
  static NDPOOL_HOST_DEVICE double share(Cell /*cell*/, double gradient, int64_t divisor,
                                         const OpParams& /*params*/) {
    return gradient / static_cast<double>(divisor);
  }
};

struct CountedPower : Counted<Power> {
  static NDPOOL_HOST_DEVICE Power::Cell share(Cell cell, double gradient, int64_t /*divisor*/,
                                              const OpParams& params) {
    return Power::share(cell.plain, gradient, params);
  }
};

/// The weighted average.
struct Weighted {
  struct Cell {
    double products;
    double weights;
    int64_t count;
  };

  static NDPOOL_HOST_DEVICE Cell identity() { return {0, 0, 0}; }
  static NDPOOL_HOST_DEVICE Cell prepare(const InputCell& cell, const OpParams& params) {
    return {cell.weight * real_of(params.input.type, cell.bits), cell.weight, 1};
  }
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) {
    return {a.products + b.products, a.weights + b.weights, a.count + b.count};
  }
  static NDPOOL_HOST_DEVICE int64_t count(Cell cell) { return cell.count; }
  static NDPOOL_HOST_DEVICE bool has_result(Cell cell, const OpParams& params) {
    if (cell.count < params.least_count || cell.weights == 0) return false;
    const double mean = cell.products / cell.weights;
    return params.dest.is_float || mean == mean;  // No integer is NaN.
  }
  static NDPOOL_HOST_DEVICE double value(Cell cell, int64_t /*divisor*/,
                                         const OpParams& /*params*/) {
    return cell.products / cell.weights;
  }
  /// A cell then multiplies the sum of its shares by its own weight.
  static NDPOOL_HOST_DEVICE double share(Cell cell, double gradient, int64_t /*divisor*/,
                                         const OpParams& /*params*/) {
    return gradient / cell.weights;
  }
};

/// The variance and the standard deviation: the count, the mean and the sum of squared deviations,
/// merged as Chan, Golub and LeVeque do. The mean is `origin + offset`, where the origin is one of
/// the cells, so accuracy does not depend on the data's distance from zero.
struct Moments {
  struct alignas(16) Cell {
    double count;
    double origin;
    double offset;
    double squares;
  };

  static NDPOOL_HOST_DEVICE Cell identity() { return {0, 0, 0, 0}; }
  static NDPOOL_HOST_DEVICE Cell prepare(const InputCell& cell, const OpParams& params) {
    const ElementType& type = params.input.type;
    // A double holds a 64-bit integer exactly once its low bits are taken apart. The offset then
    // keeps what the rounded sum of the two parts loses.
    const uint64_t low_bits = !type.is_float && type.bytes == 8 ? cell.bits & 0x7FF : 0;
    const double high = real_of(type, cell.bits - low_bits) * Deviations::kScale;
    const double low = static_cast<uint32_t>(low_bits) * Deviations::kScale;
    const double origin = high + low;
    // An infinite cell makes the offset NaN, and the squares with it.
    const double offset = low - (origin - high);
    return {1, origin, offset, fabs(offset) * 0};
  }
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) {
    if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
    const double count = a.count + b.count;
    const double distance = (b.origin - a.origin) + (b.offset - a.offset);
    const double step = distance * (b.count / count);
    return {count, a.origin, a.offset + step, a.squares + b.squares + step * a.count * distance};
  }
  static NDPOOL_HOST_DEVICE int64_t count(Cell cell) { return static_cast<int64_t>(cell.count); }
  static NDPOOL_HOST_DEVICE bool has_result(Cell cell, const OpParams& params) {
    return count(cell) >= params.least_count;
  }
  static NDPOOL_HOST_DEVICE double value(Cell cell, int64_t /*divisor*/, const OpParams& params) {
    constexpr double kUnscale = 1 / Deviations::kScale;
    const double freedom = cell.count - params.ddof;
    if (freedom <= 0) return NAN;
    const double variance = cell.squares / freedom;
    return params.takes_root ? sqrt(variance) * kUnscale : variance * (kUnscale * kUnscale);
  }
  /// A window passes `weight * (x - mean)` to each of its cells x. The weight is
  /// 2 * gradient / (count - ddof) for the variance, and that over twice the result for its root.
  static NDPOOL_HOST_DEVICE Deviations::Cell share(Cell cell, double gradient, int64_t /*divisor*/,
                                                   const OpParams& params) {
    const double freedom = cell.count - params.ddof;
    if (freedom <= 0) return Deviations::identity();
    const double divisor =
        freedom * (params.takes_root ? sqrt(cell.squares / freedom) : Deviations::kScale / 2);
    if (divisor == 0) return Deviations::identity();
    const double weight = gradient / divisor;
    return {weight, cell.origin, weight * cell.offset};
  }
};

}  // namespace ndpool::cuda
