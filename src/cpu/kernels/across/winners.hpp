// Max and min of float32 with indices, straight from the caller's arrays.
// Taps are visited in row-major order and only a strictly better one takes over, so the first wins
// a tie. NaN is left to the careful route: see `quick_extreme`.
#pragma once

#include "cpu/kernels/common/indices.hpp"
#include "cpu/kernels/along/strips.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

template <bool kMax>
NDPOOL_INLINE void challenge(Floats& best, Indices& best_index, Floats value, Indices index) {
  best_index = (kMax ? value > best : value < best) ? index : best_index;
  best = quick_extreme<kMax>(best, value);
}

/// `count` taps along the width, of which the first lies at `src` and has this index.
template <bool kMax, class Rule, int U, class Lanes>
NDPOOL_INLINE void challenge_run(Columns<Rule, U>& best, Indices (&where)[U],
                                 const WindowLoop& width, const std::byte* src, int64_t index,
                                 int64_t count, const Lanes& lanes, int64_t ahead) {
  for (int64_t t = 0; t < count; ++t, src += width.tap, index += width.step * width.index) {
    NDPOOL_UNROLL
    for (int u = 0; u < U; ++u)
      challenge<kMax>(best.v[u], where[u], lanes.load(src + u * kVectorBytes), splat_index(index));
    if (ahead != 0) prefetch<U * kVectorBytes>(src, ahead);
  }
}

/// Calls `visit(row, index)` for each input row of a line.
template <class Visit>
NDPOOL_INLINE void for_each_row(const FoldArgs& args, const Line& line, Visit visit) {
  for (int64_t z = 0; z < line.depth_taps; ++z) {
    for (int64_t y = 0; y < line.height_taps; ++y) {
      visit(line.src + z * args.depth.tap + y * args.height.tap,
            line.src_index + z * args.depth.step * args.depth.index +
                y * args.height.step * args.height.index);
    }
  }
}

/// `fold` with indices. No window may be empty.
template <bool kMax>
void fold_winners(const FoldArgs& given) {
  using Rule = Plain<QuickExtreme<float, kMax>>;
  const FoldArgs args = given;
  const WindowLoop& width = args.width;
  const Stretch<Rule> stretch(args.cells);
  const IndexLanes<Part> tail = index_lanes(0, args.cells % Rule::kCells);
  const IndexAccess<> indices(*args.indices);
  for_each_line<Rule>(args, [&](const Line& line) NDPOOL_INLINE_LAMBDA {
    for (int64_t x = 0; x < width.count; ++x) {
      const Taps taps = width.taps[x];
      stretch.template each<4>([&]<int U>(Columns<Rule, U> best, int64_t at,
                                          const auto& lanes) NDPOOL_INLINE_LAMBDA {
        Indices where[U];
        NDPOOL_UNROLL
        for (Indices& first : where) first = splat_index(line.src_index + taps.first * width.index);
        for_each_row(args, line, [&](const std::byte* row, int64_t index) NDPOOL_INLINE_LAMBDA {
          challenge_run<kMax>(best, where, width, row + taps.first * width.src + at,
                              index + taps.first * width.index, taps.count, lanes, args.prefetch);
        });
        std::byte* dst = line.dst + x * width.dst + at;
        if (args.prefetch != 0) indices.template prefetch_both<U>(dst, args.prefetch / 4);
        best.write(dst, lanes, false, 1);
        NDPOOL_UNROLL
        for (int u = 0; u < U; ++u)
          indices.store(dst + u * kVectorBytes, matching(lanes, tail), where[u]);
      });
    }
  });
}

