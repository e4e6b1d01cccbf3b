#include "oracle/ranks.hpp"

#include <cmath>

namespace ndpool::oracle {
namespace {

/// Empty if any value is NaN.
std::vector<Real> sorted_values(const Window& window, const Values& input) {
  std::vector<Real> values;
  values.reserve(window.taps.size());
  for (const Tap& tap : window.taps) {
    if (std::isnan(input.cells[tap.cell])) return {};
    values.push_back(input.cells[tap.cell]);
  }
  std::ranges::sort(values);
  return values;
}

double position_by(QuantileMethod method, double position) {
  switch (method) {
    case QuantileMethod::linear: break;
    case QuantileMethod::lower: return std::floor(position);
    case QuantileMethod::higher: return std::ceil(position);
    case QuantileMethod::nearest: return std::rint(position);
    case QuantileMethod::midpoint: return (std::floor(position) + std::ceil(position)) / 2;
  }
  return position;
}

}  // namespace

Bracket quantile_bracket(const Spec& spec, const Window& window, const Values& input) {
  const std::vector<Real> values = sorted_values(window, input);
  if (values.empty()) return {kNaN, kNaN, 0};
  const double q = spec.op == Op::median ? 0.5 : spec.q;
  const double position = position_by(spec.method, q * static_cast<double>(values.size() - 1));
  const Real low = values.at(static_cast<std::size_t>(std::floor(position)));
  const Real high = values.at(static_cast<std::size_t>(std::ceil(position)));
  return {low, high, low == high ? 0 : position - std::floor(position)};
}

Real commonest_value(const Window& window, const Values& input) {
  const std::vector<Real> values = sorted_values(window, input);
  Real commonest = kNaN;
  std::ptrdiff_t most = 0;
  for (auto run = values.begin(); run != values.end();) {
    const auto end = std::upper_bound(run, values.end(), *run);
    if (end - run > most) {
      most = end - run;
      commonest = *run;
    }
    run = end;
  }
  return commonest;
}

}  // namespace ndpool::oracle
