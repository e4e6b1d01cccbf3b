#include "arguments.hpp"

#include <array>

#include "core/dtype.hpp"
#include "core/fail.hpp"

namespace ndpool::python {
namespace {

// In the order of `Padding::Mode`, then the one alias.
constexpr std::array<std::string_view, 7> kPaddingNames{
    "valid", "same_upper", "same_lower", "causal", "same_undilated", "keep_length", "same"};

/// An argument, for messages about it or any entry of it.
struct Argument {
  std::string_view name;
  nb::handle value;
  std::string_view expected;

  template <class Exception>
  [[noreturn]] void refuse() const {
    PyErr_Clear();
    fail<Exception>(name, " is ", shown(value), "; use ", expected);
  }

  [[nodiscard]] std::int64_t integer(nb::handle entry) const {
    if (PyBool_Check(entry.ptr())) refuse<TypeError>();
    int overflow = 0;
    const std::int64_t result = PyLong_AsLongLongAndOverflow(entry.ptr(), &overflow);
    if (result == -1 && PyErr_Occurred() != nullptr) refuse<TypeError>();
    if (overflow != 0 || result == PerAxis::kNone) {
      fail(name, " is ", shown(value), ", which overflows 64 bits; use a smaller size");
    }
    return result;
  }

  /// The length of a sequence with an entry per axis, or -1 for anything but a sequence.
  [[nodiscard]] int length(nb::handle part) const {
    PyObject* object = part.ptr();
    if (PySequence_Check(object) == 0 || PyUnicode_Check(object) || PyBytes_Check(object)) {
      return -1;
    }
    const Py_ssize_t size = PySequence_Size(object);
    if (size < 0) PyErr_Clear();  // A zero-dimensional array is a number.
    if (size > kMaxRank) {
      fail(name, " has ", size, " entries, but the limit is ", kMaxRank, " axes");
    }
    return static_cast<int>(size);
  }

