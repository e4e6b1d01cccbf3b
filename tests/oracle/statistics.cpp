#include "oracle/statistics.hpp"

namespace ndpool::oracle {
namespace {

bool beats(Op op, const Tap& tap, const Tap& best, const Values& input) {
  const Real x = input.cells[tap.cell];
  const Real rival = input.cells[best.cell];
  // The constant's index is the least of all, so it loses among NaNs too.
  if (std::isnan(x)) return !std::isnan(rival) || tap.index > best.index;
  if (x == rival) return !tap.is_constant() && (best.is_constant() || tap.index < best.index);
  return op == Op::min ? x < rival : x > rival;
}

}  // namespace

Values with_constant(const Spec& spec, Values input) {
  const Real zero = spec.quantization ? static_cast<Real>(spec.quantization->zero_point) : 0;
  input.cells.push_back(round_to(input.dtype, spec.pad_value ? real_of(*spec.pad_value) : zero));
  return input;
}

std::vector<Real> weights_of(const MaskValues& masks, const Shape& shape) {
  if (!masks.weights) return {};
  std::vector<Real> weights = broadcast_to(*masks.weights, shape).cells;
  weights.push_back(1);
  return weights;
}

Real total_weight(const Window& window, const std::vector<Real>& weights) {
  Real total = 0;
  for (const Tap& tap : window.taps) total += weight_of(tap, weights);
  return total;
}

const Tap* winner(Op op, const Window& window, const Values& input) {
  const Tap* best = nullptr;
  for (const Tap& tap : window.taps) {
    if (best == nullptr || beats(op, tap, *best, input)) best = &tap;
  }
  return best;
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

}  // namespace ndpool::oracle
