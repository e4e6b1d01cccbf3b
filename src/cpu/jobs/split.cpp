// For a few outputs with huge windows, which make just one tile. Threads take parts of the input
// along a globally pooled axis, and the parts' results are combined in a fixed order.
#include <atomic>

#include "cpu/jobs/job.hpp"
#include "cpu/pooling.hpp"
#include "cpu/tiles.hpp"

namespace ndpool::cpu {
namespace {

class SplitForward final : public Job {
 public:
  SplitForward(const Problem& problem, const Recipes& recipes, int axis, int64_t parts)
      : Job(problem),
        pooling_(*problem.kernels, problem.axes, recipes,
                 {&problem.input.stride, &problem.output.stride}),
        axis_(axis),
        part_length_(
            balanced_extent(problem.input.size[axis], ceil_div(problem.input.size[axis], parts))),
        result_bytes_(Scratch::cost(volume(problem.output.size), route().cell_bytes())) {
    Extents part = problem.input.size;
    part[axis] = part_length_;
    tiling_ = {problem.input.size, part, problem.bytes()};
  }

  [[nodiscard]] bool is_possible() const {
    return route().can_cut(axis_) && route().tile() == problem_.output.size;
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const Block input = problem_.input.at(buffers.input);
    const Block output = problem_.output.at(buffers.output);
    const Block indices = problem_.indices.at(buffers.indices);
    // Results lie at the front of the first thread's scratch, so every thread skips that much.
    Scratch own = workers.first_scratch();
    std::byte* const results = own.take(tiling_.count(), result_bytes_);
    const auto result = [&](int64_t part) {
      return Scratch(results + part * result_bytes_, result_bytes_)
          .take(output.box, route().cell_bytes());
    };

    const unsigned flags = route().failure_flags();
    std::atomic<bool> has_failed = false;
    workers.for_each(tiling_, [&](const Box& part, Scratch scratch) {
      scratch.take(tiling_.count(), result_bytes_);
      Box inputs = problem_.axes.reach(output.box);
      inputs.set(axis_, part.range(axis_));
      FloatScope::clear(flags);
      route().reduce(input.part(inputs), result(part.begin[axis_] / part_length_), scratch);
      if (FloatScope::raised(flags)) has_failed = true;
    });

    const FloatScope scope;
    FloatScope::clear(flags);
    for (int64_t part = 1; part < tiling_.count(); ++part) route().combine(result(0), result(part));
    route().write(result(0), output, indices, own);
    if (has_failed || FloatScope::raised(flags))
      pooling_.routes().back().run(input, output, indices, own);
  }

  [[nodiscard]] int64_t scratch_bytes() const override {
    return Scratch::cost(tiling_.count(), result_bytes_) + pooling_.scratch_bytes();
  }
  [[nodiscard]] std::string describe() const override { return pooling_.describe(); }

 private:
  [[nodiscard]] const Route& route() const { return pooling_.routes().front(); }

  Pooling pooling_;
  int axis_;
  int64_t part_length_;
  int64_t result_bytes_;
};

}  // namespace

JobPtr make_split_forward(const Problem& problem, Recipes recipes) {
  // Kernels that convert as they go are faster on one thread than separate steps are on two.
  if (recipes.front().fused != nullptr && recipes.front().read.kernel != nullptr) return nullptr;
  for (Recipe& recipe : recipes) recipe.fused = nullptr;

  constexpr int64_t kMaxParts = 32;
  constexpr int64_t kLeastPartBytes = 256 << 10;
  constexpr int64_t kLeastCellsPerOutput = 64;  // In a part, to outweigh the combining.
  const int64_t parts =
      std::min({kMaxParts, problem.input.bytes() / kLeastPartBytes,
                volume(problem.input.size) / kLeastCellsPerOutput / volume(problem.output.size)});
  for (int axis = 0; axis < kChannel && parts > 1; ++axis) {
    if (!problem.axes.windows[axis].is_global() || problem.input.size[axis] < parts) continue;
    auto job = std::make_unique<SplitForward>(problem, recipes, axis, parts);
    if (job->is_possible()) return job;
  }
  return nullptr;
}

}  // namespace ndpool::cpu
