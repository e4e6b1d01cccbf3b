// Every op is value(combine(prepare(x), ...)). No `combine` depends on the order of its arguments,
// rounding apart, so any kernel can use any accumulator. An accumulator reads its elements as its
// `Number`. Those that gather.hpp sums gradients in also have `scaled`, and `gradient`, which
// finishes the sum for an input cell x.
#pragma once

#include "cuda/kernels/arguments.hpp"
#include "cuda/kernels/elements.hpp"

namespace ndpool::cuda {

/// Reverses the order of numbers for a min, and is its own inverse.
NDPOOL_HOST_DEVICE float flipped(float x, const OpParams& params) {
  return bits_as<float>(bits_as<uint32_t>(x) ^ params.flip);
}
NDPOOL_HOST_DEVICE double flipped(double x, const OpParams& params) {
  return params.flip != 0 ? -x : x;
}
NDPOOL_HOST_DEVICE int64_t flipped(int64_t x, const OpParams& params) {
  return x ^ static_cast<int64_t>(params.integer_flip);
}

/// Max and min.
template <class T>
struct Max {
  using Number = T;
  using Cell = T;

  static NDPOOL_HOST_DEVICE Cell identity() {
    if constexpr (std::is_integral_v<T>) {
      return INT64_MIN;
    } else {
      return -INFINITY;
    }
  }
  static NDPOOL_HOST_DEVICE Cell prepare(T x, int64_t /*index*/, const OpParams& params) {
    return flipped(x, params);
  }
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) { return max_or_nan(a, b); }
  static NDPOOL_HOST_DEVICE T value(Cell cell, double /*divisor*/, const OpParams& params) {
    return flipped(cell, params);
  }
};

/// Max and min with indices.
template <class T>
struct Argmax {
  using Number = T;
  struct alignas(16) Cell {
    T largest;
    /// An empty cell and a constant have -1, which loses every tie.
    int64_t index;
  };

  static NDPOOL_HOST_DEVICE Cell identity() { return {Max<T>::identity(), -1}; }
  static NDPOOL_HOST_DEVICE Cell prepare(T x, int64_t index, const OpParams& params) {
    return {flipped(x, params), index};
  }
  /// The first extreme wins a tie, and the last NaN wins among NaNs.
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) {
    const bool is_first = static_cast<uint64_t>(a.index) < static_cast<uint64_t>(b.index);
    const bool is_last = a.index > b.index;
    const bool wins = (a.largest > b.largest) | ((a.largest == b.largest) & is_first) |
                      ((a.largest != a.largest) & ((b.largest == b.largest) | is_last));
    return {wins ? a.largest : b.largest, wins ? a.index : b.index};
  }
  static NDPOOL_HOST_DEVICE T value(Cell cell, double /*divisor*/, const OpParams& params) {
    return flipped(cell.largest, params);
  }
  static NDPOOL_HOST_DEVICE int64_t index(Cell cell) { return cell.index; }
};

/// The same for floats whose indices have 32 bits, in half the registers. The greatest key wins.
struct KeyedArgmax {
  using Number = float;
  struct alignas(8) Cell {
    /// Ordered as the values are, with NaN on top and 0 below them all.
    uint32_t rank;
    /// The index of a NaN, as the last wins, and otherwise its complement.
    int32_t tie;
  };

  static NDPOOL_HOST_DEVICE Cell identity() { return {0, 0}; }
  static NDPOOL_HOST_DEVICE Cell prepare(float x, int32_t index, const OpParams& params) {
    const auto bits = bits_as<int32_t>(flipped(x, params) + 0.0F);  // -0 becomes +0.
    const auto rank = static_cast<uint32_t>(bits ^ (bits >> 31 | INT32_MIN));
    return x != x ? Cell{UINT32_MAX, index} : Cell{rank, ~index};
  }
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) {
    // The ties of one rank have one sign.
    const auto key = [](Cell cell) {
      return uint64_t{cell.rank} << 32 | static_cast<uint32_t>(cell.tie);
    };
    const bool wins = key(a) > key(b);
    return {wins ? a.rank : b.rank, wins ? a.tie : b.tie};
  }
  static NDPOOL_HOST_DEVICE float value(Cell cell, double /*divisor*/, const OpParams& params) {
    const uint32_t bits = cell.rank > INT32_MAX ? cell.rank & INT32_MAX : ~cell.rank;
    return flipped(cell.rank == 0 ? -INFINITY : bits_as<float>(bits), params);
  }
  static NDPOOL_HOST_DEVICE int32_t index(Cell cell) {
    return cell.rank == UINT32_MAX ? cell.tie : ~cell.tie;
  }
};

