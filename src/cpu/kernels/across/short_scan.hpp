// `scan` for windows of at most `kMaxChain` taps. It takes only four windows at a time, so their
// left parts wait in registers, and each output is stored once:
//
//                    core
//     window 0 [a b c|d e]
//     window 1   [b c|d e|f]
//     window 2     [c|d e|f g]
//     window 3       [d e|f g h]
#pragma once

#include "cpu/kernels/across/vector_groups.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// The windows from `x` on that start no later than the first one ends, as ranges of positions.
/// If there are too few, the last is repeated.
struct OverlappingWindows {
  int64_t count = 1;
  int64_t first[kShortScanWindows];
  int64_t end[kShortScanWindows];

  NDPOOL_INLINE OverlappingWindows(const WindowLoop& width, int64_t x) {
    first[0] = width.taps[x].first;
    end[0] = first[0] + width.taps[x].count;
    NDPOOL_UNROLL
    for (int i = 1; i < kShortScanWindows; ++i) {
      first[i] = first[i - 1];
      end[i] = end[i - 1];
      if (count < i || x + i >= width.count || first[0] == end[0]) continue;
      const Taps taps = width.taps[x + i];
      if (taps.count == 0 || taps.first > end[0]) continue;
      first[i] = taps.first;
      end[i] = taps.first + taps.count;
      ++count;
    }
  }
};

/// Pools a group of vectors, and the same again at each multiple of its size below `bytes`.
template <class Reducer, class Group, class Lanes>
[[gnu::noinline]] void short_scan_group(const PoolArgs& args, const Group group, const Lanes lanes,
                                        int64_t bytes) {
  using Vectors = Columns<Reducer, Group::kCount>;
  constexpr int kGroupBytes = Group::kCount * kBytes<typename Reducer::Raw>;
  const Reducer reducer(args);
  const WindowLoop width = args.width;
  const bool divides = Reducer::kSumsFloats && args.divisor != 0;
  const float divisor = args.divisor;
  const std::byte* const src = args.src;
  std::byte* const dst = args.dst;

  for (int64_t x = 0; x < width.count;) {
    const OverlappingWindows windows(width, x);
    for (int64_t at = 0; at < bytes; at += kGroupBytes) {
      Vectors running;
      const auto add = [&](int64_t first, int64_t end) NDPOOL_INLINE_LAMBDA {
        const std::byte* cells = displaced(src, first * width.src + at);
        for (int64_t left = end - first; left > 0;
             --left, cells = opaque(displaced(cells, width.src))) {
          NDPOOL_UNROLL
          for (int u = 0; u < Group::kCount; ++u)
            running.v[u] =
                Reducer::combine(running.v[u], reducer.decode(lanes.load(cells + group.src[u])));
        }
      };
      const auto write = [&](const Vectors& result, int64_t output) NDPOOL_INLINE_LAMBDA {
        std::byte* const cells = opaque(dst + output * width.dst + at);
        const float own_divisor = divides ? divisor * width.divisors[output] : 1;
        NDPOOL_UNROLL
        for (int u = 0; u < Group::kCount; ++u)
          lanes.store(cells + group.dst[u], finish(reducer, result.v[u], divides, own_divisor));
      };

      Vectors left[kShortScanWindows];
      running.clear();
      NDPOOL_UNROLL
      for (int i = kShortScanWindows - 1; i >= 0; --i) {
        add(windows.first[i], i + 1 < kShortScanWindows ? windows.first[i + 1] : windows.end[0]);
        left[i] = running;
      }
      write(left[0], x);
      running.clear();
      NDPOOL_UNROLL
      for (int i = 1; i < kShortScanWindows; ++i) {
        if (i >= windows.count) break;
        add(windows.end[i - 1], windows.end[i]);
        left[i].add(running);
        write(left[i], x + i);
      }
    }
    x += windows.count;
  }
}

/// Pools the width alone; its taps are adjacent positions.
template <class Reducer>
void short_scan(const PoolArgs& args) {
  NDPOOL_ASSERT(pools_width_alone(args) && has_short_windows(args) && args.width.step == 1);
  constexpr int kVectors = kRegisters == 32 ? 4 : 3;
  constexpr int kStep = kBytes<typename Reducer::Raw>;
  // The groups that lie side by side go first, so that memory is read along its rows.
  const int64_t adjacent_bytes = args.cells / (kVectors * Reducer::kCells) * kVectors * kStep;
  for (int64_t b = 0; b < args.batch.count && adjacent_bytes > 0; ++b) {
    ScatteredVectors<kVectors> group;
    for (int u = 0; u < kVectors; ++u) {
      group.src[u] = b * args.batch.src + u * kStep;
      group.dst[u] = b * args.batch.dst + u * kStep;
    }
    short_scan_group<Reducer>(args, group, Reducer::whole(0), adjacent_bytes);
  }
  constexpr GroupSizes kSizes{
      .adjacent = 0, .scattered = kVectors, .partial = kVectorBytes == 64 ? kVectors : 1};
  for_each_vector_group<Reducer, kSizes>(args, adjacent_bytes,
                                         [&](const auto& group, const auto& lanes) {
                                           short_scan_group<Reducer>(args, group, lanes, 1);
                                         });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
