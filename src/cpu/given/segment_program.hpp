// Runs a `Program` on all the segments of an array. It is to segments what `TileProgram` is to
// other windows, but it shares out the work itself, since the cost of a tile depends on the bounds.
#pragma once

#include "cpu/given/segment_reducer.hpp"
#include "cpu/piecewise.hpp"
#include "cpu/program_routes.hpp"
#include "cpu/select/selector.hpp"

namespace ndpool::cpu {

/// Cuts the segments into runs of about equal cost. The parts do not depend on the thread count.
class SegmentParts {
 public:
  /// A tile has the size `tile` on the other axes. `work_bytes` is as for `Tiling`.
  SegmentParts(const Axes& axes, Extents tile, int64_t work_bytes, WorkspaceLayout& shared);

  /// Calls `visit(box, workspace)` for boxes of outputs that cover them all. A segment that is
  /// longer than `longest_direct` is taken to read the tree.
  template <class Visit>
  void for_each(std::span<const geometry::Range> segments, int64_t longest_direct,
                const Workers& workers, Visit visit) const {
    const int64_t* const firsts = cut(segments, longest_direct, workers.shared_workspace());
    workers.for_each(tiling_, [&](Box box, Workspace workspace) {
      box.set(axis_, {firsts[box.begin[axis_]], firsts[box.begin[axis_] + 1]});
      visit(box, workspace);
    });
  }

  [[nodiscard]] const Tiling& tiling() const { return tiling_; }

 private:
  /// The first segment of each part, and then their number.
  [[nodiscard]] const int64_t* cut(std::span<const geometry::Range> segments,
                                   int64_t longest_direct, Workspace shared) const;

  int axis_;
  int64_t count_;
  Tiling tiling_;
  Buffer firsts_;
};

class SegmentProgram {
 public:
  SegmentProgram(const Problem& problem, const Program& program, WorkspaceLayout& shared);

  /// The blocks are whole arrays, and `blocks.src` has the segments.
  void run(const TileBlocks& blocks, const Workers& workers) const;

  [[nodiscard]] const Tiling& tiling() const { return parts_.tiling(); }
  [[nodiscard]] int64_t workspace_bytes() const { return workspace_bytes_; }
  [[nodiscard]] std::string describe() const;

 private:
  /// The program with one reduction for each term.
  struct Attempt {
    PartialFormat format;
    PartialStore store;
    std::vector<SegmentReducer> reducers{};
    unsigned failure_flags = 0;
  };

  void add_attempt(const Problem& problem, const Program& program, WorkspaceLayout& shared);
  /// Returns whether the result stands, which that of a fast path may not.
  [[nodiscard]] bool run(const Attempt& attempt, const TileBlocks& blocks,
                         const Workers& workers) const;

  SegmentTiles tiles_;
  Extents inputs_;
  int64_t input_bytes_;
  std::optional<Selector> selector_;
  SegmentParts parts_;
  std::vector<Attempt> attempts_;
  Buffer partials_;
  int64_t workspace_bytes_ = 0;
};

/// About what a pass over the problem's segments amounts to, as `Tiling` counts it.
int64_t segment_work_bytes(const Problem& problem, bool selects);

}  // namespace ndpool::cpu
