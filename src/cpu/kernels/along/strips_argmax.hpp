// `strips` for the max or min of float32 with indices. across/argmax.hpp says how ties are broken.
#pragma once

#include "cpu/kernels/across/argmax.hpp"
#include "cpu/kernels/along/strips.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// Small windows along the contiguous axis, on rows of any length. No window may be empty.
template <bool kMax, int K, int S>
void strips_argmax(const PoolArgs& given) {
  using Reducer = Plain<FastExtreme<float, kMax>>;
  using Lanes = Strip<Reducer, K, S>;
  const PoolArgs args = given;
  NDPOOL_ASSERT(args.indices != nullptr && args.cells == 1);
  NDPOOL_ASSERT(args.width.index == 1 && args.width.rule.stride == S);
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
    for_each_line<Reducer>(args, [&](const Line& line) NDPOOL_INLINE_LAMBDA {
      for (int i = 0; i < count; ++i) {
        const Lanes& strip = strips[i];
        // Indices are kept relative to each window's start, so that all lanes share them.
        const Indices starts = lane_numbers<Indices>() * S + splat_index(strip.start);
        Indices where = splat_index(line.src_index) - fast_extreme<false>(starts, Indices{});
        Floats best = Reducer::identity();
        for_each_row(args, line, [&](const std::byte* row, int64_t index) NDPOOL_INLINE_LAMBDA {
          Floats cells[S];
          NDPOOL_UNROLL
          for (int s = 0; s < S; ++s) cells[s] = strip.pad(strip.read(Reducer{}, row, s), s);
          if (args.prefetch != 0)
            prefetch<S * kVectorBytes>(row, strip.start * kBytes<float> + args.prefetch);
          [&]<int... J>(std::integer_sequence<int, J...>) NDPOOL_INLINE_LAMBDA {
            (update_argmax<kMax>(best, where, Lanes::template tap<J>(cells),
                                 splat_index(index) + J),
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
