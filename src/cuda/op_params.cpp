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

/// A float type of up to 32 bits. Every step here is exact in double, so the caller's rounding and
/// flush-to-zero modes have no effect.
class FloatFormat {
 public:
  explicit FloatFormat(DType dtype)
      : sign_bit_(static_cast<int>(8 * bytes_of(dtype) - 1)),
        fraction_bits_(sign_bit_ - (dtype == DType::float16 ? 5 : 8)),
        bias_(dtype == DType::float16 ? 15 : 127) {}

  /// To nearest even. The result must be within the type's range.
  [[nodiscard]] double rounded(double real) const {
    if (!std::isfinite(real)) return real;
    const double units = units_of(real);
    const double whole = std::floor(units);
    const bool goes_up = units - whole > 0.5 || (units - whole == 0.5 && std::fmod(whole, 2) == 1);
    return std::copysign(std::ldexp(whole + (goes_up ? 1 : 0), exponent_of(real) - fraction_bits_),
                         real);
  }

  [[nodiscard]] uint64_t bits(double real) const {
    if (std::isnan(real)) return (uint64_t{1} << sign_bit_) - 1;
    const uint64_t sign = std::signbit(real) ? uint64_t{1} << sign_bit_ : 0;
    if (std::isinf(real)) return sign | static_cast<uint64_t>(2 * bias_ + 1) << fraction_bits_;
    real = rounded(real);
    // The leading bit of a normal number's units adds the last 1 to its exponent.
    return sign | ((static_cast<uint64_t>(exponent_of(real) + bias_ - 1) << fraction_bits_) +
                   static_cast<uint64_t>(units_of(real)));
  }

 private:
  /// Subnormal numbers have that of the smallest normal one.
  [[nodiscard]] int exponent_of(double real) const {
    return real == 0 ? 1 - bias_ : std::max(std::ilogb(real), 1 - bias_);
  }
  /// The magnitude, in units of the last place.
  [[nodiscard]] double units_of(double real) const {
    return std::ldexp(std::abs(real), fraction_bits_ - exponent_of(real));
  }

  int sign_bit_;
  int fraction_bits_;
  int bias_;
};

/// The type must hold the scalar.
uint64_t scalar_bits(const Scalar& scalar, DType dtype) {
  if (dtype == DType::float64) return std::bit_cast<uint64_t>(to_double(scalar));
  if (is_float(dtype)) return FloatFormat(dtype).bits(to_double(scalar));
  const auto whole = [](auto number) { return static_cast<Int128>(number); };
  return static_cast<uint64_t>(std::visit(whole, scalar.value())) & all_bits(dtype);
}

InputParams::Missing missing_bits(const Spec& spec, DType input) {
  const std::optional<Scalar> missing = missing_in(spec, input);
  if (!missing) return {};
  const uint64_t bits = scalar_bits(*missing, input);
  const uint64_t magnitude = all_bits(input) >> 1;
  if (std::isnan(to_double(*missing))) {
    const uint64_t infinity = scalar_bits(HUGE_VAL, input);
    return {magnitude, infinity + 1, magnitude - infinity};
  }
  // The two zeros are equal.
  if (is_float(input) && (bits & magnitude) == 0) return {magnitude, 0, 1};
  return {all_bits(input), bits, 1};
}

/// The elements of both types must be exact as floats.
OpParams::AsFloats as_floats(const Spec& spec, DType input, DType result) {
  const auto as_float = [](const Scalar& scalar, DType dtype) {
    const double real = to_double(scalar);
    const double exact = is_float(dtype) ? FloatFormat(dtype).rounded(real) : real;
    return std::bit_cast<float>(static_cast<uint32_t>(scalar_bits(exact, DType::float32)));
  };
  const std::optional<Scalar> missing = missing_in(spec, input);
  return {.missing = as_float(missing.value_or(NAN), input),
          .skips_nan = missing && std::isnan(to_double(*missing)),
          .fill = as_float(fill_value_in(spec, result), result)};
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

bool is_exact_as_float(DType dtype) {
  return dtype == DType::float32 || is_half(dtype) || dtype == DType::int8 || dtype == DType::uint8;
}

OpParams op_params(const Problem& problem) {
  const Spec& spec = problem.spec;
  const DType input = problem.full_layout().dtype();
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
  if (is_exact_as_float(input) && is_exact_as_float(result))
    params.as_floats = as_floats(spec, input, result);
  return params;
}

}  // namespace ndpool::cuda
