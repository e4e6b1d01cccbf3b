// Pools across memory: the lanes of a vector are neighbouring cells that share their windows, such
// as the channels of a pixel. Each output reads all of its taps. Read `fold_any` first: it is the
// plain loop, and every other pooling kernel gives the same result faster for some windows.
#pragma once

#include "cpu/kernels/common/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// The windows [first, end) of a line, whatever their taps.
template <class Reducer>
[[gnu::noinline]] void fold_any(const PoolArgs& args, const Line& line, const TapList& list,
                                int64_t first, int64_t end) {
  const Reducer reducer(args);
  const WindowLoop width = args.width;
  const int64_t ahead = args.prefetch;
  const bool divides = Reducer::kSumsFloats && args.divisor != 0;
  const auto stretch = Stretch<Reducer>::overlapping(args.cells, args.component_stride);
  for (int64_t x = first; x < end; ++x) {
    const AnyTaps taps = list.first_columns(width.taps[x].count);
    const std::byte* src = line.src + width.taps[x].first * width.src;
    std::byte* dst = line.dst + x * width.dst;
    const float divisor = divides ? line.divisor * width.divisors[x] : 1;
    stretch.template each<AnyTaps::kVectors>(
        [&](auto columns, int64_t at, const auto& lanes) NDPOOL_INLINE_LAMBDA {
          columns.reduce(reducer, src + at, taps, lanes, ahead);
          columns.write(reducer, dst + at, lanes, divides, divisor);
        });
  }
}

/// `fold_any`, unrolled for the windows that have all their N taps. A pixel's last vector overlaps
/// the one before, or is its only one.
template <class Reducer, int N, class Lanes>
[[gnu::noinline]] void fold_interior(const PoolArgs& args, const Line& line, const int64_t* offsets,
                                     Interior interior, const Lanes lanes) {
  constexpr int64_t kStep = kBytes<typename Reducer::Raw>;
  const Reducer reducer(args);
  const FixedTaps<N> taps(offsets);
  const WindowLoop& width = args.width;
  const int64_t last = greater<int64_t>(args.cells * Reducer::kCellBytes - kStep, 0);
  const int64_t src_step = interior.end - interior.begin > 1 ? width.src * width.rule.stride : 0;
  const int64_t dst_step = width.dst;
  const int64_t ahead = args.prefetch;
  const bool divides = Reducer::kSumsFloats && args.divisor != 0;
  const float divisor = divides ? line.divisor * width.divisors[interior.begin] : 1;
  const std::byte* src = line.src + width.taps[interior.begin].first * width.src;
  std::byte* dst = line.dst + interior.begin * dst_step;
  const auto pool = [&](auto columns, int64_t at, int64_t distance) NDPOOL_INLINE_LAMBDA {
    columns.reduce(reducer, src + at, taps, lanes, distance);
    columns.write(reducer, dst + at, lanes, divides, divisor);
  };
  for (int64_t left = interior.end - interior.begin; left > 0; --left) {
    if constexpr (std::is_same_v<Lanes, Whole<typename Reducer::Raw>>) {
      int64_t at = 0;
      if (ahead != 0) {  // One prefetch for each cache line.
        constexpr int kLine = FixedTaps<N>::kVectors;
        for (; at + kLine * kStep <= last; at += kLine * kStep)
          pool(Columns<Reducer, kLine>{}, at, ahead);
      }
      for (; at < last; at += kStep) pool(Columns<Reducer, 1>{}, at, 0);
    }
    pool(Columns<Reducer, 1>{}, last, ahead);
    src = displaced(src, src_step);
    dst += dst_step;
  }
}

inline constexpr int kWindowsAtOnce = 4;

