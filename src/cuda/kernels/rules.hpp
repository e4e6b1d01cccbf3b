// Every op is value(combine(prepare(x), ...)). No `combine` depends on the order of its arguments,
// rounding apart, so any kernel can use any rule.
#pragma once

#include "cuda/kernels/arguments.hpp"
#include "cuda/kernels/elements.hpp"

namespace ndpool::cuda {

NDPOOL_HOST_DEVICE float flipped(float x, const Recipe& recipe) {
  return bits_as<float>(bits_as<uint32_t>(x) ^ recipe.flip);
}

/// Max and min.
struct Peak {
  using Cell = float;

  static NDPOOL_HOST_DEVICE Cell identity() { return -INFINITY; }
  static NDPOOL_HOST_DEVICE Cell prepare(float x, int64_t /*index*/, const Recipe& recipe) {
    return flipped(x, recipe);
  }
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) { return max_or_nan(a, b); }
  static NDPOOL_HOST_DEVICE float value(Cell cell, double /*divisor*/, const Recipe& recipe) {
    return flipped(cell, recipe);
  }
};

/// Max and min with indices: the greatest key is the winner.
template <class Index>
struct Winner {
  struct alignas(2 * sizeof(Index)) Cell {
    /// Ordered as the values are, with NaN on top and 0 below them all.
    uint32_t rank;
    /// The index of a NaN, as the last wins, and otherwise its complement.
    Index tie;
  };

  static NDPOOL_HOST_DEVICE Cell identity() { return {0, 0}; }
  static NDPOOL_HOST_DEVICE Cell prepare(float x, Index index, const Recipe& recipe) {
    const auto bits = bits_as<int32_t>(flipped(x, recipe) + 0.0F);  // -0 becomes +0.
    const uint32_t rank = static_cast<uint32_t>(bits ^ (bits >> 31 | INT32_MIN));
    return x != x ? Cell{UINT32_MAX, index} : Cell{rank, ~index};
  }
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) {
    bool wins = false;
    if constexpr (sizeof(Index) == sizeof(uint32_t)) {
      // The ties of one rank have one sign.
      const auto key = [](Cell cell) {
        return uint64_t{cell.rank} << 32 | static_cast<uint32_t>(cell.tie);
      };
      wins = key(a) > key(b);
    } else {
      wins = (a.rank > b.rank) | ((a.rank == b.rank) & (a.tie > b.tie));
    }
    return {wins ? a.rank : b.rank, wins ? a.tie : b.tie};
  }
  static NDPOOL_HOST_DEVICE float value(Cell cell, double /*divisor*/, const Recipe& recipe) {
    const uint32_t bits = cell.rank > INT32_MAX ? cell.rank & INT32_MAX : ~cell.rank;
    return flipped(cell.rank == 0 ? -INFINITY : bits_as<float>(bits), recipe);
  }
  static NDPOOL_HOST_DEVICE Index index(Cell cell) {
    return cell.rank == UINT32_MAX ? cell.tie : ~cell.tie;
  }
};

/// Sums and averages. In double they are exact for integers, cannot overflow and stay accurate for
/// any window; float is for short chains only.
template <class Real>
struct Total {
  using Cell = Real;

  static NDPOOL_HOST_DEVICE Cell identity() { return 0; }
  static NDPOOL_HOST_DEVICE Cell prepare(float x, int64_t /*index*/, const Recipe& /*recipe*/) {
    return x;
  }
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) { return a + b; }
  static NDPOOL_HOST_DEVICE Real value(Cell cell, Real divisor, const Recipe& /*recipe*/) {
    if constexpr (std::is_same_v<Real, double>) {
      return cell / divisor;
    } else {
      // Lanes share the reciprocal, and the remainder makes the quotient correctly rounded.
      const float reciprocal = 1 / divisor;
      const float guess = cell * reciprocal;
      return fmaf(fmaf(-guess, divisor, cell), reciprocal, guess);
    }
  }
};

/// The gradient of max and min: a sum of the gradients whose saved index names the result's cell.
struct Route : Total<float> {};

struct Blend {
  struct alignas(16) Cell {
    double sum;
    float peak;
  };

  static NDPOOL_HOST_DEVICE Cell identity() { return {0, -INFINITY}; }
  static NDPOOL_HOST_DEVICE Cell prepare(float x, int64_t /*index*/, const Recipe& /*recipe*/) {
    return {x, x};
  }
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) {
    return {a.sum + b.sum, max_or_nan(a.peak, b.peak)};
  }
  static NDPOOL_HOST_DEVICE double value(Cell cell, double divisor, const Recipe& recipe) {
    return (1 - recipe.blend) * cell.peak + recipe.blend / divisor * cell.sum;
  }
};

/// Lp and its gradient. Cells are factor * 2^exponent, which no power can overflow.
struct Power {
  struct alignas(16) Cell {
    double factor;
    double exponent;
  };

  static NDPOOL_HOST_DEVICE Cell identity() { return {0, 0}; }
  static NDPOOL_HOST_DEVICE Cell prepare(float x, int64_t /*index*/, const Recipe& recipe) {
    const double size = fabsf(x);
    if (recipe.p == 1 || recipe.p == 2) return {recipe.p == 1 ? size : size * size, 0};
    // Infinity and NaN outweigh every finite cell.
    if (x == 0 || !is_finite(x)) return {size, 1e300};
    return {1, recipe.p * logarithm(size)};
  }
  static NDPOOL_HOST_DEVICE Cell combine(Cell a, Cell b) {
    return a.exponent == b.exponent ? Cell{a.factor + b.factor, a.exponent} : add_unlike(a, b);
  }
  static NDPOOL_HOST_DEVICE double value(Cell sum, double /*divisor*/, const Recipe& recipe) {
    return root(sum, recipe.p);
  }

  static NDPOOL_HOST_DEVICE Cell weight(Cell sum, float gradient, const Recipe& recipe) {
    if (sum.factor == 0) return identity();
    const double power = sum.exponent + logarithm(sum.factor);
    return {gradient, recipe.p == 1 ? 0 : power / recipe.p - power};
  }
  static NDPOOL_HOST_DEVICE double gradient(Cell weights, float x, const Recipe& recipe) {
    if (x == 0 || weights.factor == 0) return 0;
    const double slope = power_of_two(weights.exponent + (recipe.p - 1) * logarithm(fabsf(x)));
    return weights.factor * (x < 0 ? -slope : slope);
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
    if (p == 1 || !(sum.factor > 0 && sum.factor < INFINITY)) return sum.factor;
    return p == 2 ? sqrt(sum.factor) : power_of_two((sum.exponent + logarithm(sum.factor)) / p);
  }
};

}  // namespace ndpool::cuda
