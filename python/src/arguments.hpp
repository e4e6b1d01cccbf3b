// Python values to and from sizes, names and the other fields of a `Spec`.
// Each refusal names the argument.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ndpool/symbolic.hpp"

namespace ndpool::python {

namespace nb = nanobind;

/// A value's `repr`, cut short for an error message.
std::string shown(nb::handle value);

std::int64_t to_integer(std::string_view name, nb::handle value);
double to_real(std::string_view name, nb::handle value);
bool to_flag(std::string_view name, nb::handle value);
std::string to_text(std::string_view name, nb::handle value);
/// A dialect's version, which is empty for `None`.
std::string to_version(nb::handle version);
/// The position of `value` among `choices`.
int to_choice(std::string_view name, nb::handle value, std::span<const std::string_view> choices);
/// The type that `value` names, such as "int32", `numpy.int32`, `numpy.dtype("i4")` or
/// `torch.int32`; Python's `float` is float64. Null if it names none.
std::optional<DType> to_dtype(std::string_view name, nb::handle value);

/// An int or a sequence of them. `None` is unset.
PerAxis to_per_axis(std::string_view name, nb::handle value);
/// Likewise, but an entry may be `None` too: for `kernel` and `output_size`.
PerAxis to_sizes(std::string_view name, nb::handle value);
Shape to_shape(std::string_view name, nb::handle value);
/// An entry of a shape: an int, or text such as "2*T".
TDim to_size(nb::handle entry);
Padding to_padding(nb::handle value);

nb::object to_python(std::string_view text);
nb::object to_python(const Dims& values);
/// `None` if unset.
nb::object to_python(const PerAxis& values);
/// `axis_count` is used only to spell out sides that differ but are each a single number.
nb::object to_python(const Padding& padding, int axis_count);

}  // namespace ndpool::python
