// The default scheduler. Only threads.cpp and fork.cpp know about OpenMP.
#pragma once

#include "core/fail.hpp"
#include "ndpool/runtime.hpp"

namespace ndpool::cpu {

inline constexpr int kMaxThreads = 4096;

inline void check_thread_request(int threads) {
  if (threads < 0) fail("threads is ", threads, "; give a positive count, or 0 for the default");
}

bool has_openmp();
/// Runs `count` tasks on a team of at least `team` threads. libgomp ends and restarts threads when
/// the team's size changes, so a small job should still name all the threads that the host uses.
void default_parallel_for(int count, Executor::Task task, void* job, int team = 1);

}  // namespace ndpool::cpu
