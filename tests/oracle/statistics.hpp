// What the results in oracle.cpp and the gradients in gradients.cpp both need to know of a window.
#pragma once

#include <cmath>

#include "oracle/oracle.hpp"

namespace ndpool::oracle {

/// The error that the rules allow an op, and its gradient, when its result has a given type.
class Tolerance {
 public:
  Tolerance(Op op, DType result) {
    if (result == DType::float64) {
      relative_ = measures_spread(op) ? 1e-9L : 1e-12L;
      smallest_ = std::numeric_limits<double>::denorm_min();
    } else {
      relative_ = measures_spread(op) ? 1e-4L : 1e-5L;
      smallest_ = std::numeric_limits<float>::denorm_min();
    }
  }

  [[nodiscard]] Real of(Real magnitude) const {
    // The second term is for steps that pass through subnormal numbers.
    return magnitude == 0 ? 0 : relative_ * magnitude + 2 * smallest_;
  }

 private:
  Real relative_;
  Real smallest_;
};

/// The cells that taps name: the input's, and then the constant of the padding.
Values with_constant(const Spec& spec, Values input);

/// The weight of each of those cells, or none at all.
std::vector<Real> weights_of(const MaskValues& masks, const Shape& shape);
inline Real weight_of(const Tap& tap, const std::vector<Real>& weights) {
  return static_cast<Real>(tap.share) * (weights.empty() ? 1 : weights[tap.cell]);
}
Real total_weight(const Window& window, const std::vector<Real>& weights);

/// The tap that holds the max or the min. Null for an empty window.
const Tap* winner(Op op, const Window& window, const Values& input);

Real power(Real base, Real exponent);
Real norm(Real p, const Window& window, const Values& input);

/// A window's variance, in two passes. Cells are measured from the first of them, since even Real
/// cannot hold the mean of integers near 2^63. A NaN or an infinity makes it NaN.
class Spread {
 public:
  /// The window must have more than `ddof` cells.
  Spread(int64_t ddof, const Window& window, const Values& input)
      : origin_(input.cells[window.taps.front().cell]), freedom_(std::ssize(window.taps) - ddof) {
    for (const Tap& tap : window.taps) {
      const Real x = input.cells[tap.cell];
      if (!std::isfinite(x)) {
        squares_ = kNaN;
        return;
      }
      mean_ += x - origin_;
    }
    mean_ /= std::ssize(window.taps);
    for (const Tap& tap : window.taps) {
      const Real distance = std::abs(deviation(input.cells[tap.cell]));
      squares_ += distance * distance;
      largest_deviation_ = std::max(largest_deviation_, distance);
    }
  }

  [[nodiscard]] Real deviation(Real x) const { return x - origin_ - mean_; }
  [[nodiscard]] Real largest_deviation() const { return largest_deviation_; }
  [[nodiscard]] Real freedom() const { return freedom_; }
  [[nodiscard]] Real variance() const { return squares_ / freedom_; }

 private:
  Real origin_;
  Real freedom_;
  Real mean_ = 0;
  Real squares_ = 0;
  Real largest_deviation_ = 0;
};

}  // namespace ndpool::oracle
