// `Spec.from_dialect`, and what else the package asks of the dialects.
#pragma once

#include <nanobind/nanobind.h>

#include "spec.hpp"

namespace ndpool::python {

void bind_dialects(nanobind::module_& module, nanobind::class_<PythonSpec>& spec_type);

}  // namespace ndpool::python
