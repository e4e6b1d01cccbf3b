// The functions that take arrays. The package's public functions are thin typed wrappers of these.
#pragma once

#include "spec.hpp"

namespace ndpool::python {

void bind_operations(nanobind::module_& module, nanobind::class_<PythonSpec>& spec_type);

}  // namespace ndpool::python
