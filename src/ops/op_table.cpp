#include "ops/op_table.hpp"

#include <array>
#include <cmath>

#include "core/arithmetic.hpp"
#include "core/build_choice.hpp"
#include "core/dtype.hpp"
#include "ops/quantization.hpp"
#include "ops/valid_cells.hpp"

namespace ndpool {
namespace {

DType type_of_result(const Spec& spec, DType input) {
  if (spec.dtype) return *spec.dtype;
  if (is_float(input)) return input;
  const OpInfo& op = info_of(spec.op);
  switch (op.integer_result) {
    case IntegerResult::same: return input;
    case IntegerResult::rounded:
      if (input != DType::boolean) return input;
      break;
    case IntegerResult::widest: return input == DType::uint64 ? input : DType::int64;
    case IntegerResult::float64: return DType::float64;
    case IntegerResult::refused: break;
  }
  fail<TypeError>(op.name, " pooling does not take ", name_of(input),
                  " input; convert it to a float type",
                  op.takes_dtype ? ", or set dtype to float32 or float64" : "");
}

}  // namespace

const OpInfo& info_of(Op op) {
  static constexpr auto kOps = [] {
    std::array<OpInfo, kOpCount> ops{};
    for (int code = 0; code < kOpCount; ++code) {
      ops[code] = find_op(static_cast<Op>(code)).value_or(OpInfo{});
    }
    return ops;
  }();
  const auto code = static_cast<int>(op);
  if (code < 0 || code >= kOpCount) fail("op is ", code, "; use one of its named values");
  return kOps[code];
}

void check_op_fields(const Spec& spec) {
  const OpInfo& op = info_of(spec.op);
  if (op.parameter == Parameter::p && !(spec.p > 0 && std::isfinite(spec.p))) {
    fail("p is ", spec.p, "; it must be finite and above 0");
  }
  if (op.parameter == Parameter::blend && !(spec.blend >= 0 && spec.blend <= 1)) {
    fail("blend is ", spec.blend, "; it must be from 0 (max) to 1 (average)");
  }
  if (spec.ddof != 0 && op.parameter != Parameter::ddof) {
    fail("ddof is ", spec.ddof, ", which ", op.name, " pooling does not use; leave it out");
  }
  if (spec.ddof < 0) fail("ddof is ", spec.ddof, "; it must be at least 0");
  if (!(spec.q >= 0 && spec.q <= 1)) fail("q is ", spec.q, "; it must be from 0 to 1");
  if (spec.q != Spec{}.q && op.parameter != Parameter::q) {
    fail("q is ", spec.q, ", which ", op.name, " pooling does not use; leave it out");
  }
  const auto method = static_cast<std::size_t>(spec.method);
  if (method >= kQuantileMethodNames.size())
    fail("method is ", static_cast<int>(spec.method), "; use one of its named values");
  if (spec.method != QuantileMethod::linear && !op.interpolates) {
    fail("method is ", kQuantileMethodNames[method], ", which ", op.name,
         " pooling does not use; leave it out");
  }
  if (op.weighs_areas && spec.kernel.is_set()) {
    fail("kernel is given, but ", op.name,
         " pooling cuts each axis into equal parts; give an output_size, or use avg");
  }
  check_quantization_field(spec);
  if (!spec.dtype) return;
  if (!op.takes_dtype) {
    fail("dtype is ", name_of(*spec.dtype), ", but the result of ", op.name,
         " pooling has the input's type; leave it out");
  }
  if (spec.dtype != DType::float32 && spec.dtype != DType::float64) {
    fail<TypeError>("dtype is ", name_of(*spec.dtype), "; use float32 or float64");
  }
}

DType result_type(const Spec& spec, DType input) {
  if (spec.quantization) check_quantized_type(*spec.quantization, input);
  const DType result = type_of_result(spec, input);
  check_scalars_fit(spec, input, result);
  return result;
}

void check_is_built(Op op, DType input) {
  if (!kBuildChoice.ops.has(op))
    fail("op is ", name_of(op), ", which this build of ndpool leaves out; add it to NDPOOL_OPS");
  if (!kBuildChoice.types.has(input)) {
    fail<TypeError>("the input has type ", name_of(input),
                    ", which this build of ndpool leaves out; add it to NDPOOL_TYPES");
  }
}

Spec simplified(Spec spec) {
  if (spec.op == Op::blend && (spec.blend == 0 || spec.blend == 1))
    spec.op = spec.blend == 0 ? Op::max : Op::avg;
  return spec;
}

}  // namespace ndpool
