// `fold` for a width of K taps at stride 1. Neighbouring windows share K - 1 columns, so each
// column is reduced once and carried along the line in registers.
#pragma once

#include "cpu/kernels/common/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

template <class Reducer, int K, class Rows>
[[gnu::noinline]] void carry_line(const PoolArgs& args, const Line& line, const Rows rows) {
  constexpr int kVectors = K * 4 + 2 <= kRegisters ? 4 : 2;
  const Reducer reducer(args);
  const int64_t start = args.width.rule.start;
  const int64_t count = args.width.count;
  const int64_t real_end = args.width.rule.length - start - (K - 1);
  const int64_t src_step = args.width.src;
  const int64_t dst_step = args.width.dst;
  const float* const divisors = args.width.divisors;
  const bool divides = Reducer::kSumsFloats && args.divisor != 0;
  const float divisor = line.divisor;
  // From memory, each step fetches what the next walk along the line will need.
  const int64_t ahead = args.prefetch != 0 ? kVectors * kBytes<typename Reducer::Raw> : 0;

  Stretch<Reducer>::overlapping(args.cells)
      .template each<kVectors>([&]<int U>(const Columns<Reducer, U> empty, int64_t at,
                                          const auto& lanes) NDPOOL_INLINE_LAMBDA {
        // open[i] gathers the window that ends i + 1 positions from here.
        Columns<Reducer, U> open[K - 1];
        NDPOOL_UNROLL
        for (auto& window : open) window = empty;
        const std::byte* src = line.src + greater<int64_t>(start, 0) * src_step + at;
        std::byte* dst = line.dst + at;
        // Window x ends at `src`.
        for (int64_t x = 1 - K - lesser<int64_t>(start, 0); x < count; ++x) {
          auto column = empty;
          if (x < real_end) [[likely]] {
            column.reduce(reducer, src, rows, lanes, ahead);
            src = displaced(src, src_step);
          }
          auto complete = open[0];
          complete.add(column);
          NDPOOL_UNROLL
          for (int i = 0; i + 2 < K; ++i) {
            open[i] = open[i + 1];
            open[i].add(column);
          }
          open[K - 2] = column;
          if (x < 0) continue;
          complete.write(reducer, dst, lanes, divides, divides ? divisor * divisors[x] : 1);
          if (ahead != 0) [[unlikely]] {
            prefetch<U * kBytes<typename Reducer::Raw>>(dst, ahead);
          }
          dst += dst_step;
        }
      });
}

template <class Reducer, int K>
void carry(const PoolArgs& args) {
  NDPOOL_ASSERT(args.width.rule.stride == 1 && args.width.step == 1);
  NDPOOL_ASSERT(has_short_windows(args));
  TapList list(1);
  for_each_line<Reducer>(args, [&](const Line& line) NDPOOL_INLINE_LAMBDA {
    list.update(args, line);
    const AnyTaps rows = list.first_columns(1);
    if (rows.count == K) return carry_line<Reducer, K>(args, line, FixedTaps<K>(rows.offsets));
    if (rows.count == 1) return carry_line<Reducer, K>(args, line, FixedTaps<1>(rows.offsets));
    carry_line<Reducer, K>(args, line, rows);
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
