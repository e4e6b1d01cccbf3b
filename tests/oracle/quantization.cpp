#include "oracle/quantization.hpp"

#include <cmath>

namespace ndpool::oracle {

Values centred(const Quantization& quantization, Values input) {
  for (Real& cell : input.cells) cell -= static_cast<Real>(quantization.zero_point);
  return input;
}

Interval requantized(const Quantization& quantization, DType dtype, Real statistic, Real slack,
                     int64_t divisor) {
  const Real ratio =
      Real{quantization.scale} / quantization.output_scale.value_or(quantization.scale);
  int exponent = 0;
  const bool is_exact = std::frexp(ratio, &exponent) == 0.5L && std::abs(divisor) <= 1LL << 40;
  const Real doubt = slack * ratio + (is_exact ? 0 : 1e-4L);
  const auto element = [&](Real number) {
    const bool rounds_away = quantization.rounding == Quantization::Rounding::half_away;
    const auto zero_point = quantization.output_zero_point.value_or(quantization.zero_point);
    const Real whole = rounds_away ? std::round(number) : std::nearbyint(number);
    return std::clamp(whole + static_cast<Real>(zero_point), lowest(dtype), highest(dtype));
  };
  return {element(statistic * ratio - doubt), element(statistic * ratio + doubt)};
}

}  // namespace ndpool::oracle
