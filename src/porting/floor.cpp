#include "porting/floor.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/threads.hpp"

namespace ndpool::porting {
namespace {

constexpr std::size_t kLine = 64;
constexpr std::size_t kStepBytes = 32 * kLine;
constexpr std::size_t kPrefetchBytes = 64 * kLine;

template <std::size_t kBytes>
struct Bits {
  using Vector [[gnu::vector_size(kBytes)]] = std::uint64_t;
};

template <std::size_t kBytes>
[[gnu::always_inline]] inline void traverse(std::span<const std::byte> input,
                                            std::span<std::byte> output) {
  using Vector = typename Bits<kBytes>::Vector;
  const std::size_t steps = std::max(input.size(), output.size()) / kStepBytes + 1;
  const std::size_t read_lines = input.size() / kLine / steps + 1;
  const std::size_t written_lines = output.size() / kLine / steps + 1;
  Vector seen{};
  std::size_t read = 0;
  std::size_t written = 0;
  for (std::size_t step = 0; step < steps; ++step) {
    for (std::size_t i = 0; i < read_lines && read + kLine <= input.size(); ++i, read += kLine) {
      __builtin_prefetch(&input[std::min(read + kPrefetchBytes, input.size() - 1)]);
      for (std::size_t offset = 0; offset < kLine; offset += kBytes) {
        Vector loaded;
        std::memcpy(&loaded, &input[read + offset], kBytes);
        seen ^= loaded;
      }
    }
    for (std::size_t i = 0; i < written_lines && written + kLine <= output.size();
         ++i, written += kLine) {
      __builtin_prefetch(&output[std::min(written + kPrefetchBytes, output.size() - 1)], 1);
      for (std::size_t offset = 0; offset < kLine; offset += kBytes) {
        std::memcpy(&output[written + offset], &seen, kBytes);
      }
    }
  }
  std::uint64_t sum = 0;
  for (std::size_t lane = 0; lane < kBytes / 8; ++lane) sum ^= seen[lane];
  for (const std::byte byte : input.subspan(read)) sum ^= static_cast<std::uint64_t>(byte);
  std::fill(output.begin() + written, output.end(), static_cast<std::byte>(sum));
  // The reads must stay even if this share has nothing to write.
  const volatile std::uint64_t kept = sum;
  static_cast<void>(kept);
}

using Traversal = void (*)(std::span<const std::byte>, std::span<std::byte>);

#ifdef __x86_64__
[[gnu::target("avx512f")]] void with_avx512(std::span<const std::byte> in,
                                            std::span<std::byte> out) {
  traverse<64>(in, out);
}
[[gnu::target("avx2")]] void with_avx2(std::span<const std::byte> in, std::span<std::byte> out) {
  traverse<32>(in, out);
}
#endif
void with_baseline(std::span<const std::byte> in, std::span<std::byte> out) {
  traverse<16>(in, out);
}

Traversal widest_traversal() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return with_avx512;
  if (__builtin_cpu_supports("avx2")) return with_avx2;
#endif
  return with_baseline;
}

template <class Byte>
std::span<Byte> share_of(std::span<Byte> bytes, int share, int shares) {
  const std::size_t each = (bytes.size() / kLine / shares + 1) * kLine;
  const std::size_t first = std::min(share * each, bytes.size());
  return bytes.subspan(first, std::min(each, bytes.size() - first));
}

struct Job {
  std::span<const std::byte> input;
  std::span<std::byte> output;
  int shares;

  static void run(void* job, int share) {
    const auto& [input, output, shares] = *static_cast<Job*>(job);
    widest_traversal()(share_of(input, share, shares), share_of(output, share, shares));
  }
};

}  // namespace

void move_bytes(std::span<const std::byte> input, std::span<std::byte> output, int threads) {
  Job job{input, output, std::clamp(threads, 1, cpu::kMaxThreads)};
  if (job.shares == 1) return Job::run(&job, 0);
  cpu::default_parallel_for(job.shares, Job::run, &job);
}

}  // namespace ndpool::porting
