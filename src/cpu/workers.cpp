#include "cpu/workers.hpp"

#include <cstdint>

#include "cpu/threads.hpp"

namespace ndpool::cpu {
namespace {

/// Measured: a fork and join with spinning workers takes as long as pooling about this much.
constexpr int64_t kLeastBytesPerThread = 128 << 10;

}  // namespace

Tiling::Tiling(const Extents& whole, const Extents& tile, int64_t work_bytes)
    : whole_(whole), tile_(tile) {
  for (int axis = 0; axis < kAxes; ++axis) counts_[axis] = ceil_div(whole[axis], tile[axis]);
  count_ = volume(counts_);
  const int64_t threads = std::min(count_, work_bytes / kLeastBytesPerThread);
  useful_threads_ = static_cast<int>(std::clamp<int64_t>(threads, 1, kMaxThreads));
}

Box Tiling::tile(int64_t number) const {
  Box box{{}, whole_};
  for (int axis = kChannel; axis >= 0; --axis) {
    if (counts_[axis] == 1) continue;
    box.begin[axis] = number % counts_[axis] * tile_[axis];
    box.size[axis] = std::min(tile_[axis], whole_[axis] - box.begin[axis]);
    number /= counts_[axis];
  }
  return box;
}

std::size_t Workers::workspace_size(int threads, int64_t bytes_each, int64_t shared_bytes) {
  const Int128 bytes = Int128{threads} * bytes_each + shared_bytes;
  return bytes == 0 ? 0 : checked(bytes + kWorkspaceAlignment - 1, "the workspace");
}

Workers::Workers(const Executor& executor, std::span<std::byte> workspace, int64_t bytes_each,
                 int64_t shared_bytes)
    : executor_(executor), bytes_each_(bytes_each) {
  check_thread_request(executor.threads);
  const std::size_t least = workspace_size(1, bytes_each, shared_bytes);
  if (workspace.size() < least) {
    fail("workspace has ", workspace.size(), " bytes but one thread needs ", least,
         "; give it Plan::workspace_size() bytes");
  }
  const auto misalignment = static_cast<int64_t>(
      least == 0 ? 0 : -reinterpret_cast<std::uintptr_t>(workspace.data()) % kWorkspaceAlignment);
  shared_ = workspace.data() + misalignment;
  workspace_ = shared_ + shared_bytes;
  workspace_bytes_ = static_cast<int64_t>(workspace.size()) - misalignment - shared_bytes;
}

int Workers::allowed_threads() const {
  return executor_.threads == 0 ? get_num_threads() : executor_.threads;
}

int Workers::threads_for(const Tiling& tiling) const {
  if (tiling.useful_threads() == 1) return 1;
  const int64_t fitting = bytes_each_ == 0 ? kMaxThreads : workspace_bytes_ / bytes_each_;
  return static_cast<int>(std::min<int64_t>({allowed_threads(), tiling.useful_threads(), fitting}));
}

void Workers::dispatch(int count, Executor::Task task, void* job) const {
  if (executor_.parallel_for != nullptr) {
    executor_.parallel_for(executor_.context, count, task, job);
  } else {
    default_parallel_for(count, task, job, allowed_threads());
  }
}

}  // namespace ndpool::cpu
