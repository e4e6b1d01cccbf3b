#include "cuda/op_params.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/arithmetic.hpp"
#include "core/dtype.hpp"
#include "ops/op_table.hpp"
#include "ops/valid_cells.hpp"

namespace ndpool::cuda {
namespace {

uint64_t all_bits(DType dtype) { return ~uint64_t{0} >> (64 - 8 * bytes_of(dtype)); }

/// Rounds once, to nearest even. Every step is exact, so the caller's rounding mode has no effect.
uint64_t float_bits(double real, DType dtype) {
  if (dtype == DType::float64) return std::bit_cast<uint64_t>(real);
  const int sign_bit = static_cast<int>(8 * bytes_of(dtype) - 1);
  const int exponent_bits = dtype == DType::float16 ? 5 : 8;
  const int fraction_bits = sign_bit - exponent_bits;
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const uint64_t sign = std::signbit(real) ? uint64_t{1} << sign_bit : 0;
  if (std::isnan(real)) return all_bits(dtype) >> 1;
  if (std::isinf(real)) return sign | static_cast<uint64_t>(2 * bias + 1) << fraction_bits;
  const int exponent = real == 0 ? 1 - bias : std::max(std::ilogb(real), 1 - bias);
  const double units = std::ldexp(std::abs(real), fraction_bits - exponent);
  auto whole = static_cast<uint64_t>(units);
  const double rest = units - static_cast<double>(whole);
  if (rest > 0.5 || (rest == 0.5 && whole % 2 == 1)) ++whole;
  // The leading bit of a normal number's units adds the last 1 to its exponent.
  return sign | ((static_cast<uint64_t>(exponent + bias - 1) << fraction_bits) + whole);
}

/// The type must hold the scalar.
uint64_t scalar_bits(const Scalar& scalar, DType dtype) {
  if (is_float(dtype)) return float_bits(to_double(scalar), dtype);
  const auto whole = [](auto number) { return static_cast<Int128>(number); };
  return static_cast<uint64_t>(std::visit(whole, scalar.value())) & all_bits(dtype);
}

InputParams::Missing missing_bits(const Spec& spec, DType input) {
  const std::optional<Scalar> missing = missing_in(spec, input);
  if (!missing) return {};
  const uint64_t bits = scalar_bits(*missing, input);
  const uint64_t magnitude = all_bits(input) >> 1;
  if (std::isnan(to_double(*missing))) {
    const uint64_t infinity = float_bits(HUGE_VAL, input);
    return {magnitude, infinity + 1, magnitude - infinity};
  }
  // The two zeros are equal.
  if (is_float(input) && (bits & magnitude) == 0) return {magnitude, 0, 1};
  return {all_bits(input), bits, 1};
}

}  // namespace

ElementType element_type(DType dtype) {
  ElementType type{dtype, static_cast<int32_t>(bytes_of(dtype)), is_float(dtype)};
  if (type.is_float) return type;
  const bool is_signed = info_of(dtype).encoding == Encoding::signed_integer;
  type.highest = dtype == DType::boolean ? 1 : all_bits(dtype) >> (is_signed ? 1 : 0);
  type.lowest = is_signed ? static_cast<int64_t>(~type.highest) : 0;
  return type;
}

OpParams op_params(const Problem& problem) {
  const Spec& spec = problem.spec;
  const DType input = (problem.grad_input.rank() > 0 ? problem.grad_input : problem.input).dtype();
  const bool is_min = spec.op == Op::min;
  OpParams params{.flip = is_min ? 0x80000000 : 0,
                  .integer_flip = (is_min ? ~uint64_t{0} : 0) ^
                                  (input == DType::uint64 ? uint64_t{1} << 63 : 0),
                  // Beyond this every norm is the max, and p * log2(x) could overflow.
                  .p = std::min(spec.p, 1e200),
                  .blend = spec.op == Op::blend ? spec.blend : 0,
                  .ddof = static_cast<double>(spec.ddof),
                  .takes_root = spec.op == Op::std,
                  .input = {.type = element_type(input),
                            .weights = element_type(problem.weights.dtype()),
                            .missing = {},
                            .constant = 0}};
  // A gradient from saved indices never reads the input, and its spec is not checked against it.
  if (problem.task == Task::backward_from_indices) return params;
  params.input.missing = missing_bits(spec, input);
  params.input.constant = scalar_bits(spec.pad_value.value_or(0), input);
  if (!counts_valid_cells(spec)) return params;
  const DType result = result_type(spec, input);
  params.counts_valid_cells = true;
  params.least_count = least_valid_cells(spec);
  params.fill = scalar_bits(fill_value_in(spec, result), result);
  return params;
}

}  // namespace ndpool::cuda
