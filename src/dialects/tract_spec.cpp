// The methods of tract's `PoolSpec`. They compute in `TDim`, and plain sizes convert at the edges.
#include "core/arithmetic.hpp"
#include "dialects/dialects.hpp"
#include "dialects/tract.hpp"
#include "geometry/per_axis.hpp"
#include "geometry/sizes.hpp"

namespace ndpool::tract {
namespace {

/// A `Patch` lists every tap, which no real window makes costly.
constexpr int64_t kMaxPatchTaps = int64_t{1} << 24;

template <class D>
std::string list_text(const TVec<D>& sizes) {
  std::string text;
  for (const D& size : sizes) text += concat(text.empty() ? "" : ", ", size);
  return '[' + text + ']';
}

std::string option_text(const PoolSpec::SizesOrOnes& sizes) {
  return sizes.has_value() ? "Some(" + list_text(*sizes) + ')' : "None";
}

std::size_t entry(std::string_view name, const TVec<std::size_t>& sizes, std::size_t geo_axis) {
  if (geo_axis >= sizes.size()) {
    fail("geo_axis is ", geo_axis, " but ", name, " is ", list_text(sizes),
         "; count spatial axes from 0");
  }
  return sizes[geo_axis];
}

TDim to_dim(std::size_t size) { return checked(size, "the size ", size); }

const TDim& to_dim(const TDim& size) {
  if (size < 0) fail("a length is ", size, "; lengths must not be negative");
  return size;
}

template <class D>
D from_dim(const TDim& size) {
  if constexpr (std::is_same_v<D, TDim>) {
    return size;
  } else {
    return static_cast<D>(size.to_i64());
  }
}

template <class D>
BaseDataShape<D> data_shape(const PoolSpec& pool_spec, const TVec<D>& full) {
  const auto rank = static_cast<std::size_t>(windows_of(pool_spec).min_rank);
  if (full.size() != rank) {
    fail("the input ", list_text(full), " has rank ", full.size(), " but data_format ",
         debug_string(pool_spec.data_format), " with kernel_shape ",
         list_text(pool_spec.kernel_shape), " takes rank ", rank, "; give the full shape");
  }
  BaseDataShape<D> result{pool_spec.data_format, full, full};
  TDim stride = 1;
  for (std::size_t axis = rank; axis-- > 0;) {
    result.strides[axis] = from_dim<D>(stride);
    stride = stride * to_dim(full[axis]);
  }
  return result;
}

geometry::SlidingSizes<TDim> axis_sizes(const Spec& spec, int position, const TDim& length,
                                        int64_t fewest) {
  const geometry::Sliding rule = geometry::sliding_rule(spec, position);
  const auto known = length.as_i64();
  if (!known) return geometry::sliding_sizes(rule, spec.padding.mode, spec.rounding, length);
  const auto sizes = geometry::sliding_sizes(rule, spec.padding.mode, spec.rounding, *known);
  return {std::max(sizes.outputs, fewest), sizes.before, sizes.after};
}

/// Extends the offsets of a window's taps by one more, inner, axis.
std::vector<int64_t> with_axis(const std::vector<int64_t>& offsets, const geometry::Sliding& rule,
                               int64_t pitch) {
  if (saturating_product(std::ssize(offsets), rule.kernel) > kMaxPatchTaps) {
    fail("kernel_shape has more than ", kMaxPatchTaps,
         " cells, too many to list in a Patch; use computed_padding and output_shape");
  }
  std::vector<int64_t> extended;
  extended.reserve(offsets.size() * rule.kernel);
  for (const int64_t offset : offsets) {
    for (int64_t tap = 0; tap < rule.kernel; ++tap) {
      const int64_t position = tap * rule.dilation - rule.before;
      extended.push_back(checked(offset + Int128{position} * pitch, "the offset of a tap"));
    }
  }
  return extended;
}

}  // namespace

Spec windows_of(const PoolSpec& pool_spec) {
  using dialects::checked_sizes;
  const Dims kernel = checked_sizes("kernel_shape", pool_spec.kernel_shape, 0, 1);
  const int axes = kernel.size();
  Spec spec{.kernel = kernel,
            .stride = checked_sizes("strides", pool_spec.strides(), axes, 1),
            .dilation = checked_sizes("dilations", pool_spec.dilations(), axes, 1),
            .allow_empty_windows = true};

  // A format's name spells its axes.
  const std::string format = debug_string(pool_spec.data_format);
  dialects::place_axes(spec, static_cast<int>(format.find('H')), axes,
                       static_cast<int>(format.size()) - 2 + axes);

  const PaddingSpec& padding = pool_spec.padding;
  dialects::checked_position("padding", kPaddingNames, static_cast<int>(padding.kind));
  if (padding.kind == PaddingSpec::SameUpper) spec.padding = Padding::Mode::same_upper;
  if (padding.kind == PaddingSpec::SameLower) spec.padding = Padding::Mode::same_lower;
  if (is_explicit(padding)) {
    spec.padding = Padding::sides(checked_sizes("padding.before", padding.before, axes, 0),
                                  checked_sizes("padding.after", padding.after, axes, 0));
    const bool keeps = padding.kind == PaddingSpec::Kind::Explicit;
    if (padding.ceil_mode) spec.rounding = keeps ? Rounding::ceil_keep : Rounding::ceil;
  }
  return spec;
}

PoolSpec::PoolSpec(DataFormat format, TVec<std::size_t> kernel, PaddingSpec pads,
                   OptionalSizes dilation_list, OptionalSizes stride_list,
                   std::optional<std::size_t> output_channels)
    : data_format(format),
      kernel_shape(std::move(kernel)),
      padding(std::move(pads)),
      output_channel_override(output_channels) {
  dilations = std::move(dilation_list);
  strides = std::move(stride_list);
}

std::vector<std::string> PoolSpec::info() const {
  return {"Data format: " + debug_string(data_format),
          concat("Kernel shape:", list_text(kernel_shape), " (strides:", option_text(strides),
                 ", padding:", debug_string(padding), ", dilations:", option_text(dilations), ')')};
}

std::size_t PoolSpec::dilation(std::size_t geo_axis) const {
  return dilations.has_value() ? entry("dilations", *dilations, geo_axis) : 1;
}

std::size_t PoolSpec::stride(std::size_t geo_axis) const {
  return strides.has_value() ? entry("strides", *strides, geo_axis) : 1;
}

template <class D>
TVec<ComputedPaddedDim<D>> PoolSpec::computed_padding(const TVec<D>& input_hw) const {
  const Spec spec = windows_of(*this);
  if (input_hw.size() != rank()) {
    fail("input_hw is ", list_text(input_hw), " but kernel_shape is ", list_text(kernel_shape),
         "; give one length for each spatial axis and no others");
  }
  TVec<ComputedPaddedDim<D>> result;
  for (const D& length : input_hw) {
    const auto sizes =
        axis_sizes(spec, static_cast<int>(result.size()), to_dim(length), fewest_outputs(padding));
    result.push_back(
        {length, from_dim<D>(sizes.outputs), from_dim<D>(sizes.before), from_dim<D>(sizes.after)});
  }
  return result;
}

template <class D>
BaseDataShape<D> PoolSpec::output_shape(const TVec<D>& input) const {
  const BaseDataShape<D> from = data_shape(*this, input);
  TVec<D> output = input;
  if (output_channel_override) {
    output[from.c_axis()] = from_dim<D>(to_dim(*output_channel_override));
  }
  std::size_t axis = from.h_axis();
  for (const auto& computed : computed_padding(from.hw_dims()))
    output[axis++] = computed.convoluted;
  return data_shape(*this, output);
}

template TVec<ComputedPaddedDim<std::size_t>> PoolSpec::computed_padding(
    const TVec<std::size_t>&) const;
template TVec<ComputedPaddedDim<TDim>> PoolSpec::computed_padding(const TVec<TDim>&) const;
template DataShape PoolSpec::output_shape(const TVec<std::size_t>&) const;
template SymDataShape PoolSpec::output_shape(const TVec<TDim>&) const;

TVec<TypedFact> PoolSpec::output_facts(const TVec<TypedFact>& inputs) const {
  if (inputs.empty()) fail("inputs is empty; give the fact of the tensor to pool");
  return {{inputs[0].datum_type, output_shape(inputs[0].shape).shape}};
}

PoolSpec PoolSpec::dispose_n_axis() const {
  if (data_format != DataFormat::NCHW && data_format != DataFormat::NHWC) {
    fail("data_format is ", debug_string(data_format),
         ", which has no N axis to dispose of; use NCHW or NHWC");
  }
  PoolSpec disposed = *this;
  disposed.data_format = data_format == DataFormat::NCHW ? DataFormat::CHW : DataFormat::HWC;
  return disposed;
}

PoolGeometry PoolSpec::compute_geo(const TVec<TDim>& input_full_shape) const {
  return SymbolicPoolGeometry{*this, data_shape(*this, input_full_shape),
                              output_shape(input_full_shape)};
}

ConcretePoolGeometry SymbolicPoolGeometry::resolve(
    const TVec<std::size_t>& input_full_shape) const {
  const Spec spec = windows_of(pool_spec);
  const DataShape input = data_shape(pool_spec, input_full_shape);
  Patch patch;
  patch.standard_layout_data_field = {0};
  int position = 0;
  for (const auto& computed : pool_spec.computed_padding(input.hw_dims())) {
    patch.pad_before.push_back(computed.pad_before);
    patch.pad_after.push_back(computed.pad_after);
    patch.output_shape.push_back(computed.convoluted);
    geometry::Sliding rule = geometry::sliding_rule(spec, position);
    rule.before = static_cast<int64_t>(computed.pad_before);
    const auto pitch = static_cast<int64_t>(input.strides[input.h_axis() + position++]);
    patch.standard_layout_data_field = with_axis(patch.standard_layout_data_field, rule, pitch);
  }
  return {input, std::move(patch), pool_spec.output_shape(input_full_shape)};
}

std::string debug_string(DataFormat format) {
  return dialects::enum_name("data_format", kFormatNames, format);
}

std::string debug_string(const PaddingSpec& padding) {
  std::string name = dialects::enum_name("padding", kPaddingNames, padding.kind);
  if (!is_explicit(padding)) return name;
  return concat(name, '(', list_text(padding.before), ", ", list_text(padding.after), ", ",
                padding.ceil_mode ? "true" : "false", ')');
}

std::string debug_string(const PoolSpec& spec) {
  const auto& channels = spec.output_channel_override;
  return concat(
      "PoolSpec { data_format: ", debug_string(spec.data_format),
      ", kernel_shape: ", list_text(spec.kernel_shape), ", padding: ", debug_string(spec.padding),
      ", dilations: ", option_text(spec.dilations), ", strides: ", option_text(spec.strides),
      ", output_channel_override: ", channels ? concat("Some(", *channels, ')') : "None", " }");
}

}  // namespace ndpool::tract
