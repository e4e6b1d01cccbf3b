// Lists the pooling kernels of a reducer. Each entry costs build time on every instruction set.
#pragma once

#include "cpu/kernels/across/carry.hpp"
#include "cpu/kernels/across/fold.hpp"
#include "cpu/kernels/across/long_fold.hpp"
#include "cpu/kernels/across/scan.hpp"
#include "cpu/kernels/across/short_scan.hpp"
#include "cpu/kernels/along/doubling.hpp"
#include "cpu/kernels/along/flat.hpp"
#include "cpu/kernels/along/row_scan.hpp"
#include "cpu/kernels/along/rows.hpp"
#include "cpu/kernels/along/runs.hpp"
#include "cpu/kernels/along/slide.hpp"
#include "cpu/kernels/along/strips.hpp"
#include "cpu/kernels/along/sweep.hpp"
#include "cpu/kernels/tables/exports.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// For how many window patterns a reducer has kernels of their own.
enum class Specialised { none, common, all };

// Processors with nothing but SSE2 are too rare to earn the build time of every pattern, and a
// build for size has no room for them.
#ifdef NDPOOL_FEW_PATTERNS
inline constexpr bool kHasFewPatterns = true;
#else
inline constexpr bool kHasFewPatterns = kVectorBytes == 16 && kRegisters == 16;
#endif
inline constexpr Specialised kAllPatterns =
    kHasFewPatterns ? Specialised::common : Specialised::all;
inline constexpr Specialised kCommonPatterns =
    kHasFewPatterns ? Specialised::none : Specialised::common;

// In each list the common patterns come first.

/// The taps in a whole window, for which `fold` and `sweep` are unrolled.
inline constexpr Pattern kUnrolledTaps[] = {{4}, {9}, {1}, {2}, {3}, {8}};
inline constexpr int kCommonUnrolledTaps = 2;

/// A pattern without padding serves any padding, since `fold` can take the first windows. That
/// doubles the time on rows of a few vectors, so the usual paddings have patterns, which come
/// first.
inline constexpr Pattern kRowPatterns[] = {
    {2, 2, 0}, {3, 2, 1}, {3, 2, 0}, {3, 1, 1}, {3, 1, 3, 3}, {4, 4, 0},    {3, 1, 0},
    {5, 1, 2}, {2, 1, 1}, {2, 1, 0}, {4, 2, 1}, {3, 3, 0},    {3, 1, 1, 2}, {3, 1, 2, 2},
};
inline constexpr int kCommonRowPatterns = 6;

/// The taps along one side, and the stride. Only indices use those past the common ones.
inline constexpr Pattern kSquarePatterns[] = {{2, 2}, {3, 2}, {3, 1}, {5, 1}, {3, 3}, {4, 4}};
inline constexpr int kCommonSquarePatterns = 4;
/// The kernels of strips are large, so a build with few patterns has only those at stride 2.
inline constexpr int kFewSquarePatterns = 2;

template <int N>
constexpr int count_of(const Pattern (&/*patterns*/)[N]) {
  return N;
}

constexpr void add(KernelSet& set, Algorithm algorithm, PoolFn function, Pattern pattern = {}) {
  set.kernels[set.count++] = {algorithm, pattern, function};
}

template <class Reducer>
constexpr KernelSet empty_set() {
  KernelSet set{};
  set.cell_bytes = Reducer::kCellBytes;
  set.components = Reducer::kComponents;
  set.lanes = Reducer::kCells;
  set.combine_cost = Reducer::kCombineCost;
  set.sums_float32 = Reducer::kSumsFloats;
  return set;
}

/// `rows` for the first `kCount` patterns.
template <class Reducer, int kCount, bool kUnrolls>
constexpr void add_rows(KernelSet& set) {
  for_each_constant<kCount>([&]<int I>() {
    constexpr Pattern kRow = kRowPatterns[I];
    constexpr bool kUnrollsThis = kUnrolls && kRow.dilation == 1;
    add(set, Algorithm::rows,
        rows<Reducer, kRow.taps, kRow.stride, kRow.before, kRow.dilation, kUnrollsThis>, kRow);
  });
}

