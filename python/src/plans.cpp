#include "plans.hpp"

#include <Python.h>
#include <unistd.h>

#include <unordered_map>

namespace ndpool::python {
namespace {

/// Well above the distinct pooling layers of a network, forward and backward.
constexpr std::size_t kMostPlans = 256;
/// A run that needs more than this is long enough not to notice an allocation.
constexpr std::size_t kMostKeptBytes = std::size_t{16} << 20;

/// Covers what usually varies; equality settles the rest.
struct ProblemHash {
  std::size_t operator()(const Problem& problem) const {
    auto hash = static_cast<std::size_t>(problem.spec.op);
    for (const Dims* dims :
         {&problem.first.shape(), &problem.first.byte_strides(), &problem.spec.kernel.values(),
          &problem.spec.stride.values(), &problem.spec.output_size.values()}) {
      for (const std::int64_t value : *dims)
        hash = hash * 1000003 + static_cast<std::size_t>(value);
    }
    return hash;
  }
};

/// Uninitialised bytes that only grow.
class Workspace {
 public:
  std::span<std::byte> at_least(std::size_t size) {
    if (size > size_) {
      bytes_ = std::make_unique_for_overwrite<std::byte[]>(size);
      size_ = size;
    }
    return {bytes_.get(), size_};
  }

 private:
  std::unique_ptr<std::byte[]> bytes_;
  std::size_t size_ = 0;
};

/// Before Python 3.14, a daemon thread that asks for the GIL during shutdown is unwound by
/// `pthread_exit`, which aborts the process on reaching C++ frames. Park it, as 3.14 does.
[[gnu::noinline]] void retake_gil(PyThreadState* thread) {
  struct ParkIfUnwound {
    bool returned = false;
    ~ParkIfUnwound() {
      if (returned) return;
      for (;;) pause();
    }
  } guard;
  PyEval_RestoreThread(thread);
  guard.returned = true;
}

}  // namespace

std::shared_ptr<const Problem::Prepared> prepared(const Problem& problem) {
  static std::unordered_map<Problem, std::shared_ptr<const Problem::Prepared>, ProblemHash> cache;
  if (const auto found = cache.find(problem); found != cache.end()) return found->second;
  auto made = std::make_shared<const Problem::Prepared>(problem.prepare(problem));
  if (cache.size() == kMostPlans) cache.clear();
  cache.emplace(problem, made);
  return made;
}

ReleasedGil release_gil() { return {PyEval_SaveThread(), retake_gil}; }

void run(const Plan& plan, const Buffers& buffers, int threads) {
  thread_local Workspace kept;
  Workspace temporary;
  const std::size_t size = plan.workspace_size(threads);
  const std::span<std::byte> workspace = (size <= kMostKeptBytes ? kept : temporary).at_least(size);
  const ReleasedGil released = release_gil();
  plan.run(buffers, workspace, {.threads = threads});
}

}  // namespace ndpool::python
