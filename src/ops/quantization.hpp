// The rules of `Spec::quantization`. cpu/lowering_quantization.cpp says how it is computed.
#pragma once

#include <array>
#include <iosfwd>
#include <string_view>

#include "ndpool/spec.hpp"

namespace ndpool {

/// In the order of `Quantization::Rounding`.
inline constexpr std::array<std::string_view, 2> kQuantizationRoundingNames{"half_even",
                                                                            "half_away"};

/// As a call in Python, without the arguments that have their defaults.
std::ostream& operator<<(std::ostream& out, const Quantization& quantization);

inline double output_scale_of(const Quantization& quantization) {
  return quantization.output_scale.value_or(quantization.scale);
}

inline std::int64_t output_zero_point_of(const Quantization& quantization) {
  return quantization.output_zero_point.value_or(quantization.zero_point);
}

/// Whether an element of the result stands for another number than the same element of the input.
inline bool requantizes(const Quantization& quantization) {
  return output_scale_of(quantization) != quantization.scale ||
         output_zero_point_of(quantization) != quantization.zero_point;
}

/// Throws `Error` for a fault that shows without an op or a type.
void check_quantization(const Quantization& quantization);

/// Likewise for the spec's own, if it has one, which must also suit its op and its `dtype`.
void check_quantization_field(const Spec& spec);

/// Throws `TypeError` unless `input` is int8 or uint8, and `Error` unless it holds the zero points.
void check_quantized_type(const Quantization& quantization, DType input);

}  // namespace ndpool
