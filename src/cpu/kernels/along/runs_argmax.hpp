// `runs` for the max or min of float32 with indices. Each lane keeps the first of its best cells,
// and a window's index is the least position among the lanes that hold its result. NaN is left to
// the fallback, as in across/argmax.hpp.
#pragma once

#include "cpu/kernels/across/argmax.hpp"
#include "cpu/kernels/along/runs.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// For each lane, the best of the cells that it has seen and that cell's position in the run.
struct LaneWinners {
  Floats best;
  Indices position;
};

template <bool kMax>
NDPOOL_INLINE LaneWinners winners_of_run(const std::byte* run, int64_t cells, int64_t ahead) {
  constexpr int kColumns = 4;
  constexpr int kStep = kLanes<Floats>;
  const Floats identity = FastExtreme<float, kMax>::identity();
  // Positions are those of a vector's first lane until the end, so that all lanes share them.
  Floats best = identity;
  Indices position{};
  int64_t at = 0;
  if (cells >= 2 * kColumns * kStep) {
    Floats bests[kColumns]{identity, identity, identity, identity};
    Indices groups[kColumns]{};
    for (; at + kColumns * kStep <= cells; at += kColumns * kStep) {
      const std::byte* const group = run + at * kBytes<float>;
      NDPOOL_UNROLL
      for (int u = 0; u < kColumns; ++u)
        update_argmax<kMax>(bests[u], groups[u], load<Floats>(group + u * kVectorBytes),
                            splat_index(at));
      if (ahead != 0) prefetch<kColumns * kVectorBytes>(group, ahead);
    }
    NDPOOL_UNROLL
    for (int u = 0; u < kColumns; ++u) {
      const Indices own = groups[u] + u * kStep;
      position = bests[u] == best ? fast_extreme<false>(position, own) : position;
      update_argmax<kMax>(best, position, bests[u], own);
    }
  }
  for (; at + kStep <= cells; at += kStep)
    update_argmax<kMax>(best, position, load<Floats>(run + at * kBytes<float>), splat_index(at));
  if (at < cells) {
    const Part<Floats> tail(cells - at);
    update_argmax<kMax>(best, position, tail.select(tail.load(run + at * kBytes<float>), identity),
                        splat_index(at));
  }
  return {best, position + lane_numbers<Indices>()};
}

/// Stores the results of `count` windows side by side. `starts` are the indices of their runs.
template <bool kMax>
NDPOOL_INLINE void store_winners(const PoolArgs& args, const LaneWinners* winners, Indices starts,
                                 int count, std::byte* dst) {
  constexpr int kCount = kLanes<Floats>;
  Floats bests[kCount];
  for (int i = 0; i < count; ++i) bests[i] = winners[i].best;
  const Floats results = reduce_across<Plain<FastExtreme<float, kMax>>>(bests, count);
  Indices positions[kCount];
  for (int i = 0; i < count; ++i) {
    positions[i] = winners[i].best == splat<Floats>(results[i])
                       ? winners[i].position
                       : splat_index(int64_t{1} << kKeyIndexBits);
  }
  const Indices first = reduce_across<Plain<FastExtreme<std::int32_t, false>>>(positions, count);
  const IndexLanes<Part> lanes = index_lanes(0, count);
  // The lanes of a NaN, and those without a window, hold no position and may overflow.
  using Wrapping = Native<std::uint32_t>;
  const Wrapping indices = bits_as<Wrapping>(starts) +
                           bits_as<Wrapping>(first) * static_cast<std::uint32_t>(args.width.index);
  lanes.values.store(dst, results);
  IndexAccess<>(*args.indices).store(dst, lanes, bits_as<Indices>(indices));
}

/// Pools the width alone; its taps are adjacent cells. No window may be empty.
template <bool kMax>
void runs_argmax(const PoolArgs& given) {
  const PoolArgs args = given;
  const WindowLoop& width = args.width;
  NDPOOL_ASSERT(args.indices != nullptr && pools_width_alone(args) && args.cells == 1);
  NDPOOL_ASSERT(width.step == 1 && (width.count == 1 || width.dst == kBytes<float>));
  // Lanes take the outputs of several rows if those are contiguous.
  const bool joins_rows = args.batch.dst == width.count * kBytes<float>;
  LaneWinners winners[kLanes<Floats>];
  Indices starts{};
  int count = 0;
  for (int64_t b = 0; b < args.batch.count; ++b) {
    for (int64_t x = 0; x < width.count; ++x) {
      const Taps taps = width.taps[x];
      winners[count] = winners_of_run<kMax>(
          args.src + b * args.batch.src + taps.first * kBytes<float>, taps.count, args.prefetch);
      starts[count++] = static_cast<std::int32_t>(args.first_index + taps.first * width.index);
      const bool ends_span = x + 1 == width.count && (!joins_rows || b + 1 == args.batch.count);
      if (count < kLanes<Floats> && !ends_span) continue;
      store_winners<kMax>(args, winners, starts, count,
                          args.dst + b * args.batch.dst + (x + 1 - count) * kBytes<float>);
      count = 0;
    }
  }
}

}  // namespace ndpool::cpu::NDPOOL_ISA