  [[nodiscard]] PerAxis per_axis(bool allows_none) const {
    if (value.is_none()) return {};
    const int size = length(value);
    if (size < 0) return integer(value);
    if (size == 0) refuse<Error>();
    Dims values;
    for (int i = 0; i < size; ++i) {
      const nb::object entry = value[i];
      values.push_back(allows_none && entry.is_none() ? PerAxis::kNone : integer(entry));
    }
    return values;
  }
};

constexpr std::string_view kPerAxisForms = "an int, or a sequence with one int per pooled axis";

/// The name of a type, without its library's.
std::string dtype_name(std::string_view name, nb::handle value) {
  if (PyUnicode_Check(value.ptr())) {
    std::string text = to_text(name, value);
    for (const std::string_view library : {"numpy.", "np.", "torch."}) {
      if (text.starts_with(library)) return text.substr(library.size());
    }
    return text;
  }
  for (const char* attribute : {"__name__", "name"}) {
    const nb::object own_name = nb::getattr(value, attribute, nb::none());
    if (PyUnicode_Check(own_name.ptr())) return to_text(name, own_name);
  }
  const std::string printed = shown(value);
  return printed.substr(printed.rfind('.') + 1);
}

}  // namespace

std::string shown(nb::handle value) {
  constexpr Py_ssize_t kLongest = 60;
  const auto text = nb::steal(PyObject_ASCII(value.ptr()));
  if (!text.is_valid()) {  // Python refuses to print an int of thousands of digits.
    PyErr_Clear();
    return concat("an unprintable ", nb::inst_name(value).c_str());
  }
  const std::string whole = nb::str(text).c_str();
  return whole.size() > kLongest ? whole.substr(0, kLongest) + "..." : whole;
}

std::int64_t to_integer(std::string_view name, nb::handle value) {
  return Argument{name, value, "an int"}.integer(value);
}

double to_real(std::string_view name, nb::handle value) {
  const double result = PyFloat_AsDouble(value.ptr());
  if (result == -1 && PyErr_Occurred() != nullptr) {
    const Argument argument{name, value, "a finite number"};
    if (PyErr_ExceptionMatches(PyExc_OverflowError) != 0) argument.refuse<Error>();
    argument.refuse<TypeError>();
  }
  return result;
}

bool to_flag(std::string_view name, nb::handle value) {
  if (PyBool_Check(value.ptr())) return value.is(Py_True);
  // NumPy's bools and the 0 and 1 of model files count; truthy text such as "false" does not.
  for (const bool flag : {false, true}) {
    if (PyObject_RichCompareBool(value.ptr(), nb::bool_(flag).ptr(), Py_EQ) == 1) return flag;
    PyErr_Clear();
  }
  Argument{name, value, "True or False"}.refuse<TypeError>();
}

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

int to_choice(std::string_view name, nb::handle value, std::span<const std::string_view> choices) {
  const bool is_text = PyUnicode_Check(value.ptr());
  Py_ssize_t size = 0;
  if (const char* text = is_text ? PyUnicode_AsUTF8AndSize(value.ptr(), &size) : nullptr) {
    const auto found = std::find(choices.begin(), choices.end(), std::string_view(text, size));
    if (found != choices.end()) return static_cast<int>(found - choices.begin());
  }
  std::string expected;
  for (const std::string_view choice : choices) {
    expected += concat(expected.empty() ? "one of '" : ", '", choice, '\'');
  }
  const Argument argument{name, value, expected};
  if (is_text) argument.refuse<Error>();
  argument.refuse<TypeError>();
}

std::optional<DType> to_dtype(std::string_view name, nb::handle value) {
  if (value.is(nb::handle(&PyFloat_Type))) return DType::float64;
  const std::string text = dtype_name(name, value);
  for (int code = 0; code < kDTypeCount; ++code) {
    if (name_of(static_cast<DType>(code)) == text) return static_cast<DType>(code);
  }
  return std::nullopt;
}

PerAxis to_per_axis(std::string_view name, nb::handle value) {
  return Argument{name, value, kPerAxisForms}.per_axis(false);
}

PerAxis to_sizes(std::string_view name, nb::handle value) {
  return Argument{name, value, kPerAxisForms}.per_axis(true);
}

Shape to_shape(std::string_view name, nb::handle value) {
  const Argument argument{name, value, "a sequence of ints"};
  const int size = argument.length(value);
  if (size < 0) argument.refuse<TypeError>();
  return size == 0 ? Shape{} : argument.per_axis(false).values();
}

TDim to_size(nb::handle entry) {
  if (PyUnicode_Check(entry.ptr())) return TDim::parse(to_text("shape", entry));
  return to_integer("an entry of shape", entry);
}

Padding to_padding(nb::handle value) {
  if (PyUnicode_Check(value.ptr())) {
    const int choice = to_choice("padding", value, kPaddingNames);
    return kPaddingNames[choice] == "same" ? Padding::Mode::same_upper
                                           : static_cast<Padding::Mode>(choice);
  }
  const Argument argument{"padding", value,
                          "an int, an int or a (before, after) pair per pooled axis, or a name "
                          "such as 'same'"};
  const int size = argument.length(value);
  if (size < 0) return argument.integer(value);
  if (size == 0) argument.refuse<Error>();
  Dims before;
  Dims after;
  for (int i = 0; i < size; ++i) {
    const nb::object entry = value[i];
    const int sides = argument.length(entry);
    if (sides >= 0 && sides != 2) argument.refuse<Error>();
    before.push_back(argument.integer(sides < 0 ? entry : nb::object(entry[0])));
    after.push_back(argument.integer(sides < 0 ? entry : nb::object(entry[1])));
  }
  return Padding::sides(before, after);
}

nb::object to_python(std::string_view text) { return nb::str(text.data(), text.size()); }

nb::object to_python(const Dims& values) {
  nb::list entries;
  for (const std::int64_t value : values) {
    entries.append(value == PerAxis::kNone ? nb::none() : nb::cast(value));
  }
  return nb::tuple(entries);
}

nb::object to_python(const PerAxis& values) {
  if (!values.is_set()) return nb::none();
  return values.is_scalar() ? nb::cast(values.values()[0]) : to_python(values.values());
}

nb::object to_python(const Padding& padding, int axis_count) {
  if (padding.mode != Padding::Mode::given) {
    return to_python(kPaddingNames.at(static_cast<std::size_t>(padding.mode)));
  }
  if (padding.before == padding.after) {
    return padding.before.is_set() ? to_python(padding.before) : nb::cast(0);
  }
  const int count =
      std::max({axis_count, padding.before.values().size(), padding.after.values().size()});
  nb::list pairs;
  for (int i = 0; i < count; ++i) {
    pairs.append(nb::make_tuple(padding.before.get(i, 0), padding.after.get(i, 0)));
  }
  return nb::tuple(pairs);
}

}  // namespace ndpool::python
