#include "plan/tap_number_plans.hpp"

#include "ops/masks.hpp"
#include "ops/op_table.hpp"
#include "plan/checks.hpp"
#include "plan/plan_impl.hpp"

namespace ndpool {
namespace {

static_assert(kMostNumberedTaps == cpu::kNoTap);

constexpr Role kTapNumbers{"tap_numbers", address_of<&Buffers::indices>, &cpu::Problem::tap_numbers,
                           nullptr, true};
constexpr Role kSavedTapNumbers{"tap_numbers", address_of<&Buffers::saved_indices>,
                                &cpu::Problem::tap_numbers, nullptr, false};

geometry::Geometry numbered_geometry(const Spec& spec, const Shape& input, const Layout& numbers) {
  const geometry::Geometry geometry = geometry::resolve(spec, input);
  check_has_indices(spec);
  if (const TDim taps = most_taps(spec, {input.begin(), input.end()}); taps > kMostNumberedTaps) {
    fail("a window may have ", taps, " taps, but tap numbers count only ", kMostNumberedTaps,
         "; save indices");
  }
  check_array("tap_numbers", numbers, DType::uint8, geometry.output_shape());
  return geometry;
}

/// The spec for reading tap numbers. The forward pass may have had masks, which allow empty
/// windows.
Spec for_saved_numbers(Spec spec) {
  spec.allow_empty_windows = true;
  spec.index_base = IndexBase::plane;
  return spec;
}

}  // namespace

TDim most_taps(const Spec& spec, const std::vector<TDim>& input) {
  const Dims axes = geometry::pooled_axes(spec, static_cast<int>(input.size()));
  int64_t sliding = 1;
  TDim adaptive = 1;
  for (int position = 0; position < axes.size(); ++position) {
    const TDim& length = input[axes[position]];
    if (const int64_t outputs = spec.output_size.get(position, 0); outputs > 0) {
      adaptive = adaptive * (outputs == 1 ? length : (length + (outputs - 1)) / outputs + 1);
    } else {
      // Any number above the limit will do, and this one cannot overflow.
      const int64_t kernel = std::max<int64_t>(spec.kernel.get(position, 0), 1);
      sliding = std::min<int64_t>(saturating_product(sliding, kernel), kMostNumberedTaps + 1);
    }
  }
  return adaptive * sliding;
}

Plan TapNumberPlans::forward(const Spec& spec, const Layout& input, const Layout& output,
                             const Layout& tap_numbers, const MaskLayouts& masks) {
  const Spec masked = with_masks(spec, types_of(masks));
  const geometry::Geometry geometry = numbered_geometry(masked, input.shape(), tap_numbers);
  check_array("output", output, result_type(masked, input.dtype()), geometry.output_shape());
  return Plan(std::make_shared<Plan::Impl>(
      concat(name_of(spec.op), " with tap numbers"), masked, geometry,
      std::vector<PlanArray>{{kInput, input}, {kOutput, output}, {kTapNumbers, tap_numbers}},
      cuda::Task::forward_with_indices, Device{}, masks, cpu::make_forward_with_tap_numbers));
}

Plan TapNumberPlans::backward(const Spec& spec, const Layout& tap_numbers,
                              const Layout& grad_output, const Layout& grad_input) {
  const Spec reading = for_saved_numbers(spec);
  const geometry::Geometry geometry = numbered_geometry(reading, grad_input.shape(), tap_numbers);
  check_differentiable("grad_output", grad_output);
  check_array("grad_output", grad_output, grad_input.dtype(), geometry.output_shape());
  return Plan(std::make_shared<Plan::Impl>(
      concat(name_of(spec.op), " backward"), reading, geometry,
      std::vector<PlanArray>{
          {kGradInput, grad_input}, {kGradOutput, grad_output}, {kSavedTapNumbers, tap_numbers}},
      cuda::Task::backward_from_indices, Device{}, MaskLayouts{},
      cpu::make_backward_from_tap_numbers));
}

Plan TapNumberPlans::indices(const Spec& spec, const Shape& input, const Layout& tap_numbers,
                             const Layout& indices) {
  const Spec reading = for_saved_numbers(spec);
  const geometry::Geometry geometry = numbered_geometry(reading, input, tap_numbers);
  check_indices(indices, tap_numbers.shape());
  check_indices_fit(indices, geometry);
  return Plan(std::make_shared<Plan::Impl>(
      "indices", reading, geometry,
      std::vector<PlanArray>{{kIndices, indices}, {kSavedTapNumbers, tap_numbers}},
      cuda::Task::forward_with_indices, Device{}, MaskLayouts{},
      cpu::make_indices_from_tap_numbers));
}

}  // namespace ndpool
