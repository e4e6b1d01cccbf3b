// What Dask and the command line need to pool an array a region at a time.
#pragma once

#include <nanobind/nanobind.h>

namespace ndpool::python {

void bind_regions(nanobind::module_& module);

}  // namespace ndpool::python
