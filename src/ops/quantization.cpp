#include "ops/quantization.hpp"

#include <cmath>
#include <ostream>

#include "core/fail.hpp"
#include "ops/op_table.hpp"
#include "ops/valid_cells.hpp"

namespace ndpool {
namespace {

void check_zero_points(const Quantization& quantization, std::string_view type, int lowest,
                       int highest) {
  const auto check = [&](std::string_view name, std::int64_t value) {
    if (value >= lowest && value <= highest) return;
    fail("quantization's ", name, " is ", value, ", which ", type, " cannot hold; give one from ",
         lowest, " to ", highest);
  };
  check("zero_point", quantization.zero_point);
  check("output_zero_point", output_zero_point_of(quantization));
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Quantization& quantization) {
  // A `Scalar` prints with all the digits that it takes to read it back.
  out << "Quantization(scale=" << Scalar(quantization.scale)
      << ", zero_point=" << quantization.zero_point;
  if (quantization.output_scale) out << ", output_scale=" << Scalar(*quantization.output_scale);
  if (quantization.output_zero_point)
    out << ", output_zero_point=" << *quantization.output_zero_point;
  if (const auto rounding = static_cast<std::size_t>(quantization.rounding); rounding != 0)
    out << ", rounding='" << kQuantizationRoundingNames.at(rounding) << '\'';
  return out << ')';
}

void check_quantization(const Quantization& quantization) {
  const auto check_scale = [](std::string_view name, double scale) {
    if (scale > 0 && std::isfinite(scale)) return;
    fail("quantization's ", name, " is ", scale, "; it must be finite and above 0");
  };
  check_scale("scale", quantization.scale);
  check_scale("output_scale", output_scale_of(quantization));
  check_zero_points(quantization, "int8 and uint8", INT8_MIN, UINT8_MAX);
  if (static_cast<std::size_t>(quantization.rounding) >= kQuantizationRoundingNames.size()) {
    fail("quantization's rounding is ", static_cast<int>(quantization.rounding),
         "; use one of its named values");
  }
}

void check_quantization_field(const Spec& spec) {
  if (!spec.quantization) return;
  check_quantization(*spec.quantization);
  if (!info_of(spec.op).takes_quantization) {
    fail("quantization is given, but ", name_of(spec.op),
         " pooling takes none; only avg, max and min do");
  }
  if (spec.dtype) {
    fail("dtype is ", name_of(*spec.dtype),
         ", but with quantization the result has the input's type; leave one of them out");
  }
}

void check_quantized_type(const Quantization& quantization, DType input) {
  if (input != DType::int8 && input != DType::uint8) {
    fail<TypeError>("quantization is given, but the input is ", name_of(input),
                    "; pass int8 or uint8, or leave quantization out");
  }
  const int lowest = input == DType::int8 ? INT8_MIN : 0;
  check_zero_points(quantization, name_of(input), lowest, lowest + UINT8_MAX);
}

}  // namespace ndpool
