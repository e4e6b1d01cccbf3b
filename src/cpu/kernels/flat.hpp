// `rows` for a centred window at stride 1, on planes whose rows lie end to end. Lines that have the
// same taps in height are pooled as one stream, so a short row wastes no lanes, and masks remove
// the taps that would reach into a neighbouring row. For K = 3 and rows of three cells:
//
//     rows, reduced   [a0 a1 a2 b0] [b1 b2 c0 c1]
//     tap -1          [ - a0 a1  -] [b0 b1  - c0]
//     tap +1          [a1 a2  - b1] [b2  - c1 c2]
#pragma once

#include "cpu/kernels/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

template <class Rule, int K>
class FlatPooler {
 public:
  explicit FlatPooler(const FoldArgs& args)
      : width_(args.width.count),
        most_lines_(lesser(kFlatVectors * kCells / width_, args.height.count)),
        ahead_(args.prefetch),
        divides_(Rule::kSumsFloats && args.divisor != 0),
        ends_(dense_ends<Rule>(args)) {
    const int64_t cells = most_lines_ * width_;
    for (int64_t i = 0; i * kCells < cells; ++i) {
      for (Mask& mask : places_[i].is_in_row) mask = ~Mask{};
      if constexpr (Rule::kSumsFloats) places_[i].divisors = splat<Floats>(1);
    }
    for (int64_t row = 0; row < cells; row += width_) {
      for (int distance = 1; distance <= K / 2; ++distance) {
        for (int64_t x = 0; x < lesser<int64_t>(distance, width_); ++x) {
          leave_out(row + x, 2 * distance - 2);
          leave_out(row + width_ - 1 - x, 2 * distance - 1);
        }
      }
      if constexpr (Rule::kSumsFloats) {
        for (int64_t x = 0; x < width_ && divides_; ++x) {
          const auto cell = static_cast<std::uint64_t>(row + x);
          places_[cell / kCells].divisors[cell % kCells] = args.width.divisors[x];
        }
      }
    }
  }

  [[nodiscard]] int64_t most_lines() const { return most_lines_; }

  template <class Rows>
  NDPOOL_INLINE void pool(const Rows& rows, std::byte* dst, int64_t lines, float divisor) const {
    const auto cells = static_cast<std::uint64_t>(lines * width_);
    const int64_t last = (cells - 1) / kCells * kBytes<Raw>;
    const int64_t last_cells = (cells - 1) % kCells + 1;
    const Place* place = places_;
    V previous = Rule::identity();
    V current;
    const auto step = [&](V next) NDPOOL_INLINE_LAMBDA {
      const V result = across(previous, current, next, *place);
      previous = current;
      current = next;
      return finish<Rule>(result, divides_, (place++)->divisors * divisor);
    };

    const auto read = [&](int64_t at) NDPOOL_INLINE_LAMBDA {
      return down(rows,
                  [&](const std::byte* row) NDPOOL_INLINE_LAMBDA { return load<Raw>(row + at); });
    };
    const auto read_last = [&]() NDPOOL_INLINE_LAMBDA {
      return down(rows, [&](const std::byte* row) NDPOOL_INLINE_LAMBDA {
        return load_before<Raw>(row + last, last_cells, ends_.src);
      });
    };
    if (last == 0) {
      current = read_last();
    } else {
      current = read(0);
      for (int64_t at = kBytes<Raw>; at < last; at += kBytes<Raw>) {
        if (ahead_ != 0) prefetch<kBytes<Raw>>(rows.first, at + ahead_);
        store(dst + at - kBytes<Raw>, step(read(at)));
      }
      store(dst + last - kBytes<Raw>, step(read_last()));
    }
    store_before(dst + last, step(Rule::identity()), last_cells, ends_.dst);
  }

 private:
  using V = typename Rule::V;
  using Raw = typename Rule::Raw;
  using Mask = decltype(V{} < V{});
  static constexpr int kCells = Rule::kCells;

  /// What a vector needs to know about its place in the stream.
  struct Place {
    Mask is_in_row[K - 1];  ///< For the taps -1, +1, -2, +2.
    std::conditional_t<Rule::kSumsFloats, Floats, float> divisors{};
  };

  void leave_out(std::uint64_t cell, int tap) {
    places_[cell / kCells].is_in_row[tap][cell % kCells] = 0;
  }

  template <class Rows, class Load>
  NDPOOL_INLINE static V down(const Rows& rows, Load load_row) {
    V result = Rule::identity();
    bool is_first = Rows::kIsFixed;
    rows.each([&](const std::byte* row) NDPOOL_INLINE_LAMBDA {
      const V cells = Rule::decode(load_row(row));
      result = is_first ? cells : Rule::combine(result, cells);
      is_first = false;
    });
    return result;
  }

  template <int kDistance = K / 2>
  NDPOOL_INLINE static V across(V previous, V current, V next, const Place& place) {
    if constexpr (kDistance == 0) {
      return current;
    } else {
      const auto masked = [&](V tap, int which) NDPOOL_INLINE_LAMBDA {
        const Mask mask = place.is_in_row[2 * kDistance - 2 + which];
        return Rule::kSumsFloats ? bits_as<V>(bits_as<Mask>(tap) & mask)
                                 : choose(mask, tap, Rule::identity());
      };
      const V pair = Rule::combine(masked(shift<kCells - kDistance>(previous, current), 0),
                                   masked(shift<kDistance>(current, next), 1));
      return Rule::combine(across<kDistance - 1>(previous, current, next, place), pair);
    }
  }

  int64_t width_;
  int64_t most_lines_;
  int64_t ahead_;
  bool divides_;
  DenseEnds ends_;
  Place places_[kFlatVectors];
};

/// Rows are whole and adjacent, in the source and the destination. The height has stride 1.
template <class Rule, int K>
void flat(const FoldArgs& given) {
  const FoldArgs args = given;
  const WindowLoop& height = args.height;
  const bool divides = Rule::kSumsFloats && args.divisor != 0;
  const FlatPooler<Rule, K> pooler(args);
  for (int64_t b = 0; b < args.batch.count; ++b) {
    const std::byte* src = args.src + b * args.batch.src;
    std::byte* dst = args.dst + b * args.batch.dst;
    for (int64_t y = 0, lines = 0; y < height.count; y += lines) {
      const Taps taps = height.taps[y];
      const int64_t whole_windows = height.rule.length - taps.first - taps.count + 1;
      lines = taps.count < height.rule.kernel
                  ? 1
                  : lesser(lesser(whole_windows, height.count - y), pooler.most_lines());
      const std::byte* first = src + taps.first * height.src;
      const float divisor = divides ? args.divisor * height.divisors[y] : 1;
      if (taps.count == K) {
        pooler.pool(FixedRows<K>{first, height.tap}, dst + y * height.dst, lines, divisor);
      } else if (taps.count == K - 1) {
        pooler.pool(FixedRows<K - 1>{first, height.tap}, dst + y * height.dst, lines, divisor);
      } else {
        pooler.pool(SpacedRows{first, height.tap, taps.count}, dst + y * height.dst, lines,
                    divisor);
      }
    }
  }
}

}  // namespace ndpool::cpu::NDPOOL_ISA
