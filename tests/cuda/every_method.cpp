#include "cuda/every_method.hpp"

#include <algorithm>

#include "cuda/schedule.hpp"
#include "geometry/per_axis.hpp"
#include "ops/masks.hpp"
#include "ops/op_table.hpp"
#include "ops/valid_cells.hpp"

namespace ndpool::test {
namespace {

/// What `Plan` hands to the back end. Nothing for unpooling, which has only one method.
std::optional<cuda::Problem> as_planned(const Problem& problem) {
  if (problem.pass == Pass::unpool || problem.pass == Pass::unpool_backward) return std::nullopt;
  const Spec spec = with_masks(problem.spec, problem.mask_types());
  const Shape& shape = problem.full.shape();
  cuda::Problem planned{.task = cuda::Task::forward,
                        .spec = simplified(spec),
                        .geometry = geometry::resolve(spec, shape)};
  if (problem.masks.where) planned.where = broadcast("where", *problem.masks.where, shape);
  if (problem.masks.weights) planned.weights = broadcast("weights", *problem.masks.weights, shape);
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
  if (!gradient_reads_input(planned.spec)) planned.input = {};
  return planned;
}

/// Adds the masks to the arrays that a target is given. The engine's harness keeps them apart, and
/// does not align them, so they are first moved to memory that is.
Target with_masks_on_device(const MaskLayouts& masks, const Target& target) {
  const auto run = [masks, target](const Plan& plan, Buffers buffers,
                                   std::span<const Storage> arrays,
                                   std::span<std::byte> workspace) {
    std::vector<Storage> all(arrays.begin(), arrays.end());
    const auto add = [&](const std::optional<Layout>& layout, const void*& first,
                         std::vector<std::byte>& copy) {
      if (!layout || layout->element_count() == 0) return;
      const auto [lowest, highest] = std::ranges::minmax(oracle::element_offsets(*layout));
      const auto* bytes = static_cast<const std::byte*>(first);
      copy.assign(bytes + lowest, bytes + highest + size_of(layout->dtype()));
      first = copy.data() - lowest;
      all.push_back({first, copy});
    };
    std::vector<std::byte> where, weights;
    add(masks.where, buffers.where, where);
    add(masks.weights, buffers.weights, weights);
    target.run(plan, buffers, all, workspace);
  };
  return {target.device, run};
}

}  // namespace

std::string fault_by_any_method(const Problem& problem, const std::string& label,
                                const oracle::Values* input) {
  std::string fault = fault_on(with_masks_on_device(problem.masks, kCuda), problem, label, input);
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
    fault = fault_on(with_masks_on_device(problem.masks, {kCuda.device, run}), problem,
                     label + "by " + job->describe() + ": ", input);
  }
  return fault;
}

}  // namespace ndpool::test
