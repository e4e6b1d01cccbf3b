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
template <class Reducer, int kWholeSpans>
class Doubler {
 public:
  using V = typename Reducer::V;

  NDPOOL_INLINE explicit Doubler(int64_t size) : size_(size) {
    NDPOOL_UNROLL
    for (int i = 0; i < kLevels; ++i) spans_[i] = rests_[i] = Reducer::identity();
    NDPOOL_UNROLL
    for (V& window : open_) window = Reducer::identity();
  }

  NDPOOL_INLINE V push(V span) {
    V rest = span;
    if ((size_ & 1) == 0) [[unlikely]] {
      rest = Reducer::identity();
    }
    for_each_constant<kLevels>([&]<int I>() NDPOOL_INLINE_LAMBDA {
      if (I > 0 && (size_ >> I & 1) != 0)
        rest = Reducer::combine(span, moved_on<1 << I>(rests_[I], rest));
      span = Reducer::combine(span, moved_on<1 << I>(spans_[I], span));
    });
    V window = rest;
    NDPOOL_UNROLL
    for (int i = 0; i < kWholeSpans; ++i) {
      const V longer = Reducer::combine(open_[i], span);
      open_[i] = window;
      window = longer;
    }
    return window;
  }

 private:
  static constexpr int kLevels = __builtin_ctz(Reducer::kCells);

  template <int kDistance>
  NDPOOL_INLINE static V moved_on(V& previous, V current) {
    const V moved = shift<Reducer::kCells - kDistance>(previous, current);
    previous = current;
    return moved;
  }

  int64_t size_;
  // What each level saw a vector earlier.
  V spans_[kLevels];
  V rests_[kLevels];
  V open_[greater(kWholeSpans, 1)];  // Windows that have i of their whole spans.
};

template <class Reducer, int kWholeSpans>
[[gnu::noinline]] void double_rows(const PoolArgs& args) {
  using V = typename Reducer::V;
  constexpr int64_t kCells = Reducer::kCells;
  const Reducer reducer(args);
  const Loop batch = args.batch;
  const int64_t size = args.width.rule.max_taps;
  const int64_t outputs = args.width.count;
  const int64_t ahead = args.prefetch;
  const bool divides = Reducer::kSumsFloats && args.divisor != 0;
  const float divisor = args.divisor;
  const End dst_end = dense_ends<Reducer>(args).dst;

  // Step i reads the cells at which outputs i * kCells onwards end. Earlier steps only lead in.
  const int64_t origin = args.width.rule.start + size - 1;
  const int64_t length = args.width.rule.length;
  const int64_t first = -greater<int64_t>(1, (lesser(origin, size - 1) + kCells - 1) / kCells);
  const int64_t head_at = origin + first * kCells;
  const int64_t whole_end =
      lesser(first + greater<int64_t>(1, (length - head_at) / kCells), outputs / kCells);
  const Part<V> head(-head_at, length - head_at);
  const Part<V> tail(length - origin - whole_end * kCells);
  const auto read_part = [&](const std::byte* src, const Part<V>& lanes) NDPOOL_INLINE_LAMBDA {
    return Reducer::kSumsFloats
               ? lanes.load(src)
               : lanes.select(reducer.decode(lanes.load(src)), Reducer::identity());
  };

  for (int64_t b = 0; b < batch.count; ++b) {
    const std::byte* const src = displaced(args.src, b * batch.src + origin * Reducer::kCellBytes);
    std::byte* const dst = args.dst + b * batch.dst;
    Doubler<Reducer, kWholeSpans> doubler(size);
    const auto step = [&](int64_t i) NDPOOL_INLINE_LAMBDA {
      if (ahead != 0) [[unlikely]] {
        prefetch<kVectorBytes>(src, i * kVectorBytes + ahead);
      }
      return doubler.push(reducer.decode(load<V>(src + i * kVectorBytes)));
    };

    doubler.push(read_part(displaced(src, first * kVectorBytes), head));
    int64_t i = first + 1;
    for (; i < lesser<int64_t>(whole_end, 0); ++i) step(i);
    for (; i < whole_end; ++i)
      store(dst + i * kVectorBytes, finish(reducer, step(i), divides, divisor));
    if (i * kCells >= outputs) continue;
    for (V cells = read_part(displaced(src, i * kVectorBytes), tail); i * kCells < outputs; ++i) {
      const V result = finish(reducer, doubler.push(cells), divides, divisor);
      cells = Reducer::identity();
      if (i < 0) continue;
      if ((i + 1) * kCells <= outputs) {
        store(dst + i * kVectorBytes, result);
      } else {
        store_before(dst + i * kVectorBytes, result, outputs - i * kCells, dst_end);
      }
    }
  }
}

/// Pools the width alone, for reducers that store cells as they load them, and have masked loads.
/// No window may be empty, and all have the same divisor.
template <class Reducer>
void doubling(const PoolArgs& args) {
  NDPOOL_ASSERT(pools_width_alone(args) && args.cells == 1 && args.width.rule.stride == 1);
  NDPOOL_ASSERT(args.width.rule.max_taps / Reducer::kCells <= kMaxDoublingVectors);
  for_each_constant<kMaxDoublingVectors + 1>([&]<int N>() {
    if (args.width.rule.max_taps / Reducer::kCells == N) double_rows<Reducer, N>(args);
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
