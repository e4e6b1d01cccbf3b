#include "cuda/every_method.hpp"

#include <algorithm>

#include "cuda/schedule.hpp"
#include "geometry/per_axis.hpp"
#include "ops/op_table.hpp"

namespace ndpool::test {
namespace {

/// What `Plan` hands to the back end. Nothing for unpooling, which has only one method.
std::optional<cuda::Problem> as_planned(const Problem& problem) {
  if (problem.pass == Pass::unpool || problem.pass == Pass::unpool_backward) return std::nullopt;
  cuda::Problem planned{.task = cuda::Task::forward,
                        .spec = simplified(problem.spec),
                        .geometry = geometry::resolve(problem.spec, problem.full.shape())};
  if (problem.pass != Pass::backward_from_indices) planned.input = problem.full;
  if (problem.pass == Pass::indices || problem.pass == Pass::backward_from_indices) {
    planned.indices = problem.indices;
  }
  if (problem.pass == Pass::forward || problem.pass == Pass::indices) {
    if (problem.pass == Pass::indices) planned.task = cuda::Task::forward_with_indices;
    planned.output = problem.pooled;
    return planned;
  }
  planned.task =
      problem.pass == Pass::backward ? cuda::Task::backward : cuda::Task::backward_from_indices;
  planned.grad_output = problem.pooled;
  planned.grad_input = problem.grad_input;
  if (planned.spec.op == Op::avg || planned.spec.op == Op::sum) planned.input = {};
  return planned;
}

}  // namespace

std::string fault_by_any_method(const Problem& problem, const std::string& label,
                                const oracle::Values* input) {
  std::string fault = fault_on(kCuda, problem, label, input);
  const std::optional<cuda::Problem> planned = as_planned(problem);
  if (!fault.empty() || !planned) return fault;
  const std::vector<cuda::Schedule> schedules = cuda::all_schedules_of(*planned);
  for (std::size_t i = 0; i < schedules.size() && fault.empty(); ++i) {
    // The test's arrays are seldom aligned for a packed launch. The plan has run the first schedule
    // on them as they are.
    const auto is_packed = [](const cuda::Step& step) { return step.packed.has_value(); };
    const bool aligns = std::ranges::any_of(schedules[i].steps, is_packed);
    if (i == 0 && !aligns) continue;
    const auto job = cuda::make_job(*planned, schedules[i], kCuda.device.index);
    const auto run = [&](const Plan&, const Buffers& buffers, std::span<const Storage> arrays,
                         std::span<std::byte>) {
      std::vector<std::byte> workspace(job->workspace_bytes(), std::byte{0xFF});
      run_on_copies([&](const Buffers& copies,
                        std::span<std::byte> scratch) { job->run(copies, scratch, nullptr); },
                    buffers, arrays, workspace, aligns);
    };
    fault = fault_on({kCuda.device, run}, problem, label + "by " + job->describe() + ": ", input);
  }
  return fault;
}

}  // namespace ndpool::test
