// Instantiates the pooling kernels. Each entry costs build time on every instruction set.
#include "cpu/kernels/carry.hpp"
#include "cpu/kernels/fold.hpp"
#include "cpu/kernels/rows.hpp"
#include "cpu/kernels/runs.hpp"
#include "cpu/kernels/scan.hpp"
#include "cpu/kernels/slide.hpp"
#include "cpu/kernels/tables.hpp"

namespace ndpool::cpu::NDPOOL_ISA {
namespace {

template <class Rule, int kPatterns>
constexpr FoldKernels rule_kernels() {
  FoldKernels kernels{};
  kernels.cell_bytes = Rule::kCellBytes;
  kernels.lanes = Rule::kCells;
  kernels.fold = fold<Rule>;
  kernels.long_fold = long_fold<Rule>;
  kernels.runs = runs<Rule>;
  if constexpr (kPatterns > 0) kernels.carry3 = carry<Rule, 3>;
  if constexpr (kPatterns == kRowPatternCount) kernels.carry5 = carry<Rule, 5>;
  [&]<int... I>(std::integer_sequence<int, I...>) {
    ((kernels.rows[I] =
          rows<Rule, kRowPatterns[I].kernel, kRowPatterns[I].stride, kRowPatterns[I].before>),
     ...);
  }
  (std::make_integer_sequence<int, kPatterns>{});
  return kernels;
}

template <class Rule, int kPatterns = 0>
constexpr FoldKernels kFused = rule_kernels<Rule, kPatterns>();

template <class Reduce, int kPatterns = 0>
constexpr FoldKernels kReducer = [] {
  FoldKernels kernels = rule_kernels<Plain<Reduce>, kPatterns>();
  kernels.scan = scan<Plain<Reduce>>;
  kernels.slide = slide<Plain<Reduce>>;
  kernels.fill_identity = fill_identity<Plain<Reduce>>;
  return kernels;
}();

constexpr int kCommon = kCommonRowPatternCount;
constexpr int kAll = kRowPatternCount;

}  // namespace

const FoldKernels* reducer_kernels(Reducer reducer) {
  switch (reducer) {
    case Reducer::quick_max_f32: return &kReducer<QuickExtreme<float, true>, kAll>;
    case Reducer::quick_min_f32: return &kReducer<QuickExtreme<float, false>, kCommon>;
    case Reducer::max_f32: return &kReducer<Extreme<float, true>>;
    case Reducer::min_f32: return &kReducer<Extreme<float, false>>;
    case Reducer::add_f32: return &kReducer<Add<float>, kAll>;
    case Reducer::max_f64: return &kReducer<Extreme<double, true>>;
    case Reducer::min_f64: return &kReducer<Extreme<double, false>>;
    case Reducer::add_f64: return &kReducer<Add<double>>;
    case Reducer::max_i8: return &kReducer<Extreme<std::int8_t, true>, kCommon>;
    case Reducer::min_i8: return &kReducer<Extreme<std::int8_t, false>>;
    case Reducer::max_u8: return &kReducer<Extreme<std::uint8_t, true>, kCommon>;
    case Reducer::min_u8: return &kReducer<Extreme<std::uint8_t, false>>;
    case Reducer::max_i16: return &kReducer<Extreme<std::int16_t, true>>;
    case Reducer::min_i16: return &kReducer<Extreme<std::int16_t, false>>;
    case Reducer::max_u16: return &kReducer<Extreme<std::uint16_t, true>>;
    case Reducer::min_u16: return &kReducer<Extreme<std::uint16_t, false>>;
    case Reducer::max_i32: return &kReducer<Extreme<std::int32_t, true>>;
    case Reducer::min_i32: return &kReducer<Extreme<std::int32_t, false>>;
    case Reducer::max_i64: return &kReducer<Extreme<int64_t, true>>;
    case Reducer::min_i64: return &kReducer<Extreme<int64_t, false>>;
    case Reducer::max_key: return &kReducer<QuickExtreme<double, true>>;
    case Reducer::max_wide_key: return &kReducer<MaxWideKey>;
    case Reducer::add_i128: return &kReducer<AddInt128>;
    case Reducer::add_scaled: return &kReducer<AddScaled>;
  }
  return nullptr;
}

const FoldKernels* fused_kernels(Op op, DType dtype) {
  if (op == Op::max) {
    if (dtype == DType::bfloat16) return &kFused<HalfExtreme<BFloat16, true>, kCommon>;
    if (dtype == DType::float16) return &kFused<HalfExtreme<Float16, true>, kCommon>;
  } else if (op == Op::avg || op == Op::sum) {
    if (dtype == DType::float32) return reducer_kernels(Reducer::add_f32);
    if (dtype == DType::bfloat16) return &kFused<WidenedSum<BFloat16>, kCommon>;
    if (dtype == DType::float16) return &kFused<WidenedSum<Float16>, kCommon>;
    if (dtype == DType::uint8) return &kFused<WidenedSum<std::uint8_t>, kCommon>;
    if (dtype == DType::int8) return &kFused<WidenedSum<std::int8_t>>;
  }
  return nullptr;
}

}  // namespace ndpool::cpu::NDPOOL_ISA
