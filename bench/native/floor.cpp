// The memory floor: read every input byte once and write every output byte once, with the widest
// vectors allowed. The forms differ in traversal and threading, and the fastest one counts.
#include <omp.h>

#include "../../src/floor/traffic.hpp"
#include "contender.hpp"

namespace bench {
namespace {

using namespace ndpool::memory_floor::traffic;

Share share_of(const Problem& problem, int thread, int threads, bool alternating) {
  std::vector<Stream> streams;
  const auto add = [&](const Array& array, bool written) {
    if (array.data == nullptr) return;
    streams.push_back({static_cast<char*>(array.data), divide_up(array.bytes, kLine), written});
  };
  const bool backward = problem.pass == Pass::backward;
  add(backward ? problem.pooled : problem.full, false);
  add(problem.indices, !backward);
  add(backward ? problem.full : problem.pooled, true);
  return Share::of(std::move(streams), thread, threads, alternating);
}

class Floor final : public Contender {
 public:
  Floor(const Problem& problem, int threads, bool alternating)
      : traversal_(alternating ? Traversals<true>::widest(problem.avx2_only)
                               : Traversals<false>::widest(problem.avx2_only)),
        alternating_(alternating) {
    for (int thread = 0; thread < threads; ++thread) {
      shares_.push_back(share_of(problem, thread, threads, alternating));
    }
  }

  void run() override {
    const int threads = static_cast<int>(shares_.size());
    if (threads == 1) return traversal_(shares_[0]);
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int thread = 0; thread < threads; ++thread) traversal_(shares_[thread]);
  }

  [[nodiscard]] std::string describe() const override {
    return std::string(alternating_ ? "alternating, prefetched" : "read, then write") +
           (shares_.size() == 1 ? "" : ", threaded");
  }

 private:
  Traversal traversal_;
  bool alternating_;
  std::vector<Share> shares_;
};

}  // namespace

std::unique_ptr<Contender> make_contender(const Problem& problem, int form,
                                          void* /*forward_input*/) {
  // Forking costs more than it gains on small arrays, so one thread competes there too.
  constexpr std::int64_t kSmallBytes = 1 << 20;
  if (form >= 4) return nullptr;
  const bool serial = form >= 2;
  if (serial && (problem.threads == 1 || problem.full.bytes > kSmallBytes)) return nullptr;
  const int threads = serial ? 1 : static_cast<int>(problem.threads);
  return std::make_unique<Floor>(problem, threads, form % 2 == 1);
}

std::string library_version() { return "compiler " __VERSION__; }

}  // namespace bench
