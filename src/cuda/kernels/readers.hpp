// The windows along one axis that hold a cell, for the kernel that gathers its gradient. With edges
// a window may hold several copies of the cell. It is still visited once, as the gradient of a max
// must be counted once.
#pragma once

#include "cuda/kernels/arguments.hpp"

namespace ndpool::cuda {

/// Its axis has the transposed windows as `windows`, and the forward ones as `divisors`.
class Readers {
 public:
  /// Returns whether there is any.
  NDPOOL_HOST_DEVICE bool start(const WalkArgs::Axis& axis, int64_t cell) {
    int64_t position = cell;
    copied_cell_ = -1;
    if (axis.edges.exist()) {
      const Edges::Run run = axis.edges.copies(cell, 0);
      position = run.begin;
      if (!axis.edges.copies(cell, position + 1).is_empty()) copied_cell_ = cell;
    }
    if (copied_cell_ < 0) {
      const auto taps = axis.windows.taps(position);
      first_ = taps.first;
      end_ = taps.first + taps.count * axis.windows.step();
    } else {
      first_ = 0;
      end_ = axis.window_count;
    }
    if (!seek(axis, first_)) return false;
    first_ = window_;
    return true;
  }

  /// Moves to the next. After the last it moves to the first, and returns false.
  NDPOOL_HOST_DEVICE bool advance(const WalkArgs::Axis& axis) {
    int64_t from = window_ + (copied_cell_ < 0 ? axis.windows.step() : 1);
    bool has_next = true;
    // One call in a loop, so that `seek` is compiled once.
    NDPOOL_DEVICE_LOOP
    for (; !seek(axis, from); from = first_) has_next = false;
    return has_next;
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE int64_t window() const { return window_; }
  /// How many of the window's taps hold the cell.
  [[nodiscard]] NDPOOL_HOST_DEVICE int64_t copies() const { return copies_; }

 private:
  /// Moves to the first reader from `window` on, if there is one.
  NDPOOL_HOST_DEVICE bool seek(const WalkArgs::Axis& axis, int64_t window) {
    int64_t copies = 1;
    NDPOOL_DEVICE_LOOP
    while (copied_cell_ >= 0 && window < end_) {
      // Padded windows start in order, and only the last can be empty.
      const auto taps = axis.divisors.taps(window);
      Edges::Run run = axis.edges.copies(copied_cell_, taps.first);
      if (taps.count == 0 || run.is_empty()) return false;
      const auto later = axis.windows.reach(run.begin, axis.position_count - 1);
      if (later.count == 0) return false;
      if (later.first > window) {
        window = later.first;
        continue;
      }
      const int64_t step = axis.divisors.step();
      const int64_t end = taps.first + (taps.count - 1) * step + 1;
      const auto taps_before = [&](int64_t position) {
        const int64_t distance = lesser(position, end) - taps.first;
        return step == 1 ? distance : (distance + step - 1) / step;
      };
      NDPOOL_DEVICE_LOOP
      for (copies = 0; !run.is_empty() && run.begin < end;
           run = axis.edges.copies(copied_cell_, run.end)) {
        copies += taps_before(run.end) - taps_before(run.begin);
      }
      if (copies > 0) break;
      ++window;
    }
    window_ = window;
    copies_ = copies;
    return window < end_;
  }

  // A kernel keeps an array of these, which must not cost it an initialisation.
  /// -1 if only one position holds the cell. The transposed windows then list its readers.
  int64_t copied_cell_;
  int64_t first_;
  int64_t end_;
  int64_t window_;
  int64_t copies_;
};

}  // namespace ndpool::cuda
