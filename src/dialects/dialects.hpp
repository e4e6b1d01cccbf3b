// Each dialect is one function that turns a framework's layer into a `Spec`. To add one, declare
// it here and list it in dialects.cpp.
#pragma once

#include <optional>
#include <string_view>

#include "dialects/fields.hpp"
#include "ndpool/spec.hpp"
#include "ndpool/tensorrt.hpp"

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

/// By value, by its name in C++, or by its name in Python, which lacks the "k".
tensorrt::PaddingMode read_padding_mode(const Field& field);

Layer read_burn(const Request& request);
Layer read_keras(const Request& request);
Layer read_onnx(const Request& request);
Layer read_tensorrt(const Request& request);
Layer read_tflite(const Request& request);
Layer read_torch(const Request& request);
Layer read_tract(const Request& request);

/// Throws `Error` for an unknown dialect, or a version of one that has none.
void check_dialect(std::string_view dialect, std::string_view version);

/// The opset that a version of the onnx dialect names.
int onnx_opset(std::string_view version);

/// The release 0.`minor`.`patch` that a version of the tract dialect names.
struct TractRelease {
  int minor;
  int patch;

  /// Nothing for an empty `version`. One without a patch number is the last of its series.
  static std::optional<TractRelease> named(std::string_view version);

  /// Whether ceil mode has moved from `Explicit` to `ExplicitOnnxPool`.
  [[nodiscard]] bool has_onnx_pool_padding() const { return is_at_least(20, 18); }
  /// Whether a `PoolSpec` needs `input_channels` and `output_channels`.
  [[nodiscard]] bool needs_channels() const { return is_at_least(20, 22); }
  /// Whether an average that counts padding also counts what ceil mode lets a window overhang.
  [[nodiscard]] bool counts_overhang() const { return !is_at_least(23, 8); }

 private:
  [[nodiscard]] bool is_at_least(int other_minor, int other_patch) const {
    return std::pair(minor, patch) >= std::pair(other_minor, other_patch);
  }
};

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
