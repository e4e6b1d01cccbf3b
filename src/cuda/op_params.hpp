// Writes what a spec says about cells and results as the data that kernels take.
#pragma once

#include "cuda/job.hpp"
#include "cuda/kernels/arguments.hpp"

namespace ndpool::cuda {

ElementType element_type(DType dtype);

/// Whether kernels may read the type with float as their `Number`.
bool is_exact_as_float(DType dtype);

/// All that follows from the spec and the types of its input and masks, whichever arrays a launch
/// reads and writes.
OpParams op_params(const Problem& problem);

}  // namespace ndpool::cuda
