// `rows` for a centred window at stride 1, on planes whose rows lie end to end. Lines that have the
// same taps in height are pooled as one stream, so a short row wastes no lanes, and masks remove
// the taps that would reach into a neighbouring row. For K = 3 and rows of three cells:
//
//     rows, reduced   [a0 a1 a2 b0] [b1 b2 c0 c1]
//     tap -1          [ - a0 a1  -] [b0 b1  - c0]
//     tap +1          [a1 a2  - b1] [b2  - c1 c2]
#pragma once

#include "cpu/kernels/common/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

template <class Reducer, int K>
class FlatPooler {
 public:
  explicit FlatPooler(const PoolArgs& args)
      : reducer_(args),
        width_(args.width.count),
        most_lines_(lesser(kFlatVectors * kCells / width_, args.height.count)),
        ahead_(args.prefetch),
        divides_(Reducer::kSumsFloats && args.divisor != 0),
        ends_(dense_ends<Reducer>(args)) {
    const int64_t cells = most_lines_ * width_;
    for (int64_t i = 0; i * kCells < cells; ++i) {
      NDPOOL_UNROLL
      for (auto& masks : is_in_row_) masks[i] = ~Mask{};
      if constexpr (Reducer::kSumsFloats) divisors_[i] = splat<Floats>(1);
    }
    for (int64_t row = 0; row < cells; row += width_) {
      for (int distance = 1; distance <= kRadius; ++distance) {
        for (int64_t x = 0; x < lesser<int64_t>(distance, width_); ++x) {
          leave_out(row + x, 2 * distance - 2);
          leave_out(row + width_ - 1 - x, 2 * distance - 1);
        }
      }
      if (divides_) {
        __builtin_memcpy(reinterpret_cast<float*>(divisors_) + row, args.width.divisors,
                         width_ * sizeof(float));
      }
    }
  }

  [[nodiscard]] int64_t most_lines() const { return most_lines_; }

  template <class Rows>
  NDPOOL_INLINE void pool(const std::byte* src, const Rows rows, std::byte* dst, int64_t lines,
                          float divisor) const {
    const auto cells = static_cast<std::uint64_t>(lines * width_);
    const auto last = static_cast<int64_t>((cells - 1) / kCells);
    const Before<Raw> last_lanes{static_cast<int64_t>((cells - 1) % kCells + 1), ends_.src};
    const bool divides = Reducer::kSumsFloats && divides_;
    const Reducer reducer = reducer_;
    const int64_t ahead = ahead_;

    const auto read = [&](int64_t i, const auto& lanes) NDPOOL_INLINE_LAMBDA {
      Columns<Reducer, 1> column;
      column.reduce(reducer, src + i * kBytes<Raw>, rows, lanes);
      return column.v[0];
    };
    Stream stream(last == 0 ? read(0, last_lanes) : read(0, Whole<Raw>{}));
    const auto step = [&](int64_t i, V next) NDPOOL_INLINE_LAMBDA {
      const V result = stream.advance(next, is_in_row_, i);
      return finish(reducer, result, divides, divides ? divisors_[i] * divisor : Floats{});
    };
    if (last > 0) {
      for (int64_t i = 0; i < last - 1; ++i) {
        if (ahead != 0) [[unlikely]] {
          prefetch<kBytes<Raw>>(src, i * kBytes<Raw> + ahead);
        }
        store(dst + i * kBytes<Raw>, step(i, read(i + 1, Whole<Raw>{})));
      }
      store(dst + (last - 1) * kBytes<Raw>, step(last - 1, read(last, last_lanes)));
    }
    store_before(dst + last * kBytes<Raw>, step(last, Reducer::identity()), last_lanes.count,
                 ends_.dst);
  }

 private:
  using V = typename Reducer::V;
  using Raw = typename Reducer::Raw;
  using Mask = decltype(V{} < V{});
  /// For the taps -1, +1, -2, +2, and for each vector of a stream.
  using Masks = Mask[K - 1][kFlatVectors];
  static constexpr int kCells = Reducer::kCells;
  static constexpr int kRadius = K / 2;

  /// A vector of reduced rows, and the taps to its left. Those are made a step early, as they share
  /// a shuffle with the taps to the right of the vector before.
  class Stream {
   public:
    NDPOOL_INLINE explicit Stream(V first) : current_(Reducer::identity()) { move_to(first); }

    /// Pools the current vector, which is the i-th.
    NDPOOL_INLINE V advance(V next, const Masks& is_in_row, int64_t i) {
      V result = current_;
      for_each_constant<kRadius>([&]<int D>() NDPOOL_INLINE_LAMBDA {
        const V left = masked(left_[D], is_in_row[2 * D][i]);
        const V right = masked(shift<D + 1>(current_, next), is_in_row[2 * D + 1][i]);
        result = Reducer::combine(result, Reducer::combine(left, right));
      });
      move_to(next);
      return result;
    }

   private:
    NDPOOL_INLINE void move_to(V next) {
      for_each_constant<kRadius>(
          [&]<int D>() NDPOOL_INLINE_LAMBDA { left_[D] = shift<kCells - 1 - D>(current_, next); });
      current_ = next;
    }

    NDPOOL_INLINE static V masked(V tap, Mask mask) {
      return Reducer::kSumsFloats ? bits_as<V>(bits_as<Mask>(tap) & mask)
                                  : choose(mask, tap, Reducer::identity());
    }

    V current_;
    V left_[kRadius];
  };

  void leave_out(std::uint64_t cell, int tap) { is_in_row_[tap][cell / kCells][cell % kCells] = 0; }

  [[no_unique_address]] Reducer reducer_;
  int64_t width_;
  int64_t most_lines_;
  int64_t ahead_;
  bool divides_;
  DenseEnds ends_;
  Masks is_in_row_;
  Floats divisors_[Reducer::kSumsFloats ? kFlatVectors : 1];
};

/// Rows are whole and adjacent, in the source and the destination. The height has stride 1.
template <class Reducer, int K>
void flat(const PoolArgs& given) {
  const PoolArgs args = given;
  NDPOOL_ASSERT(args.cells == 1 && args.width.count == args.width.rule.length);
  NDPOOL_ASSERT(args.width.count <= kFlatVectors * Reducer::kCells && args.height.rule.stride == 1);
  const WindowLoop& height = args.height;
  const bool divides = Reducer::kSumsFloats && args.divisor != 0;
  const FlatPooler<Reducer, K> pooler(args);
  for (int64_t b = 0; b < args.batch.count; ++b) {
    const std::byte* src = args.src + b * args.batch.src;
    std::byte* dst = args.dst + b * args.batch.dst;
    for (int64_t y = 0, lines = 0; y < height.count; y += lines) {
      const Taps taps = height.taps[y];
      const int64_t whole_windows = height.rule.length - taps.first - taps.count + 1;
      lines = taps.count < height.rule.max_taps
                  ? 1
                  : lesser(lesser(whole_windows, height.count - y), pooler.most_lines());
      const std::byte* first = src + taps.first * height.src;
      const float divisor = divides ? args.divisor * height.divisors[y] : 1;
      if (taps.count == K) {
        pooler.pool(first, EvenTaps<K>{height.tap}, dst + y * height.dst, lines, divisor);
      } else if (taps.count == K - 1) {
        pooler.pool(first, EvenTaps<K - 1>{height.tap}, dst + y * height.dst, lines, divisor);
      } else {
        pooler.pool(first, EvenTaps<0>{height.tap, taps.count}, dst + y * height.dst, lines,
                    divisor);
      }
    }
  }
}

}  // namespace ndpool::cpu::NDPOOL_ISA
