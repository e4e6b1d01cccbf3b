// A problem as one of ndpool's plans, through the public interface alone.
#pragma once

#include "contender.hpp"
#include "ndpool/ndpool.hpp"

namespace bench {

using ndpool::Dims;
using ndpool::DType;
using ndpool::Layout;
using ndpool::Plan;

inline ndpool::Spec spec_of(const Problem& problem) {
  const auto each = [&](std::int64_t Axis::*field) { return Dims(problem.each(field)); };
  ndpool::Spec spec{.op = problem.reduction == Reduction::max ? ndpool::Op::max : ndpool::Op::avg};
  if (problem.adaptive) {
    spec.output_size = each(&Axis::output);
    return spec;
  }
  spec.kernel = each(&Axis::kernel);
  spec.stride = each(&Axis::stride);
  spec.dilation = each(&Axis::dilation);
  spec.padding = ndpool::Padding::sides(each(&Axis::before), each(&Axis::before));
  if (problem.ceil_mode) spec.rounding = ndpool::Rounding::ceil;
  if (problem.reduction == Reduction::avg && !problem.count_include_pad) {
    spec.divisor = ndpool::Divisor::input;
  }
  return spec;
}

inline Plan plan_of(const Problem& problem) {
  const auto layout = [&](DType dtype, std::int64_t Axis::*length) {
    const Dims shape(problem.each(length, {problem.batch, problem.channels}));
    return problem.channels_last ? Layout::channels_last(dtype, shape) : Layout(dtype, shape);
  };
  constexpr std::array kTypes{DType::float32, DType::bfloat16, DType::uint8};
  const DType dtype = kTypes.at(static_cast<std::size_t>(problem.type));
  const Layout full = layout(dtype, &Axis::input);
  const Layout pooled = layout(dtype, &Axis::output);
  const Layout indices = layout(DType::int64, &Axis::output);
  const ndpool::Spec spec = spec_of(problem);

  if (problem.pass == Pass::forward) return Plan::forward(spec, full, pooled);
  if (problem.pass == Pass::with_indices) return Plan::forward(spec, full, pooled, indices);
  if (problem.reduction == Reduction::avg) return Plan::backward(spec, full, pooled, full);
  return Plan::backward_from_indices(spec, indices, pooled, full);
}

inline ndpool::Buffers buffers_of(const Problem& problem) {
  if (problem.pass == Pass::backward) {
    return {.saved_indices = problem.indices.data,
            .grad_output = problem.pooled.data,
            .grad_input = problem.full.data};
  }
  return {
      .input = problem.full.data, .output = problem.pooled.data, .indices = problem.indices.data};
}

class Ndpool : public Contender {
 public:
  explicit Ndpool(const Problem& problem)
      : plan_(plan_of(problem)),
        buffers_(buffers_of(problem)),
        executor_{.threads = static_cast<int>(problem.threads)},
        workspace_(plan_.workspace_size(executor_.threads)) {}

  void run() override { plan_.run(buffers_, workspace_, executor_); }
  [[nodiscard]] std::string describe() const override { return plan_.describe(); }
  [[nodiscard]] std::size_t workspace_bytes() const override { return workspace_.size(); }

 private:
  Plan plan_;
  ndpool::Buffers buffers_;
  ndpool::Executor executor_;
  std::vector<std::byte> workspace_;
};

}  // namespace bench
