// Pooling of segments and of regions of interest, and fractional max pooling.
#pragma once

#include <nanobind/nanobind.h>

namespace ndpool::python {

void bind_given_windows(nanobind::module_& module);

}  // namespace ndpool::python
