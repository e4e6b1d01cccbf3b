// `Spec.from_dialect`, symbolic shapes, and the reading of Burn's files for the command line.
#pragma once

#include <nanobind/nanobind.h>

#include "ndpool/symbolic.hpp"
#include "spec.hpp"

namespace ndpool::python {

/// `name` is the argument's, for errors.
std::string to_text(std::string_view name, nanobind::handle value);
std::string to_version(nanobind::handle version);
Attributes to_attributes(const nanobind::dict& given);
/// An int, or text such as "2*T".
TDim to_size(nanobind::handle entry);

/// `Spec.output_shape`. A symbolic size comes and goes as text.
nanobind::object output_shape(const PythonSpec& self, nanobind::handle shape);

void bind_dialects(nanobind::module_& module, nanobind::class_<PythonSpec>& spec_type);

}  // namespace ndpool::python
