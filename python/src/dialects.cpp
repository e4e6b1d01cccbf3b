#include "dialects.hpp"

#include <cmath>

#include "arguments.hpp"
#include "core/fail.hpp"
#include "core/text.hpp"
#include "dialects/dialects.hpp"
#include "json/parse.hpp"

namespace ndpool::python {
namespace {

using namespace nb::literals;

constexpr const char* kFromDialectDoc =
    R"(A framework's layer, by its own names and with its defaults.

dialect: "burn", "keras", "onnx", "tensorrt", "torch" or "tract".
layer: the framework's name for it, such as "MaxPool2dConfig", "AveragePool" or "kMAX".
version: a release of Burn, such as "0.21", or an ONNX opset.

>>> x = np.array([[[1.0, 2.0, 3.0, 4.0]]])
>>> pool(x, Spec.from_dialect("torch", "MaxPool1d", kernel_size=2))
array([[[2., 4.]]])
>>> pool(x, Spec.from_dialect("onnx", "MaxPool", 22, kernel_shape=[2]))
array([[[2., 3., 4.]]])
)";

Attribute to_whole_number(nb::handle value) {
  if (std::int64_t number = 0; nb::try_cast(value, number)) return number;
  if (std::uint64_t number = 0; nb::try_cast(value, number)) return number;
  // No field takes so large a number, and the reader will name the one that was given it.
  double approximate = HUGE_VAL;
  return nb::try_cast(value, approximate) ? approximate : HUGE_VAL;
}

/// Converts the value of one attribute. A list may hold itself, so depth and size are bounded.
class TreeReader {
 public:
  explicit TreeReader(std::string_view name) : name_(printable(name)) {}

  Attribute read(nb::handle value, std::size_t depth = 0) {
    if (depth > json::kMaxDepth) {
      fail(name_, " nests more than ", json::kMaxDepth, " deep; no layer does");
    }
    if (++values_read_ > kMostValues) {
      fail(name_, " holds more than ", kMostValues, " values; no layer does");
    }
    PyObject* object = value.ptr();
    if (value.is_none()) return nullptr;
    if (PyBool_Check(object)) return value.is(Py_True);
    if (PyLong_Check(object)) return to_whole_number(value);
    if (PyFloat_Check(object)) return PyFloat_AsDouble(object);
    if (PyUnicode_Check(object)) return to_text(name_, value);
    // The onnx package gives text as bytes.
    if (PyBytes_Check(object)) return std::string(PyBytes_AsString(object), PyBytes_Size(object));
    if (nb::hasattr(value, "tolist")) return read(value.attr("tolist")(), depth + 1);
    if (nb::hasattr(value, "items")) return read_mapping(value, depth);
    if (PyIndex_Check(object) != 0) return to_whole_number(nb::int_(value));
    if (PySequence_Check(object) == 0) {
      fail<TypeError>(name_, " holds ", shown(value), "; use numbers, strings, lists and dicts");
    }
    Attribute::List list;
    for (const nb::handle entry : value) list.push_back(read(entry, depth + 1));
    return list;
  }

 private:
  static constexpr std::size_t kMostValues = 1 << 20;

  Attributes read_mapping(nb::handle mapping, std::size_t depth) {
    Attributes fields;
    for (const nb::handle item : mapping.attr("items")()) {
      fields.emplace_back(to_text("a key in " + name_, item[0]), read(item[1], depth + 1));
    }
    return fields;
  }

  std::string name_;
  std::size_t values_read_ = 0;
};

PythonSpec from_dialect(nb::handle dialect, nb::handle layer, nb::handle version,
                        const nb::kwargs& given) {
  const auto [spec, index_type] =
      dialects::read_layer(to_text("dialect", dialect), to_text("layer", layer),
                           to_attributes(given), to_version(version));
  return {spec, index_type};
}

nb::dict burn_file_keywords(nb::handle layer, nb::handle document, nb::handle version) {
  return keywords(
      {dialects::read_burn_file(to_text("layer", layer), TreeReader("the document").read(document),
                                to_version(version)),
       std::nullopt});
}

nb::object to_python(const TDim& size) {
  if (const auto number = size.as_i64()) return nb::cast(*number);
  // With Python's own operator for it, the text is also a Python expression.
  return python::to_python(size.to_string()).attr("replace")("/", "//");
}

bool has_symbols(nb::handle shape) {
  if (!PyTuple_Check(shape.ptr()) && !PyList_Check(shape.ptr())) return false;
  return std::any_of(shape.begin(), shape.end(),
                     [](nb::handle entry) { return PyUnicode_Check(entry.ptr()); });
}

}  // namespace

std::string to_text(std::string_view name, nb::handle value) {
  if (!PyUnicode_Check(value.ptr())) fail<TypeError>(name, " is ", shown(value), "; use a string");
  const nb::bytes bytes(value.attr("encode")("utf-8", "backslashreplace"));
  return {bytes.c_str(), bytes.size()};
}

std::string to_version(nb::handle version) {
  if (version.is_none()) return "";
  if (PyIndex_Check(version.ptr()) != 0) return std::to_string(to_integer("version", version));
  return to_text("version", version);  // Not a float, which would make 0.2 of 0.20.
}

Attributes to_attributes(const nb::dict& given) {
  Attributes attributes;
  for (const auto [key, value] : given) {
    const std::string name = to_text("a name", key);
    attributes.emplace_back(name, TreeReader(name).read(value));
  }
  return attributes;
}

TDim to_size(nb::handle entry) {
  if (PyUnicode_Check(entry.ptr())) return TDim::parse(to_text("shape", entry));
  return to_integer("an entry of shape", entry);
}

nb::object output_shape(const PythonSpec& self, nb::handle shape) {
  if (!has_symbols(shape)) return to_python(self.spec.output_shape(to_shape("shape", shape)));
  std::vector<TDim> input;
  for (const nb::handle entry : shape) input.push_back(to_size(entry));
  nb::list output;
  for (const TDim& size : symbolic_output_shape(self.spec, input)) output.append(to_python(size));
  return nb::tuple(output);
}

void bind_dialects(nb::module_& module, nb::class_<PythonSpec>& spec_type) {
  spec_type.def_static("from_dialect", from_dialect, "dialect"_a.none(), "layer"_a.none(),
                       "version"_a = nb::none(), "attributes"_a, kFromDialectDoc);
  module.def("burn_file_keywords", burn_file_keywords, "layer"_a, "document"_a.none(),
             "version"_a.none());
}

}  // namespace ndpool::python
