// Max and min of float32 with indices, and their gradient, straight from the caller's arrays.
// Taps are visited in row-major order and only a strictly better one takes over, so the first wins
// a tie. NaN is left to the careful route: see `quick_extreme`.
#pragma once

#include "cpu/kernels/indices.hpp"
#include "cpu/kernels/spread.hpp"
#include "cpu/kernels/strips.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

template <bool kMax>
NDPOOL_INLINE void challenge(Floats& best, Indices& best_index, Floats value, Indices index) {
  best_index = (kMax ? value > best : value < best) ? index : best_index;
  best = quick_extreme<kMax>(best, value);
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
      stretch.template each<4>(
          [&]<int U>(Columns<Rule, U> best, int64_t at, const auto& lanes) NDPOOL_INLINE_LAMBDA {
            Indices where[U];
            NDPOOL_UNROLL
            for (Indices& first : where)
              first = splat_index(line.src_index + taps.first * width.index);
            for_each_row(args, line, [&](const std::byte* row, int64_t index) NDPOOL_INLINE_LAMBDA {
              const std::byte* src = row + taps.first * width.src + at;
              index += taps.first * width.index;
              for (int64_t t = 0; t < taps.count;
                   ++t, src += width.tap, index += width.step * width.index) {
                NDPOOL_UNROLL
                for (int u = 0; u < U; ++u)
                  challenge<kMax>(best.v[u], where[u], lanes.load(src + u * kVectorBytes),
                                  splat_index(index));
                if (args.prefetch != 0) prefetch<U * kVectorBytes>(src, args.prefetch);
              }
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

/// `fold` over transposed windows, taking only the gradients whose index names the cell.
inline void fold_gradients(const FoldArgs& given) {
  using Rule = Plain<Add<float>>;
  const FoldArgs args = given;
  const WindowLoop& width = args.width;
  const Stretch<Rule> stretch(args.cells);
  const IndexLanes<Part> tail = index_lanes(0, args.cells % Rule::kCells);
  const IndexAccess<> indices(*args.indices);
  Indices landed{};
  TapList list;
  for_each_line<Rule>(args, [&](const Line& line) NDPOOL_INLINE_LAMBDA {
    list.update(args, line);
    for (int64_t x = 0; x < width.count; ++x) {
      const AnyTaps taps{list.offsets(), list.rows() * width.taps[x].count};
      const std::byte* src = line.src + width.taps[x].first * width.src;
      const Indices own = splat_index(line.dst_index + x * width.index);
      stretch.each<4>(
          [&]<int U>(Columns<Rule, U> sums, int64_t at, const auto& lanes) NDPOOL_INLINE_LAMBDA {
            const auto& real = matching(lanes, tail);
            const Indices wanted = real.narrow.select(own, splat<Indices>(kNowhere));
            taps.each([&](int64_t tap) NDPOOL_INLINE_LAMBDA {
              NDPOOL_UNROLL
              for (int u = 0; u < U; ++u) {
                const std::byte* cell = src + tap + at + u * kVectorBytes;
                Matcher matcher;
                matcher.add(sums.v[u], lanes.load(cell), indices.load(cell, real), wanted);
                matcher.count(landed);
              }
            });
            sums.write(line.dst + x * width.dst + at, lanes, false, 1);
          });
    }
  });
  args.indices->landed += total(landed);
}

/// `fold_gradients` for windows of K taps at stride S. It walks the windows, not the inputs, so
/// each gradient and index is loaded once for all its taps; open inputs are carried in registers.
template <int K, int S, int kScale = 2>
void carry_gradients(const FoldArgs& given) {
  if (given.indices->scale != kScale) return carry_gradients<K, S, 3 - kScale>(given);
  using Rule = Plain<Add<float>>;
  constexpr int kVectors = kRegisters >= 8 * K ? 4 : 2;
  const FoldArgs args = given;
  const WindowLoop& width = args.width;
  const Stretch<Rule> stretch(args.cells);
  const IndexLanes<Part> tail = index_lanes(0, args.cells % Rule::kCells);
  const IndexAccess<kScale> indices(*args.indices);
  Indices landed{};
  for_each_line<Rule>(args, [&](const Line& line) NDPOOL_INLINE_LAMBDA {
    stretch.each<kVectors>([&]<int U>(const Columns<Rule, U> empty, int64_t at,
                                      const auto& lanes) NDPOOL_INLINE_LAMBDA {
      const auto& real = matching(lanes, tail);
      Columns<Rule, U> open[K];
      NDPOOL_UNROLL
      for (auto& input : open) input = empty;
      int64_t window = lesser<int64_t>(0, last_window_from<S>(width, 0));
      for (int64_t x = width.rule.start + window * S; x < width.count; x += S, ++window) {
        if (args.prefetch != 0) {
          indices.template prefetch_both<U>(line.src + window * width.src + at, args.prefetch / 4);
          for (int j = 0; j < S; ++j)
            prefetch<U * kVectorBytes>(line.dst, (x + j) * width.dst + at + args.prefetch);
        }
        Indices wanted[K];
        NDPOOL_UNROLL
        for (int j = 0; j < K; ++j) {
          const int64_t index =
              is_below(x + j, width.count) ? line.dst_index + (x + j) * width.index : kNowhere;
          wanted[j] = real.narrow.select(splat_index(index), splat<Indices>(kNowhere));
        }
        for (int64_t y = 0; y < (is_below(window, width.rule.length) ? line.height_taps : 0); ++y) {
          NDPOOL_UNROLL
          for (int u = 0; u < U; ++u) {
            const std::byte* cell =
                line.src + y * args.height.tap + window * width.src + at + u * kVectorBytes;
            const Floats gradient = lanes.load(cell);
            const Indices index = indices.load(cell, real);
            Matcher matcher;
            NDPOOL_UNROLL
            for (int j = 0; j < K; ++j) matcher.add(open[j].v[u], gradient, index, wanted[j]);
            matcher.count(landed);
          }
        }
        NDPOOL_UNROLL
        for (int j = 0; j < K; ++j) {
          if (j < S && is_below(x + j, width.count))
            open[j].write(line.dst + (x + j) * width.dst + at, lanes, false, 1);
          open[j] = j + S < K ? open[j + S] : empty;
        }
      }
    });
  });
  args.indices->landed += total(landed);
}

}  // namespace ndpool::cpu::NDPOOL_ISA
