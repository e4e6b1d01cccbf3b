#include "ndpool/tract_pulse.hpp"
#include "core/fail.hpp"
#include "geometry/per_axis.hpp"
#include "geometry/resolve.hpp"

namespace ndpool::tract {
namespace {

Stream stream_of(const Spec& spec, std::optional<DType> index_type, const TypedFact& input,
                 std::size_t axis) {
  if (axis >= input.shape.size()) {
    fail("axis is ", axis, " but the input has ", input.shape.size(), " axes; name one of them");
  }
  Shape shape;
  for (std::size_t i = 0; i < input.shape.size(); ++i) {
    const std::optional<std::int64_t> length = input.shape[i].as_i64();
    if (!length && i != axis) {
      fail("the input's length on axis ", i, " is ", input.shape[i], ", but only axis ", axis,
           " streams; give the others as numbers");
    }
    shape.push_back(i == axis ? 2 : *length);
  }
  return {spec,
          Layout(input.datum_type, shape),
          static_cast<int>(axis),
          {.length = input.shape[axis].as_i64(), .index_type = index_type}};
}

}  // namespace

PulsedPool::PulsedPool(const MaxPool& op, const TypedFact& input, std::size_t axis)
    : PulsedPool(op.spec(), op.with_index_outputs, input, axis) {}

PulsedPool::PulsedPool(const SumPool& op, const TypedFact& input, std::size_t axis)
    : PulsedPool(op.spec(), std::nullopt, input, axis) {}

PulsedPool::PulsedPool(const Spec& spec, std::optional<DType> index_type, const TypedFact& input,
                       std::size_t axis)
    : Stream(stream_of(spec, index_type, input, axis)) {
  const Dims axes = geometry::pooled_axes(spec, static_cast<int>(input.shape.size()));
  for (int position = 0; position < axes.size(); ++position) {
    if (static_cast<std::size_t>(axes[position]) != axis) continue;
    stride_ = static_cast<std::size_t>(geometry::sliding_rule(spec, position).stride);
  }
}

std::size_t PulsedPool::delay(std::size_t input_delay) const {
  return (input_delay + static_cast<std::size_t>(latency())) / stride_;
}

}  // namespace ndpool::tract
