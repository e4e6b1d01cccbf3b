// Pyramids of arrays in memory, and of arrays that come a tile at a time.
#pragma once

#include <nanobind/nanobind.h>

namespace ndpool::python {

void bind_pyramids(nanobind::module_& module);

}  // namespace ndpool::python
