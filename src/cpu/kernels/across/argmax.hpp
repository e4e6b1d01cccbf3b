// Max and min of float32 with indices, straight from the caller's arrays.
// Taps are visited in row-major order and only a strictly better one takes over, so the first wins
// a tie. NaN is left to the fallback: see `fast_extreme`.
#pragma once

#include "cpu/kernels/common/indices.hpp"
#include "cpu/kernels/common/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// In the lanes where `value` beats `best`, it and its index take over.
template <bool kMax>
NDPOOL_INLINE void update_argmax(Floats& best, Indices& best_index, Floats value, Indices index) {
  best_index = (kMax ? value > best : value < best) ? index : best_index;
  best = fast_extreme<kMax>(best, value);
}

/// `update_argmax` for `count` taps along the width, of which the first lies at `src` and has this
/// index.
template <bool kMax, class Reducer, int U, class Lanes>
NDPOOL_INLINE void update_argmax_along(Columns<Reducer, U>& best, Indices (&where)[U],
                                       const WindowLoop& width, const std::byte* src, int64_t index,
                                       int64_t count, const Lanes& lanes, int64_t ahead) {
  for (int64_t t = 0; t < count; ++t, src += width.tap, index += width.step * width.index) {
    NDPOOL_UNROLL
    for (int u = 0; u < U; ++u)
      update_argmax<kMax>(best.v[u], where[u], lanes.load(src + u * kVectorBytes),
                          splat_index(index));
    if (ahead != 0) prefetch<U * kVectorBytes>(src, ahead);
  }
}

/// Calls `visit(row, index)` for each input row of a line.
template <class Visit>
NDPOOL_INLINE void for_each_row(const PoolArgs& args, const Line& line, Visit visit) {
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
void fold_argmax(const PoolArgs& given) {
  using Reducer = Plain<FastExtreme<float, kMax>>;
  const PoolArgs args = given;
  const Reducer reducer(args);
  NDPOOL_ASSERT(args.indices != nullptr && args.width.taps != nullptr);
  const WindowLoop& width = args.width;
  const Stretch<Reducer> stretch(args.cells);
  const IndexLanes<Part> tail = index_lanes(0, args.cells % Reducer::kCells);
  const IndexAccess<> indices(*args.indices);
  for_each_line<Reducer>(args, [&](const Line& line) NDPOOL_INLINE_LAMBDA {
    for (int64_t x = 0; x < width.count; ++x) {
      const Taps taps = width.taps[x];
      stretch.template each<4>(
          [&]<int U>(Columns<Reducer, U> best, int64_t at, const auto& lanes) NDPOOL_INLINE_LAMBDA {
            Indices where[U];
            NDPOOL_UNROLL
            for (Indices& first : where)
              first = splat_index(line.src_index + taps.first * width.index);
            for_each_row(args, line, [&](const std::byte* row, int64_t index) NDPOOL_INLINE_LAMBDA {
              update_argmax_along<kMax>(best, where, width, row + taps.first * width.src + at,
                                        index + taps.first * width.index, taps.count, lanes,
                                        args.prefetch);
            });
            std::byte* dst = line.dst + x * width.dst + at;
            if (args.prefetch != 0) indices.template prefetch_both<U>(dst, args.prefetch / 4);
            best.write(reducer, dst, lanes, false, 1);
            NDPOOL_UNROLL
            for (int u = 0; u < U; ++u)
              indices.store(dst + u * kVectorBytes, matching(lanes, tail), where[u]);
          });
    }
  });
}

/// `fold_argmax` for windows of any size. Like `long_fold` it sweeps all cells for a few taps at a
/// time; between sweeps the best cells so far wait in the output.
template <bool kMax>
void long_fold_argmax(const PoolArgs& given) {
  using Reducer = Plain<FastExtreme<float, kMax>>;
  constexpr int64_t kTaps = 16;
  const PoolArgs args = given;
  const Reducer reducer(args);
  NDPOOL_ASSERT(args.indices != nullptr && args.width.taps != nullptr);
  const WindowLoop& width = args.width;
  const Stretch<Reducer> stretch(args.cells);
  const IndexLanes<Part> tail = index_lanes(0, args.cells % Reducer::kCells);
  const IndexAccess<> indices(*args.indices);
  const auto sweep = [&](const std::byte* src, int64_t index, int64_t count, std::byte* dst,
                         bool is_first) {
    stretch.template each<4>([&]<int U>(Columns<Reducer, U> best, int64_t at,
                                        const auto& lanes) NDPOOL_INLINE_LAMBDA {
      Indices where[U];
      if (!is_first) best.add(reducer, dst + at, lanes);
      NDPOOL_UNROLL
      for (int u = 0; u < U; ++u) {
        where[u] = is_first ? splat_index(index)
                            : indices.load(dst + at + u * kVectorBytes, matching(lanes, tail));
      }
      update_argmax_along<kMax>(best, where, width, src + at, index, count, lanes, args.prefetch);
      best.write(reducer, dst + at, lanes, false, 1);
      NDPOOL_UNROLL
      for (int u = 0; u < U; ++u)
        indices.store(dst + at + u * kVectorBytes, matching(lanes, tail), where[u]);
    });
  };
  for_each_line<Reducer>(args, [&](const Line& line) {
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

}  // namespace ndpool::cpu::NDPOOL_ISA
