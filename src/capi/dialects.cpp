// The C function that reads a framework's layer.
#include "dialects/dialects.hpp"

#include "capi/arguments.hpp"
#include "capi/status.hpp"
#include "geometry/per_axis.hpp"
#include "geometry/resolve.hpp"
#include "ops/op_table.hpp"
#include "ops/spec_fields.hpp"

namespace ndpool::capi {
namespace {

/// Reads a tree of attributes. No layer's comes near the limits, which stop a tree that contains
/// itself, and a count that was never set.
class AttributeReader {
 public:
  Attributes fields(const std::string& path, const ndpool_attribute* first, std::size_t count,
                    int depth = 0) {
    Attributes read;
    for (const ndpool_attribute& each : elements(path, first, count)) {
      const std::string place = concat(path, '[', read.size(), ']');
      read.emplace_back(&required(place + ".name", each.name), value(place, each, depth));
    }
    return read;
  }

 private:
  static constexpr std::size_t kMostValues = 4096;
  static constexpr int kMostDepth = 16;

  template <class T>
  std::span<const T> elements(const std::string& path, const T* first, std::size_t count) {
    if (count > values_left_) {
      fail(path, " has ", count, " entries, but a layer takes at most ", kMostValues,
           " values in all; correct the count");
    }
    values_left_ -= count;
    return {count == 0 ? first : &required(path, first), count};
  }

  static void check_kind(const std::string& path, const ndpool_attribute& given) {
    const auto is = [&](auto... kinds) { return ((given.kind == kinds) || ...); };
    if (given.kind < NDPOOL_ATTRIBUTE_NULL || given.kind > NDPOOL_ATTRIBUTE_FIELDS)
      fail(path, ".kind is ", given.kind, "; use a value of ndpool_attribute_kind");
    const bool has_items = is(NDPOOL_ATTRIBUTE_LIST, NDPOOL_ATTRIBUTE_FIELDS);
    if ((given.integer != 0 && !is(NDPOOL_ATTRIBUTE_FLAG, NDPOOL_ATTRIBUTE_INTEGER)) ||
        (given.real != 0 && !is(NDPOOL_ATTRIBUTE_REAL)) ||
        (given.text != nullptr && !is(NDPOOL_ATTRIBUTE_TEXT)) ||
        (given.integers != nullptr && !is(NDPOOL_ATTRIBUTE_INTEGERS)) ||
        (given.items != nullptr && !has_items) ||
        (given.count != 0 && !has_items && !is(NDPOOL_ATTRIBUTE_INTEGERS))) {
      fail(path, ".kind is ", given.kind,
           ", but a field of another kind is set; name the one that holds the value");
    }
  }

  Attribute value(const std::string& path, const ndpool_attribute& given, int depth) {
    check_kind(path, given);
    if (depth > kMostDepth) {
      fail("layer.attributes nest more than ", kMostDepth, " deep; no item may contain itself");
    }
    switch (given.kind) {
      case NDPOOL_ATTRIBUTE_FLAG: return given.integer != 0;
      case NDPOOL_ATTRIBUTE_INTEGER: return given.integer;
      case NDPOOL_ATTRIBUTE_REAL: return given.real;
      case NDPOOL_ATTRIBUTE_TEXT: return &required(path + ".text", given.text);
      case NDPOOL_ATTRIBUTE_INTEGERS: {
        const auto integers = elements(path + ".integers", given.integers, given.count);
        return Attribute::List(integers.begin(), integers.end());
      }
      case NDPOOL_ATTRIBUTE_LIST: {
        Attribute::List list;
        for (const ndpool_attribute& each : elements(path + ".items", given.items, given.count))
          list.push_back(value(concat(path, ".items[", list.size(), ']'), each, depth + 1));
        return list;
      }
      case NDPOOL_ATTRIBUTE_FIELDS:
        return fields(path + ".items", given.items, given.count, depth + 1);
      default: return nullptr;
    }
  }

  std::size_t values_left_ = kMostValues;
};

ndpool_quantization quantization_for_c(const Quantization& given) {
  return {.scale = given.scale,
          .zero_point = given.zero_point,
          .output_scale = given.output_scale.value_or(0),
          .output_zero_point = given.output_zero_point.value_or(0),
          .has_output_zero_point = given.output_zero_point.has_value(),
          .rounding = static_cast<ndpool_quantization_rounding>(given.rounding)};
}

/// The spec of a layer, with every axis written out for an input of this rank.
ndpool_spec spec_for_c(const Spec& layer, int rank) {
  for_each_field(kFieldsAfter<&Spec::max_rank>, [&](const auto& field) {
    if (field.is_set_in(layer) && std::string_view(field.name) != "quantization")
      fail<std::logic_error>("a dialect sets ", field.name, "; this is a bug in ndpool");
  });
  const Dims axes = geometry::pooled_axes(layer, rank);
  ndpool_spec spec{};
  spec.op = static_cast<ndpool_op>(layer.op);
  spec.axis_count = axes.size();
  for (int i = 0; i < axes.size(); ++i) {
    spec.axes[i] = axes[i];
    spec.output_size[i] = layer.output_size.get(i, 0);
    if (spec.output_size[i] > 0) continue;
    // An axis that the layer keeps as it is has windows of one cell.
    const geometry::Sliding rule =
        layer.kernel.get(i, 0) > 0 ? geometry::sliding_rule(layer, i) : geometry::Sliding{};
    spec.kernel[i] = rule.kernel;
    spec.stride[i] = rule.stride;
    spec.dilation[i] = rule.dilation;
    spec.padding_before[i] = layer.padding.before.get(i, 0);
    spec.padding_after[i] = layer.padding.after.get(i, 0);
  }
  spec.padding = static_cast<ndpool_padding>(layer.padding.mode);
  spec.rounding = static_cast<ndpool_rounding>(layer.rounding);
  spec.divisor = static_cast<ndpool_divisor>(layer.divisor);
  spec.index_base = static_cast<ndpool_index_base>(layer.index_base);
  if (layer.divisor == Divisor::constant) spec.divisor_value = layer.divisor_value;
  if (info_of(layer.op).parameter == Parameter::p) spec.p = layer.p;
  spec.blend = layer.blend;
  spec.allow_empty_windows = layer.allow_empty_windows;
  if (layer.quantization) spec.quantization = quantization_for_c(*layer.quantization);
  return spec;
}

}  // namespace
}  // namespace ndpool::capi

ndpool_status ndpool_spec_from_dialect(const ndpool_layer* layer, int64_t rank, ndpool_spec* spec,
                                       int64_t* index_type) {
  using namespace ndpool;
  using namespace ndpool::capi;
  return guarded([&] {
    const ndpool_layer given = read_layer(layer);
    if (rank < 0 || rank > kMaxRank) fail("rank is ", rank, "; it must be from 0 to ", kMaxRank);
    const dialects::Layer read = dialects::read_layer(
        &required("layer.dialect", given.dialect), &required("layer.name", given.name),
        AttributeReader().fields("layer.attributes", given.attributes, given.attribute_count),
        given.version != nullptr ? given.version : "");
    write_spec(spec_for_c(read.spec, static_cast<int>(rank)), spec);
    if (index_type != nullptr)
      *index_type = read.index_type ? int64_t{static_cast<ndpool_dtype>(*read.index_type)} : 0;
  });
}