template <class Reducer, bool kHasAll>
constexpr void add_specialised(KernelSet& set) {
  for_each_constant<kHasAll ? count_of(kUnrolledTaps) : kCommonUnrolledTaps>([&]<int I>() {
    constexpr Pattern kWindow = kUnrolledTaps[I];
    if constexpr (kWindow.taps > 1 || Reducer::kSumsFloats)  // Gradients have windows of one tap.
      add(set, Algorithm::fold, fold<Reducer, kWindow.taps>, kWindow);
    if constexpr (I < kCommonUnrolledTaps)
      add(set, Algorithm::sweep, sweep<Reducer, kWindow.taps>, kWindow);
  });
  add_rows<Reducer, kHasAll ? count_of(kRowPatterns) : kCommonRowPatterns, kHasAll>(set);
  if constexpr (kHasMaskedLoad<typename Reducer::Raw>) {
    for_each_constant<kHasFewPatterns ? kFewSquarePatterns : kCommonSquarePatterns>([&]<int I>() {
      constexpr Pattern kSquare = kSquarePatterns[I];
      // At stride 1 and without masks, `flat` and `rows` are faster.
      if constexpr (kSquare.stride > 1 || kVectorBytes == 64)
        add(set, Algorithm::strips, strips<Reducer, kSquare.taps, kSquare.stride>, kSquare);
    });
  }
  if constexpr (sizeof(LaneOf<typename Reducer::V>) > 1)
    add(set, Algorithm::short_runs, short_runs<Reducer>);
  for_each_constant<kHasAll ? 2 : 1>([&]<int I>() {
    constexpr Pattern kCentred{3 + 2 * I, 1, 1 + I};
    add(set, Algorithm::carry, carry<Reducer, kCentred.taps>, kCentred);
    add(set, Algorithm::flat, flat<Reducer, kCentred.taps>, kCentred);
  });
}

/// The kernels that read the source once and never read the destination, so the reducer may
/// convert as it loads and stores.
template <class Reducer, Specialised kLevel = Specialised::none>
constexpr KernelSet kFusedSet = [] {
  KernelSet set = empty_set<Reducer>();
  if constexpr (kLevel != Specialised::none)
    add_specialised<Reducer, kLevel == Specialised::all>(set);
  if constexpr (Reducer::kCellBytes <= 8 && Reducer::kCells > 2 && Reducer::kComponents == 1)
    add(set, Algorithm::sweep, sweep<Reducer, 0>);
  add(set, Algorithm::fold, fold<Reducer, 0>);
  if constexpr (Reducer::kComponents == 1 && !kHasFewPatterns)
    add(set, Algorithm::short_scan, short_scan<Reducer>);
  add(set, Algorithm::long_fold, long_fold<Reducer>);
  add(set, Algorithm::runs, runs<Reducer>);
  return set;
}();

/// All the kernels of a reducer that loses nothing when it stores.
template <class Reducer, Specialised kLevel = Specialised::none>
constexpr KernelSet kFullSet = [] {
  KernelSet set = kFusedSet<Reducer, kLevel>;
  add(set, Algorithm::scan, scan<Reducer, kLevel == Specialised::all>);
  set.slide = slide<Reducer, kLevel == Specialised::all>;
  set.fill_identity = fill_identity<Reducer>;
  if constexpr (Reducer::kComponents == 1 && Reducer::kCells > 2 && Reducer::kCellBytes <= 8) {
    if constexpr (kHasMaskedLoad<typename Reducer::Raw>) {
      add(set, Algorithm::row_scan, row_scan<Reducer>);
      if constexpr (Reducer::kCellBytes == 4) add(set, Algorithm::doubling, doubling<Reducer>);
    }
  }
  return set;
}();

template <class Accumulate, Specialised kLevel = Specialised::none>
constexpr KernelSet kPlainSet = kFullSet<Plain<Accumulate>, kLevel>;

/// The kernels of a max, set up to take the max or the min of a T.
template <class T, const KernelSet& kMax>
const KernelSet* ordered_set(bool is_min) {
  constexpr auto kWith = [](CellOrder order) {
    KernelSet set = kMax;
    set.order = order;
    return set;
  };
  static constexpr KernelSet kSets[] = {kWith(order_of<T>(false)), kWith(order_of<T>(true))};
  return &kSets[is_min];
}

}  // namespace ndpool::cpu::NDPOOL_ISA
