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

/// What a network's instructions work on. A *slice* is the part of a window that lies at one
/// position of the axis along which windows share their work.
struct NetworkFrame {
  const std::byte* keys;  ///< The first tap of the first window.
  /// Laid out like `keys`, with the highest key at holes and nowhere else. Null if there is none.
  const std::byte* marks;
  const int64_t* taps;  ///< The offset of each tap of a window, those of its first slice first.
  int64_t tap_count;
  int64_t slice_pitch;
  int64_t window_pitch;
  std::byte* slots;
  /// The results have three components: the lower key, the upper key and the count of valid cells.
  std::byte* results;
  int64_t result_pitch;
  int64_t component_stride;
  /// For each rank, the least counts at which the lower and the upper key have at least that rank.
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

struct SurveyArgs {
  const std::byte* keys;
  int64_t count;
  KeyRange* range;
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
  void (*survey)(const SurveyArgs&);
};

/// The maps of order keys. Those between two keys read them as two components of a cell.
enum class KeyMap {
  // Signed integers are their own keys, and lack these two.
  to_key,
  from_key,
  to_mark,   ///< Writes 0. It is listed under the unsigned integers.
  to_index,  ///< Writes the side operand, an index, as int64. It is listed under int64.
  midpoint,  ///< Between two keys, to an element.
  /// Between two keys, to float64. The side operand, a float64, is the upper one's share.
  interpolate,
  interpolate_exactly,  ///< The same to an element, for 64-bit integers.
  // These read counts of valid cells, and are listed under the unsigned integers.
  has_enough,   ///< To a bool: whether the count is at least the parameter.
  upper_share,  ///< To a float64, for the quantile that is the parameter.
};

struct SelectKernels {
  /// For keys of 1, 2, 4 and 8 bytes.
  NetworkKernels networks[4];
  /// Null for what does not exist.
  MapFn (*map)(KeyMap, DType);
};

}  // namespace ndpool::cpu
