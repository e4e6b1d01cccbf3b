// `Spec.from_dialect`, symbolic shapes, and the reading of Burn's files for the command line.
#pragma once

#include <nanobind/nanobind.h>

#include "spec.hpp"

namespace ndpool::python {

/// `Spec.output_shape`. A symbolic size comes and goes as text.
nanobind::object output_shape(const PythonSpec& self, nanobind::handle shape);

void bind_dialects(nanobind::module_& module, nanobind::class_<PythonSpec>& spec_type);

}  // namespace ndpool::python
