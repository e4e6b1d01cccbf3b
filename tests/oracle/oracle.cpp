#include "oracle/oracle.hpp"

#include <cmath>
#include <map>
#include <stdexcept>

#include "oracle/ranks.hpp"

namespace ndpool::oracle {
namespace {

/// A result before it is rounded, and the size of the terms that made it, which bounds its error.
struct Estimate {
  Real value = 0;
  Real magnitude = 0;
  /// For an integer result that may be computed in floats: the error before it is rounded.
  Real slack = 0;
};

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
Values with_constant(const Spec& spec, Values input) {
  input.cells.push_back(round_to(input.dtype, spec.pad_value ? real_of(*spec.pad_value) : 0));
  return input;
}

/// The weight of each of those cells, or none at all.
std::vector<Real> weights_of(const MaskValues& masks, const Shape& shape) {
  if (!masks.weights) return {};
  std::vector<Real> weights = broadcast_to(*masks.weights, shape).cells;
  weights.push_back(1);
  return weights;
}

Shape result_shape(Spec spec, const Shape& input, const MaskValues& masks) {
  if (masks.where || masks.weights) spec.allow_empty_windows = true;
  return output_shape(spec, input).value();
}

bool beats(Op op, const Tap& tap, const Tap& best, const Values& input) {
  const Real x = input.cells[tap.cell];
  const Real rival = input.cells[best.cell];
  // The constant's index is the least of all, so it loses among NaNs too.
  if (std::isnan(x)) return !std::isnan(rival) || tap.index > best.index;
  if (x == rival) return !tap.is_constant() && (best.is_constant() || tap.index < best.index);
  return op == Op::min ? x < rival : x > rival;
}

/// Null for an empty window.
const Tap* winner(Op op, const Window& window, const Values& input) {
  const Tap* best = nullptr;
  for (const Tap& tap : window.taps) {
    if (best == nullptr || beats(op, tap, *best, input)) best = &tap;
  }
  return best;
}

Real extreme(Op op, const Window& window, const Values& input) {
  if (const Tap* best = winner(op, window, input)) return input.cells[best->cell];
  if (is_float(input.dtype)) return op == Op::min ? kInfinity : -kInfinity;
  return op == Op::min ? highest(input.dtype) : lowest(input.dtype);
}

Int128 integer_of(Real x) {
  return x < 0 ? Int128{static_cast<int64_t>(x)} : Int128{static_cast<std::uint64_t>(x)};
}

/// Rounded half to even.
Real rounded_quotient(Int128 numerator, Int128 denominator) {
  const Int128 dividend = numerator < 0 ? -numerator : numerator;
  const Int128 divisor = denominator < 0 ? -denominator : denominator;
  Int128 quotient = dividend / divisor;
  const Int128 twice_remainder = 2 * (dividend % divisor);
  if (twice_remainder > divisor || (twice_remainder == divisor && quotient % 2 == 1)) ++quotient;
  return static_cast<Real>((numerator < 0) != (denominator < 0) ? -quotient : quotient);
}

Int128 integer_sum(const Window& window, const Values& input) {
  Int128 sum = 0;
  for (const Tap& tap : window.taps) sum += integer_of(input.cells[tap.cell]);
  return sum;
}

Real wrapped_sum(const Window& window, const Values& input) {
  const Int128 sum = integer_sum(window, input);
  if (input.dtype == DType::uint64) return static_cast<std::uint64_t>(sum);
  return static_cast<int64_t>(sum);
}

Real integer_average(const Window& window, const Values& input) {
  if (window.taps.empty()) return 0;
  return std::clamp(rounded_quotient(integer_sum(window, input), window.divisor),
                    lowest(input.dtype), highest(input.dtype));
}

Estimate float_sum(const Window& window, const Values& input) {
  Estimate sum;
  for (const Tap& tap : window.taps) {
    sum.value += input.cells[tap.cell];
    sum.magnitude += std::abs(input.cells[tap.cell]);
  }
  return sum;
}

Estimate float_average(const Window& window, const Values& input) {
  if (window.taps.empty()) return {};
  const Estimate sum = float_sum(window, input);
  const auto divisor = static_cast<Real>(window.divisor);
  return {sum.value / divisor, sum.magnitude / std::abs(divisor)};
}

Real total_weight(const Window& window, const std::vector<Real>& weights) {
  Real total = 0;
  for (const Tap& tap : window.taps) total += weights[tap.cell];
  return total;
}

/// Nothing if the weights add up to 0. It allows for no error in that sum, so weights of both signs
/// must be such that it is exact.
std::optional<Estimate> weighted_average(const Window& window, const Values& input,
                                         const std::vector<Real>& weights, DType result) {
  const Real total = total_weight(window, weights);
  if (total == 0) return std::nullopt;
  Estimate sum;
  bool has_whole_weights = true;
  for (const Tap& tap : window.taps) {
    const Real term = weights[tap.cell] * input.cells[tap.cell];
    sum.value += term;
    sum.magnitude += std::abs(term);
    has_whole_weights = has_whole_weights && weights[tap.cell] == std::floor(weights[tap.cell]);
  }
  const Real magnitude = sum.magnitude / std::abs(total);
  if (is_float(result)) return Estimate{sum.value / total, magnitude};
  // Such sums are exact in float64, so a tie is then seen to be one.
  const bool is_exact = has_whole_weights && sum.magnitude < 0x1p40L && std::abs(total) < 0x1p40L;
  return Estimate{.value = sum.value / total, .slack = is_exact ? 0 : 1e-12L * magnitude};
}

Real power(Real base, Real exponent) {
  if (exponent == 0.5) return std::sqrt(base);
  if (exponent == 1) return base;
  return exponent == 2 ? base * base : std::pow(base, exponent);
}

Real norm(Real p, const Window& window, const Values& input) {
  Real peak = 0;
  for (const Tap& tap : window.taps) {
    if (std::isnan(input.cells[tap.cell])) return kNaN;
    peak = std::max(peak, std::abs(input.cells[tap.cell]));
  }
  if (peak == 0 || std::isinf(peak)) return peak;
  // Even Real cannot hold 1e300 to the power 1000.
  Real sum = 0;
  for (const Tap& tap : window.taps) sum += power(std::abs(input.cells[tap.cell]) / peak, p);
  return peak * power(sum, 1 / p);
}

Estimate blend(Real f, const Window& window, const Values& input) {
  const Real max = extreme(Op::max, window, input);
  if (f == 0) return {max};
  const Estimate average = float_average(window, input);
  if (f == 1) return average;
  return {(1 - f) * max + f * average.value, (1 - f) * std::abs(max) + f * average.magnitude};
}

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

Estimate spread_of(const Spec& spec, const Window& window, const Values& input) {
  if (std::ssize(window.taps) <= spec.ddof) return {kNaN};
  const Real variance = Spread(spec.ddof, window, input).variance();
  const Real value = spec.op == Op::std ? std::sqrt(variance) : variance;
  return {value, value};
}

Estimate between_integers(const Bracket& bracket) {
  const auto [low, high, fraction] = bracket;
  constexpr int kSteps = 1024;
  if (const Real steps = fraction * kSteps; steps == std::floor(steps)) {
    const Int128 rise = integer_of(steps) * (integer_of(high) - integer_of(low));
    return {rounded_quotient(kSteps * integer_of(low) + rise, kSteps)};
  }
  // Any other fraction was rounded, so what is meant as a tie may fall on either side.
  const Real value = low + fraction * (high - low);
  return {.value = value,
          .slack = 0x1p-50L * (high - low) + std::min(0x1p-52L * std::abs(value), Real{1})};
}

Estimate quantile(const Spec& spec, const Window& window, const Values& input, bool gives_float) {
  const Bracket bracket = quantile_bracket(spec, window, input);
  if (bracket.fraction == 0) return {bracket.low};
  if (!gives_float) return between_integers(bracket);
  const Real from_low = (1 - bracket.fraction) * bracket.low;
  const Real from_high = bracket.fraction * bracket.high;
  return {from_low + from_high, std::abs(from_low) + std::abs(from_high)};
}

Estimate reduce(const Spec& spec, const Window& window, const Values& input) {
  const bool gives_float = spec.dtype || is_float(input.dtype);
  switch (spec.op) {
    case Op::max:
    case Op::min: return {extreme(spec.op, window, input)};
    case Op::avg:
      if (gives_float) return float_average(window, input);
      return {integer_average(window, input)};
    case Op::sum:
      if (gives_float) return float_sum(window, input);
      return {wrapped_sum(window, input)};
    case Op::lp: {
      const Real value = norm(spec.p, window, input);
      // The root multiplies the sum's relative error by 1 / p.
      return {value, value * std::max(1.0, 1 / spec.p)};
    }
    case Op::blend: return blend(spec.blend, window, input);
    case Op::var:
    case Op::std: return spread_of(spec, window, input);
    case Op::quantile:
    case Op::median:
    case Op::mode:
      if (window.taps.empty()) return {gives_float ? kNaN : 0};
      if (spec.op == Op::mode) return {commonest_value(window, input)};
      return quantile(spec, window, input, gives_float);
  }
  return {kNaN};
}

/// Adds up what each input cell receives from the windows.
class Gradient {
 public:
  Gradient(DType dtype, const Shape& shape, Tolerance tolerance)
      : result_(Expected::exactly(Values::filled(dtype, shape))),
        magnitudes_(cell_count(shape)),
        is_exact_(magnitudes_.size(), 1),
        tolerance_(tolerance) {}

