#include "platform/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <thread>

#include "platform/processor.hpp"

namespace ndpool::platform {
namespace {

/// Wakes one waiting thread, once for each `set`.
class alignas(64) Event {
 public:
  void set() {
    {
      const std::lock_guard lock(mutex_);
      is_set_ = true;
    }
    changed_.notify_one();
  }

  /// Waking a sleeping thread takes longer than a small layer does, so a thread first stays awake
  /// for about as long as a network takes from one layer to the next.
  void wait() {
    using Clock = std::chrono::steady_clock;
    const auto awake_until = Clock::now() + std::chrono::microseconds(500);
    while (!is_set_ && Clock::now() < awake_until) std::this_thread::yield();
    if (!is_set_) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return is_set_.load(); });
    }
    is_set_ = false;
  }

 private:
  std::atomic<bool> is_set_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
};

class Pool {
 public:
  void run(int size, Member member, void* work) {
    if (is_busy_.exchange(true)) return member(work, 0, 1);
    member_ = member;
    work_ = work;
    size_ = 1 + start_workers(size - 1);
    for (int i = 0; i + 1 < size_; ++i) workers_[i].has_work.set();
    member(work, 0, size_);
    for (int i = 0; i + 1 < size_; ++i) workers_[i].is_done.wait();
    is_busy_ = false;
  }

 private:
  struct Worker {
    Event has_work;
    Event is_done;
  };

  /// Returns how many there are, up to `wanted`. The system may refuse some.
  int start_workers(int wanted) {
    try {
      while (started_ < wanted) {
        if (std::ssize(workers_) == started_) workers_.emplace_back();
        std::thread(&Pool::serve, this, &workers_.back(), started_ + 1).detach();
        ++started_;
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // The result is the same on any number of threads.
    }
    return std::min(wanted, started_);
  }

  [[noreturn]] void serve(Worker* worker, int number) const {
    for (;;) {
      worker->has_work.wait();
      member_(work_, number, size_);
      worker->is_done.set();
    }
  }

  /// The caller that sets it owns the members below. Workers read them between their two events.
  std::atomic<bool> is_busy_ = false;
  std::deque<Worker> workers_;
  int started_ = 0;
  Member member_ = nullptr;
  void* work_ = nullptr;
  int size_ = 1;
};

}  // namespace

int default_pool_size() {
  static const int size = [] {
    // A program then behaves the same on builds with and without OpenMP.
    const char* text = std::getenv("OMP_NUM_THREADS");
    int chosen = 0;
    if (text != nullptr) std::from_chars(text, text + std::strlen(text), chosen);
    return chosen > 0 ? chosen : usable_processors();
  }();
  return size;
}

void run_on_pool(int size, Member member, void* work) {
  // Never destroyed: other threads may still run plans while the process exits.
  static Pool& pool = *new Pool;
  pool.run(size, member, work);
}

}  // namespace ndpool::platform
