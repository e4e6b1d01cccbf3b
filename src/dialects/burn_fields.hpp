// Burn's configs, modules and IR ops all take their fields from one list, in one order. So one
// function walks any of them, and naming, reading, writing and pooling are each written once.
#pragma once

#include <span>
#include <string>

#include "core/fail.hpp"
#include "dialects/dialects.hpp"
#include "ndpool/burn_ir.hpp"

namespace ndpool::burn {

// clang-format off
template <class T> concept Slides = requires(T t) { t.kernel_size; };
template <class T> concept TakesMax = requires(T t) { t.dilation; };
template <class T> concept HasStrides = requires(T t) { t.strides; };
template <class T> concept HasOutputSize = requires(T t) { t.output_size; };
template <class T> concept IsOp = requires(T t) { t.x; };
template <class T> concept IsBackward = requires(T t) { t.grad; };
template <class T> concept ReadsIndices = requires(T t) { t.indices; };
template <class T> concept WritesIndices = requires(T t) { t.out_indices; };
// clang-format on

template <class T>
constexpr std::string_view kStrideName = HasStrides<T> ? "strides" : "stride";

template <class T>
auto& stride_of(T& layer) {
  if constexpr (HasStrides<T>) {
    return layer.strides;
  } else {
    return layer.stride;
  }
}

/// Calls `visit(name, field)` in Burn's order.
template <class T, class Visit>
void each_field(T& layer, Visit&& visit) {
  if constexpr (IsOp<T>) visit("x", layer.x);
  if constexpr (IsBackward<T>) visit("grad", layer.grad);
  if constexpr (ReadsIndices<T>) visit("indices", layer.indices);
  if constexpr (Slides<T>) {
    visit("kernel_size", layer.kernel_size);
    visit(kStrideName<T>, stride_of(layer));
    visit("padding", layer.padding);
    if constexpr (TakesMax<T>) {
      visit("dilation", layer.dilation);
    } else {
      visit("count_include_pad", layer.count_include_pad);
    }
    visit("ceil_mode", layer.ceil_mode);
  }
  if constexpr (HasOutputSize<T>) visit("output_size", layer.output_size);
  if constexpr (IsOp<T>) visit("out", layer.out);
  if constexpr (WritesIndices<T>) visit("out_indices", layer.out_indices);
}

/// Burn's name without "Config" or "OpIr", such as "MaxPool1dWithIndices".
template <class T>
std::string name_of_layer() {
  const char* family = TakesMax<T> ? "MaxPool" : "AvgPool";
  return concat(Slides<T> ? "" : "Adaptive", family, T::kSpatialAxes, 'd',
                ReadsIndices<T> || WritesIndices<T> ? "WithIndices" : "",
                IsBackward<T> ? "Backward" : "");
}

/// "0.19".
std::string name_of(Release release);
/// "F32".
std::string name_of(DType dtype);
/// Nothing for an empty `version`.
std::optional<Release> release_named(std::string_view version);
/// Burn writes uneven padding into the tensor. Before 0.22 it then counts in an average like any
/// other cell, whatever `count_include_pad` says.
inline bool counts_uneven_padding(Release release) { return release < Release::v0_22; }
/// Throws `Error` if `release` is too early for a field that is in use.
void check_release_has(Release release, bool ceil_mode, bool padding_names_each_side);

inline std::span<const std::size_t> as_span(const std::size_t& size) { return {&size, 1}; }
inline std::span<const std::size_t> as_span(std::span<const std::size_t> sizes) { return sizes; }

// Reading. Sizes of zero pass, as they do in Burn, until the layer is used.

void read_value(const dialects::Field& field, bool& flag);
void read_value(const dialects::Field& field, std::size_t& size);
void read_value(const dialects::Field& field, PaddingConfig1d& padding);
void read_value(const dialects::Field& field, PaddingConfig2d& padding);
void read_value(const dialects::Field& field, TensorIr& tensor);

template <std::size_t N>
void read_value(const dialects::Field& field, std::array<std::size_t, N>& sizes) {
  const Dims values = field.integers(N, 0);
  std::copy(values.begin(), values.end(), sizes.begin());
}

/// A file has every field, or all but `ceil_mode` if it is older. Attributes may leave fields at
/// their defaults.
enum class Source { file, attributes };

template <class T>
void read_fields(dialects::Fields& fields, Source source, T& layer) {
  each_field(layer, [&](std::string_view name, auto& value) {
    if (source == Source::file && (name != "ceil_mode" || fields.has(name))) {
      read_value(fields.require(name), value);
    } else if (const auto field = fields.find(name)) {
      read_value(*field, value);
    }
  });
}

// Writing, in the form of one release.

Attribute to_tree(bool flag, Release release);
Attribute to_tree(std::size_t size, Release release);
Attribute to_tree(std::span<const std::size_t> sizes, Release release);
Attribute to_tree(PaddingKind kind, std::span<const std::size_t> sides, Release release);
Attribute to_tree(const TensorIr& tensor, Release release);

template <int N>
Attribute to_tree(const PaddingConfig<N>& padding, Release release) {
  return to_tree(padding.kind(), padding.sides(), release);
}

template <class T>
Attributes fields_of(const T& layer, Release release) {
  Attributes fields;
  each_field(layer, [&](std::string_view name, const auto& value) {
    if (name == "ceil_mode" && release < Release::v0_20) return;
    fields.emplace_back(name, to_tree(value, release));
  });
  return fields;
}

/// What Rust's `Debug` prints between a struct's braces: "kernel_size: [3, 3], padding: Valid".
std::string rust_text(const Attributes& fields);

// Pooling.

/// Throws `Error` unless every size is from `least` to 2^60.
Dims sizes_of(std::string_view name, std::span<const std::size_t> sizes, std::int64_t least);

/// All of a layer's `Spec` but its padding, and for an adaptive gradient its output size.
template <class T>
Spec unpadded_spec(const T& layer) {
  Spec spec{.op = TakesMax<T> ? Op::max : Op::avg};
  dialects::place_axes(spec, 2, T::kSpatialAxes, T::kSpatialAxes + 2);
  if constexpr (HasOutputSize<T>) {
    spec.output_size = sizes_of("output_size", as_span(layer.output_size), 1);
  }
  if constexpr (Slides<T>) {
    spec.kernel = sizes_of("kernel_size", as_span(layer.kernel_size), 1);
    spec.stride = sizes_of(kStrideName<T>, as_span(stride_of(layer)), 1);
    if constexpr (TakesMax<T>) {
      spec.dilation = sizes_of("dilation", as_span(layer.dilation), 1);
    } else if (!layer.count_include_pad) {
      spec.divisor = Divisor::input;
    }
    if (layer.ceil_mode) spec.rounding = Rounding::ceil_keep;
    spec.allow_empty_windows = true;
  }
  return spec;
}

}  // namespace ndpool::burn
