// Shares tiles among threads. Tiles never depend on the thread count, so neither do results.
#pragma once

#include <atomic>
#include <span>

#include "cpu/workspace.hpp"
#include "ndpool/runtime.hpp"
#include "platform/float_scope.hpp"

namespace ndpool::cpu {

/// The tiles that cover an array, numbered in row-major order.
class Tiling {
 public:
  Tiling() = default;
  /// `work_bytes` is roughly how much memory traffic the whole job amounts to.
  Tiling(const Extents& whole, const Extents& tile, int64_t work_bytes);

  [[nodiscard]] int64_t count() const { return count_; }
  [[nodiscard]] Box tile(int64_t number) const;
  /// More threads than this would cost more to start than they save.
  [[nodiscard]] int useful_threads() const { return useful_threads_; }

 private:
  Extents whole_{};
  Extents tile_{};
  Extents counts_{};
  int64_t count_ = 0;
  int useful_threads_ = 1;
};

/// The threads and the workspace of one run.
class Workers {
 public:
  /// `shared_bytes` are for all threads together.
  static std::size_t workspace_size(int threads, int64_t bytes_each, int64_t shared_bytes = 0);

  /// Throws `Error` if the executor is invalid or the workspace too small for one thread.
  Workers(const Executor& executor, std::span<std::byte> workspace, int64_t bytes_each,
          int64_t shared_bytes = 0);

  [[nodiscard]] Workspace shared_workspace() const { return Workspace(shared_); }
  /// The first thread's workspace, for work before and after `for_each`.
  [[nodiscard]] Workspace first_workspace() const { return Workspace(workspace_); }

  /// Calls `visit(tile, workspace)` for every tile. Each thread takes a run of adjacent tiles.
  template <class Visit>
  void for_each(const Tiling& tiling, Visit visit) const {
    const int count = threads_for(tiling);
    auto share = [&](int index) {
      const FloatScope scope;
      const Workspace workspace(workspace_ + index * bytes_each_);
      const auto boundary = [&](int i) {
        return count == 1 ? i * tiling.count()
                          : static_cast<int64_t>(Int128{tiling.count()} * i / count);
      };
      for (int64_t number = boundary(index), end = boundary(index + 1); number < end; ++number) {
        if (number > 0) check_cancellation();
        visit(tiling.tile(number), workspace);
      }
    };
    if (count == 1) return share(0);
    // A scheduler is promised that tasks do not throw.
    std::atomic<bool> has_overrun = false;
    auto task = [&](int index) {
      try {
        share(index);
      } catch (const WorkspaceOverrun&) {
        has_overrun = true;
      }
    };
    dispatch(
        count, [](void* job, int index) { (*static_cast<decltype(task)*>(job))(index); }, &task);
    if (has_overrun) throw WorkspaceOverrun();
  }

 private:
  [[nodiscard]] int allowed_threads() const;
  [[nodiscard]] int threads_for(const Tiling& tiling) const;
  void dispatch(int count, Executor::Task task, void* job) const;

  Executor executor_;
  std::byte* shared_;
  std::byte* workspace_;
  int64_t workspace_bytes_;
  int64_t bytes_each_;
};

/// `Workers::for_each` with a workspace of its own, for work that has no plan.
template <class Visit>
void for_each_tile_on_threads(const Tiling& tiling, const Executor& executor, int64_t bytes_each,
                              Visit visit) {
  const int threads = std::min(executor.threads == 0 ? get_num_threads() : executor.threads,
                               tiling.useful_threads());
  const std::size_t bytes = Workers::workspace_size(threads, bytes_each);
  AlignedBytes memory(static_cast<int64_t>(bytes));
  Workers(executor, {memory.data(), bytes}, bytes_each).for_each(tiling, visit);
}

}  // namespace ndpool::cpu
