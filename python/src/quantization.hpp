#pragma once

#include "arguments.hpp"

namespace ndpool::python {

/// The class `ndpool.Quantization`.
void bind_quantization(nb::module_& module);

}  // namespace ndpool::python
