// Gradients of small square windows in float32, with positions along the contiguous axis as lanes.
#pragma once

#include "cpu/kernels/along/strips.hpp"
#include "cpu/kernels/common/indices.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// The last window that starts at or before an input.
NDPOOL_INLINE int64_t last_window_from(const WindowLoop& axis, int64_t stride, int64_t input) {
  const int64_t distance = input - axis.rule.start;
  return (distance < 0 ? distance - (stride - 1) : distance) / stride;
}

/// A strip of inputs, and the vector of windows that read them.
template <int K, int S>
struct GradientStrip {
  /// Lanes before that of the window which starts at the strip's first input.
  static constexpr int kLeadIn = (K - 1) / S;
  static constexpr int kWindows = kLanes<Floats> - kLeadIn;

  GradientStrip() = default;
  GradientStrip(const WindowLoop& width, int64_t window)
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

/// `strips` run backwards, down one strip of the input rows [first, end). Lanes are windows, and
/// each tap gathers what they send to it: every gradient, or with `kByIndex` those whose index
/// names the tap. Once every window that covers an input row has been added, shifts line its taps
/// up by the input that they read, and at stride 2 the even and odd inputs are interleaved. Returns
/// how many indices found their tap, lane by lane.
template <int K, int S, bool kByIndex>
NDPOOL_INLINE Indices gradient_down_strip(const PoolArgs& args, const GradientStrip<K, S> strip,
                                          const IndexAccess<>& indices, const std::byte* src,
                                          std::byte* dst, int64_t first, int64_t end) {
  constexpr int kLeadIn = GradientStrip<K, S>::kLeadIn;
  constexpr int kTaps = kByIndex ? K : 1;  // Without indices all taps of a row get the same.
  const WindowLoop& height = args.height;
  src += strip.first_lane * kBytes<float>;
  dst += strip.position * kBytes<float>;

  const auto write = [&](int64_t y, const Floats* taps) NDPOOL_INLINE_LAMBDA {
    Floats phases[S]{};
    [&]<int... J>(std::integer_sequence<int, J...>) NDPOOL_INLINE_LAMBDA {
      ((phases[J % S] += shift<kLeadIn - J / S>(taps[J % kTaps], Floats{})), ...);
    }
    (std::make_integer_sequence<int, K>{});
    std::byte* row = dst + y * height.dst;
    prefetch<S * kVectorBytes, Cache::first_level>(row, kBandBytes);
    if constexpr (S == 1) {
      strip.inputs[0].store_span(row, phases[0]);
    } else {
      strip.inputs[0].store_span(row, interleave<0>(phases[0], phases[1]));
      strip.inputs[1].store_span(row + kVectorBytes, interleave<1>(phases[0], phases[1]));
    }
  };

  Indices matched{};
  Floats open[K][kTaps]{};
  int64_t window = last_window_from(height, S, first) - kLeadIn;
  for (int64_t y = height.rule.start + window * S; y < end; y += S, ++window) {
    if (is_below(window, height.rule.length)) {
      const std::byte* row = src + window * height.src;
      Floats gradient = strip.windows.values.load(row);
      if constexpr (kByIndex) {
        constexpr int64_t kForeignRow = -(int64_t{1} << kKeyIndexBits);
        const Indices index = indices.load(row, strip.windows);
        indices.prefetch_both<1, Cache::first_level>(row, kBandBytes / 4);
        Matcher matcher;
        NDPOOL_UNROLL
        for (int i = 0; i < K; ++i) {
          const bool is_own = is_below(y + i - first, end - first);
          const Indices in_row =
              index - splat_index(is_own ? args.first_index + (y + i) * height.index : kForeignRow);
          NDPOOL_UNROLL
          for (int j = 0; j < K; ++j) matcher.add(open[i][j], gradient, in_row, strip.claimed[j]);
        }
        matcher.count(matched);
      } else {
        prefetch<kVectorBytes, Cache::first_level>(row, kBandBytes / 4);
        if (args.divisor != 0) gradient /= args.divisor;
        NDPOOL_UNROLL
        for (auto& taps : open) taps[0] += gradient;
      }
    }
    NDPOOL_UNROLL
    for (int i = 0; i < K; ++i) {
      if (i < S && is_below(y + i - first, end - first)) write(y + i, open[i]);
      NDPOOL_UNROLL
      for (int j = 0; j < kTaps; ++j) open[i][j] = i + S < K ? open[i + S][j] : Floats{};
    }
  }
  return matched;
}

/// For square windows on two axes.
template <int K, int S, bool kByIndex>
void strips_gradient(const PoolArgs& given) {
  using Strip = GradientStrip<K, S>;
  const PoolArgs args = given;
  NDPOOL_ASSERT(args.cells == 1 && args.width.rule.stride == S && args.height.rule.stride == S);
  NDPOOL_ASSERT(!kByIndex || args.indices != nullptr);
  const IndexAccess<> indices(kByIndex ? *args.indices : IndexArray{});
  const auto is_needed = [&](int64_t window) {
    return args.width.rule.start + window * S < args.width.count;
  };
  Indices matched{};
  for (int64_t window = last_window_from(args.width, S, 0); is_needed(window);) {
    Strip group[kMaxStrips];
    int count = 0;
    for (; count < kMaxStrips && is_needed(window); window += Strip::kWindows)
      group[count++] = Strip(args.width, window);
    const int64_t band = greater(kBandBytes / (count * S * kVectorBytes), 4 * K);
    for (int64_t b = 0; b < args.batch.count; ++b) {
      for (int64_t y = 0; y < args.height.count; y += band) {
        for (int i = 0; i < count; ++i) {
          matched += gradient_down_strip<K, S, kByIndex>(
              args, group[i], indices, args.src + b * args.batch.src, args.dst + b * args.batch.dst,
              y, lesser(y + band, args.height.count));
        }
      }
    }
  }
  if constexpr (kByIndex) args.indices->matched += total(matched);
}

}  // namespace ndpool::cpu::NDPOOL_ISA
