#include "field_values.hpp"

#include <array>
#include <cmath>
#include <utility>
#include <variant>

#include "array.hpp"
#include "core/fail.hpp"
#include "ops/op_table.hpp"
#include "ops/pad_modes.hpp"
#include "ops/valid_cells.hpp"

namespace ndpool::python {
namespace {

// In the order of `IndexBase`.
constexpr std::array<std::string_view, 3> kIndexBases{"plane", "tensor", "tensor_column_major"};

Scalar exact_integer(std::string_view name, nb::handle integer) {
  int overflow = 0;
  const std::int64_t as_signed = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow == 0) return as_signed;
  const std::uint64_t as_unsigned = PyLong_AsUnsignedLongLong(integer.ptr());
  if (PyErr_Occurred() == nullptr) return as_unsigned;
  PyErr_Clear();
  fail(name, " is ", shown(integer), ", which overflows 64 bits; for floats, give it as a float");
}

Scalar to_scalar(std::string_view name, nb::handle value) {
  // The item of `numpy.ma.masked` is 0.
  if (numpy::is_masked_array(value) && nb::bool_(value.attr("mask").attr("any")())) {
    fail<TypeError>(name,
                    " is masked, not a number; to skip masked cells and get a masked result, ",
                    "pass a masked array as x and leave ", name, " out");
  }
  // The scalars of NumPy and PyTorch would lose the low bits of an integer on the way to a float.
  const nb::object number = nb::hasattr(value, "item")
                                ? nb::steal(PyObject_CallMethod(value.ptr(), "item", nullptr))
                                : nb::borrow(value);
  if (number.is_valid()) {
    if (PyLong_Check(number.ptr())) return exact_integer(name, number);
    const double real = PyFloat_AsDouble(number.ptr());
    if (PyErr_Occurred() == nullptr) return real;
  }
  PyErr_Clear();
  fail<TypeError>(name, " is ", shown(value), "; use one real number, such as 0 or float('nan')");
}

/// Python writes `PadMode::none` as `None`, not by name.
PadMode to_pad_mode(std::string_view name, nb::handle value) {
  if (value.is_none()) return PadMode::none;
  return static_cast<PadMode>(1 + to_choice(name, value, std::span(kPadModeNames).subspan(1)));
}

nb::object pad_mode_name(PadMode mode) {
  return mode == PadMode::none ? nb::none() : to_python(name_of(mode));
}

}  // namespace

void read_field(std::string_view name, nb::handle value, std::int64_t& field) {
  field = to_integer(name, value);
}

void read_field(std::string_view name, nb::handle value, int& field) {
  const std::int64_t number = to_integer(name, value);
  if (!std::in_range<int>(number)) {
    fail(name, " is ", number, ", which overflows 32 bits; use a smaller number");
  }
  field = static_cast<int>(number);
}

void read_field(std::string_view name, nb::handle value, IndexBase& field) {
  field = static_cast<IndexBase>(to_choice(name, value, kIndexBases));
}

void read_field(std::string_view name, nb::handle value, std::optional<DType>& field) {
  if (value.is_none()) return;
  field = to_dtype(name, value);
  if (!field) fail<TypeError>(name, " is ", shown(value), "; use 'float32' or 'float64'");
}

void read_field(std::string_view name, nb::handle value, std::optional<std::int64_t>& field) {
  if (!value.is_none()) field = to_integer(name, value);
}

void read_field(std::string_view name, nb::handle value, std::optional<Scalar>& field) {
  if (!value.is_none()) field = to_scalar(name, value);
}

void read_field(std::string_view name, nb::handle value, PadModes& field) {
  if (value.is_none()) return;
  if (!PyTuple_Check(value.ptr()) && !PyList_Check(value.ptr())) {
    field = to_pad_mode(name, value);
    return;
  }
  const std::size_t count = nb::len(value);
  std::array<PadMode, kMaxRank> modes{};
  if (count == 0 || count > modes.size()) {
    fail(name, " has ", count, " entries; give one mode, or one for each pooled axis");
  }
  for (std::size_t i = 0; i < count; ++i) modes[i] = to_pad_mode(name, nb::object(value[i]));
  field = PadModes(std::span<const PadMode>(modes.data(), count));
}

void read_field(std::string_view name, nb::handle value, double& field) {
  field = to_real(name, value);
}

void read_field(std::string_view name, nb::handle value, QuantileMethod& field) {
  field = static_cast<QuantileMethod>(to_choice(name, value, kQuantileMethodNames));
}

void read_field(std::string_view name, nb::handle value, std::optional<Quantization>& field) {
  if (value.is_none()) return;
  if (!nb::isinstance<Quantization>(value)) {
    fail<TypeError>(name, " is ", shown(value),
                    "; use an ndpool.Quantization, such as Quantization(0.05, 128)");
  }
  field = nb::cast<Quantization>(value);
}

nb::object field_to_python(std::int64_t field) { return nb::int_(field); }

nb::object field_to_python(int field) { return nb::int_(field); }

nb::object field_to_python(double field) { return nb::float_(field); }

nb::object field_to_python(const PadModes& field) {
  const PerAxis& codes = field.codes();
  if (!codes.is_set() || codes.is_scalar()) return pad_mode_name(field.get(0));
  nb::list names;
  for (int i = 0; i < codes.values().size(); ++i) names.append(pad_mode_name(field.get(i)));
  return nb::tuple(names);
}

nb::object field_to_python(QuantileMethod field) {
  return to_python(kQuantileMethodNames.at(static_cast<std::size_t>(field)));
}

nb::object field_to_python(IndexBase field) {
  return to_python(kIndexBases.at(static_cast<std::size_t>(field)));
}

nb::object field_to_python(const std::optional<Quantization>& field) {
  return field ? nb::cast(*field, nb::rv_policy::copy) : nb::none();
}

nb::object field_to_python(std::optional<DType> field) {
  return field ? to_python(name_of(*field)) : nb::none();
}

nb::object field_to_python(std::optional<std::int64_t> field) {
  return field ? field_to_python(*field) : nb::none();
}

nb::object field_to_python(const std::optional<Scalar>& field) {
  if (!field) return nb::none();
  if (std::isnan(to_double(*field))) return nb::module_::import_("math").attr("nan");
  return std::visit([](auto number) { return nb::cast(number); }, field->value());
}

}  // namespace ndpool::python
