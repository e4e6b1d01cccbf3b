// Gradients, in float32, of windows that lie side by side without overlap. Each input has one
// window, so nothing is added: a gradient is loaded once and stored at all of its taps, or with
// `kByIndex` at the one that its index names.
#pragma once

#include "cpu/kernels/gradient/strips.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

NDPOOL_INLINE Floats only_where(Indices mask, Floats v) {
  return bits_as<Floats>(bits_as<Indices>(v) & mask);
}

/// Lanes are channels. Windows of any size on up to two axes, each as long as its stride.
template <bool kByIndex>
void disjoint(const PoolArgs& given) {
  using Reducer = Plain<Add<float>>;
  const PoolArgs args = given;
  NDPOOL_ASSERT(args.depth.count == 1 && (!kByIndex || args.indices != nullptr));
  const WindowLoop& width = args.width;
  const WindowLoop& height = args.height;
  const Stretch<Reducer> stretch(args.cells);
  const IndexLanes<Part> tail = index_lanes(0, args.cells % Reducer::kCells);
  const IndexAccess<> indices(kByIndex ? *args.indices : IndexArray{});
  Indices matched{};

  /// The taps of one window that this call writes. Past the last window they get zero.
  struct Window {
    const std::byte* src;
    std::byte* dst;
    int64_t index;
    int64_t rows;
    int64_t columns;
  };
  const auto write = [&](const Window& window) NDPOOL_INLINE_LAMBDA {
    stretch.each<4>([&]<int U>(Columns<Reducer, U> gradient, int64_t at,
                               const auto& lanes) NDPOOL_INLINE_LAMBDA {
      Indices named[U];
      NDPOOL_UNROLL
      for (int u = 0; u < U; ++u) {
        named[u] = splat<Indices>(kNowhere);
        if (window.src == nullptr) continue;
        const std::byte* cell = window.src + at + u * kVectorBytes;
        gradient.v[u] =
            finish(Reducer{}, lanes.load(cell), !kByIndex && args.divisor != 0, args.divisor);
        if constexpr (kByIndex) {
          const auto& real = matching(lanes, tail);
          named[u] = real.narrow.select(indices.load(cell, real), named[u]);
        }
      }
      for (int64_t y = 0; y < window.rows; ++y) {
        for (int64_t x = 0; x < window.columns; ++x) {
          std::byte* dst = window.dst + y * height.dst + x * width.dst + at;
          const Indices own = splat_index(window.index + y * height.index + x * width.index);
          NDPOOL_UNROLL
          for (int u = 0; u < U; ++u) {
            const Indices is_own = kByIndex ? named[u] == own : ~Indices{};
            matched -= is_own;
            lanes.store(dst + u * kVectorBytes, only_where(is_own, gradient.v[u]));
          }
        }
      }
    });
  };

  // Calls `visit(window, first, count)` for each window's part of the call's positions.
  const auto along = [](const WindowLoop& axis, auto visit) NDPOOL_INLINE_LAMBDA {
    const int64_t stride = axis.rule.stride;
    int64_t window = last_window_from(axis, stride, 0);
    for (int64_t at = axis.rule.start + window * stride; at < axis.count; ++window, at += stride) {
      const int64_t first = greater<int64_t>(at, 0);
      visit(window, first, lesser(at + stride, axis.count) - first);
    }
  };
  for (int64_t b = 0; b < args.batch.count; ++b) {
    along(height, [&](int64_t row, int64_t y, int64_t rows) NDPOOL_INLINE_LAMBDA {
      along(width, [&](int64_t column, int64_t x, int64_t columns) NDPOOL_INLINE_LAMBDA {
        const bool exists =
            is_below(row, height.rule.length) && is_below(column, width.rule.length);
        write({exists ? args.src + b * args.batch.src + row * height.src + column * width.src
                      : nullptr,
               args.dst + b * args.batch.dst + y * height.dst + x * width.dst,
               args.first_index + y * height.index + x * width.index, rows, columns});
      });
    });
  }
  if constexpr (kByIndex) args.indices->matched += total(matched);
}

/// `strips_gradient` for windows of 2 x 2, a row at a time, which reads and writes memory in order.
/// Planes that such windows do not cover exactly, and narrow ones, are left to `strips_gradient`.
template <bool kByIndex>
void disjoint_rows(const PoolArgs& given) {
  constexpr int kCells = kLanes<Floats>;
  const PoolArgs args = given;
  NDPOOL_ASSERT(args.cells == 1 && args.width.rule.stride == 2 && args.height.rule.stride == 2);
  const WindowLoop& width = args.width;
  const WindowLoop& height = args.height;
  const int64_t windows = width.rule.length;
  if (width.rule.start != 0 || width.count != 2 * windows || windows < kCells ||
      height.rule.start != 0 || height.count != 2 * height.rule.length) {
    return strips_gradient<2, 2, kByIndex>(given);
  }
  const IndexAccess<> indices(kByIndex ? *args.indices : IndexArray{});
  const Indices to_next = splat_index(width.index);
  const Indices to_below = splat_index(height.index);
  const Indices lane_starts = lane_numbers<Indices>() * 2 * to_next;
  // The last vector overlaps the one before, and must not count those lanes again.
  const Indices is_new =
      lane_numbers<Indices>() >= splat_index((kCells - windows % kCells) % kCells);
  Indices matched{};

  for (int64_t b = 0; b < args.batch.count; ++b) {
    for (int64_t y = 0; y < height.rule.length; ++y) {
      const std::byte* src = args.src + b * args.batch.src + y * height.src;
      std::byte* dst = args.dst + b * args.batch.dst + 2 * y * height.dst;
      const int64_t row_index = args.first_index + 2 * y * height.index;
      const auto step = [&](int64_t x, Indices counts) NDPOOL_INLINE_LAMBDA {
        const std::byte* cell = src + x * kBytes<float>;
        Floats gradient = load<Floats>(cell);
        Indices tap{};
        if constexpr (kByIndex) {
          tap = indices.load(cell, IndexLanes<Whole>{}) - lane_starts -
                splat_index(row_index + 2 * x * width.index);
          if (args.prefetch != 0) indices.template prefetch_both<1>(cell, args.prefetch / 4);
        } else if (args.divisor != 0) {
          gradient /= args.divisor;
        }
        NDPOOL_UNROLL
        for (int i = 0; i < 2; ++i, tap -= to_below) {
          const Indices is_left = kByIndex ? tap == 0 : ~Indices{};
          const Indices is_right = kByIndex ? tap == to_next : ~Indices{};
          matched -= (is_left | is_right) & counts;
          const Floats left = only_where(is_left, gradient);
          const Floats right = only_where(is_right, gradient);
          std::byte* row = dst + i * height.dst + 2 * x * kBytes<float>;
          if (args.prefetch != 0) prefetch<2 * kVectorBytes>(row, args.prefetch);
          store(row, interleave<0>(left, right));
          store(row + kVectorBytes, interleave<1>(left, right));
        }
      };
      for (int64_t x = 0; x + kCells < windows; x += kCells) step(x, ~Indices{});
      step(windows - kCells, is_new);
    }
  }
  if constexpr (kByIndex) args.indices->matched += total(matched);
}

}  // namespace ndpool::cpu::NDPOOL_ISA
