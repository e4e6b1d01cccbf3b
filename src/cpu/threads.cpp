#include "cpu/threads.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

#include "cpu/cancellation.hpp"
#include "cpu/fork.hpp"

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace ndpool {
namespace {

std::atomic<int> chosen_threads{0};

#if defined(_OPENMP)
/// Only the calling thread can poll for cancellation, and it cannot at OpenMP's barrier. So in a
/// long run it waits here for the rest of its team, whose tasks may take longer than its own.
void poll_until_finished(const std::atomic<int>& finished_tasks, int count,
                         cpu::Cancellation::Clock::time_point started) {
  using namespace std::chrono_literals;
  if (cpu::Cancellation::Clock::now() - started < 20ms) return;  // One sleep would be noticed.
  while (finished_tasks < count) {
    std::this_thread::sleep_for(100us);
    cpu::check_cancellation();
  }
}

void run_on_team(int count, Executor::Task task, void* job, int team) {
  cpu::Cancellation* const cancellation = cpu::Cancellation::current();
  const auto started = cpu::Cancellation::Clock::now();
  std::atomic<int> finished_tasks = 0;
#pragma omp parallel num_threads(team)
  {
    const bool is_caller = omp_get_thread_num() == 0;
    const cpu::Cancellation::Scope scope(cancellation, is_caller);
    try {
      for (int index = omp_get_thread_num(); index < count; index += omp_get_num_threads()) {
        task(job, index);
        if (cancellation != nullptr) ++finished_tasks;
      }
      if (is_caller && cancellation != nullptr) poll_until_finished(finished_tasks, count, started);
    } catch (const cpu::Cancelled&) {  // NOLINT(bugprone-empty-catch)
      // No exception may leave the region, so the check below throws it again.
    }
  }
  cpu::check_cancellation();
}
#endif

}  // namespace

void set_num_threads(int count) {
  if (count < 1 || count > cpu::kMaxThreads) {
    fail("the thread count is ", count, "; give a count from 1 to ", cpu::kMaxThreads);
  }
  chosen_threads = count;
}

int get_num_threads() {
  const int chosen = chosen_threads.load(std::memory_order_relaxed);
#if defined(_OPENMP)
  if (cpu::is_forked_child()) return 1;
  if (chosen == 0) return std::min(omp_get_max_threads(), cpu::kMaxThreads);
#endif
  return std::max(chosen, 1);
}

namespace cpu {

bool has_openmp() {
#if defined(_OPENMP)
  return true;
#else
  return false;
#endif
}

void default_parallel_for(int count, Executor::Task task, void* job, [[maybe_unused]] int team) {
#if defined(_OPENMP)
  if (!is_forked_child() && omp_in_parallel() == 0) {
    return run_on_team(count, task, job, std::max(count, std::min(team, omp_get_max_threads())));
  }
#endif
  for (int index = 0; index < count; ++index) task(job, index);
}

}  // namespace cpu
}  // namespace ndpool
