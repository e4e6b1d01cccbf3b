// `fold` for a width of K taps at stride 1. Neighbouring windows share K - 1 columns, so each
// column is reduced once and carried along the line in registers.
#pragma once

#include "cpu/kernels/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

template <class Rule, int K>
void carry(const FoldArgs& args) {
  constexpr int kVectors = K * 4 + 2 <= kRegisters ? 4 : 2;
  const WindowLoop width = args.width;
  const int64_t start = args.width.rule.start;
  const int64_t length = width.rule.length;
  const bool divides = Rule::kSumsFloats && args.divisor != 0;
  const auto stretch = Stretch<Rule>::overlapping(args.cells);

  const auto walk = [&](const Line& line, const auto& rows) NDPOOL_INLINE_LAMBDA {
    stretch.template each<kVectors>(
        [&](const auto empty, int64_t at, const auto& lanes) NDPOOL_INLINE_LAMBDA {
          // open[i] gathers the window that ends i + 1 positions from here.
          std::remove_const_t<decltype(empty)> open[K - 1];
          NDPOOL_UNROLL
          for (auto& window : open) window = empty;
          for (int64_t x = 1 - K; x < width.count; ++x) {
            const int64_t position = start + x + K - 1;
            auto column = empty;
            if (is_below(position, length)) {
              rows.each([&](const std::byte* row) NDPOOL_INLINE_LAMBDA {
                column.add(row + position * width.src + at, lanes);
              });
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
            complete.write(line.dst + x * width.dst + at, lanes, divides,
                           divides ? line.divisor * width.divisors[x] : 1);
          }
        });
  };

  for_each_line<Rule>(args, [&](const Line& line) NDPOOL_INLINE_LAMBDA {
    if (line.depth_taps == 1 && line.height_taps == K) {
      walk(line, FixedRows<K>{line.src, args.height.tap});
    } else if (line.depth_taps * line.height_taps == 1) {
      walk(line, FixedRows<1>{line.src, 0});
    } else {
      walk(line, ListedRows(args, line));
    }
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
