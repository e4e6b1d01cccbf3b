#include "attributes.hpp"

#include <cmath>

#include "arguments.hpp"
#include "core/fail.hpp"
#include "core/text.hpp"
#include "json/parse.hpp"

namespace ndpool::python {
namespace {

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
    if (++values_read_ > json::kMaxValues) {
      fail(name_, " holds more than ", json::kMaxValues, " values; no layer does");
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

struct TreeWriter {
  nb::object operator()(std::nullptr_t) const { return nb::none(); }
  nb::object operator()(const std::string& text) const {
    return to_python(is_utf8(text) ? text : printable(text));
  }
  nb::object operator()(const Attribute::List& list) const {
    nb::list result;
    for (const Attribute& element : list) result.append(from_attribute(element));
    return result;
  }
  nb::object operator()(const Attributes& fields) const {
    nb::dict result;
    for (const auto& [name, value] : fields) result[(*this)(name)] = from_attribute(value);
    return result;
  }
  template <class Number>
  nb::object operator()(const Number& number) const {
    return nb::cast(number);
  }
};

}  // namespace

Attribute to_attribute(std::string_view name, nb::handle value) {
  return TreeReader(name).read(value);
}

Attributes to_attributes(const nb::dict& given) {
  Attributes attributes;
  for (const auto [key, value] : given) {
    const std::string name = to_text("a name", key);
    attributes.emplace_back(name, to_attribute(name, value));
  }
  return attributes;
}

nb::object from_attribute(const Attribute& tree) { return std::visit(TreeWriter{}, tree.value()); }

}  // namespace ndpool::python
