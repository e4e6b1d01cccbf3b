#include "cpu/threads.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

#include "cpu/cancellation.hpp"
#include "platform/fork.hpp"
#include "platform/team.hpp"

namespace ndpool {
namespace {

std::atomic<int> chosen_threads{0};

/// Deals tasks out to the threads of a team in turn.
struct Tasks {
  int count;
  Executor::Task task;
  void* job;
  cpu::Cancellation* cancellation = cpu::Cancellation::current();
  cpu::Cancellation::Clock::time_point started = cpu::Cancellation::Clock::now();
  /// Counted only if the run can be cancelled.
  std::atomic<int> finished = 0;

  static void run_share(void* all, int number, int size) {
    Tasks& tasks = *static_cast<Tasks*>(all);
    const bool is_caller = number == 0;
    const cpu::Cancellation::Scope scope(tasks.cancellation, is_caller);
    try {
      for (int index = number; index < tasks.count; index += size) {
        tasks.task(tasks.job, index);
        if (tasks.cancellation != nullptr) ++tasks.finished;
      }
      if (is_caller && tasks.cancellation != nullptr) tasks.poll_until_finished();
    } catch (const cpu::Cancelled&) {  // NOLINT(bugprone-empty-catch)
      // No exception may leave a team, so `default_parallel_for` throws it again.
    }
  }

  /// Only the calling thread can poll for cancellation, and it cannot at the team's barrier. So in
  /// a long run it waits here for the rest of its team, whose tasks may take longer than its own.
  void poll_until_finished() const {
    using namespace std::chrono_literals;
    if (cpu::Cancellation::Clock::now() - started < 20ms) return;  // One sleep would be noticed.
    while (finished < count) {
      std::this_thread::sleep_for(100us);
      cpu::check_cancellation();
    }
  }
};

}  // namespace

void set_num_threads(int count) {
  if (count < 1 || count > cpu::kMaxThreads) {
    fail("the thread count is ", count, "; give a count from 1 to ", cpu::kMaxThreads);
  }
  chosen_threads = count;
}

int get_num_threads() {
  if (platform::is_forked_child()) return 1;
  const int chosen = chosen_threads.load(std::memory_order_relaxed);
  return chosen > 0 ? chosen : std::min(platform::default_team_size(), cpu::kMaxThreads);
}

void cpu::default_parallel_for(int count, Executor::Task task, void* job, int usual_threads) {
  Tasks tasks{count, task, job};
  platform::run_team(count, usual_threads, Tasks::run_share, &tasks);
  check_cancellation();
}

}  // namespace ndpool
