// Cooperative cancellation, with which the Python module stops a long run on Ctrl-C. The engine
// calls `check_cancellation` between tiles and between the steps of a huge tile, so a small run
// pays nothing. A kernel call is never cut short.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>

namespace ndpool::cpu {

/// Thrown out of a cancelled run, whose results are then partly written.
struct Cancelled {};

/// While it lives, the runs that this thread starts can be cancelled. They must use the default
/// scheduler, because a host's `parallel_for` is promised that tasks do not throw.
class Cancellation {
 public:
  using Clock = std::chrono::steady_clock;
  /// Says whether to stop. It is called about ten times a second, on the thread that made this
  /// object, and may itself start runs.
  using Poll = bool (*)(void* context);

  /// While it lives, `check_cancellation` on this thread follows `cancellation`, which may be null.
  /// Only the thread that made it `polls`.
  class Scope {
   public:
    explicit Scope(Cancellation* cancellation, bool polls = false);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    friend Cancellation;
    friend void check_cancellation();

    Cancellation* cancellation_;
    bool polls_;
    const Scope* outer_;
  };

  Cancellation(Poll poll, void* context) : poll_(poll), context_(context), scope_(this, true) {}

  /// The one that this thread follows, or null.
  static Cancellation* current();

 private:
  friend void check_cancellation();
  void poll_if_due();

  Poll poll_;
  void* context_;
  /// Zero until the first check.
  Clock::time_point next_poll_{};
  std::atomic<bool> is_cancelled_ = false;
  Scope scope_;
};

/// Throws `Cancelled` if this thread's run is to stop.
void check_cancellation();

/// The slowest step, a scatter that misses the caches, takes some tens of milliseconds for these.
inline constexpr std::int64_t kCellsBetweenChecks = 1 << 20;

/// For the steps of a task on `cells` cells, which are too short to need a check unless it is huge.
inline void check_cancellation_within(std::int64_t cells) {
  if (cells > kCellsBetweenChecks) check_cancellation();
}

/// Calls `visit(first, count)` for pieces that cover `total` items, in order, with checks between.
template <class Visit>
void for_each_piece(std::int64_t total, std::int64_t cells_per_item, Visit visit) {
  if (total * cells_per_item <= kCellsBetweenChecks) return visit(std::int64_t{0}, total);
  const std::int64_t piece = std::max<std::int64_t>(kCellsBetweenChecks / cells_per_item, 1);
  for (std::int64_t first = 0; first < total; first += piece) {
    check_cancellation();
    visit(first, std::min(piece, total - first));
  }
}

}  // namespace ndpool::cpu
