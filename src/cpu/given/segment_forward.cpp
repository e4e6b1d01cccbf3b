#include "cpu/given/jobs.hpp"
#include "cpu/given/segment_job.hpp"
#include "cpu/given/segment_program.hpp"

namespace ndpool::cpu {
namespace {

class SegmentForward final : public SegmentJob {
 public:
  SegmentForward(const Problem& problem, const SegmentLayouts& bounds, const Program& program)
      : SegmentJob(problem, bounds), program_(problem, program, shared_) {
    // Threads can share even one segment, through the tree.
    tiling_ = {problem.axes.inputs(), SegmentTiles(problem.axes).rows, problem.input.bytes()};
    if (program_.tiling().useful_threads() >= tiling_.useful_threads()) tiling_ = program_.tiling();
    workspace_bytes_ = program_.workspace_bytes();
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const InputBlocks inputs = problem_.inputs(buffers);
    program_.run({with_segments(inputs, buffers, workers), problem_.output.at(buffers.output),
                  problem_.indices.at(buffers.indices)},
                 workers);
  }

  [[nodiscard]] std::string describe() const override { return program_.describe(); }

 private:
  SegmentProgram program_;
};

}  // namespace

JobPtr make_segment_forward(const Problem& problem, const SegmentLayouts& bounds,
                            bool with_indices) {
  const std::optional<DType> index_type =
      with_indices ? std::optional(problem.indices.dtype) : std::nullopt;
  return std::make_unique<SegmentForward>(
      problem, bounds, lower_for_boxes(problem.operation(problem.input.dtype), index_type));
}

}  // namespace ndpool::cpu
