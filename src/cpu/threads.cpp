#include "cpu/threads.hpp"

#include <algorithm>
#include <atomic>

#if defined(_OPENMP)
#include <omp.h>
#include <pthread.h>
#endif

namespace ndpool {
namespace {

std::atomic<int> chosen_threads{0};

#if defined(_OPENMP)
// OpenMP's threads do not survive a fork, and a child that waits for them hangs. The host may have
// started them, so the handler is in place from the moment the library is loaded.
std::atomic<bool> is_forked_child{false};
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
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
  if (is_forked_child) return 1;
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
  if (!is_forked_child && omp_in_parallel() == 0) {
#pragma omp parallel num_threads(std::max(count, std::min(team, omp_get_max_threads())))
    for (int index = omp_get_thread_num(); index < count; index += omp_get_num_threads()) {
      task(job, index);
    }
    return;
  }
#endif
  for (int index = 0; index < count; ++index) task(job, index);
}

}  // namespace cpu
}  // namespace ndpool
