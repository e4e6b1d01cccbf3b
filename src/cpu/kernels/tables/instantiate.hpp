// Instantiates the pooling kernels of a rule. Each use costs build time on every instruction set.
#pragma once

#include "cpu/kernels/across/carry.hpp"
#include "cpu/kernels/gradient/disjoint.hpp"
#include "cpu/kernels/along/doubling.hpp"
#include "cpu/kernels/along/flat.hpp"
#include "cpu/kernels/across/fold.hpp"
#include "cpu/kernels/across/long_fold.hpp"
#include "cpu/kernels/along/rows.hpp"
#include "cpu/kernels/along/runs.hpp"
#include "cpu/kernels/across/scan.hpp"
#include "cpu/kernels/along/slide.hpp"
#include "cpu/kernels/gradient/spread.hpp"
#include "cpu/kernels/along/strips.hpp"
#include "cpu/kernels/along/sweep.hpp"
#include "cpu/kernels/tables/exports.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// How many special cases a rule gets.
enum class Effort { general, common, full };

// Processors with nothing but SSE2 are too rare to earn the build time of every case.
inline constexpr bool kIsLegacy = kVectorBytes == 16 && kRegisters == 16;
inline constexpr Effort kBusiest = kIsLegacy ? Effort::common : Effort::full;
inline constexpr Effort kBusy = kIsLegacy ? Effort::general : Effort::common;

template <class Rule, Effort kEffort>
constexpr void add_special_cases(FoldKernels& kernels) {
  constexpr bool kIsFull = kEffort == Effort::full;
  constexpr int kCommonUnrolledTaps = 3;
  for_each_constant<kIsFull ? kUnrolledTapsCount : kCommonUnrolledTaps>(
      [&]<int I>() { kernels.fold[I] = fold<Rule, kUnrolledTaps[I]>; });
  for_each_constant<kCommonUnrolledTaps>(
      [&]<int I>() { kernels.sweep[I] = sweep<Rule, kUnrolledTaps[I]>; });
  for_each_constant<kIsFull ? kRowPatternCount : kCommonRowPatternCount>([&]<int I>() {
    constexpr RowPattern kRow = kRowPatterns[I];
    kernels.rows[I] = rows < Rule, kRow.kernel, kRow.stride, kRow.before, kRow.dilation,
    kIsFull && kRow.dilation == 1 > ;
  });
  if constexpr (kHasMaskedLoad<typename Rule::Raw>) {
    for_each_constant<kCommonSquarePatternCount>([&]<int I>() {
      constexpr SquarePattern kSquare = kSquarePatterns[I];
      // At stride 1 and without masks, `flat` and `rows` are faster.
      if constexpr (kSquare.stride > 1 || kVectorBytes == 64)
        kernels.strips[I] = strips<Rule, kSquare.kernel, kSquare.stride>;
    });
  }
  if constexpr (sizeof(LaneOf<typename Rule::V>) == 4) kernels.short_runs = short_runs<Rule>;
  kernels.carry3 = carry<Rule, 3>;
  kernels.flat3 = flat<Rule, 3>;
  if constexpr (kIsFull) {
    kernels.carry5 = carry<Rule, 5>;
    kernels.flat5 = flat<Rule, 5>;
  }
}

template <class Rule, Effort kEffort = Effort::general>
constexpr FoldKernels kFused = [] {
  FoldKernels kernels{};
  kernels.cell_bytes = Rule::kCellBytes;
  kernels.lanes = Rule::kCells;
  kernels.fold[0] = fold<Rule, 0>;
  kernels.long_fold = long_fold<Rule>;
  kernels.runs = runs<Rule>;
  if constexpr (kEffort != Effort::general) add_special_cases<Rule, kEffort>(kernels);
  return kernels;
}();

template <class Reduce, Effort kEffort = Effort::general>
constexpr FoldKernels kReducer = [] {
  using Rule = Plain<Reduce>;
  FoldKernels kernels = kFused<Rule, kEffort>;
  kernels.scan = scan<Rule, kEffort == Effort::full>;
  kernels.slide = slide<Rule, kEffort == Effort::full>;
  kernels.fill_identity = fill_identity<Rule>;
  if constexpr (kEffort != Effort::general && Rule::kCellBytes == 4 &&
                kHasMaskedLoad<typename Rule::Raw>)
    kernels.doubling = doubling<Rule>;
  if constexpr (Rule::kSumsFloats) {
    kernels.repeat = repeat;
    kernels.disjoint = disjoint<false>;
    if constexpr (kHasMaskedLoad<Floats>) {  // At stride 1, transposed windows simply slide.
      kernels.spread[0] = disjoint_rows<false>;
      kernels.spread[1] = spread<kSquarePatterns[1].kernel, kSquarePatterns[1].stride, false>;
    }
  }
  return kernels;
}();

}  // namespace ndpool::cpu::NDPOOL_ISA