/// Sums and averages, each in a cell that cannot overflow.
template <class Number>
struct Total;

/// In double, bytes stay exact and floats stay accurate for any window.
template <>
struct Total<float> {
  using Number = float;
  using Cell = double;

  static NDPOOL_HOST_DEVICE Cell identity() { return 0; }
  static NDPOOL_HOST_DEVICE Cell prepare(float x, int64_t /*index*/, const OpParams& /*params*/) {
    return x;
  }
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) { return a + b; }
  static NDPOOL_HOST_DEVICE Cell divided(Cell cell, double divisor) { return cell / divisor; }
  static NDPOOL_HOST_DEVICE double value(Cell cell, double divisor, const OpParams& /*params*/) {
    return divided(cell, divisor);
  }
};

/// A second sum of the terms, scaled down, stands in if the first overflows.
template <>
struct Total<double> {
  using Number = double;
  struct alignas(16) Cell {
    double sum;
    double scaled;
  };

  static NDPOOL_HOST_DEVICE Cell identity() { return {0, 0}; }
  static NDPOOL_HOST_DEVICE Cell prepare(double x, int64_t /*index*/, const OpParams& /*params*/) {
    return {x, x * 0x1p-64};
  }
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) {
    return {a.sum + b.sum, a.scaled + b.scaled};
  }
  static NDPOOL_HOST_DEVICE Cell divided(Cell cell, double divisor) {
    return {cell.sum / divisor, cell.scaled / divisor};
  }
  static NDPOOL_HOST_DEVICE double value(Cell cell, double divisor, const OpParams& /*params*/) {
    const bool overflowed = !is_finite(cell.sum);
    return (overflowed ? cell.scaled : cell.sum) / divisor * (overflowed ? 0x1p64 : 1);
  }

  static NDPOOL_HOST_DEVICE Cell scaled(Cell cell, double factor) {
    return {cell.sum * factor, cell.scaled * factor};
  }
  static NDPOOL_HOST_DEVICE double gradient(Cell shares, double /*x*/, const OpParams& params) {
    return value(shares, 1, params);
  }
};

template <>
struct Total<int64_t> {
  using Number = int64_t;
  __extension__ using Cell = __int128;

  static NDPOOL_HOST_DEVICE Cell identity() { return 0; }
  static NDPOOL_HOST_DEVICE Cell prepare(int64_t x, int64_t /*index*/, const OpParams& params) {
    return params.source == DType::uint64 ? Cell{static_cast<uint64_t>(x)} : Cell{x};
  }
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) { return a + b; }
  /// A sum wraps. An average rounds half to even, and saturates.
  static NDPOOL_HOST_DEVICE int64_t value(Cell sum, int64_t divisor, const OpParams& params) {
    if (!params.is_average) return static_cast<int64_t>(sum);
    const Cell size = divisor < 0 ? -Cell{divisor} : divisor;
    const Cell dividend = sum < 0 ? -sum : sum;
    Cell average = dividend / size;
    if (2 * (dividend - average * size) + (average & 1) > size) ++average;
    if ((sum < 0) != (divisor < 0)) average = -average;
    return static_cast<int64_t>(
        greater<Cell>(lesser<Cell>(average, params.dest.highest), params.dest.lowest));
  }
};

/// Sums in float, which is accurate for short chains only and can overflow.
struct ShortTotal {
  using Cell = float;

  static NDPOOL_HOST_DEVICE Cell identity() { return 0; }
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) { return a + b; }
  static NDPOOL_HOST_DEVICE float value(Cell cell, float divisor, const OpParams& /*params*/) {
    return quotient(cell, divisor, 1 / divisor);  // Lanes share the reciprocal.
  }
};

/// The gradient of max and min: a sum of the gradients whose saved index names the result's cell.
struct Route : ShortTotal {};

template <class T>
struct Blend {
  using Number = T;
  struct alignas(16) Cell {
    typename Total<T>::Cell sum;
    T largest;
  };

  static NDPOOL_HOST_DEVICE Cell identity() { return {Total<T>::identity(), Max<T>::identity()}; }
  static NDPOOL_HOST_DEVICE Cell prepare(T x, int64_t index, const OpParams& params) {
    return {Total<T>::prepare(x, index, params), x};
  }
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) {
    return {Total<T>::combine(a.sum, b.sum), max_or_nan(a.largest, b.largest)};
  }
  static NDPOOL_HOST_DEVICE double value(Cell cell, double divisor, const OpParams& params) {
    return (1 - params.blend) * cell.largest +
           params.blend * Total<T>::value(cell.sum, divisor, params);
  }
};

