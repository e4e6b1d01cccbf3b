// Launch selection. It is plain host code, and needs no device.
#pragma once

#include "cuda/job.hpp"
#include "cuda/launch.hpp"

namespace ndpool::cuda {

/// Throws `Error` for what a GPU cannot address.
Schedule schedule_of(const Problem& problem);

/// What `schedule_of` gives, and then every other way to run the problem. They are for the tests,
/// and for measuring whether the choice was right.
std::vector<Schedule> all_schedules_of(const Problem& problem);

std::unique_ptr<const Job> make_job(const Problem& problem, Schedule schedule, int device);

/// For either direction of unpooling.
void add_unpooling(const Problem& problem, Schedule& schedule);

/// Recounts the indices that the schedule writes from the spec's base.
void add_rebase(const Problem& problem, Schedule& schedule);

}  // namespace ndpool::cuda
