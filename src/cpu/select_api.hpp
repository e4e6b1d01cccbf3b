// What kernel_api.hpp is to reductions, this is to the quantile and the mode, and the same rules
// hold: plain aggregates only, and strides in bytes.
//
// These kernels work on *order keys*: signed integers of an element's size that sort as the
// elements do. NaN has the lowest key. A *hole*, which is a skipped cell or padding that holds
// nothing, has the highest, so the valid cells of a sorted window come first.
#pragma once

#include "cpu/kernel_api.hpp"

namespace ndpool::cpu {

/// A network runs on this many bytes of keys at once, with one window in each lane. A *slot* is
/// that much of the workspace, and a *list* is a sequence of slots that is sorted in every lane.
inline constexpr int kSlotBytes = 128;
/// The longest list that one instruction sorts, or merges with another.
inline constexpr int kMaxShortList = 8;

/// A window's result has the lower key, the upper key and the count of valid cells. After `balance`
/// it also has `NetworkFrame::balance_origin` plus its low holes less its high ones.
inline constexpr int kResultComponents = 4;

/// What a network's instructions work on. A *slice* is the part of a window that lies at one
/// position of the axis along which windows share their work.
struct NetworkFrame {
  const std::byte* keys;  ///< The first tap of the first window.
  /// Laid out like `keys`, with the highest key at holes and nowhere else, or after `balance` with
  /// either extreme. Null if there is no hole.
  const std::byte* marks;
  int64_t windows;
  const int64_t* taps;  ///< The offset of each tap of a window, those of its first slice first.
  int64_t tap_count;
  /// How many taps enter as the window moves on, if those are few; otherwise 0.
  int64_t moving_taps;
  int64_t balance_origin;
  int64_t slice_pitch;
  int64_t window_pitch;
  std::byte* slots;
  /// See `kResultComponents`.
  std::byte* results;
  int64_t result_pitch;
  int64_t component_stride;
  /// For each key that `pick` reads, the least counts at which it becomes the lower and the upper.
  const std::int32_t* least_counts;
  bool has_nan;
};

struct Instruction;
using InstructionFn = void (*)(const Instruction&, const NetworkFrame&);

/// One step of a network. `NetworkKernels` says which fields each kind reads.
struct Instruction {
  InstructionFn run;
  /// Lists, as the offsets of their first slots and the bytes between their slots.
  std::int32_t a, a_step, b, b_step, out;
  std::int32_t count;
  /// Single slots, or -1.
  std::int32_t head, tail;
  /// The slice that is read, or the window whose result is written.
  std::int32_t position;
};

struct KeyRange {
  int64_t lowest;
  int64_t highest;
};

/// The keys lie in the workspace, readable a vector past their end.
struct SurveyArgs {
  const std::byte* keys;
  int64_t rows;
  int64_t pitch;
  int64_t count;  ///< In each row.
  KeyRange* range;
};

/// Gives every other hole of each column the lowest key, so that holes move a window's median by at
/// most half a rank for each of its columns.
struct BalanceArgs {
  std::byte* keys;
  std::byte* marks;  ///< May be `keys`.
  int64_t rows;
  int64_t pitch;
  int64_t row_bytes;
};

/// The kernels for keys of one size.
struct NetworkKernels {
  /// [n - 1] sorts n taps of a slice, from its tap number `count` on, into `out`.
  InstructionFn sort[kMaxShortList];
  /// [m - 1][n - 1] merges m slots of `a` with n of `b` into `out`. It is null unless m >= n.
  InstructionFn merge[kMaxShortList][kMaxShortList];
  /// The last layer of an odd-even merge. It writes `head`, then the lesser and the greater of each
  /// of `count` pairs from `a` and `b`, and then `tail`.
  InstructionFn zip;
  /// One rank of two lists: the least of `head`, `tail` and the greater of each of `count` pairs.
  /// It is written to component number `out` of the result.
  InstructionFn select;
  /// These two write a result from the `count` lowest keys of a window, which are in `a`. They take
  /// account of holes and NaN.
  InstructionFn pick;
  InstructionFn mode;
  /// `pick` for a median after `balance`. `a` has only the ranks near the middle.
  InstructionFn pick_balanced;
  /// Whole networks for the median of 3 x 3 and 5 x 5 windows that are one slice apart. Of each,
  /// the first ends as `select` does and the second as `pick`.
  InstructionFn square[2][2];
  void (*balance)(const BalanceArgs&);
  void (*survey)(const SurveyArgs&);
};

/// The maps of order keys. Those between two keys read them as two components of a cell.
enum class KeyMap {
  // Signed integers are their own keys, and lack these two.
  to_key,
  from_key,
  // These two give the highest key for a missing element: see `MapConstants`.
  to_valid_key,  ///< Signed integers have `MapKind::replace_missing` instead.
  to_mark,       ///< Otherwise it gives 0. It is listed under the unsigned integers.
  to_index,      ///< Writes the side operand, an index, as int64. It is listed under int64.
  midpoint,      ///< Between two keys, to an element.
  /// Between two keys, to float64. The side operand, a float64, is the upper one's share.
  interpolate,
  interpolate_exactly,  ///< The same to an element, for 64-bit integers.
  // These read counts of valid cells, and are listed under the unsigned integers.
  has_enough,   ///< To a bool: whether the count is at least the parameter.
  upper_share,  ///< To a float64, for the quantile that is the parameter.
};

/// The pooled axes of a lattice: see select/lattice.hpp.
inline constexpr int kMostSides = 8;

/// The ranks, within their lattice, of a window's lower and upper cell; and its valid cells.
struct PivotResult {
  std::int32_t lower, upper, count;
};

/// A line of windows on a lattice with two sides or more. Positions count cells, not bytes.
struct PivotArgs {
  /// Of each cell. That of a hole is `valid_cells`, and NaNs have those below `nans`.
  const std::byte* ranks;
  /// For each side, the position of each rank's cell.
  const std::byte* coordinates;
  int64_t coordinate_pitch;
  int64_t valid_cells;
  bool has_holes;
  int64_t nans;
  int sides;
  int along;         ///< The side of `windows`. Those that are not empty move forward only.
  const Taps* taps;  ///< On each of the other sides.
  const Taps* windows;
  int64_t window_count;
  /// Slices are `pitch` apart, and each is made of runs of adjacent cells.
  int64_t pitch;
  const std::int32_t* runs;
  int64_t run_count;
  int64_t run_length;
  /// For each count of valid cells, the sum of the places of the lower and the upper one.
  const std::int32_t* places;
  /// The first pivot, divided by 64. The kernel leaves a good one for the next line.
  int64_t* first_word;
  PivotResult* results;
};

/// More rows would share more work, but overfill a set of the cache if their pitch is a power of
/// two.
inline constexpr int kFloatMedianRows = 2;

/// At least `kFloatMedianRows` rows of 3 x 3 windows, each of at least a vector of cells. A window
/// with a NaN either gives one or raises the flag "invalid".
struct FloatMedianArgs {
  const std::byte* src;
  std::byte* dst;
  Loop rows;
  int64_t cells;
  int64_t tap;  ///< Between the taps within a row.
};

struct SelectKernels {
  /// For keys of 1, 2, 4 and 8 bytes.
  NetworkKernels networks[4];
  /// For int16 ranks with 8-bit coordinates, and for 32 bits of both.
  void (*pivot[2])(const PivotArgs&);
  /// For float32 and float64.
  void (*float_median[2])(const FloatMedianArgs&);
  /// Null for what does not exist.
  MapFn (*map)(KeyMap, DType);
};

}  // namespace ndpool::cpu
