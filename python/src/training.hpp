// What `ndpool.torch` and `ndpool.jax` need besides `pool` and `pool_backward`.
#pragma once

#include "spec.hpp"

namespace ndpool::python {

void bind_training(nanobind::module_& module, nanobind::class_<PythonSpec>& spec_type);

}  // namespace ndpool::python
