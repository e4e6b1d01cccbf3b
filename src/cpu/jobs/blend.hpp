#pragma once

#include "core/dtype.hpp"
#include "cpu/jobs/job.hpp"
#include "cpu/recipe.hpp"

namespace ndpool::cpu {

/// Weighs a max and an average, or their gradients, which are held in the wide type.
inline Map blend_map(const Problem& problem, DType dtype) {
  return {problem.kernels->maps(dtype)->mix, bytes_of(wide_type(dtype)), bytes_of(dtype),
          problem.spec.blend};
}

}  // namespace ndpool::cpu