/// `fold_winners` for windows of any size. Like `long_fold` it sweeps all cells for a few taps at a
/// time; between sweeps the winners so far wait in the output.
template <bool kMax>
void long_fold_winners(const FoldArgs& given) {
  using Rule = Plain<QuickExtreme<float, kMax>>;
  constexpr int64_t kTaps = 16;
  const FoldArgs args = given;
  const WindowLoop& width = args.width;
  const Stretch<Rule> stretch(args.cells);
  const IndexLanes<Part> tail = index_lanes(0, args.cells % Rule::kCells);
  const IndexAccess<> indices(*args.indices);
  const auto sweep = [&](const std::byte* src, int64_t index, int64_t count, std::byte* dst,
                         bool is_first) {
    stretch.template each<4>(
        [&]<int U>(Columns<Rule, U> best, int64_t at, const auto& lanes) NDPOOL_INLINE_LAMBDA {
          Indices where[U];
          if (!is_first) best.add(dst + at, lanes);
          NDPOOL_UNROLL
          for (int u = 0; u < U; ++u) {
            where[u] = is_first ? splat_index(index)
                                : indices.load(dst + at + u * kVectorBytes, matching(lanes, tail));
          }
          challenge_run<kMax>(best, where, width, src + at, index, count, lanes, args.prefetch);
          best.write(dst + at, lanes, false, 1);
          NDPOOL_UNROLL
          for (int u = 0; u < U; ++u)
            indices.store(dst + at + u * kVectorBytes, matching(lanes, tail), where[u]);
        });
  };
  for_each_line<Rule>(args, [&](const Line& line) {
    for (int64_t x = 0; x < width.count; ++x) {
      const Taps taps = width.taps[x];
      bool is_first = true;
      for_each_row(args, line, [&](const std::byte* row, int64_t index) {
        for (int64_t t = 0; t < taps.count; t += kTaps, is_first = false) {
          const int64_t position = taps.first + t * width.step;
          sweep(row + position * width.src, index + position * width.index,
                lesser(taps.count - t, kTaps), line.dst + x * width.dst, is_first);
        }
      });
    }
  });
}

/// Small windows along the contiguous axis, on rows of any length. No window may be empty.
template <bool kMax, int K, int S>
void strip_winners(const FoldArgs& given) {
  using Rule = Plain<QuickExtreme<float, kMax>>;
  using Lanes = Strip<Rule, K, S>;
  const FoldArgs args = given;
  const IndexAccess<> indices(*args.indices);
  for (int64_t first = 0; first < args.width.count; first += kMaxStrips * Lanes::kOutputs) {
    Lanes strips[kMaxStrips];
    IndexLanes<Part> stored[kMaxStrips];
    int count = 0;
    for (int64_t x = first; count < kMaxStrips && x < args.width.count;
         x += Lanes::kOutputs, ++count) {
      strips[count] = Lanes(args.width, x);
      stored[count] = index_lanes(0, lesser<int64_t>(args.width.count - x, Lanes::kOutputs));
    }
    for_each_line<Rule>(args, [&](const Line& line) NDPOOL_INLINE_LAMBDA {
      for (int i = 0; i < count; ++i) {
        const Lanes& strip = strips[i];
        // Indices are kept relative to each window's start, so that all lanes share them.
        const Indices starts = lane_numbers<Indices>() * S + splat_index(strip.start);
        Indices where = splat_index(line.src_index) - quick_extreme<false>(starts, Indices{});
        Floats best = Rule::identity();
        for_each_row(args, line, [&](const std::byte* row, int64_t index) NDPOOL_INLINE_LAMBDA {
          Floats cells[S];
          NDPOOL_UNROLL
          for (int s = 0; s < S; ++s) cells[s] = strip.pad(strip.read(row, s), s);
          if (args.prefetch != 0)
            prefetch<S * kVectorBytes>(row, strip.start * kBytes<float> + args.prefetch);
          [&]<int... J>(std::integer_sequence<int, J...>) NDPOOL_INLINE_LAMBDA {
            (challenge<kMax>(best, where, Lanes::template tap<J>(cells), splat_index(index) + J),
             ...);
          }
          (std::make_integer_sequence<int, K>{});
        });
        std::byte* dst = line.dst + (first + i * Lanes::kOutputs) * kBytes<float>;
        if (args.prefetch != 0) indices.template prefetch_both<1>(dst, args.prefetch / 4);
        strip.outputs.store(dst, best);
        indices.store(dst, stored[i], where + starts);
      }
    });
  }
}

}  // namespace ndpool::cpu::NDPOOL_ISA
