// The memory floor: read every input byte once and write every output byte once, with the widest
// vectors allowed. The forms differ in traversal and threading, and the fastest one counts.
#include <omp.h>

#include <algorithm>

#include "contender.hpp"

namespace bench {
namespace {

constexpr std::int64_t kLine = 64;
constexpr std::int64_t kPrefetchLines = 64;
// Lines of the longest array per step when reads and writes alternate, as a pooling's do.
constexpr std::int64_t kStepLines = 32;

struct Stream {
  char* data;
  std::int64_t lines;
  std::int64_t lines_per_step;
  bool written;
};

/// One thread's work. Aligned so that no two threads write to one cache line.
struct alignas(kLine) Share {
  std::vector<Stream> streams;
  std::int64_t steps = 1;
  std::uint64_t checksum = 0;  ///< Keeps the reads alive.
};

using Bits128 = std::uint64_t __attribute__((vector_size(16)));
using Bits256 = std::uint64_t __attribute__((vector_size(32)));
using Bits512 = std::uint64_t __attribute__((vector_size(64)));

template <class Vector, bool kPrefetch>
[[gnu::always_inline]] inline void traverse(Share& share) {
  constexpr std::int64_t kPerLine = kLine / sizeof(Vector);
  // Four sums, so that the loads do not wait on one chain of additions.
  Vector a{}, b{}, c{}, d{};
  for (std::int64_t step = 0; step < share.steps; ++step) {
    for (const Stream& stream : share.streams) {
      const std::int64_t first = std::min(step * stream.lines_per_step, stream.lines);
      const std::int64_t last = std::min(first + stream.lines_per_step, stream.lines);
      Vector* at = reinterpret_cast<Vector*>(stream.data) + first * kPerLine;
      const Vector* const end = at + (last - first) * kPerLine;
      const bool written = stream.written;
      for (; end - at >= 4; at += 4) {
        for (std::int64_t i = 0; kPrefetch && i < 4; i += kPerLine) {
          __builtin_prefetch(at + i + kPrefetchLines * kPerLine);
        }
        if (written) {
          at[0] = a, at[1] = b, at[2] = c, at[3] = d;
        } else {
          a += at[0], b += at[1], c += at[2], d += at[3];
        }
      }
      for (; at < end; ++at) written ? * at = a : a += *at;
    }
  }
  a += b + c + d;
  for (std::size_t lane = 0; lane < sizeof(Vector) / 8; ++lane) share.checksum += a[lane];
}

using Traversal = void (*)(Share&);

template <bool kPrefetch>
struct Traversals {
  static void baseline(Share& share) { traverse<Bits128, kPrefetch>(share); }
#ifdef __x86_64__
  [[gnu::target("avx2")]] static void avx2(Share& share) { traverse<Bits256, kPrefetch>(share); }
  [[gnu::target("avx512f")]] static void avx512(Share& share) {
    traverse<Bits512, kPrefetch>(share);
  }
#endif

  static Traversal widest([[maybe_unused]] bool avx2_only) {
#ifdef __x86_64__
    if (!avx2_only && __builtin_cpu_supports("avx512f")) return avx512;
    if (__builtin_cpu_supports("avx2")) return avx2;
#endif
    return baseline;
  }
};

std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

Share share_of(const Problem& problem, int thread, int threads, bool alternating) {
  Share share;
  if (alternating) {
    const std::int64_t longest = std::max(problem.full.bytes, problem.indices.bytes);
    share.steps = divide_up(longest, threads * kStepLines * kLine);
  }
  const auto add = [&](const Array& array, bool written) {
    if (array.data == nullptr) return;
    const std::int64_t total = divide_up(array.bytes, kLine);
    const std::int64_t first = total * thread / threads;
    const std::int64_t lines = total * (thread + 1) / threads - first;
    share.streams.push_back({static_cast<char*>(array.data) + first * kLine, lines,
                             divide_up(lines, share.steps), written});
  };
  const bool backward = problem.pass == Pass::backward;
  add(backward ? problem.pooled : problem.full, false);
  add(problem.indices, !backward);
  add(backward ? problem.full : problem.pooled, true);
  return share;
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
  const bool serial = form >= 2;
  if (serial && (problem.threads == 1 || problem.full.bytes > kSmallBytes)) return nullptr;
  const int threads = serial ? 1 : static_cast<int>(problem.threads);
  return std::make_unique<Floor>(problem, threads, form % 2 == 1);
}

std::string library_version() { return "compiler " __VERSION__; }

}  // namespace bench