/// `fold_interior` for any taps and pixels of few vectors. Several windows share the walk over the
/// taps, as a pixel's vectors do in `fold_any`. There must be at least that many.
template <class Reducer>
[[gnu::noinline]] void fold_narrow(const PoolArgs& args, const Line& line, const AnyTaps taps,
                                   Interior interior) {
  using Raw = typename Reducer::Raw;
  const Reducer reducer(args);
  const WindowLoop width = args.width;
  const int64_t last = greater<int64_t>(args.cells * Reducer::kCellBytes - kBytes<Raw>, 0);
  const int64_t src_step = width.src * width.rule.stride;
  const bool divides = Reducer::kSumsFloats && args.divisor != 0;
  const float divisor = divides ? line.divisor * width.divisors[interior.begin] : 1;
  const std::byte* const first = line.src + width.taps[interior.begin].first * width.src;
  std::byte* const results = line.dst;
  for (int64_t next = interior.begin; next < interior.end; next += kWindowsAtOnce) {
    const int64_t x = lesser(next, interior.end - kWindowsAtOnce);
    for (int64_t wanted = 0; wanted < last + kBytes<Raw>; wanted += kBytes<Raw>) {
      const int64_t at = lesser(wanted, last);
      const std::byte* const src = first + (x - interior.begin) * src_step + at;
      Columns<Reducer, 1> windows[kWindowsAtOnce];
      NDPOOL_UNROLL
      for (auto& window : windows) window.clear();
      taps.each([&](int64_t tap) NDPOOL_INLINE_LAMBDA {
        const std::byte* const cells = opaque(src + tap);
        NDPOOL_UNROLL
        for (int i = 0; i < kWindowsAtOnce; ++i)
          windows[i].add(reducer, cells + i * src_step, Whole<Raw>{});
      });
      NDPOOL_UNROLL
      for (int i = 0; i < kWindowsAtOnce; ++i)
        windows[i].write(reducer, results + (x + i) * width.dst + at, Whole<Raw>{}, divides,
                         divisor);
    }
  }
}

/// Windows of at most `kMaxChain` taps, reduced in registers. Those of N taps are unrolled.
template <class Reducer, int N>
void fold(const PoolArgs& args) {
  using Raw = typename Reducer::Raw;
  NDPOOL_ASSERT(has_short_windows(args) && args.width.taps != nullptr);
  const WindowLoop& width = args.width;
  const Interior interior(width);
  const DenseEnds ends = args.cells < Reducer::kCells ? dense_ends<Reducer>(args) : DenseEnds{};
  const bool is_narrow = args.cells > 0 && args.cells < AnyTaps::kVectors * Reducer::kCells &&
                         interior.end - interior.begin >= kWindowsAtOnce;
  TapList list(width.rule.max_taps);
  for_each_line<Reducer>(args, [&](const Line& line) NDPOOL_INLINE_LAMBDA {
    list.update(args, line);
    int64_t x = 0;
    const AnyTaps taps = list.first_columns(width.rule.max_taps);
    // A pixel of fewer cells than a vector may run on into the next, which is written later.
    const auto takes_whole_vectors = [&](int64_t end) NDPOOL_INLINE_LAMBDA {
      const int64_t last_tap = width.taps[end - 1].first * width.src + taps.last();
      return args.cells >= Reducer::kCells ||
             (ends.src.admits(line.src, last_tap + kBytes<Raw>) &&
              ends.dst.admits(line.dst, (end - 1) * width.dst + kBytes<Raw>));
    };
    if constexpr (N > 0) {
      if (taps.count == N && interior.begin < interior.end) {
        if (interior.begin > 0) fold_any<Reducer>(args, line, list, 0, interior.begin);
        if (takes_whole_vectors(interior.end)) {
          fold_interior<Reducer, N>(args, line, taps.offsets, interior, Whole<Raw>{});
        } else {
          fold_interior<Reducer, N>(args, line, taps.offsets, interior, Reducer::part(args.cells));
        }
        x = interior.end;
      }
    } else if constexpr (Reducer::kComponents == 1) {
      if (is_narrow) {
        // The last windows of an array leave no room for whole vectors.
        Interior taken = interior;
        if (!takes_whole_vectors(taken.end))
          taken.end -= (Reducer::kCells + args.cells - 1) / args.cells;
        if (taken.end - taken.begin >= kWindowsAtOnce && takes_whole_vectors(taken.end)) {
          if (taken.begin > 0) fold_any<Reducer>(args, line, list, 0, taken.begin);
          fold_narrow<Reducer>(args, line, taps, taken);
          x = taken.end;
        }
      }
    }
    if (x < width.count) fold_any<Reducer>(args, line, list, x, width.count);
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
