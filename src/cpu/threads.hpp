// The default scheduler. platform/team.hpp supplies its threads.
#pragma once

#include "core/fail.hpp"
#include "ndpool/runtime.hpp"

namespace ndpool::cpu {

inline constexpr int kMaxThreads = 4096;

inline void check_thread_request(int threads) {
  if (threads < 0) fail("threads is ", threads, "; give a positive count, or 0 for the default");
}

/// Runs `count` tasks on a thread each. `usual_threads` is how many the host's larger jobs use.
void default_parallel_for(int count, Executor::Task task, void* job, int usual_threads = 1);

}  // namespace ndpool::cpu
