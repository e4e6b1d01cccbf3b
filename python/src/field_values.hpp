// The value of a field of `Spec`, to and from Python, chosen by the field's C++ type. A new field
// of one of these types needs no code in the module. `name` is the keyword, for errors.
#pragma once

#include <optional>

#include "arguments.hpp"

namespace ndpool::python {

void read_field(std::string_view name, nb::handle value, std::int64_t& field);
void read_field(std::string_view name, nb::handle value, int& field);
void read_field(std::string_view name, nb::handle value, IndexBase& field);
void read_field(std::string_view name, nb::handle value, std::optional<DType>& field);
void read_field(std::string_view name, nb::handle value, std::optional<std::int64_t>& field);
void read_field(std::string_view name, nb::handle value, std::optional<Scalar>& field);
void read_field(std::string_view name, nb::handle value, PadModes& field);
void read_field(std::string_view name, nb::handle value, double& field);
void read_field(std::string_view name, nb::handle value, QuantileMethod& field);
void read_field(std::string_view name, nb::handle value, std::optional<Quantization>& field);

nb::object field_to_python(std::int64_t field);
nb::object field_to_python(int field);
nb::object field_to_python(double field);
nb::object field_to_python(const PadModes& field);
nb::object field_to_python(QuantileMethod field);
nb::object field_to_python(IndexBase field);
nb::object field_to_python(const std::optional<Quantization>& field);
nb::object field_to_python(std::optional<DType> field);
nb::object field_to_python(std::optional<std::int64_t> field);
/// Every NaN becomes the same object, so that dicts and tuples that hold it compare and hash equal.
nb::object field_to_python(const std::optional<Scalar>& field);

}  // namespace ndpool::python
