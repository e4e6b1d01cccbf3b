// `ndpool.Stream`.
#pragma once

#include <nanobind/nanobind.h>

namespace ndpool::python {

void bind_streams(nanobind::module_& module);

}  // namespace ndpool::python
