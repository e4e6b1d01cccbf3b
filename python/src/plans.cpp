#include "plans.hpp"

#include <unordered_map>
#include <utility>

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

}  // namespace

std::vector<std::optional<Layout>> layouts_for_problem(const MaskArrays& masks) {
  if (masks.where() == nullptr && masks.weights() == nullptr) return {};
  const MaskLayouts layouts = masks.layouts();
  return {layouts.where, layouts.weights};
}

std::shared_ptr<const Problem::Prepared> prepared(const Problem& problem) {
  static std::unordered_map<Problem, std::shared_ptr<const Problem::Prepared>, ProblemHash> cache;
  if (const auto found = cache.find(problem); found != cache.end()) return found->second;
  auto made = std::make_shared<const Problem::Prepared>(problem.prepare(problem));
  if (cache.size() == kMostPlans) cache.clear();
  cache.emplace(problem, made);
  return made;
}

void run(const Plan& plan, const Buffers& buffers, int threads) {
  thread_local Workspace kept;
  const std::size_t size = plan.workspace_size(threads);
  const bool is_kept = size <= kMostKeptBytes;
  // A signal handler may pool in the middle of this run, so the workspace is taken, not shared.
  Workspace workspace = is_kept ? std::exchange(kept, {}) : Workspace{};
  const std::span<std::byte> bytes = workspace.at_least(size);
  run_interruptibly([&] { plan.run(buffers, bytes, {.threads = threads}); });
  if (is_kept) kept = std::move(workspace);
}

}  // namespace ndpool::python
