// Each dialect is one function that turns a framework's layer into a `Spec`. To add one, declare
// it here and list it in dialects.cpp.
#pragma once

#include <optional>
#include <string_view>

#include "dialects/fields.hpp"
#include "ndpool/spec.hpp"

namespace ndpool::dialects {

struct Request {
  std::string_view layer;
  /// Empty for the dialect's default.
  std::string_view version;
  Fields& attributes;

  /// The position of `layer` among `names`. Throws `Error` if it is not there.
  [[nodiscard]] int layer_among(Names names) const;
};

struct Layer {
  Spec spec;
  /// Set if the framework's layer gives indices beside its values.
  std::optional<DType> index_type{};
};

inline std::optional<DType> int64_if(bool returns_indices) {
  return returns_indices ? std::optional(DType::int64) : std::nullopt;
}

/// The type that Burn and tract call "I64" or "I32".
DType read_index_type(const Field& field);

Layer read_burn(const Request& request);
Layer read_keras(const Request& request);
Layer read_onnx(const Request& request);
Layer read_tensorrt(const Request& request);
Layer read_torch(const Request& request);
Layer read_tract(const Request& request);

/// Throws `Error` for an unknown dialect, or a version of one that has none.
void check_dialect(std::string_view dialect, std::string_view version);

/// The opset that a version of the onnx dialect names.
int onnx_opset(std::string_view version);

/// The shape that ONNX's MaxUnpool gives unless it is told another.
Shape onnx_unpooled_shape(const Attributes& attributes, const Shape& input);

/// `Spec::from_dialect`, with what a `Spec` does not hold.
Layer read_layer(std::string_view dialect, std::string_view layer, const Attributes& attributes,
                 std::string_view version);

/// The layer in a config file that Burn saved, by the rules of `Config::load`.
Spec read_burn_file(std::string_view layer, const Attribute& document, std::string_view version);

/// Has `spec` pool `count` adjacent axes from `first`, of an input with exactly `rank` axes.
void place_axes(Spec& spec, int first, int count, int rank);

}  // namespace ndpool::dialects
