#include "capi/support.hpp"

#include <stdexcept>

#include "oracle/oracle.hpp"

namespace ndpool::test {
namespace {

ndpool_scalar scalar_to_c(const std::optional<Scalar>& scalar) {
  if (!scalar) return {};
  const Scalar::Value& value = scalar->value();
  if (const auto* real = std::get_if<double>(&value)) return {NDPOOL_SCALAR_REAL, *real, 0, 0};
  if (const auto* whole = std::get_if<int64_t>(&value)) return {NDPOOL_SCALAR_SIGNED, 0, *whole, 0};
  return {NDPOOL_SCALAR_UNSIGNED, 0, 0, std::get<std::uint64_t>(value)};
}

}  // namespace

ndpool_layout to_c(const Layout& layout) {
  auto result = blank<ndpool_layout>();
  result.dtype = static_cast<ndpool_dtype>(layout.dtype());
  result.rank = layout.rank();
  std::copy(layout.shape().begin(), layout.shape().end(), result.shape);
  if (layout == Layout(layout.dtype(), layout.shape())) return result;
  result.order = NDPOOL_CHANNELS_LAST;
  if (layout == Layout::channels_last(layout.dtype(), layout.shape())) return result;

  const Dims& strides = layout.byte_strides();
  const auto size = static_cast<int64_t>(size_of(layout.dtype()));
  const bool whole = std::all_of(strides.begin(), strides.end(),
                                 [&](int64_t stride) { return stride % size == 0; });
  result.order = whole ? NDPOOL_ELEMENT_STRIDES : NDPOOL_BYTE_STRIDES;
  for (int i = 0; i < layout.rank(); ++i) result.strides[i] = strides[i] / (whole ? size : 1);
  return result;
}

ndpool_spec to_c(const Spec& spec, int rank) {
  auto result = blank<ndpool_spec>();
  const Dims axes = spec.axes.empty() ? oracle::pooled_axes(spec, rank) : spec.axes;
  result.op = static_cast<ndpool_op>(spec.op);
  result.axis_count = axes.size();
  for (int i = 0; i < axes.size(); ++i) {
    result.axes[i] = axes[i];
    result.pad_mode[i] = static_cast<ndpool_pad_mode>(spec.pad_mode.get(i));
    result.output_size[i] = spec.output_size.get(i, 0);
    if (result.output_size[i] > 0) continue;
    result.kernel[i] = spec.kernel.get(i, 1);
    const bool slides = spec.kernel.get(i, 0) > 0;
    if (spec.stride.is_set()) result.stride[i] = slides ? spec.stride.get(i, 1) : 1;
    if (spec.dilation.is_set()) result.dilation[i] = slides ? spec.dilation.get(i, 1) : 1;
    if (slides) result.padding_before[i] = spec.padding.before.get(i, 0);
    if (slides) result.padding_after[i] = spec.padding.after.get(i, 0);
  }
  result.padding = static_cast<ndpool_padding>(spec.padding.mode);
  result.rounding = static_cast<ndpool_rounding>(spec.rounding);
  result.divisor = static_cast<ndpool_divisor>(spec.divisor);
  result.index_base = static_cast<ndpool_index_base>(spec.index_base);
  result.divisor_value = spec.divisor_value;
  result.p = spec.p;
  result.blend = spec.blend;
  result.allow_empty_windows = spec.allow_empty_windows ? 1 : 0;
  result.ddof = spec.ddof;
  result.has_dtype = spec.dtype ? 1 : 0;
  if (spec.dtype) result.dtype = static_cast<ndpool_dtype>(*spec.dtype);
  result.missing = scalar_to_c(spec.missing);
  result.has_min_count = spec.min_count ? 1 : 0;
  result.min_count = spec.min_count.value_or(0);
  result.fill_value = scalar_to_c(spec.fill_value);
  result.pad_value = scalar_to_c(spec.pad_value);
  result.method = static_cast<ndpool_quantile_method>(spec.method);
  result.has_q = spec.op == Op::quantile ? 1 : 0;
  if (spec.op == Op::quantile) result.q = spec.q;
  if (const auto& given = spec.quantization) {
    result.quantization = {given->scale,
                           given->zero_point,
                           given->output_scale.value_or(0),
                           given->output_zero_point.value_or(0),
                           given->output_zero_point ? 1 : 0,
                           static_cast<ndpool_quantization_rounding>(given->rounding)};
  }
  return result;
}

Problem generate_for_c(const Family& family, Pass pass, std::uint64_t seed, int number) {
  for (;; seed += 100) {
    Problem problem = generate(family, pass, seed, number);
    const Dims axes = oracle::pooled_axes(problem.spec, problem.full.rank());
    const auto is_empty = [&](int64_t axis) {
      return problem.pooled.shape()[static_cast<int>(axis)] == 0;
    };
    // C keeps an axis with a kernel of 1, and an area takes no kernel.
    bool needs_kernel = false;
    for (int entry = 0; entry < axes.size() && problem.spec.op == Op::area; ++entry)
      needs_kernel = needs_kernel || problem.spec.output_size.get(entry, -1) < 0;
    if (std::none_of(axes.begin(), axes.end(), is_empty) && !needs_kernel) return problem;
  }
}

CProblem::CProblem(const Problem& problem)
    : pass_(problem.pass),
      spec_(to_c(problem.spec, problem.full.rank())),
      full_(to_c(problem.full)),
      pooled_(to_c(problem.pooled)),
      indices_(to_c(problem.indices)),
      grad_input_(to_c(problem.grad_input)) {
  if (problem.masks.where) where_ = to_c(*problem.masks.where);
  if (problem.masks.weights) weights_ = to_c(*problem.masks.weights);
}

ndpool_status CProblem::plan(ndpool_plan** result, const ndpool_plan_options* given) const {
  ndpool_plan_options masked = given != nullptr ? *given : blank<ndpool_plan_options>();
  if (where_) masked.where = &*where_;
  if (weights_) masked.weights = &*weights_;
  const ndpool_plan_options* options = where_ || weights_ ? &masked : given;
  switch (pass_) {
    case Pass::forward: break;
    case Pass::indices:
      return ndpool_plan_forward(&spec_, &full_, &pooled_, &indices_, options, result);
    case Pass::backward:
      return ndpool_plan_backward(&spec_, &full_, &pooled_, &grad_input_, options, result);
    case Pass::backward_from_indices:
      return ndpool_plan_backward_from_indices(&spec_, &indices_, &pooled_, &grad_input_, options,
                                               result);
    case Pass::unpool:
      return ndpool_plan_unpool(spec_.axis_count, spec_.axes, &pooled_, &indices_, &full_, options,
                                result);
    case Pass::unpool_backward:
      return ndpool_plan_unpool_backward(spec_.axis_count, spec_.axes, &indices_, &full_, &pooled_,
                                         options, result);
  }
  return ndpool_plan_forward(&spec_, &full_, &pooled_, nullptr, options, result);
}

PlanHandle CProblem::plan() const {
  ndpool_plan* result = nullptr;
  if (plan(&result) != NDPOOL_OK) throw std::runtime_error(ndpool_last_error());
  return {result, ndpool_plan_destroy};
}

Arrays::Arrays(const Problem& problem)
    : unpools_(problem.pass == Pass::unpool || problem.pass == Pass::unpool_backward),
      full_(problem.full, {}, std::byte{0}),
      pooled_(problem.pooled, {}, std::byte{0}),
      indices_(problem.indices, {}, problem.valid_index_byte()),
      grad_input_(problem.grad_input, {}, std::byte{0}),
      masks_(problem) {
  // Bytes below 64 make a finite number of any type.
  Random random(problem.seed);
  for (GuardedArray* array : {&full_, &pooled_}) {
    const unsigned limit = array->view().layout.dtype() == DType::boolean ? 2 : 64;
    for (std::byte& byte : array->memory().bytes()) byte = std::byte(random.bits() % limit);
  }
  if (problem.holes != Holes::none) oracle::write(problem.make_input(random), full_.view());
}

Buffers Arrays::buffers() const {
  void* input = (unpools_ ? pooled_ : full_).view().data;
  void* output = (unpools_ ? full_ : pooled_).view().data;
  return masks_.added_to({.input = input,
                          .output = output,
                          .indices = indices_.view().data,
                          .saved_indices = indices_.view().data,
                          .grad_output = output,
                          .grad_input = unpools_ ? input : grad_input_.view().data});
}

ndpool_buffers Arrays::c_buffers() const {
  const Buffers all = buffers();
  return {sizeof(ndpool_buffers),
          all.input,
          all.output,
          all.indices,
          all.saved_indices,
          all.grad_output,
          all.grad_input,
          all.where,
          all.weights,
          nullptr,
          nullptr,
          nullptr,
          nullptr};
}

std::vector<std::byte> Arrays::bytes() {
  std::vector<std::byte> all;
  for (GuardedArray* array : {&full_, &pooled_, &indices_, &grad_input_}) {
    all.insert(all.end(), array->memory().bytes().begin(), array->memory().bytes().end());
  }
  return all;
}

ndpool_executor counting_executor(int threads, int* tasks) {
  auto executor = blank<ndpool_executor>();
  executor.threads = threads;
  executor.parallel_for = [](void* context, int count, ndpool_task task, void* job) {
    *static_cast<int*>(context) += count;
    while (count > 0) task(job, --count);
  };
  executor.context = tasks;
  return executor;
}

}  // namespace ndpool::test
