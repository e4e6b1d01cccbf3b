#include "ops/valid_cells.hpp"

#include <charconv>
#include <cmath>
#include <ostream>

#include "core/arithmetic.hpp"
#include "core/dtype.hpp"
#include "ops/op_table.hpp"
#include "ops/quantization.hpp"

namespace ndpool {
namespace {

bool is_nan(const Scalar& scalar) { return std::isnan(to_double(scalar)); }

/// The least magnitude that rounds to infinity in a float type.
double overflow_threshold(const TypeInfo& type) {
  if (type.bytes == 8) return HUGE_VAL;
  if (type.bytes == 4) return 0x1.ffffffp127;
  return type.encoding == Encoding::brain_float ? 0x1.ffp127 : 0x1.ffep15;
}

/// A float type holds any number that it can round, and an integer type only its own values.
bool holds(DType dtype, const Scalar& scalar) {
  const TypeInfo& type = info_of(dtype);
  const double real = to_double(scalar);
  if (is_float(dtype)) return !std::isfinite(real) || std::abs(real) < overflow_threshold(type);
  if (!(std::abs(real) <= 0x1p64) || real != std::floor(real)) return false;
  const Int128 value =
      std::visit([](auto number) { return static_cast<Int128>(number); }, scalar.value());
  const Int128 count = Int128{1} << (dtype == DType::boolean ? 1 : 8 * type.bytes);
  const Int128 lowest = type.encoding == Encoding::signed_integer ? -count / 2 : 0;
  return value >= lowest && value < lowest + count;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Scalar& scalar) {
  std::array<char, 32> text{};
  char* const end = std::visit(
      [&](auto number) {
        return std::to_chars(text.data(), text.data() + text.size(), number).ptr;
      },
      scalar.value());
  return out << std::string_view(text.data(), end - text.data());
}

double to_double(const Scalar& scalar) {
  return std::visit([](auto number) { return static_cast<double>(number); }, scalar.value());
}

bool gradient_reads_input(const Spec& spec) {
  return info_of(spec.op).gradient_needs != GradientNeeds::nothing || counts_valid_cells(spec);
}

std::int64_t least_valid_cells(const Spec& spec) {
  return std::max<int64_t>(spec.min_count.value_or(1), info_of(spec.op).is_zero_when_empty ? 0 : 1);
}

std::optional<Scalar> missing_in(const Spec& spec, DType input) {
  return spec.missing && is_nan(*spec.missing) && !is_float(input) ? std::nullopt : spec.missing;
}

Scalar fill_value_in(const Spec& spec, DType result) {
  if (spec.fill_value) return *spec.fill_value;
  const Scalar zero = spec.quantization ? output_zero_point_of(*spec.quantization) : 0;
  return missing_in(spec, result).value_or(is_float(result) ? Scalar(NAN) : zero);
}

std::optional<Scalar> pad_value_of(const Spec& spec) {
  if (spec.pad_value || !spec.quantization) return spec.pad_value;
  return spec.quantization->zero_point;
}

void check_valid_cell_fields(const Spec& spec) {
  if (spec.min_count.value_or(0) < 0)
    fail("min_count is ", spec.min_count.value_or(0), "; it must be at least 0");
  if (counts_valid_cells(spec) && info_of(spec.op).divides && spec.divisor == Divisor::constant) {
    fail("divisor_override is ", spec.divisor_value, ", but with ",
         spec.missing ? "missing" : "min_count",
         " an average divides by its valid cells; leave one of them out");
  }
}

void check_scalars_fit(const Spec& spec, DType input, DType result) {
  if (const auto missing = missing_in(spec, input); missing && !holds(input, *missing)) {
    fail("missing is ", *missing, ", which ", name_of(input),
         " cannot hold; give a value of the input's type");
  }
  if (spec.pad_value && !holds(input, *spec.pad_value)) {
    fail("pad_value is ", *spec.pad_value, ", which ", name_of(input),
         " cannot hold; give a value of the input's type");
  }
  if (const Scalar fill = fill_value_in(spec, result); !holds(result, fill)) {
    fail(spec.fill_value ? "fill_value is " : "fill_value defaults to missing, ", fill, ", which ",
         name_of(result), " cannot hold; give a fill_value of the result's type");
  }
}

}  // namespace ndpool
