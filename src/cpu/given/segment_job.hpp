// What the forward pass over segments and their gradient share.
#pragma once

#include "cpu/given/bounds.hpp"

namespace ndpool::cpu {

class SegmentJob : public Job {
 protected:
  SegmentJob(const Problem& problem, const SegmentLayouts& bounds)
      : Job(problem),
        axis_(problem.axes.given_axis()),
        count_(problem.axes.windows[axis_].outputs()),
        bounds_(bounds),
        segments_(shared_.reserve(count_, sizeof(geometry::Range))) {}

  /// `blocks` with the segments of this run. Throws `Error` for a bound that is out of range.
  [[nodiscard]] Inputs with_segments(const InputBlocks& blocks, const Buffers& buffers,
                                     const Workers& workers) const {
    const std::span segments(workers.shared_workspace().items<geometry::Range>(segments_, count_),
                             count_);
    read_segments(bounds_, buffers, problem_.axes.windows[axis_].inputs(), segments);
    Inputs inputs = blocks;
    inputs.segments = segments;
    return inputs;
  }

  int axis_;
  int64_t count_;

 private:
  SegmentLayouts bounds_;
  Buffer segments_;
};

}  // namespace ndpool::cpu
