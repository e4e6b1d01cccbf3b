// The forward pass: threads share out the tiles of the output, and run the program on each.
#include "cpu/jobs/job.hpp"
#include "cpu/tile_program.hpp"

namespace ndpool::cpu {
namespace {

class Forward final : public Job {
 public:
  Forward(const Problem& problem, const Program& program)
      : Job(problem),
        program_(*problem.machine, problem.axes, program,
                 {&problem.input.stride, &problem.output.stride}) {
    const Selector* const selector = program_.selector();
    tiling_ = {problem.output.size, program_.tile(),
               selector != nullptr
                   ? work_bytes_of(selector->cycles_per_output(), problem.output.size)
                   : std::ssize(program.all_terms()) * problem.bytes()};
    workspace_bytes_ = program_.workspace_bytes();
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const InputBlocks input = problem_.inputs(buffers);
    const Block output = problem_.output.at(buffers.output);
    workers.for_each(tiling_, [&](const Box& tile, Workspace workspace) {
      if (!has_indices_) return program_.run({input, output.part(tile)}, workspace);
      program_.run({input, output.part(tile), problem_.indices.at(buffers.indices)}, workspace);
    });
  }

  [[nodiscard]] std::string describe() const override { return program_.describe(); }

 private:
  TileProgram program_;
  bool has_indices_ = problem_.indices.bytes() > 0;
};

}  // namespace

JobPtr make_forward(const Problem& problem, bool with_indices) {
  const Operation operation = problem.operation(problem.input.dtype);
  const Program program = with_indices
                              ? lower_argmax(operation, problem.indices.dtype,
                                             problem.indices.has_strides_of(problem.output))
                              : lower_forward(operation);
  JobPtr whole = std::make_unique<Forward>(problem, program);
  JobPtr split = whole->tiling().count() == 1 ? make_split_forward(problem, program) : nullptr;
  return split ? std::move(split) : std::move(whole);
}

}  // namespace ndpool::cpu
