// Reads and writes memory as fast as the processor can. It is the floor of both `ndpool bench` and
// the full benchmark, whose module links to nothing of ndpool's, so all of it is in this header.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace ndpool::memory_floor::traffic {

inline constexpr std::int64_t kLine = 64;
inline constexpr std::int64_t kPrefetchLines = 64;
// Lines of the longest array per step when reads and writes alternate, as a pooling's do.
inline constexpr std::int64_t kStepLines = 32;

inline std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// Whole, aligned cache lines.
struct Stream {
  char* data;
  std::int64_t lines;
  bool written;
  std::int64_t lines_per_step = 0;
};

/// One thread's work. Aligned so that no two threads write to one cache line.
struct alignas(kLine) Share {
  std::vector<Stream> streams;
  std::int64_t steps = 1;
  std::uint64_t checksum = 0;  ///< Keeps the reads alive.

  /// That thread's part of each stream. Unless they alternate, one ends before the next begins.
  static Share of(std::vector<Stream> whole, int thread, int threads, bool alternating) {
    Share share{std::move(whole)};
    for (const Stream& stream : share.streams) {
      if (alternating)
        share.steps = std::max(share.steps, divide_up(stream.lines, threads * kStepLines));
    }
    for (Stream& stream : share.streams) {
      const std::int64_t first = stream.lines * thread / threads;
      stream.data += first * kLine;
      stream.lines = stream.lines * (thread + 1) / threads - first;
      stream.lines_per_step = divide_up(stream.lines, share.steps);
    }
    return share;
  }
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

}  // namespace ndpool::memory_floor::traffic
