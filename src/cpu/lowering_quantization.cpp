// An average sums its elements less their zero point, so that padding and skipped cells add a real
// zero. The exact sum is divided, multiplied by the ratio of the scales, and rounded. Every route
// takes those steps in the same float type, or a shortcut that is checked here to give the same, so
// the result depends on neither the layout nor the instruction set.
#include "cpu/lowering_quantization.hpp"

#include <bit>
#include <cmath>

#include "cpu/passes/pass.hpp"
#include "ops/quantization.hpp"
#include "platform/float_scope.hpp"

namespace ndpool::cpu {
namespace {

/// The most by which two bytes differ.
constexpr int kByteRange = 255;
/// The sums of this many bytes fit in an int16. Twice as many have fewer than 2^16 possible sums.
constexpr int64_t kTapsOfInt16 = 128;

Requantization requantization_of(const Quantization& quantization) {
  // Beyond these limits every result is the zero point, or else saturates.
  return {.ratio = std::clamp(quantization.scale / output_scale_of(quantization), 0x1p-64, 0x1p70),
          .zero_point = static_cast<std::int16_t>(quantization.zero_point),
          .output_zero_point = static_cast<std::int16_t>(output_zero_point_of(quantization)),
          .rounds_away = quantization.rounding == Quantization::Rounding::half_away};
}

/// The divisor of a window that no end of an axis cuts short. No other is larger in magnitude.
double whole_divisor(const Axes& axes, const Spec& spec) {
  if (spec.divisor == Divisor::constant) return static_cast<double>(spec.divisor_value);
  double divisor = 1;
  for (const geometry::Windows& windows : axes.windows) {
    const bool counts_padding = windows.is_sliding() && spec.divisor != Divisor::input;
    divisor *= static_cast<double>(counts_padding ? windows.rule().kernel : windows.max_taps());
  }
  return std::max(divisor, 1.0);
}

/// Whether float32 is exact where the ratio is a power of two. Within the first limit, a result
/// that is not a half and does not saturate lies at least two floats from one, so neither the
/// division nor a step away from zero can bring it there. The second keeps every product within an
/// int32.
bool float32_suffices(double taps, double divisor, double ratio) {
  return std::max(taps, std::abs(divisor)) <= 0x1p14 && ratio * taps <= 0x1p22;
}

/// The float that lies this many floats further from zero.
float stepped(float value, int steps) {
  return std::bit_cast<float>(std::bit_cast<std::int32_t>(value) + steps);
}

/// Whether `sum * multiplier` rounds as `given` asks for its uniform divisor. The two ways differ
/// so little that only the sum nearest to each half can tell them apart, and both are odd
/// functions.
bool rounds_alike(float multiplier, const Requantization& given, int64_t taps) {
  const auto ratio = static_cast<float>(given.ratio);
  const double sums_per_result = std::abs(given.uniform_divisor) / given.ratio;
  for (int result = 0; result < kByteRange; ++result) {
    const auto sum = static_cast<float>(std::rint((result + 0.5) * sums_per_result));
    if (sum > static_cast<float>(kByteRange * taps)) break;
    const float divided = stepped(sum / given.uniform_divisor * ratio, given.rounds_away ? 1 : 0);
    if (std::rint(sum * multiplier) != std::rint(divided)) return false;
  }
  return true;
}

/// Sets `multiplier` for this divisor, if there is one.
void find_multiplier(Requantization& requantization, double divisor, int64_t taps) {
  requantization.uniform_divisor = static_cast<float>(divisor);
  for (const int steps : {0, 1, 2, -1, 3, -2}) {
    const float multiplier = stepped(static_cast<float>(requantization.ratio / divisor), steps);
    if (!rounds_alike(multiplier, requantization, taps)) continue;
    requantization.multiplier = multiplier;
    return;
  }
}

Map quantized_map(const Operation& operation, MapKind kind, CellFormat src, CellFormat dst,
                  const Requantization& requantization) {
  return {.function = find_map(operation.kernels, kind, operation.input),
          .src = src,
          .dst = dst,
          .requantization = requantization};
}

/// The accumulator and the maps of quantised sums in one type.
struct QuantizedSum {
  std::string_view name;
  Accumulator accumulator;
  MapKind load, store;
};

constexpr QuantizedSum kSumInInt16{"int16", Accumulator::add_i16, MapKind::to_centred_i16,
                                   MapKind::requantize_i16};
constexpr QuantizedSum kSumInFloat32{"float32", Accumulator::add_f32, MapKind::to_centred_f32,
                                     MapKind::requantize_f32};
constexpr QuantizedSum kSumInFloat64{"float64", Accumulator::add_f64, MapKind::to_centred_f64,
                                     MapKind::requantize_f64};

Reduction quantized_average(const Operation& operation, Requantization requantization) {
  const Axes axes = operation.axes.padded();
  const int64_t taps = volume(axes.max_taps());
  const double divisor = whole_divisor(axes, operation.spec);
  const bool is_single = float32_suffices(static_cast<double>(taps), divisor, requantization.ratio);
  const Divisors divisors(axes, operation.spec, is_single ? DType::float32 : DType::float64);
  if (is_single && taps <= kTapsOfInt16)
    find_multiplier(requantization, divisors.is_uniform() ? divisors.of_first_window() : divisor,
                    taps);

  const QuantizedSum& sum = !is_single                 ? kSumInFloat64
                            : taps <= 2 * kTapsOfInt16 ? kSumInInt16
                                                       : kSumInFloat32;
  Reduction made;
  made.name = sum.name;
  made.accumulator = operation.kernels.accumulator(sum.accumulator);
  const CellFormat cell = format_of(*made.accumulator);
  made.load = quantized_map(operation, sum.load, {1}, cell, requantization);
  made.store = quantized_map(operation, sum.store, cell, {1}, requantization);
  made.store.parameter = static_cast<double>(taps);
  made.divisors = divisors;
  const bool is_signed = operation.input == DType::int8;
  if (requantization.multiplier != 0 && divisors.is_uniform()) {
    made.fused = operation.kernels.accumulator(is_signed ? Accumulator::quantized_int8_in_i16
                                                         : Accumulator::quantized_uint8_in_i16);
  } else if (is_single) {
    made.fused = operation.kernels.accumulator(is_signed ? Accumulator::quantized_int8_in_f32
                                                         : Accumulator::quantized_uint8_in_f32);
    made.fused_name = kSumInFloat32.name;
  }
  return made;
}

/// The first term sums weight times element, and the epilogue divides by the sum of the weights.
void quantize_weighted_average(Program& program, const Operation& operation,
                               const Requantization& requantization) {
  const auto replace = [&](Map& map, MapKind kind) {
    map.function = find_map(operation.kernels, kind, operation.input);
    map.requantization = requantization;
  };
  replace(program.terms.front().front().load, kSumInFloat64.load);
  replace(program.epilogue.value(), kSumInFloat64.store);
}

/// Scales are positive, so the max or min of the elements is that of the numbers they stand for.
Map requantize_extreme(const Operation& operation, Requantization requantization) {
  // At this ratio, any element but the zero point saturates.
  const auto ratio = static_cast<float>(std::min<double>(requantization.ratio, kByteRange));
  // A step in the factor moves a product that was exact by at least one step.
  requantization.multiplier = stepped(ratio, requantization.rounds_away ? 1 : 0);
  return quantized_map(operation, MapKind::requantize_elements, {1}, {1}, requantization);
}

}  // namespace

void apply_quantization(Program& program, const Operation& operation) {
  const std::optional<Quantization>& quantization = operation.spec.quantization;
  if (!quantization) return;
  const FloatScope scope;  // The constants must not depend on the host's rounding mode.
  const Requantization requantization = requantization_of(*quantization);
  if (operation.masks.weights) {
    quantize_weighted_average(program, operation, requantization);
  } else if (operation.spec.op == Op::avg) {
    program.terms = {{quantized_average(operation, requantization)}};
  } else if (requantizes(*quantization)) {
    program.epilogue = requantize_extreme(operation, requantization);
  }
}

}  // namespace ndpool::cpu
