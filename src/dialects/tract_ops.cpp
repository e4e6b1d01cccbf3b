// tract's `MaxPool` and `SumPool`.
#include "core/fail.hpp"
#include "dialects/tract.hpp"
#include "geometry/per_axis.hpp"
#include "geometry/resolve.hpp"
#include "geometry/sizes.hpp"
#include "ops/op_table.hpp"

namespace ndpool::tract {
namespace {

Spec pooling_of(const PoolSpec& pool_spec) {
  if (pool_spec.output_channel_override) {
    fail("output_channel_override is ", *pool_spec.output_channel_override,
         ", but pooling keeps its channels; leave it out");
  }
  return windows_of(pool_spec);
}

/// Where no window fits, `Spec` refuses but tract gives one window or none. This pads such axes
/// until one fits, which neither of tract's divisors can tell. It returns the shape tract gives.
Shape make_room(const PoolSpec& pool_spec, const Shape& input, Spec& spec) {
  const Dims axes = geometry::pooled_axes(spec, input.size());
  Shape output = input;
  Dims before;
  Dims after;
  for (int position = 0; position < axes.size(); ++position) {
    const auto axis = static_cast<int>(axes[position]);
    const geometry::Sliding rule = geometry::sliding_rule(spec, position);
    const auto sizes = geometry::sliding_sizes(rule, spec.padding.mode, spec.rounding, input[axis]);
    output[axis] = std::max(sizes.outputs, fewest_outputs(pool_spec.padding));
    // Ceil mode would drop a window that starts at the end of an empty axis.
    const bool starts_late = sizes.outputs < 1 && input[axis] + rule.before == 0;
    before.push_back(starts_late ? 1 : rule.before);
    after.push_back(sizes.outputs < 1 ? rule.span() - before[position] - input[axis] : rule.after);
  }
  if (is_explicit(pool_spec.padding)) spec.padding = Padding::sides(before, after);
  return output;
}

TVec<Tensor> run(const PoolSpec& pool_spec, Spec spec, std::optional<DType> index_type,
                 const ConstView& input, const Executor& executor) {
  const Shape shape = make_room(pool_spec, input.layout.shape(), spec);
  TVec<Tensor> outputs;
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) {
    outputs.emplace_back(result_type(spec, input.layout.dtype()), shape);
    if (index_type) outputs.emplace_back(*index_type, shape);
  } else if (index_type) {
    auto [values, indices] = pool_with_indices(input, spec, *index_type, executor);
    outputs.push_back(std::move(values));
    outputs.push_back(std::move(indices));
  } else {
    outputs.push_back(pool(input, spec, executor));
  }
  return outputs;
}

}  // namespace

Spec MaxPool::spec() const {
  const DType index_type = with_index_outputs.value_or(DType::int64);
  if (index_type != DType::int64 && index_type != DType::int32) {
    fail<TypeError>("with_index_outputs is ", name_of(index_type), "; use int64 or int32");
  }
  return pooling_of(pool_spec);
}

TVec<TypedFact> MaxPool::output_facts(const TVec<TypedFact>& inputs) const {
  spec().validate();
  TVec<TypedFact> facts = pool_spec.output_facts(inputs);
  if (with_index_outputs) facts.push_back({*with_index_outputs, facts[0].shape});
  return facts;
}

TVec<Tensor> MaxPool::eval(const ConstView& input, const Executor& executor) const {
  return run(pool_spec, spec(), with_index_outputs, input, executor);
}

Spec SumPool::spec() const {
  Spec result = pooling_of(pool_spec);
  result.op = normalize ? Op::avg : Op::sum;
  if (normalize) result.divisor = count_include_pad ? Divisor::kernel : Divisor::input;
  return result;
}

TVec<TypedFact> SumPool::output_facts(const TVec<TypedFact>& inputs) const {
  TVec<TypedFact> facts = pool_spec.output_facts(inputs);
  facts[0].datum_type = result_type(spec(), facts[0].datum_type);
  return facts;
}

TVec<Tensor> SumPool::eval(const ConstView& input, const Executor& executor) const {
  return run(pool_spec, spec(), std::nullopt, input, executor);
}

}  // namespace ndpool::tract
