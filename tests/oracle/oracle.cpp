#include "oracle/oracle.hpp"

#include <cmath>

#include "oracle/quantization.hpp"
#include "oracle/ranks.hpp"
#include "oracle/statistics.hpp"

namespace ndpool::oracle {
namespace {

/// A result before it is rounded, and the size of the terms that made it, which bounds its error.
struct Estimate {
  Real value = 0;
  Real magnitude = 0;
  /// For an integer result that may be computed in floats: the error before it is rounded.
  Real slack = 0;
};

Shape result_shape(Spec spec, const Shape& input, const MaskValues& masks) {
  if (masks.where || masks.weights || masks.segments) spec.allow_empty_windows = true;
  Shape shape = output_shape(spec, input).value();
  if (masks.segments)
    shape[static_cast<int>(pooled_axes(spec, input.size())[0])] = std::ssize(*masks.segments);
  return shape;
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

/// Nothing if the weights add up to 0. It allows for no error in that sum, so weights of both signs
/// must be such that it is exact.
std::optional<Estimate> weighted_average(const Window& window, const Values& input,
                                         const std::vector<Real>& weights, DType result) {
  const Real total = total_weight(window, weights);
  if (total == 0) return std::nullopt;
  Estimate sum;
  bool has_whole_weights = true;
  for (const Tap& tap : window.taps) {
    const Real term = weight_of(tap, weights) * input.cells[tap.cell];
    sum.value += term;
    sum.magnitude += std::abs(term);
    has_whole_weights =
        has_whole_weights && weight_of(tap, weights) == std::floor(weight_of(tap, weights));
  }
  const Real magnitude = sum.magnitude / std::abs(total);
  if (is_float(result)) return Estimate{sum.value / total, magnitude};
  // Such sums are exact in float64, so a tie is then seen to be one.
  const bool is_exact = has_whole_weights && sum.magnitude < 0x1p40L && std::abs(total) < 0x1p40L;
  return Estimate{.value = sum.value / total, .slack = is_exact ? 0 : 1e-12L * magnitude};
}

Estimate blend(Real f, const Window& window, const Values& input) {
  const Real max = extreme(Op::max, window, input);
  if (f == 0) return {max};
  const Estimate average = float_average(window, input);
  if (f == 1) return average;
  return {(1 - f) * max + f * average.value, (1 - f) * std::abs(max) + f * average.magnitude};
}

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
    case Op::area:  // Only its empty windows come here.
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

/// `numbers` are the elements of `input` less their zero point.
std::optional<Estimate> quantized(const Spec& spec, const Window& window, const Values& input,
                                  const Values& numbers, const std::vector<Real>& weights) {
  const Quantization& quantization = spec.quantization.value();
  std::optional<Estimate> statistic;
  if (!weights.empty()) {
    statistic = weighted_average(window, numbers, weights, input.dtype);
  } else if (spec.op == Op::avg) {
    statistic = float_average(window, numbers);
  } else {
    statistic = {extreme(spec.op, window, input) - static_cast<Real>(quantization.zero_point)};
  }
  if (!statistic) return std::nullopt;
  const auto [low, high] =
      requantized(quantization, input.dtype, statistic->value, statistic->slack, window.divisor);
  return Estimate{.value = (low + high) / 2, .slack = (high - low) / 2};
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
  const Values numbers = spec.quantization ? centred(*spec.quantization, input) : Values{};
  for_each_unfilled_window(spec, input, masks, [&](const Window& window) {
    const std::optional<Estimate> estimate =
        spec.quantization ? quantized(spec, window, input, numbers, weights)
        : masks.weights || (spec.op == Op::area && !window.taps.empty())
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

}  // namespace ndpool::oracle
