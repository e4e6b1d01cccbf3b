// Shares tiles among threads. Tiles never depend on the thread count, so neither do results.
#pragma once

#include <span>

#include "cpu/float_scope.hpp"
#include "cpu/scratch.hpp"
#include "ndpool/runtime.hpp"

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
  static std::size_t workspace_size(int threads, int64_t bytes_each);

  /// Throws `Error` if the executor is invalid or the workspace too small for one thread.
  Workers(const Executor& executor, std::span<std::byte> workspace, int64_t bytes_each);

  /// The first thread's scratch memory, for work before and after `for_each`.
  [[nodiscard]] Scratch first_scratch() const { return {workspace_, bytes_each_}; }

  /// Calls `visit(tile, scratch)` for every tile. Each thread takes a run of adjacent tiles.
  template <class Visit>
  void for_each(const Tiling& tiling, Visit visit) const {
    const int count = threads_for(tiling);
    auto share = [&](int index) {
      const FloatScope scope;
      const Scratch scratch(workspace_ + index * bytes_each_, bytes_each_);
      const auto boundary = [&](int i) {
        return count == 1 ? i * tiling.count()
                          : static_cast<int64_t>(Int128{tiling.count()} * i / count);
      };
      for (int64_t number = boundary(index), end = boundary(index + 1); number < end; ++number) {
        if (number > 0) check_cancellation();
        visit(tiling.tile(number), scratch);
      }
    };
    if (count == 1) return share(0);
    dispatch(
        count, [](void* job, int index) { (*static_cast<decltype(share)*>(job))(index); }, &share);
  }

 private:
  [[nodiscard]] int allowed_threads() const;
  [[nodiscard]] int threads_for(const Tiling& tiling) const;
  void dispatch(int count, Executor::Task task, void* job) const;

  Executor executor_;
  std::byte* workspace_;
  int64_t workspace_bytes_;
  int64_t bytes_each_;
};

}  // namespace ndpool::cpu
