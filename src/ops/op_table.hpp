// The one table of ops. Validation, plans and the bindings ask it about an op, and keep no list of
// their own. cpu/lowering.cpp says how each op is computed.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "ndpool/spec.hpp"

namespace ndpool {

/// The type of an op's result on integers. On floats it is the input's.
enum class IntegerResult {
  same,     ///< The input's.
  rounded,  ///< The input's, except that bools are refused.
  widest,   ///< int64, or uint64 for uint64.
  float64,
  refused,
};

/// What an op's gradient depends on, besides the gradient of its result.
enum class GradientNeeds {
  nothing,  ///< The op is linear.
  argmax,   ///< Which cell holds the window's max or min.
  values,
  ranks,  ///< Which cells hold the one or two values that were selected.
  refused,
};

/// The field of `Spec` that is an op's own parameter.
enum class Parameter { none, p, blend, ddof, q };

struct OpInfo {
  std::string_view name;
  IntegerResult integer_result = IntegerResult::refused;
  GradientNeeds gradient_needs = GradientNeeds::values;
  Parameter parameter = Parameter::none;
  /// Whether `Spec::divisor` applies.
  bool divides = false;
  bool has_indices = false;
  /// Whether `Spec::dtype` applies. With it, the op takes input of any type.
  bool takes_dtype = false;
  /// Whether a window of equal cells gives their value, so that a file's fill value carries over.
  bool preserves_constants = false;
  /// Whether a window without a valid cell has a result, which `min_count=0` then allows.
  bool is_zero_when_empty = false;
  /// Whether it takes `Masks::weights`.
  bool takes_weights = false;
  /// Whether it takes `Spec::method`.
  bool interpolates = false;
  /// Whether it takes `Spec::quantization`.
  bool takes_quantization = false;
  /// Whether a window's result can be put together from those of its pieces.
  bool is_mergeable = true;
  /// Whether the CUDA back end computes it.
  bool runs_on_cuda = false;
  /// Whether frameworks' pooling layers can stand in for it, so that it can be translated.
  bool has_layer = false;
  /// Whether a cell counts by the share of it that lies in a window. Such an op has no kernel.
  bool weighs_areas = false;
};

/// Null for a number that is no `Op`.
constexpr std::optional<OpInfo> find_op(Op op) {
  switch (op) {
    case Op::max:
    case Op::min:
      return OpInfo{.name = op == Op::max ? "max" : "min",
                    .integer_result = IntegerResult::same,
                    .gradient_needs = GradientNeeds::argmax,
                    .has_indices = true,
                    .preserves_constants = true,
                    .takes_quantization = true,
                    .runs_on_cuda = true,
                    .has_layer = true};
    case Op::avg:
      return OpInfo{.name = "avg",
                    .integer_result = IntegerResult::rounded,
                    .gradient_needs = GradientNeeds::nothing,
                    .divides = true,
                    .takes_dtype = true,
                    .preserves_constants = true,
                    .takes_weights = true,
                    .takes_quantization = true,
                    .runs_on_cuda = true,
                    .has_layer = true};
    case Op::sum:
      return OpInfo{.name = "sum",
                    .integer_result = IntegerResult::widest,
                    .gradient_needs = GradientNeeds::nothing,
                    .takes_dtype = true,
                    .is_zero_when_empty = true,
                    .runs_on_cuda = true,
                    .has_layer = true};
    case Op::lp:
      return OpInfo{.name = "lp",
                    .parameter = Parameter::p,
                    .takes_dtype = true,
                    .is_zero_when_empty = true,
                    .runs_on_cuda = true,
                    .has_layer = true};
    case Op::blend:
      return OpInfo{.name = "blend",
                    .gradient_needs = GradientNeeds::argmax,
                    .parameter = Parameter::blend,
                    .divides = true,
                    .preserves_constants = true,
                    .runs_on_cuda = true,
                    .has_layer = true};
    case Op::var:
    case Op::std:
      return OpInfo{.name = op == Op::var ? "var" : "std",
                    .integer_result = IntegerResult::float64,
                    .parameter = Parameter::ddof,
                    .takes_dtype = true,
                    .runs_on_cuda = true};
    case Op::quantile:
    case Op::median:
      return OpInfo{.name = op == Op::quantile ? "quantile" : "median",
                    .integer_result = IntegerResult::rounded,
                    .gradient_needs = GradientNeeds::ranks,
                    .parameter = op == Op::quantile ? Parameter::q : Parameter::none,
                    .takes_dtype = true,
                    .preserves_constants = true,
                    .interpolates = true,
                    .is_mergeable = false};
    case Op::mode:
      return OpInfo{.name = "mode",
                    .integer_result = IntegerResult::same,
                    .gradient_needs = GradientNeeds::refused,
                    .preserves_constants = true,
                    .is_mergeable = false};
    case Op::area:
      return OpInfo{.name = "area",
                    .integer_result = IntegerResult::rounded,
                    .gradient_needs = GradientNeeds::nothing,
                    .takes_dtype = true,
                    .preserves_constants = true,
                    .takes_weights = true,
                    .weighs_areas = true};
  }
  return std::nullopt;
}

/// The ops are numbered from 0 without a gap.
inline constexpr int kOpCount = [] {
  int count = 0;
  while (find_op(static_cast<Op>(count))) ++count;
  return count;
}();

/// In the order of `Op`.
inline constexpr auto kOpNames = [] {
  std::array<std::string_view, kOpCount> names{};
  for (int code = 0; code < kOpCount; ++code) {
    names[code] = find_op(static_cast<Op>(code)).value_or(OpInfo{}).name;
  }
  return names;
}();

/// In the order of `QuantileMethod`.
inline constexpr std::array<std::string_view, 5> kQuantileMethodNames{"linear", "lower", "higher",
                                                                      "nearest", "midpoint"};

/// Throws `Error` for a number that is no `Op`.
const OpInfo& info_of(Op op);
inline std::string_view name_of(Op op) { return info_of(op).name; }

/// Throws `Error` unless the op is one, and the fields that belong to ops suit it.
void check_op_fields(const Spec& spec);

/// Throws `TypeError` unless the spec takes `input`, and `Error` if its `missing`, its fill value,
/// its `pad_value` or a zero point does not fit the types.
DType result_type(const Spec& spec, DType input);

/// Throws `Error` or `TypeError` if this build leaves out the op or the type.
void check_is_built(Op op, DType input);

/// A blend at either end is exactly that op, even where the other would be infinite.
Spec simplified(Spec spec);

}  // namespace ndpool
