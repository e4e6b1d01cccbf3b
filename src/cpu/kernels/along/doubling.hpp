// Long windows along the contiguous axis at stride 1, in one pass. Each lane holds the span that
// ends at its cell. Combining a vector with itself, moved on by that span, doubles it:
//
//     span 1   [ a    b    c    d  ]
//     span 2   [za   ab   bc   cd  ]
//     span 4   [xyza yzab zabc abcd]
//
// A window is some spans of a whole vector, after one shorter span for each remaining bit of its
// size: with four lanes, 11 = 1 + 2 + 4 + 4. Nothing is subtracted.
#pragma once

#include "cpu/kernels/common/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// Turns a stream of vectors into the windows of `size` that end in each.
template <class Rule, int kWholeSpans>
class Doubler {
 public:
  using V = typename Rule::V;

  NDPOOL_INLINE explicit Doubler(int64_t size) : size_(size) {
    NDPOOL_UNROLL
    for (int i = 0; i < kLevels; ++i) spans_[i] = rests_[i] = Rule::identity();
    NDPOOL_UNROLL
    for (V& window : open_) window = Rule::identity();
  }

  NDPOOL_INLINE V push(V span) {
    V rest = span;
    if ((size_ & 1) == 0) [[unlikely]] {
      rest = Rule::identity();
    }
    for_each_constant<kLevels>([&]<int I>() NDPOOL_INLINE_LAMBDA {
      if (I > 0 && (size_ >> I & 1) != 0)
        rest = Rule::combine(span, moved_on<1 << I>(rests_[I], rest));
      span = Rule::combine(span, moved_on<1 << I>(spans_[I], span));
    });
    V window = rest;
    NDPOOL_UNROLL
    for (int i = 0; i < kWholeSpans; ++i) {
      const V longer = Rule::combine(open_[i], span);
      open_[i] = window;
      window = longer;
    }
    return window;
  }

 private:
  static constexpr int kLevels = __builtin_ctz(Rule::kCells);

  template <int kDistance>
  NDPOOL_INLINE static V moved_on(V& previous, V current) {
    const V moved = shift<Rule::kCells - kDistance>(previous, current);
    previous = current;
    return moved;
  }

  int64_t size_;
  // What each level saw a vector earlier.
  V spans_[kLevels];
  V rests_[kLevels];
  V open_[greater(kWholeSpans, 1)];  // Windows that have i of their whole spans.
};

template <class Rule, int kWholeSpans>
[[gnu::noinline]] void double_rows(const FoldArgs& args) {
  using V = typename Rule::V;
  constexpr int64_t kCells = Rule::kCells;
  const Loop batch = args.batch;
  const int64_t size = args.width.rule.kernel;
  const int64_t outputs = args.width.count;
  const int64_t ahead = args.prefetch;
  const bool divides = Rule::kSumsFloats && args.divisor != 0;
  const float divisor = args.divisor;
  const End dst_end = dense_ends<Rule>(args).dst;

  // Step i reads the cells at which outputs i * kCells onwards end. Earlier steps only lead in.
  const int64_t origin = args.width.rule.start + size - 1;
  const int64_t length = args.width.rule.length;
  const int64_t first = -greater<int64_t>(1, (lesser(origin, size - 1) + kCells - 1) / kCells);
  const int64_t head_at = origin + first * kCells;
  const int64_t whole_end =
      lesser(first + greater<int64_t>(1, (length - head_at) / kCells), outputs / kCells);
  const Part<V> head(-head_at, length - head_at);
  const Part<V> tail(length - origin - whole_end * kCells);
  const auto read_part = [](const std::byte* src, const Part<V>& lanes) NDPOOL_INLINE_LAMBDA {
    return Rule::kSumsFloats ? lanes.load(src) : lanes.select(lanes.load(src), Rule::identity());
  };

  for (int64_t b = 0; b < batch.count; ++b) {
    const std::byte* const src = displaced(args.src, b * batch.src + origin * Rule::kCellBytes);
    std::byte* const dst = args.dst + b * batch.dst;
    Doubler<Rule, kWholeSpans> doubler(size);
    const auto step = [&](int64_t i) NDPOOL_INLINE_LAMBDA {
      if (ahead != 0) [[unlikely]] {
        prefetch<kVectorBytes>(src, i * kVectorBytes + ahead);
      }
      return doubler.push(load<V>(src + i * kVectorBytes));
    };

    doubler.push(read_part(displaced(src, first * kVectorBytes), head));
    int64_t i = first + 1;
    for (; i < lesser<int64_t>(whole_end, 0); ++i) step(i);
    for (; i < whole_end; ++i)
      store(dst + i * kVectorBytes, finish<Rule>(step(i), divides, divisor));
    if (i * kCells >= outputs) continue;
    for (V cells = read_part(displaced(src, i * kVectorBytes), tail); i * kCells < outputs; ++i) {
      const V result = finish<Rule>(doubler.push(cells), divides, divisor);
      cells = Rule::identity();
      if (i < 0) continue;
      if ((i + 1) * kCells <= outputs) {
        store(dst + i * kVectorBytes, result);
      } else {
        store_before(dst + i * kVectorBytes, result, outputs - i * kCells, dst_end);
      }
    }
  }
}

/// Pools the width alone, for `Plain` rules with masked loads. No window may be empty, and all have
/// the same divisor.
template <class Rule>
void doubling(const FoldArgs& args) {
  for_each_constant<kMaxDoublingVectors + 1>([&]<int N>() {
    if (args.width.rule.kernel / Rule::kCells == N) double_rows<Rule, N>(args);
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
