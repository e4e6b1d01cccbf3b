// The gradients and the unpooling that oracle.hpp declares.
#include <map>
#include <stdexcept>

#include "oracle/ranks.hpp"
#include "oracle/statistics.hpp"

namespace ndpool::oracle {
namespace {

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
    const Real term = grad * weight_of(tap, weights) / total;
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
      case Op::area: add_weighted_gradient(window, weights, grad, gradient); break;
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
