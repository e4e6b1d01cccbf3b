#include "dialects.hpp"

#include "arguments.hpp"
#include "attributes.hpp"
#include "dialects/dialects.hpp"

namespace ndpool::python {
namespace {

using namespace nb::literals;

constexpr const char* kFromDialectDoc =
    R"(A framework's layer, by its own names and with its defaults.

dialect: "burn", "keras", "onnx", "tensorrt", "tflite", "torch" or "tract".
layer: the framework's name for it, such as "MaxPool2dConfig", "AveragePool" or "kMAX".
version: a release of Burn, such as "0.21", or an ONNX opset.

>>> x = np.array([[[1.0, 2.0, 3.0, 4.0]]])
>>> pool(x, Spec.from_dialect("torch", "MaxPool1d", kernel_size=2))
array([[[2., 4.]]])
>>> pool(x, Spec.from_dialect("onnx", "MaxPool", 22, kernel_shape=[2]))
array([[[2., 3., 4.]]])
)";

PythonSpec from_dialect(nb::handle dialect, nb::handle layer, nb::handle version,
                        const nb::kwargs& given) {
  const auto [spec, index_type] =
      dialects::read_layer(to_text("dialect", dialect), to_text("layer", layer),
                           to_attributes(given), to_version(version));
  return {spec, index_type};
}

nb::dict burn_file_keywords(nb::handle layer, nb::handle document, nb::handle version) {
  return keywords(
      {dialects::read_burn_file(to_text("layer", layer), to_attribute("the document", document),
                                to_version(version)),
       std::nullopt});
}

nb::object onnx_unpooled_shape(const nb::dict& attributes, nb::handle shape) {
  return to_python(
      dialects::onnx_unpooled_shape(to_attributes(attributes), to_shape("shape", shape)));
}

}  // namespace

void bind_dialects(nb::module_& module, nb::class_<PythonSpec>& spec_type) {
  spec_type.def_static("from_dialect", from_dialect, "dialect"_a.none(), "layer"_a.none(),
                       "version"_a = nb::none(), "attributes"_a, kFromDialectDoc);
  module.def("burn_file_keywords", burn_file_keywords, "layer"_a, "document"_a.none(),
             "version"_a.none());
  module.def("onnx_unpooled_shape", onnx_unpooled_shape, "attributes"_a, "shape"_a);
}

}  // namespace ndpool::python
