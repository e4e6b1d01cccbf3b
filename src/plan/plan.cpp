#include "ndpool/plan.hpp"

#include <optional>
#include <vector>

#include "core/dtype.hpp"
#include "cpu/given/jobs.hpp"
#include "cpu/machine.hpp"
#include "cpu/threads.hpp"
#include "ops/masks.hpp"
#include "ops/op_table.hpp"
#include "ops/valid_cells.hpp"
#include "plan/canonical.hpp"
#include "plan/checks.hpp"
#include "plan/plan_impl.hpp"

namespace ndpool {
namespace {

using cuda::Task;

/// Whether the task names cells by their place in the plane, so that its axes must stay apart.
bool uses_indices(Task task, Op op) {
  const GradientNeeds needs = info_of(op).gradient_needs;
  if (task == Task::backward)
    return needs == GradientNeeds::argmax || needs == GradientNeeds::ranks;
  return task != Task::forward;
}

template <bool kWithIndices>
cpu::JobPtr make_forward_job(const cpu::Problem& problem) {
  return cpu::make_forward(problem, kWithIndices);
}

}  // namespace

Plan::Impl::Impl(std::string_view title, const Spec& spec, const geometry::Geometry& geometry,
                 std::vector<PlanArray> given, Task task, Device device, MaskLayouts masks,
                 const MakeJob& make_job)
    : name(title) {
  check_device(device);
  check_is_built(spec.op, given.front().layout.dtype());
  const auto add_mask = [&](const Role& role, std::optional<Layout>& mask) {
    if (!mask) return;
    mask = broadcast(role.name, *mask, given.front().layout.shape());
    given.push_back({role, *mask});
  };
  add_mask(kWhere, masks.where);
  add_mask(kWeights, masks.weights);
  const bool writes_something = add_arrays(given);
  for (const auto& [role, layout] : given) {
    if (&role == &kIndices && spec.index_base != IndexBase::plane) {
      rebase.emplace(spec.index_base, geometry, layout);
    }
  }
  if (device.kind == Device::Kind::cuda) {
    cuda::Problem problem{.task = task, .spec = spec, .geometry = geometry};
    for (const auto& [role, layout] : given) problem.*role.layout = layout;
    cuda_job = cuda::make_job(problem, device.index);
    workspace_bytes = cuda_job->workspace_bytes();
    return;
  }
  cpu::Problem problem;
  problem.machine = &cpu::current_machine();
  problem.spec = spec;
  problem.masks = types_of(masks);
  problem.spec.divisor = geometry.divisor;
  isa = problem.machine->kernels->isa;
  if (!writes_something) return;
  std::vector<Binding> bindings;
  bindings.reserve(given.size());
  for (const auto& [role, layout] : given) {
    if (role.operand != nullptr) bindings.push_back({&layout, &(problem.*role.operand)});
  }
  problem.axes = canonicalise(geometry, bindings, uses_indices(task, spec.op));
  job = make_job(problem);
  workspace_bytes = job->workspace_bytes();
  shared_bytes = job->shared_bytes();
}

Plan::Impl::Impl(std::string_view title, const std::vector<PlanArray>& given,
                 const MakeJob& make_job)
    : name(title) {
  cpu::Problem problem;
  problem.machine = &cpu::current_machine();
  isa = problem.machine->kernels->isa;
  if (!add_arrays(given)) return;
  for (const auto& [role, layout] : given) {
    if (role.operand != nullptr) problem.*role.operand = cpu::image_operand(layout);
  }
  job = make_job(problem);
  workspace_bytes = job->workspace_bytes();
  shared_bytes = job->shared_bytes();
}

bool Plan::Impl::add_arrays(const std::vector<PlanArray>& given) {
  bool writes_something = false;
  for (const auto& [role, layout] : given) {
    if (role.is_written) check_writable(role.name, layout);
    writes_something = writes_something || (role.is_written && layout.element_count() > 0);
    arrays.emplace_back(&role, Footprint(layout));
  }
  return writes_something;
}

void Plan::Impl::check(const Buffers& buffers, std::span<std::byte> workspace) const {
  const auto used_bytes = static_cast<int64_t>(workspace_bytes == 0 ? 0 : workspace.size());
  for (const auto& [role, footprint] : arrays) {
    const NamedArray array{role->name, role->address(buffers), footprint};
    array.check_not_null();
    if (footprint.meets_range(array.data, workspace.data(), used_bytes)) {
      fail("workspace overlaps ", role->name, "; give it memory of its own");
    }
    if (!role->is_written) continue;
    for (const auto& [other, others_footprint] : arrays) {
      if (other == role) continue;
      array.check_apart_from({other->name, other->address(buffers), others_footprint});
    }
  }
}

Plan::Plan(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

Plan Plan::forward(const Spec& spec, const Layout& input, const Layout& output, Device device,
                   const MaskLayouts& masks) {
  const Spec masked = with_masks(spec, types_of(masks));
  const geometry::Geometry geometry = geometry::resolve(masked, input.shape());
  check_array("output", output, result_type(masked, input.dtype()), geometry.output_shape());
  return Plan(std::make_shared<Impl>(name_of(masked.op), simplified(masked), geometry,
                                     std::vector<PlanArray>{{kInput, input}, {kOutput, output}},
                                     Task::forward, device, masks, make_forward_job<false>));
}

Plan Plan::forward(const Spec& spec, const Layout& input, const Layout& output,
                   const Layout& indices, Device device, const MaskLayouts& masks) {
  const Spec masked = with_masks(spec, types_of(masks));
  const geometry::Geometry geometry = geometry::resolve(masked, input.shape());
  check_has_indices(masked);
  check_array("output", output, result_type(masked, input.dtype()), geometry.output_shape());
  check_indices(indices, output.shape());
  check_indices_fit(indices, geometry);
  return Plan(std::make_shared<Impl>(
      concat(name_of(masked.op), " with indices"), masked, geometry,
      std::vector<PlanArray>{{kInput, input}, {kOutput, output}, {kIndices, indices}},
      Task::forward_with_indices, device, masks, make_forward_job<true>));
}

Plan Plan::backward(const Spec& spec, const Layout& input, const Layout& grad_output,
                    const Layout& grad_input, Device device, const MaskLayouts& masks) {
  const Spec masked = with_masks(spec, types_of(masks));
  const geometry::Geometry geometry = geometry::resolve(masked, input.shape());
  check_has_gradient(masked);
  check_differentiable("input", input);
  check_array("grad_output", grad_output, result_type(masked, input.dtype()),
              geometry.output_shape());
  check_array("grad_input", grad_input, input.dtype(), input.shape());
  const Spec simple = simplified(masked);
  std::vector<PlanArray> arrays{{kGradInput, grad_input}, {kGradOutput, grad_output}};
  if (gradient_reads_input(simple)) arrays.push_back({kInput, input});
  return Plan(std::make_shared<Impl>(concat(name_of(masked.op), " backward"), simple, geometry,
                                     arrays, Task::backward, device, masks, cpu::make_backward));
}

Plan Plan::backward_from_indices(const Spec& spec, const Layout& saved_indices,
                                 const Layout& grad_output, const Layout& grad_input,
                                 Device device) {
  const geometry::Geometry geometry = geometry::resolve(spec, grad_input.shape());
  check_has_indices(spec);
  check_has_gradient(spec);
  check_counts_within_planes(spec);
  check_differentiable("grad_output", grad_output);
  check_array("grad_output", grad_output, grad_input.dtype(), geometry.output_shape());
  check_indices(saved_indices, grad_output.shape());
  return Plan(std::make_shared<Impl>(
      concat(name_of(spec.op), " backward"), spec, geometry,
      std::vector<PlanArray>{
          {kGradInput, grad_input}, {kGradOutput, grad_output}, {kSavedIndices, saved_indices}},
      Task::backward_from_indices, device, MaskLayouts{}, cpu::make_backward_from_indices));
}

Plan Plan::unpool(const Dims& axes, const Layout& input, const Layout& saved_indices,
                  const Layout& output, Device device) {
  const geometry::Geometry geometry = unpool_geometry(axes, input, "output", output);
  check_indices(saved_indices, input.shape());
  return Plan(std::make_shared<Impl>(
      "unpool", Spec{}, geometry,
      std::vector<PlanArray>{{kOutput, output}, {kInput, input}, {kSavedIndices, saved_indices}},
      Task::unpool, device, MaskLayouts{}, cpu::make_unpool));
}

Plan Plan::unpool_backward(const Dims& axes, const Layout& saved_indices, const Layout& grad_output,
                           const Layout& grad_input, Device device) {
  check_differentiable("grad_output", grad_output);
  const geometry::Geometry geometry = unpool_geometry(axes, grad_input, "grad_output", grad_output);
  check_indices(saved_indices, grad_input.shape());
  return Plan(std::make_shared<Impl>(
      "unpool backward", Spec{}, geometry,
      std::vector<PlanArray>{
          {kGradInput, grad_input}, {kGradOutput, grad_output}, {kSavedIndices, saved_indices}},
      Task::unpool_backward, device, MaskLayouts{}, cpu::make_unpool_backward));
}

std::size_t Plan::workspace_size(int threads) const {
  cpu::check_thread_request(threads);
  if (!impl_->job) return impl_->workspace_bytes;
  const int useful = impl_->job->tiling().useful_threads();
  if (threads == 0 && useful > 1) threads = get_num_threads();
  return cpu::Workers::workspace_size(std::clamp(threads, 1, useful), impl_->workspace_bytes,
                                      impl_->shared_bytes);
}

void Plan::run(const Buffers& buffers, std::span<std::byte> workspace,
               const Executor& executor) const {
  impl_->check(buffers, workspace);
  if (impl_->cuda_job) return impl_->cuda_job->run(buffers, workspace, executor.cuda_stream);
  const cpu::Workers workers(executor, workspace, impl_->workspace_bytes, impl_->shared_bytes);
  if (!impl_->job) return;
  impl_->job->run(buffers, workers);
  if (impl_->rebase) impl_->rebase->run(buffers.indices);
}

std::string Plan::describe() const {
  if (impl_->cuda_job) return concat(impl_->name, ": ", impl_->cuda_job->describe());
  if (!impl_->job) return concat(impl_->name, ": nothing to compute [", impl_->isa, ']');
  const int64_t tiles = impl_->job->tiling().count();
  return concat(impl_->name, ": ", impl_->job->describe(), " [", impl_->isa, ", ", tiles,
                tiles == 1 ? " tile]" : " tiles]");
}

}  // namespace ndpool
