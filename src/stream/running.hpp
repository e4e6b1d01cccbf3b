// Long overlapping windows, a few at a time, at an average cost that does not depend on their
// length. It is van Herk's scan with its state kept between calls. Each frame, pooled over its own
// axes, becomes a row of cells. A row before the pivot holds the reduction from itself up to the
// pivot, and a later row the reduction from the pivot up to itself:
//
//     rows     abcd bcd cd d | e ef efg
//     window         [c d      e f]        = cd + ef
//
// When a window starts past the pivot, the rows are built again from the input. Nothing is ever
// subtracted, so nothing drifts.
#pragma once

#include "stream/cells.hpp"

namespace ndpool::stream {

class RunningFold {
 public:
  /// `frames` are `axes` with nothing pooled along `slot`, the stream's axis.
  RunningFold(const cpu::Recipes& recipes, const cpu::Axes& axes, const cpu::Axes& frames,
              int slot);

  /// As `cpu::Pooling::run`. Outputs may be skipped, but must not go back without a `reset`.
  void run(const Block& src, const Block& dst, Scratch scratch, const Block& indices);
  void reset() { pivot_ = 0; }

  /// Up to this many outputs, a call costs less than one of the ordinary kernels.
  [[nodiscard]] int64_t break_even() const;
  [[nodiscard]] const Extents& tile() const { return tile_; }
  [[nodiscard]] int64_t scratch_bytes() const;

 private:
  /// `horizon` is the end of the inputs that this call reads.
  void fold_window(const Block& src, int64_t output, int64_t horizon, std::byte* result,
                   Scratch scratch);
  void restart(const Block& src, geometry::Range window, Scratch scratch);
  void extend(const Block& src, int64_t end, Scratch scratch);

  [[nodiscard]] std::byte* row(int64_t position) {
    return rows_.data() + (position - begin_) * strides_[slot_];
  }
  /// One row for each of `positions`, from `first` on.
  [[nodiscard]] Block rows(std::byte* first, geometry::Range positions) const;

  Reduction reduction_;
  CellReader reader_;
  geometry::Windows windows_;
  int slot_;
  Extents tile_;
  Extents strides_{};
  int64_t row_cells_ = 0;
  int64_t capacity_;
  Arena rows_;
  // Rows hold the positions [begin_, end_).
  int64_t begin_ = 0;
  int64_t pivot_ = 0;
  int64_t end_ = 0;
};

}  // namespace ndpool::stream