  /// A term that took arithmetic to compute. `magnitude` bounds its error.
  void add(int64_t cell, Real term, Real magnitude) {
    // x87 takes hundreds of cycles to find that a NaN stays one.
    if (is_constant(cell) || std::isnan(result_.exact.cells[cell])) return;
    magnitudes_[cell] += magnitude;
    result_.exact.cells[cell] += term;
    is_exact_[cell] = 0;
  }

  /// A term that is passed on as it is, and so is exact if it stays alone.
  void route(int64_t cell, Real term) {
    if (is_constant(cell)) return;
    const bool alone = magnitudes_[cell] == 0;
    add(cell, term, std::abs(term));
    if (alone) is_exact_[cell] = 1;
  }

  void spread(const Window& window, Real term) {
    for (const Tap& tap : window.taps) add(tap.cell, term, std::abs(term));
  }

  void spoil(const Window& window) {
    for (const Tap& tap : window.taps) add(tap.cell, kNaN, 0);
  }

  /// A term for the window's cells that hold `value`, which may share it in any way.
  void offer(const Window& window, const Values& input, Real value, Real term) {
    std::vector<int64_t> holders;
    for (const Tap& tap : window.taps) {
      const Real x = input.cells[tap.cell];
      if (!tap.is_constant() && (x == value || (std::isnan(x) && std::isnan(value))))
        holders.push_back(tap.cell);
    }
    if (holders.empty()) return;
    std::ranges::sort(holders);
    holders.erase(std::unique(holders.begin(), holders.end()), holders.end());
    const Real doubt = holders.size() == 1 ? 0 : term / 2;
    Total& total = totals_[{std::isnan(value), std::isnan(value) ? 0 : value}];
    total.exact += term;
    total.tolerance += tolerance_.of(std::abs(term));
    for (const int64_t cell : holders) {
      if (is_exact_[cell] != 0) total.cells.push_back(cell);
      add(cell, term - doubt, std::abs(term));
      result_.tolerance[cell] += std::abs(doubt);
    }
  }

