// The gradient of a max or a min from its saved indices, in float32, with channels as lanes. Each
// input gathers the gradients whose index names it, so nothing is scattered.
#pragma once

#include "cpu/kernels/gradient/strips.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// `fold` over any transposed windows.
inline void fold_gradient(const PoolArgs& given) {
  using Reducer = Plain<Add<float>>;
  const PoolArgs args = given;
  NDPOOL_ASSERT(args.indices != nullptr && has_short_windows(args));
  const WindowLoop& width = args.width;
  const Stretch<Reducer> stretch(args.cells);
  const IndexLanes<Part> tail = index_lanes(0, args.cells % Reducer::kCells);
  const IndexAccess<> indices(*args.indices);
  Indices matched{};
  TapList list(width.rule.max_taps);
  for_each_line<Reducer>(args, [&](const Line& line) NDPOOL_INLINE_LAMBDA {
    list.update(args, line);
    for (int64_t x = 0; x < width.count; ++x) {
      const AnyTaps taps = list.first_columns(width.taps[x].count);
      const std::byte* src = line.src + width.taps[x].first * width.src;
      const Indices own = splat_index(line.dst_index + x * width.index);
      stretch.each<4>(
          [&]<int U>(Columns<Reducer, U> sums, int64_t at, const auto& lanes) NDPOOL_INLINE_LAMBDA {
            const auto& real = matching(lanes, tail);
            const Indices wanted = real.narrow.select(own, splat<Indices>(kNowhere));
            taps.each([&](int64_t tap) NDPOOL_INLINE_LAMBDA {
              NDPOOL_UNROLL
              for (int u = 0; u < U; ++u) {
                const std::byte* cell = src + tap + at + u * kVectorBytes;
                Matcher matcher;
                matcher.add(sums.v[u], lanes.load(cell), indices.load(cell, real), wanted);
                matcher.count(matched);
              }
            });
            sums.write({}, line.dst + x * width.dst + at, lanes, false, 1);
          });
    }
  });
  args.indices->matched += total(matched);
}

/// U vectors of each input along a line. Returns how many indices found their input, lane by lane.
template <int K, int S, int kScale, int U, class Lanes>
[[gnu::noinline]] Indices carry_gradient_along(const PoolArgs& args, const Line& line, int64_t at,
                                               const Lanes lanes) {
  using Sums = Columns<Plain<Add<float>>, U>;
  const IndexAccess<kScale> indices(*args.indices);
  const EvenTaps<0> rows{args.height.tap, line.height_taps};
  const int64_t inputs = args.width.count;
  const int64_t windows = args.width.rule.length;
  const int64_t src_step = args.width.src;
  const int64_t dst_step = args.width.dst;
  const int64_t ahead = args.prefetch;

  const Indices to_next = splat_index(args.width.index);

  int64_t window = lesser<int64_t>(0, last_window_from(args.width, S, 0));
  int64_t x = args.width.rule.start + window * S;
  const std::byte* src = displaced(line.src, window * src_step + at);
  std::byte* dst = displaced(line.dst, x * dst_step + at);
  Indices first = splat_index(line.dst_index + x * args.width.index);
  Indices matched{};
  Sums open[K]{};

  const auto step = [&](bool is_interior) NDPOOL_INLINE_LAMBDA {
    Indices wanted[K];
    Indices next = first;
    NDPOOL_UNROLL
    for (int j = 0; j < K; ++j, next += to_next) {
      const bool is_own = is_interior || is_below(x + j, inputs);
      wanted[j] =
          lanes.narrow.select(is_own ? next : splat<Indices>(kNowhere), splat<Indices>(kNowhere));
      if (j == S) first = next;
    }
    if (is_interior || is_below(window, windows)) {
      rows.each([&](int64_t row) NDPOOL_INLINE_LAMBDA {
        const std::byte* const cells = opaque(src + row);
        NDPOOL_UNROLL
        for (int u = 0; u < U; ++u) {
          const Floats gradient = lanes.values.load(cells + u * kVectorBytes);
          const Indices index = indices.load(cells + u * kVectorBytes, lanes);
          Matcher matcher;
          NDPOOL_UNROLL
          for (int j = 0; j < K; ++j) matcher.add(open[j].v[u], gradient, index, wanted[j]);
          matcher.count(matched);
        }
      });
    }

    if (ahead != 0) [[unlikely]] {
      indices.template prefetch_both<U>(src, ahead / 4);
      Sums::prefetch_window(dst, EvenTaps<S>{dst_step}, ahead);
    }
    NDPOOL_UNROLL
    for (int j = 0; j < K; ++j) {
      if (j < S) {
        if (is_interior || is_below(x + j, inputs)) open[j].write({}, dst, lanes.values, false, 1);
        dst = displaced(dst, dst_step);
      }
      open[j] = j + S < K ? open[j + S] : Sums{};
    }
    src = displaced(src, src_step);
  };
  while (x < inputs) {
    const int64_t run =
        x < 0 || window < 0 ? 0 : lesser((inputs - x - K + S) / S, windows - window);
    for (int64_t left = run; left > 0; --left) step(true);
    if (run <= 0) step(false);
    window += greater<int64_t>(run, 1);
    x += greater<int64_t>(run, 1) * S;
  }
  return matched;
}

/// `fold_gradient` for overlapping windows of K taps at stride S. It walks the windows, not the
/// inputs, so each gradient and index is loaded once for all its taps; open inputs are carried.
template <int K, int S, int kScale = 2>
void carry_gradient(const PoolArgs& args) {
  NDPOOL_ASSERT(args.indices != nullptr && args.width.rule.stride == S && args.depth.count == 1);
  if (args.indices->scale != kScale) return carry_gradient<K, S, 3 - kScale>(args);
  using Reducer = Plain<Add<float>>;
  constexpr int kVectors = kRegisters >= 8 * K ? 4 : 2;
  const Stretch<Reducer> stretch(args.cells);
  const IndexLanes<Part> tail = index_lanes(0, args.cells % Reducer::kCells);
  Indices matched{};
  for_each_line<Reducer>(args, [&](const Line& line) NDPOOL_INLINE_LAMBDA {
    stretch.each<kVectors>([&]<int U>(const Columns<Reducer, U>& /*columns*/, int64_t at,
                                      const auto& lanes) NDPOOL_INLINE_LAMBDA {
      matched += carry_gradient_along<K, S, kScale, U>(args, line, at, matching(lanes, tail));
    });
  });
  args.indices->matched += total(matched);
}

}  // namespace ndpool::cpu::NDPOOL_ISA
