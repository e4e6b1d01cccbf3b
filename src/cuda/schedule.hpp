// Launch selection. It is plain host code, and needs no device.
#pragma once

#include "cuda/job.hpp"
#include "cuda/launch.hpp"

namespace ndpool::cuda {

/// Throws `TypeError` for a type that has no kernels, and `Error` for what a GPU cannot address.
Schedule schedule_of(const Problem& problem);

/// For either direction of unpooling.
void add_unpooling(const Problem& problem, Schedule& schedule);

/// Recounts the indices that the schedule writes from the spec's base.
void add_rebase(const Problem& problem, Schedule& schedule);

}  // namespace ndpool::cuda
