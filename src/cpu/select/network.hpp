// Generates the network for a row of windows that slide along one axis, after Adams, "Fast median
// filters using separable sorting networks" (2021).
//
// Each slice is sorted once. The row is halved again and again, and each part merges the slices
// that all its windows share into its parent's list. A list keeps only the ranks that can still
// turn out to be the wanted ones, so lists shrink as they near a single window. For windows of 7
// slices:
//
//     windows 0-3    . . . x x x x . . .
//     windows 0-1    . x x - - - - . . .      x is merged here, and - was in the parent
//     window 0       x - - - - - - . . .
#pragma once

#include <vector>

#include "cpu/select/selection.hpp"

namespace ndpool::cpu {

/// Window `i` holds the slices from `i * stride` on.
struct WindowRow {
  int windows;
  int slices;
  int stride;
  int slice_taps;

  [[nodiscard]] int taps() const { return slices * slice_taps; }
};

class Network {
 public:
  /// For windows with no hole and no NaN. It gives the upper key only if its rank is another.
  static Network for_ranks(const NetworkKernels& kernels, const WindowRow& row, const Ranks& ranks);
  /// Runs `finish` on the keys of each window from rank `first` to rank `last`.
  static Network for_list(const NetworkKernels& kernels, const WindowRow& row, int64_t first,
                          int64_t last, InstructionFn finish);

  /// Whether one instruction does all the work for these ranks.
  static bool is_compiled(const WindowRow& row, const Ranks& ranks) {
    return (row.slices == 3 || row.slices == 5) && row.slice_taps == row.slices &&
           row.stride == 1 && ranks.lower == row.taps() / 2 && ranks.upper == ranks.lower;
  }
  /// With `picks` it stands for `for_list` with `pick`, and otherwise for `for_ranks`.
  static Network compiled(const NetworkKernels& kernels, const WindowRow& row, bool picks);

  /// Computes the first `frame.windows` of the row, and reads no slice beyond theirs.
  void run(const NetworkFrame& frame) const {
    const Instruction* const end = instructions_.data() + ends_[frame.windows - 1];
    for (const Instruction* step = instructions_.data(); step != end; ++step)
      step->run(*step, frame);
  }

  [[nodiscard]] int64_t slots() const { return slots_; }

  /// About how many slots the network for this many ranks stores for each window.
  static double estimate_stores(const WindowRow& row, int64_t ranks);

 private:
  class Builder;

  std::vector<Instruction> instructions_;
  /// How many instructions it takes to finish each window.
  std::vector<std::size_t> ends_;
  int slots_ = 0;
};

}  // namespace ndpool::cpu
