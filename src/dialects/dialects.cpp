#include "dialects/dialects.hpp"

#include <array>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace ndpool {
namespace dialects {
namespace {

struct Dialect {
  std::string_view name;
  Layer (*read)(const Request&);
  bool has_versions;
};

constexpr std::array<Dialect, 7> kDialects{{{"burn", read_burn, true},
                                            {"keras", read_keras, false},
                                            {"onnx", read_onnx, true},
                                            {"tensorrt", read_tensorrt, false},
                                            {"tflite", read_tflite, false},
                                            {"torch", read_torch, false},
                                            {"tract", read_tract, true}}};

const Dialect& dialect_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Dialect& dialect : kDialects) {
    if (dialect.name == name) return dialect;
    names.push_back(dialect.name);
  }
  fail("dialect is ", in_quotes(name), "; it must be ", alternatives(names));
}

}  // namespace

int Request::layer_among(Names names) const {
  const Attribute name = std::string(layer);
  return Field("layer", name).choice(names);
}

void check_dialect(std::string_view dialect, std::string_view version) {
  if (!dialect_named(dialect).has_versions && !version.empty()) {
    fail("version is ", in_quotes(version), ", but the ", dialect,
         " dialect has no versions; leave it out");
  }
}

Layer read_layer(std::string_view dialect, std::string_view layer, const Attributes& attributes,
                 std::string_view version) {
  check_dialect(dialect, version);
  Fields fields(attributes);
  const Layer result = dialect_named(dialect).read({layer, version, fields});
  fields.refuse_unknown();
  result.spec.validate();
  return result;
}

DType read_index_type(const Field& field) {
  constexpr std::array<std::string_view, 2> kNames{"I64", "I32"};
  return field.choice(kNames) == 0 ? DType::int64 : DType::int32;
}

void place_axes(Spec& spec, int first, int count, int rank) {
  if (rank > kMaxRank) {
    fail("the layer pools ", count, " axes of an input with ", rank, ", but the limit is ",
         kMaxRank, " in all; pool fewer axes");
  }
  spec.min_rank = spec.max_rank = rank;
  if (first + count == rank) return;  // A list pools the last axes as it is.
  for (int axis = first; axis < first + count; ++axis) spec.axes.push_back(axis);
}

}  // namespace dialects

Spec Spec::from_dialect(std::string_view dialect, std::string_view layer,
                        const Attributes& attributes, std::string_view version) {
  return dialects::read_layer(dialect, layer, attributes, version).spec;
}

}  // namespace ndpool
