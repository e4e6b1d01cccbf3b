#include "oracle/valid_cells.hpp"

#include <cmath>

namespace ndpool::oracle {
namespace {

/// The spec's `missing` as it was given, unless that is NaN and the type has none.
std::optional<Real> given_missing(const Spec& spec, DType dtype) {
  if (!spec.missing) return std::nullopt;
  const Real value = real_of(*spec.missing);
  if (std::isnan(value) && !is_float(dtype)) return std::nullopt;
  return value;
}

}  // namespace

Values broadcast_to(const Values& mask, const Shape& shape) {
  Values result = Values::filled(mask.dtype, shape);
  for (int64_t cell = 0; cell < std::ssize(result.cells); ++cell) {
    int64_t rest = cell;
    int64_t source = 0;
    int64_t pitch = 1;
    for (int back = 1; back <= mask.shape.size(); ++back) {
      const int64_t length = shape[shape.size() - back];
      const int64_t own_length = mask.shape[mask.shape.size() - back];
      if (own_length != 1) source += rest % length * pitch;
      rest /= length;
      pitch *= own_length;
    }
    result.cells[cell] = mask.cells.at(source);
  }
  return result;
}

Real real_of(const Scalar& scalar) {
  return std::visit([](auto number) { return static_cast<Real>(number); }, scalar.value());
}

bool can_hold(DType dtype, Real value) {
  if (is_float(dtype)) return !std::isfinite(value) || std::isfinite(round_to(dtype, value));
  return value == std::floor(value) && lowest(dtype) <= value && value <= highest(dtype);
}

std::optional<Real> missing_value(const Spec& spec, DType input) {
  const std::optional<Real> value = given_missing(spec, input);
  return value && is_float(input) ? round_to(input, *value) : value;
}

Real fill_value(const Spec& spec, DType result) {
  if (spec.fill_value) return real_of(*spec.fill_value);
  Real zero = 0;
  if (const auto& given = spec.quantization)
    zero = static_cast<Real>(given->output_zero_point.value_or(given->zero_point));
  return given_missing(spec, result).value_or(is_float(result) ? kNaN : zero);
}

bool scalars_fit(const Spec& spec, DType input, DType result) {
  return can_hold(input, given_missing(spec, input).value_or(0)) &&
         can_hold(result, fill_value(spec, result));
}

void for_each_unfilled_window(const Spec& spec, const Values& input, const MaskValues& masks,
                              const std::function<void(const Window&)>& visit) {
  if (!counts_valid_cells(spec) && !masks.where && !masks.weights && !masks.segments)
    return for_each_window(spec, input.shape, visit);
  std::vector<std::uint8_t> is_missing(cell_count(input.shape));
  if (const std::optional<Real> missing = missing_value(spec, input.dtype)) {
    for (std::size_t cell = 0; cell < is_missing.size(); ++cell) {
      const Real x = input.cells[cell];
      is_missing[cell] = std::isnan(*missing) ? std::isnan(x) : x == *missing;
    }
  }
  if (masks.where) {
    const Values where = broadcast_to(*masks.where, input.shape);
    for (std::size_t cell = 0; cell < is_missing.size(); ++cell) {
      if (where.cells[cell] == 0) is_missing[cell] = 1;
    }
  }
  const bool is_zero_when_empty = spec.op == Op::sum || spec.op == Op::lp;
  std::vector<Tap> valid;
  for_each_window(
      spec, input.shape,
      [&](const Window& window) {
        valid.clear();
        for (const Tap& tap : window.taps) {
          if (tap.is_constant() || is_missing[tap.cell] == 0) valid.push_back(tap);
        }
        if (std::ssize(valid) < spec.min_count.value_or(1)) return;
        if (valid.empty() && !is_zero_when_empty) return;
        visit({window.output, valid, std::ssize(valid)});
      },
      masks.segments);
}

}  // namespace ndpool::oracle
