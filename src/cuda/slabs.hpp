// Bounds the workspace by running a problem a few planes at a time.
#pragma once

#include "cuda/job.hpp"
#include "cuda/launch.hpp"

namespace ndpool::cuda {

struct Cut {
  /// The first slab, which the others equal but for their addresses.
  Problem slab;
  Slabs slabs;
};

/// Cuts an axis that is not pooled, so that a slab is at most one in `parts` of the problem, or as
/// near to that as one axis allows. Nothing if the problem cannot be cut.
std::optional<Cut> cut_into_slabs(const Problem& problem, int64_t parts);

}  // namespace ndpool::cuda
