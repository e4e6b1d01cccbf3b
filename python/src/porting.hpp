// Explain, translate and lint, whose results are plain dicts and lists, and the benchmark's floor.
#pragma once

#include <nanobind/nanobind.h>

namespace ndpool::python {

void bind_porting(nanobind::module_& module);

}  // namespace ndpool::python
