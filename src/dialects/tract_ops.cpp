// tract's `MaxPool` and `SumPool`, and the dialect that builds them.
#include "core/fail.hpp"
#include "dialects/dialects.hpp"
#include "dialects/tract.hpp"
#include "geometry/resolve.hpp"
#include "geometry/sizes.hpp"
#include "geometry/spec_fields.hpp"

namespace ndpool {
namespace tract {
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
    outputs.emplace_back(result_type(spec.op, input.layout.dtype()), shape);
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
  facts[0].datum_type = result_type(spec().op, facts[0].datum_type);
  return facts;
}

TVec<Tensor> SumPool::eval(const ConstView& input, const Executor& executor) const {
  return run(pool_spec, spec(), std::nullopt, input, executor);
}

}  // namespace tract

namespace dialects {
namespace {

using tract::PaddingSpec;

constexpr std::array<std::string_view, 2> kTractLayers{"MaxPool", "SumPool"};

tract::TVec<std::size_t> to_sizes(const Dims& dims) { return {dims.begin(), dims.end()}; }

PaddingSpec read_padding(const Field& field, int axes) {
  constexpr int kPlainKinds = static_cast<int>(PaddingSpec::Kind::Explicit);
  const Names names = tract::kPaddingNames;
  if (const auto* name = field.get_if<std::string>()) {
    for (int kind = 0; kind < kPlainKinds; ++kind) {
      if (*name == names[kind]) return static_cast<PaddingSpec::Kind>(kind);
    }
  }
  const auto variant = field.variant(names.subspan(kPlainKinds));
  if (!variant) {
    field.refuse(R"(Valid, SameUpper, SameLower, {"Explicit": [before, after, ceil_mode]} or )"
                 R"({"ExplicitOnnxPool": [before, after, ceil_mode]})");
  }
  const auto kind = static_cast<PaddingSpec::Kind>(kPlainKinds + variant->first);
  const std::vector<Field> parts = variant->second.elements();
  // Since 0.20, tract's own Explicit has no ceil_mode.
  const bool is_short_form = kind == PaddingSpec::Kind::Explicit && parts.size() == 2;
  if (parts.size() != 3 && !is_short_form) variant->second.refuse("[before, after, ceil_mode]");
  PaddingSpec padding(kind);
  padding.before = to_sizes(parts[0].integers(axes, 0));
  padding.after = to_sizes(parts[1].integers(axes, 0));
  padding.ceil_mode = !is_short_form && parts[2].flag();
  return padding;
}

tract::PoolSpec read_pool_spec(Fields& attributes) {
  tract::PoolSpec spec;
  spec.data_format =
      static_cast<tract::DataFormat>(attributes.choice("data_format", tract::kFormatNames, 0));
  spec.kernel_shape = to_sizes(attributes.require("kernel_shape").integers(0, 1));
  const auto axes = static_cast<int>(spec.rank());
  if (const auto padding = attributes.find("padding")) spec.padding = read_padding(*padding, axes);
  spec.dilations = to_sizes(attributes.integers("dilations", axes, 1));
  spec.strides = to_sizes(attributes.integers("strides", axes, 1));
  if (const auto channels = attributes.find("output_channel_override")) {
    spec.output_channel_override = channels->integer(0);
  }
  return spec;
}

}  // namespace

Layer read_tract(const Request& request) {
  Fields& attributes = request.attributes;
  const bool is_max = request.layer_among(kTractLayers) == 0;
  const tract::PoolSpec pool_spec = read_pool_spec(attributes);
  if (is_max) {
    tract::MaxPool op{pool_spec};
    if (const auto type = attributes.find("with_index_outputs")) {
      op.with_index_outputs = read_index_type(*type);
    }
    return {op.spec(), op.with_index_outputs};
  }
  // tract has no default for either flag, so each is required wherever it matters.
  const bool normalize = attributes.require("normalize").flag();
  const bool count_include_pad = normalize && pool_spec.padding != PaddingSpec::Valid
                                     ? attributes.require("count_include_pad").flag()
                                     : attributes.flag("count_include_pad", false);
  return {tract::SumPool{pool_spec, count_include_pad, normalize}.spec()};
}

}  // namespace dialects
}  // namespace ndpool
