// Which kernels a choice of ops and types needs. The kernels' tables leave the others out, and
// tests/registry/needed_kernels_test.cpp checks that no plan asks for more. A rule may be generous.
#pragma once

#include "core/build_choice.hpp"
#include "cpu/kernel_api.hpp"

namespace ndpool::cpu {

inline constexpr EnumSet<Op> kExtremeOps{Op::max, Op::min, Op::blend};
inline constexpr EnumSet<DType> kByteTypes{DType::int8, DType::uint8};
inline constexpr EnumSet<DType> kShortTypes{DType::int16, DType::uint16};
inline constexpr EnumSet<DType> kHalfTypes{DType::float16, DType::bfloat16};
inline constexpr EnumSet<DType> kIntegerTypes{DType::int8,   DType::uint8,  DType::int16,
                                              DType::uint16, DType::int32,  DType::uint32,
                                              DType::int64,  DType::uint64, DType::boolean};

/// Whether it takes a max or a min in float32. A blend of half floats does.
constexpr bool needs_float32_extreme(const BuildChoice& choice, bool is_min) {
  const bool blends = !is_min && choice.ops.has(Op::blend);
  return (choice.types.has(DType::float32) &&
          (blends || choice.ops.has(is_min ? Op::min : Op::max))) ||
         (blends && choice.types.has_any(kHalfTypes));
}

/// For `Kernels::extreme`. The max and the min of a type share their code.
constexpr bool needs_extreme(const BuildChoice& choice, DType dtype) {
  // Any op counts the valid cells of bytes with a max of bools.
  if (dtype == DType::boolean)
    return choice.types.has_any(kByteTypes) || choice.types.has(DType::boolean);
  if (dtype == DType::float32)
    return needs_float32_extreme(choice, false) || needs_float32_extreme(choice, true);
  const bool has_halves = choice.types.has_any(kHalfTypes);
  const bool has_short_keys = has_halves || choice.types.has_any(kByteTypes) ||
                              choice.types.has_any(kShortTypes) || choice.types.has(DType::boolean);
  return choice.ops.has_any(kExtremeOps) &&
         (choice.types.has(dtype) || (dtype == DType::int16 && has_halves) ||
          (dtype == DType::int32 && has_short_keys));
}

/// For `Kernels::argmax`.
constexpr bool needs_argmax(const BuildChoice& choice, bool is_min) {
  return choice.types.has(DType::float32) && needs_float32_extreme(choice, is_min);
}

/// For `Kernels::fused_sum`. Every op may count valid cells in float32.
constexpr bool needs_fused_sum(const BuildChoice& choice, DType dtype) {
  return dtype == DType::float32 ||
         (choice.types.has(dtype) && choice.ops.has_any({Op::avg, Op::sum, Op::blend, Op::area}));
}

constexpr bool needs(const BuildChoice& choice, Accumulator accumulator) {
  const auto& [ops, types] = choice;
  const bool averages = ops.has_any({Op::avg, Op::area});
  const bool sums = averages || ops.has_any({Op::sum, Op::blend});
  switch (accumulator) {
    case Accumulator::add_f32:
    case Accumulator::add_f64: return true;
    case Accumulator::fast_max_f32:
    case Accumulator::max_number_f32: return needs_float32_extreme(choice, false);
    case Accumulator::fast_min_f32:
    case Accumulator::min_number_f32: return needs_float32_extreme(choice, true);
    case Accumulator::max_key:
    case Accumulator::max_wide_key: return ops.has_any(kExtremeOps);
    // Gradients, and results of that type, are summed in float64 whatever the input's type is.
    case Accumulator::add_f64_pair: return sums;
    case Accumulator::add_i16: return averages && types.has_any(kByteTypes);
    case Accumulator::add_i32: return averages && types.has_any(kShortTypes);
    case Accumulator::add_i128: return sums && types.has_any(kIntegerTypes);
    case Accumulator::add_scaled: return ops.has(Op::lp);
    case Accumulator::moments:
    case Accumulator::weighted_deviations: return ops.has_any({Op::var, Op::std});
    case Accumulator::mean_of_numbers_f32: return averages && types.has(DType::float32);
    case Accumulator::area_f32:
    case Accumulator::area_f64:
    case Accumulator::area_f64_pair: return ops.has(Op::area);
    case Accumulator::mean_of_int8:
    case Accumulator::quantized_int8_in_i16:
    case Accumulator::quantized_int8_in_f32: return averages && types.has(DType::int8);
    case Accumulator::mean_of_uint8:
    case Accumulator::quantized_uint8_in_i16:
    case Accumulator::quantized_uint8_in_f32: return averages && types.has(DType::uint8);
  }
  return false;
}

constexpr bool needs(const BuildChoice& choice, MapKind kind, DType dtype) {
  const auto& [ops, types] = choice;
  const auto is_from = [kind](MapKind first, MapKind last) {
    return first <= kind && kind <= last;
  };
  // Weights and bounds may have any type. The other maps here go by the size of a cell.
  if (kind == MapKind::to_f64 || is_from(MapKind::valid_as_bool, MapKind::average_weight))
    return true;
  if (kind == MapKind::short_key_index || kind == MapKind::key_index ||
      kind == MapKind::wide_key_index) {
    return ops.has_any(kExtremeOps);
  }
  // Results and gradients may have these types whatever the input's is.
  const bool is_result =
      dtype == DType::float32 || dtype == DType::float64 ||
      (dtype == DType::int64 && ops.has(Op::sum) && types.has_any(kIntegerTypes));
  // A weight's bits are made by the map from float64.
  if (!types.has(dtype) && !is_result) return kind == MapKind::from_f64;
  if (is_from(MapKind::to_order, MapKind::wide_key_index)) return ops.has_any(kExtremeOps);
  if (is_from(MapKind::to_magnitude_f32, MapKind::power_gradient)) return ops.has(Op::lp);
  if (is_from(MapKind::to_moments, MapKind::deviation_gradient))
    return ops.has_any({Op::var, Op::std});
  return kind != MapKind::mix || ops.has(Op::blend);
}

}  // namespace ndpool::cpu
