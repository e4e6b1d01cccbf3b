// Long overlapping windows, a few at a time, at an average cost that does not depend on their
// length. It is van Herk's scan with its state kept between calls. Each frame, pooled over its own
// axes, becomes a row of accumulators. A row before the pivot holds the reduction from itself up to
// the pivot, and a later row the reduction from the pivot up to itself:
//
//     rows     abcd bcd cd d | e ef efg
//     window         [c d      e f]        = cd + ef
//
// When a window starts past the pivot, the rows are built again from the input. Nothing is ever
// subtracted, so nothing drifts.
#pragma once

#include "cpu/piecewise.hpp"
#include "stream/history.hpp"

namespace ndpool::stream {

class RunningFold {
 public:
  /// `frames` are `axes` with nothing pooled along `slot`, the stream's axis.
  RunningFold(const cpu::Program& program, const cpu::Axes& axes, const cpu::Axes& frames,
              int slot);

  /// As `cpu::TileProgram::run`. Outputs may be skipped, but must not go back without a `reset`.
  /// On the stream's axis they must read no padding that holds cells.
  void run(const cpu::Inputs& src, const Block& dst, const Block& indices,
           cpu::Workspace workspace);
  void reset() { pivot_ = 0; }

  /// Up to this many outputs, a call costs less than one of the ordinary kernels.
  [[nodiscard]] int64_t break_even() const;
  [[nodiscard]] int64_t workspace_bytes() const {
    return std::max(reducer_.workspace_bytes(), store_.workspace_bytes());
  }

 private:
  /// `horizon` is the end of the inputs that this call reads.
  void fold_window(const cpu::Inputs& src, int64_t output, int64_t horizon,
                   const cpu::Partials& result, cpu::Workspace workspace);
  void restart(const cpu::Inputs& src, geometry::Range window, cpu::Workspace workspace);
  void extend(const cpu::Inputs& src, int64_t end, cpu::Workspace workspace);

  /// The rows of the scans come first in memory, and then those of a tile of results.
  [[nodiscard]] cpu::Partials row_number(int64_t number) {
    return {memory_.data(), (capacity_ + tile_[slot_]) * row_cells_, number * row_cells_};
  }
  [[nodiscard]] cpu::Partials row(int64_t position) { return row_number(position - begin_); }
  /// One row for each of `positions`, from `first` on.
  [[nodiscard]] cpu::PartialBlock rows(const cpu::Partials& first, geometry::Range positions) const;

  cpu::PartialFormat format_;
  cpu::PieceReducer reducer_;
  geometry::Windows windows_;
  int slot_;
  const cpu::KernelSet* accumulator_;  ///< The last term's, which stands for all in the costs.
  Extents tile_;
  cpu::PartialStore store_;
  Extents strides_{};
  int64_t row_cells_ = 0;
  int64_t capacity_;
  cpu::AlignedBytes memory_;
  // Rows hold the positions [begin_, end_).
  int64_t begin_ = 0;
  int64_t pivot_ = 0;
  int64_t end_ = 0;
};

}  // namespace ndpool::stream