  Expected result() && {
    for (std::size_t cell = 0; cell < magnitudes_.size(); ++cell) {
      if (is_exact_[cell] == 0) result_.tolerance[cell] += tolerance_.of(magnitudes_[cell]);
    }
    for (auto& [value, total] : totals_) {
      if (total.cells.size() > 1) result_.totals.push_back(std::move(total));
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_constant(int64_t cell) const { return cell == std::ssize(magnitudes_); }

  Expected result_;
  /// What the cells of each value were offered. The key's flag marks NaN.
  std::map<std::pair<bool, Real>, Total> totals_;
  std::vector<Real> magnitudes_;
  std::vector<std::uint8_t> is_exact_;
  Tolerance tolerance_;
};

void add_norm_gradient(const Spec& spec, const Window& window, const Values& input, Real grad,
                       Gradient& gradient) {
  const Real p = spec.p;
  const Real y = norm(p, window, input);
  // A slope this small may underflow on its way.
  const Real negligible = output_type(spec, input.dtype) == DType::float64 ? 1e-290L : 1e-30L;
  for (const Tap& tap : window.taps) {
    const Real x = input.cells[tap.cell];
    if (x == 0) continue;
    const Real slope = power(std::abs(x) / y, p - 1);
    // The power multiplies the norm's relative error by up to p.
    gradient.add(tap.cell, grad * std::copysign(slope, x),
                 std::abs(grad) * (slope + negligible) * std::max(p, 1 / p));
  }
}

void add_spread_gradient(const Spec& spec, const Window& window, const Values& input, Real grad,
                         Gradient& gradient) {
  if (std::ssize(window.taps) <= spec.ddof) return;
  const Spread spread(spec.ddof, window, input);
  if (std::isnan(spread.variance())) return gradient.spoil(window);
  if (spread.variance() == 0) return;
  const Real weight =
      grad / spread.freedom() * (spec.op == Op::std ? 1 / std::sqrt(spread.variance()) : 2);
  for (const Tap& tap : window.taps) {
    const Real deviation = spread.deviation(input.cells[tap.cell]);
    // The mean's error follows the largest deviation, even for a cell that lies at the mean.
    gradient.add(tap.cell, weight * deviation,
                 std::abs(weight) * (std::abs(deviation) + spread.largest_deviation()));
  }
}

void add_weighted_gradient(const Window& window, const std::vector<Real>& weights, Real grad,
                           Gradient& gradient) {
  const Real total = total_weight(window, weights);
  if (total == 0) return;
  for (const Tap& tap : window.taps) {
    const Real term = grad * weights[tap.cell] / total;
    gradient.add(tap.cell, term, std::abs(term));
  }
}

void add_quantile_gradient(const Spec& spec, const Window& window, const Values& input, Real grad,
                           Gradient& gradient) {
  const auto [low, high, fraction] = quantile_bracket(spec, window, input);
  gradient.offer(window, input, low, (1 - fraction) * grad);
  if (fraction > 0) gradient.offer(window, input, high, fraction * grad);
}

/// For each cell of `indices`, the row-major offset that it names in an array of `shape`, or -1.
std::vector<int64_t> targets(const Dims& axes, const Values& indices, const Shape& shape) {
  std::vector<int64_t> cells;
  for (int64_t source = 0; source < std::ssize(indices.cells); ++source) {
    auto index = static_cast<int64_t>(indices.cells[source]);
    if (index == -1) {
      cells.push_back(-1);
      continue;
    }
    int64_t rest = source;
    int64_t target = 0;
    int64_t pitch = 1;
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
      int64_t position = rest % indices.shape[axis];
      rest /= indices.shape[axis];
      if (std::ranges::find(axes, axis) != axes.end()) {
        position = index % shape[axis];
        index /= shape[axis];
      }
      target += position * pitch;
      pitch *= shape[axis];
    }
    cells.push_back(target);
  }
  return cells;
}

/// For each cell of an unpooled array, the last value that is written to it, or -1.
std::vector<int64_t> last_writers(const Dims& axes, const Values& indices, const Shape& shape) {
  std::vector<int64_t> writers(cell_count(shape), -1);
  int64_t source = 0;
  for (const int64_t target : targets(axes, indices, shape)) {
    if (target >= 0) writers.at(target) = source;
    ++source;
  }
  return writers;
}

}  // namespace

bool measures_spread(Op op) { return op == Op::var || op == Op::std; }

bool is_quantile(Op op) { return op == Op::quantile || op == Op::median; }

DType output_type(const Spec& spec, DType input) {
  if (spec.dtype) return *spec.dtype;
  if (is_float(input)) return input;
  if (measures_spread(spec.op)) return DType::float64;
  return spec.op == Op::sum && input != DType::uint64 ? DType::int64 : input;
}

Expected forward(const Spec& spec, const Values& array, const MaskValues& masks) {
  const Values input = with_constant(spec, array);
  const std::vector<Real> weights = weights_of(masks, input.shape);
  const DType dtype = output_type(spec, input.dtype);
  Expected result = Expected::exactly(Values::filled(dtype, result_shape(spec, input.shape, masks),
                                                     round_to(dtype, fill_value(spec, dtype))));
  const Tolerance tolerance(spec.op, dtype);
  for_each_unfilled_window(spec, input, masks, [&](const Window& window) {
    const std::optional<Estimate> estimate = masks.weights
                                                 ? weighted_average(window, input, weights, dtype)
                                                 : reduce(spec, window, input);
    if (!estimate) return;
    result.exact.cells[window.output] = estimate->value;
    result.tolerance[window.output] = tolerance.of(estimate->magnitude) + estimate->slack;
  });
  return result;
}

Values indices(const Spec& spec, const Values& array, DType index_type, const MaskValues& masks) {
  const Values input = with_constant(spec, array);
  Values result = Values::filled(index_type, result_shape(spec, input.shape, masks), -1);
  for_each_unfilled_window(spec, input, masks, [&](const Window& window) {
    if (const Tap* best = winner(spec.op, window, input)) result.cells[window.output] = best->index;
  });
  return result;
}

Expected backward(const Spec& spec, const Values& array, const Values& grad_output,
                  const MaskValues& masks) {
  const Values input = with_constant(spec, array);
  const std::vector<Real> weights = weights_of(masks, input.shape);
  // A gradient is as accurate as the narrower of its own type and that of the result's gradient.
  const DType narrower =
      input.dtype == DType::float64 ? output_type(spec, input.dtype) : input.dtype;
  Gradient gradient(input.dtype, input.shape, {spec.op, narrower});
  for_each_unfilled_window(spec, input, masks, [&](const Window& window) {
    if (window.taps.empty()) return;
    const Real grad = grad_output.cells[window.output];
    if (masks.weights) return add_weighted_gradient(window, weights, grad, gradient);
    const Real share = grad / static_cast<Real>(window.divisor);
    switch (spec.op) {
      case Op::max:
      case Op::min: gradient.route(winner(spec.op, window, input)->cell, grad); break;
      case Op::avg: gradient.spread(window, share); break;
      case Op::sum: gradient.spread(window, grad); break;
      case Op::lp: add_norm_gradient(spec, window, input, grad, gradient); break;
      case Op::var:
      case Op::std: add_spread_gradient(spec, window, input, grad, gradient); break;
      case Op::quantile:
      case Op::median: add_quantile_gradient(spec, window, input, grad, gradient); break;
      case Op::mode: throw std::logic_error("the mode has no gradient");
      case Op::blend: {
        const Real f = spec.blend;
        if (f < 1) gradient.route(winner(Op::max, window, input)->cell, (1 - f) * grad);
        if (f > 0) gradient.spread(window, f * share);
        break;
      }
    }
  });
  return std::move(gradient).result();
}

Expected backward_from_indices(const Dims& axes, const Values& indices, const Values& grad_output,
                               const Shape& input_shape) {
  Gradient gradient(grad_output.dtype, input_shape, {Op::max, grad_output.dtype});
  int64_t source = 0;
  for (const int64_t target : targets(axes, indices, input_shape)) {
    if (target >= 0) gradient.route(target, grad_output.cells[source]);
    ++source;
  }
  return std::move(gradient).result();
}

Values unpool(const Dims& axes, const Values& values, const Values& indices, const Shape& shape) {
  Values result{values.dtype, shape, {}};
  for (const int64_t source : last_writers(axes, indices, shape)) {
    result.cells.push_back(source >= 0 ? values.cells[source] : 0);
  }
  return result;
}

Values unpool_backward(const Dims& axes, const Values& indices, const Values& grad_output) {
  Values result = Values::filled(grad_output.dtype, indices.shape);
  int64_t target = 0;
  for (const int64_t source : last_writers(axes, indices, grad_output.shape)) {
    if (source >= 0) result.cells[source] = grad_output.cells[target];
    ++target;
  }
  return result;
}

}  // namespace ndpool::oracle