/// Lp and its gradient. Cells are factor * 2^exponent, which no power can overflow.
struct Power {
  using Number = double;
  struct alignas(16) Cell {
    double factor;
    double exponent;
  };

  static NDPOOL_HOST_DEVICE Cell identity() { return {0, 0}; }
  static NDPOOL_HOST_DEVICE Cell prepare(double x, int64_t /*index*/, const OpParams& params) {
    const double size = fabs(x);
    // Squares of this size, and their sums, are far within the range of a double.
    const bool is_moderate = (size < 0x1p400 && size > 0x1p-400) || size == 0;
    if ((params.p == 1 || params.p == 2) && is_moderate)
      return {params.p == 1 ? size : size * size, 0};
    // Infinity and NaN outweigh every finite cell.
    if (x == 0 || !is_finite(x)) return {size, 1e300};
    return {1, params.p * logarithm(size)};
  }
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) {
    return a.exponent == b.exponent ? Cell{a.factor + b.factor, a.exponent} : add_unlike(a, b);
  }
  static NDPOOL_HOST_DEVICE double value(Cell sum, double /*divisor*/, const OpParams& params) {
    return root(sum, params.p);
  }

  /// A window's gradient times norm^(1 - p).
  static NDPOOL_HOST_DEVICE Cell share(Cell sum, double gradient, const OpParams& params) {
    if (sum.factor == 0) return identity();
    const double power = sum.exponent + logarithm(sum.factor);
    return {gradient, params.p == 1 ? 0 : power / params.p - power};
  }
  static NDPOOL_HOST_DEVICE Cell scaled(Cell cell, double factor) {
    return {cell.factor * factor, cell.exponent};
  }
  /// The shares times sign(x) |x|^(p - 1).
  static NDPOOL_HOST_DEVICE double gradient(Cell shares, double x, const OpParams& params) {
    if (x == 0 || shares.factor == 0) return 0;
    const double slope = power_of_two(shares.exponent + (params.p - 1) * logarithm(fabs(x)));
    return shares.factor * (x < 0 ? -slope : slope);
  }

 private:
  static NDPOOL_HOST_DEVICE_RARE double logarithm(double x) { return log2(x); }
  static NDPOOL_HOST_DEVICE_RARE double power_of_two(double x) { return exp2(x); }

  static NDPOOL_HOST_DEVICE_RARE Cell add_unlike(Cell a, Cell b) {
    if (a.factor == 0 || b.factor == 0) return a.factor == 0 ? b : a;
    const Cell large = a.exponent > b.exponent ? a : b;
    const Cell small = a.exponent > b.exponent ? b : a;
    return {large.factor + small.factor * power_of_two(small.exponent - large.exponent),
            large.exponent};
  }

  static NDPOOL_HOST_DEVICE_RARE double root(Cell sum, double p) {
    if (!(sum.factor > 0 && sum.factor < INFINITY)) return sum.factor;
    if (sum.exponent == 0 && (p == 1 || p == 2)) return p == 1 ? sum.factor : sqrt(sum.factor);
    return power_of_two((sum.exponent + logarithm(sum.factor)) / p);
  }
};

/// The gradient of the variance and of its root. A cell is the function `weight * (x - origin) -
/// moment`, which is the form of any sum of `weight * (x - mean)` over windows.
struct Deviations {
  struct Cell {
    double weight;
    double origin;
    double moment;
  };
  /// Elements are multiplied by this, so that no difference of finite means overflows.
  static constexpr double kScale = 0.25;

  static NDPOOL_HOST_DEVICE Cell identity() { return {0, 0, 0}; }
  /// The heavier side keeps its origin, so that a far mean with little weight cannot swamp the
  /// others in rounding errors.
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) {
    const bool keeps_a = fabs(a.weight) >= fabs(b.weight);
    const double moved = (keeps_a ? b.weight : -a.weight) * (b.origin - a.origin);
    return {a.weight + b.weight, keeps_a ? a.origin : b.origin, a.moment + b.moment + moved};
  }
  static NDPOOL_HOST_DEVICE Cell scaled(Cell cell, double factor) {
    return {cell.weight * factor, cell.origin, cell.moment * factor};
  }
  static NDPOOL_HOST_DEVICE double gradient(Cell shares, double x, const OpParams& /*params*/) {
    // A cell that no window holds has no gradient, even if it is NaN.
    return (shares.weight == 0 ? 0 : shares.weight * (x * kScale - shares.origin)) - shares.moment;
  }
};

}  // namespace ndpool::cuda
