// Gradients along the contiguous axis, in float32.
#pragma once

#include "cpu/kernels/indices.hpp"
#include "cpu/kernels/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// The last window that starts at or before the call's first input.
template <int S>
NDPOOL_INLINE int64_t last_window_from_start(const WindowLoop& width) {
  const int64_t start = width.rule.start;
  return start > 0 ? -((start + S - 1) / S) : -start / S;
}

/// A strip of inputs, and the vector of windows that read them.
template <int K, int S>
struct SpreadStrip {
  /// Lanes before that of the window which starts at the strip's first input.
  static constexpr int kLeadIn = (K - 1) / S;
  static constexpr int kWindows = kLanes<Floats> - kLeadIn;

  SpreadStrip() = default;
  SpreadStrip(const WindowLoop& width, int64_t window)
      : first_lane(window - kLeadIn),
        position(width.rule.start + window * S),
        windows(index_lanes(-first_lane, width.rule.length - first_lane)) {
    const int64_t end = lesser<int64_t>(width.count - position, kWindows * S);
    for (int i = 0; i < S; ++i)
      inputs[i] = {-position - i * kLanes<Floats>, end - i * kLanes<Floats>};
    for (int j = 0; j < K; ++j) {
      const Indices read = (lane_numbers<Indices>() - kLeadIn) * S + j;
      const Indices is_own =
          (read >= splat_index(greater<int64_t>(-position, 0))) & (read < splat_index(end));
      const Indices index = (read + splat_index(position)) * splat_index(width.index);
      claimed[j] = windows.narrow.select(is_own ? index : splat<Indices>(kNowhere),
                                         splat<Indices>(kNowhere));
    }
  }

  int64_t first_lane;
  int64_t position;
  IndexLanes<Part> windows;
  Part<Floats> inputs[S];
  /// For each tap of each window, the index within the row of the input that it reads.
  Indices claimed[K];
};

/// `strips` run backwards. Lanes are windows, and each tap gathers what they send to it: every
/// gradient, or with `kByIndex` those whose index names the tap. Shifts then line the taps up by
/// the input that they read, and at stride 2 the even and odd inputs are interleaved.
template <int K, int S, bool kByIndex>
void spread(const FoldArgs& given) {
  using Strip = SpreadStrip<K, S>;
  const FoldArgs args = given;
  const IndexAccess indices(kByIndex ? *args.indices : IndexArray{});
  int64_t landed = 0;

  const auto fill = [&](const Line& line, const Strip& strip) NDPOOL_INLINE_LAMBDA {
    Floats taps[K]{};
    for (int64_t y = 0; y < line.height_taps; ++y) {
      const std::byte* row = line.src + y * args.height.tap + strip.first_lane * kBytes<float>;
      const Floats gradient = strip.windows.values.load(row);
      Indices index{};
      if constexpr (kByIndex)
        index = indices.load(row, strip.windows) - splat_index(line.dst_index);
      NDPOOL_UNROLL
      for (int j = 0; j < (kByIndex ? K : 1); ++j) {
        taps[j] = kByIndex ? add_where_equal(taps[j], gradient, index, strip.claimed[j], landed)
                           : taps[j] + gradient;
      }
    }
    Floats phases[S]{};
    [&]<int... J>(std::integer_sequence<int, J...>) NDPOOL_INLINE_LAMBDA {
      ((phases[J % S] += shift<Strip::kLeadIn - J / S>(taps[kByIndex ? J : 0], Floats{})), ...);
    }
    (std::make_integer_sequence<int, K>{});
    std::byte* dst = line.dst + strip.position * kBytes<float>;
    if constexpr (S == 1) {
      strip.inputs[0].store_span(dst, phases[0]);
    } else {
      strip.inputs[0].store_span(dst, interleave<0>(phases[0], phases[1]));
      strip.inputs[1].store_span(dst + kVectorBytes, interleave<1>(phases[0], phases[1]));
    }
  };

  const int64_t start = args.width.rule.start;
  int64_t window = last_window_from_start<S>(args.width);
  while (start + window * S < args.width.count) {
    Strip group[kMaxStrips];
    int count = 0;
    for (; count < kMaxStrips && start + window * S < args.width.count; window += Strip::kWindows) {
      group[count++] = Strip(args.width, window);
    }
    for_each_line<Cells<float>>(args, [&](const Line& line) NDPOOL_INLINE_LAMBDA {
      for (int i = 0; i < count; ++i) fill(line, group[i]);
    });
  }
  if constexpr (kByIndex) args.indices->landed += landed;
}

/// Fills each row with its one source cell: the gradient of a global sum.
inline void repeat(const FoldArgs& args) {
  const Loop batch = args.batch;
  const Stretch<Plain<Add<float>>> stretch(args.width.count);
  for (int64_t b = 0; b < batch.count; ++b) {
    const auto value = splat<Floats>(load<float>(args.src + b * batch.src));
    std::byte* dst = args.dst + b * batch.dst;
    stretch.each<1>([&](auto /*columns*/, int64_t at, const auto& lanes)
                        NDPOOL_INLINE_LAMBDA { lanes.store(dst + at, value); });
  }
}

}  // namespace ndpool::cpu::NDPOOL_ISA
