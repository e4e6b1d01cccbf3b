#include "cpu/jobs/blend.hpp"
#include "cpu/jobs/job.hpp"
#include "cpu/pooling.hpp"

namespace ndpool::cpu {
namespace {

class Forward final : public Job {
 public:
  Forward(const Problem& problem, const Recipes& recipes)
      : Job(problem),
        pooling_(*problem.kernels, problem.axes, recipes,
                 {&problem.input.stride, &problem.output.stride}) {
    tiling_ = {problem.output.size, pooling_.tile(), problem.bytes()};
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const Block input = problem_.input.at(buffers.input);
    const Block output = problem_.output.at(buffers.output);

    workers.for_each(tiling_, [&](const Box& tile, Scratch scratch) {
      if (!has_indices_) return pooling_.run(input, output.part(tile), scratch);
      pooling_.run(input, output.part(tile), scratch, problem_.indices.at(buffers.indices));
    });
  }

  [[nodiscard]] int64_t scratch_bytes() const override { return pooling_.scratch_bytes(); }
  [[nodiscard]] std::string describe() const override { return pooling_.describe(); }

 private:
  Pooling pooling_;
  bool has_indices_ = problem_.indices.bytes() > 0;
};

class Blend final : public Job {
 public:
  Blend(const Problem& problem, const Cookbook& cookbook, DType wide)
      : Job(problem),
        max_(*problem.kernels, problem.axes, cookbook.extreme(false, wide),
             {&problem.input.stride}),
        average_(*problem.kernels, problem.axes, cookbook.sum_or_average(true, wide),
                 {&problem.input.stride}),
        mix_(blend_map(problem, problem.output.dtype)) {
    tiling_ = {problem.output.size, average_.tile(), 2 * problem.bytes()};
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const Block input = problem_.input.at(buffers.input);
    const Block output = problem_.output.at(buffers.output);
    workers.for_each(tiling_, [&](const Box& tile, Scratch scratch) {
      const Block max = scratch.take(tile, mix_.src_bytes);
      const Block average = scratch.take(tile, mix_.src_bytes);
      max_.run(input, max, scratch);
      average_.run(input, average, scratch);
      mix_.apply(max, output.part(tile), SideOperand::of(average));
    });
  }

  [[nodiscard]] int64_t scratch_bytes() const override {
    return 2 * Scratch::cost(volume(average_.tile()), mix_.src_bytes) +
           std::max(max_.scratch_bytes(), average_.scratch_bytes());
  }

  [[nodiscard]] std::string describe() const override {
    return concat("max by ", max_.describe(), "; average by ", average_.describe());
  }

 private:
  Pooling max_;
  Pooling average_;
  Map mix_;
};

}  // namespace

JobPtr make_forward(const Problem& problem, bool with_indices) {
  const Op op = problem.spec.op;
  const DType output = problem.output.dtype;
  const Cookbook cookbook(*problem.kernels, problem.axes, problem.spec, problem.input.dtype);
  if (op == Op::blend) return std::make_unique<Blend>(problem, cookbook, wide_type(output));
  const Recipes recipes =
      with_indices ? cookbook.extreme_with_indices(problem.indices.dtype,
                                                   problem.indices.lies_like(problem.output))
                   : cookbook.values(output);
  JobPtr whole = std::make_unique<Forward>(problem, recipes);
  JobPtr split = whole->tiling().count() == 1 ? make_split_forward(problem, recipes) : nullptr;
  return split ? std::move(split) : std::move(whole);
}

}  // namespace ndpool::cpu
