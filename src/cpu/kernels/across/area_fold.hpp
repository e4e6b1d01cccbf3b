// `fold` for area pooling, on one axis: each tap is multiplied by how much of it lies in the
// window. With 5 cells and 2 windows, a cell is 2 units long and a window 5:
//
//     cells     | 0 | 1 | 2 | 3 | 4 |
//     windows   |    0    |    1    |
//     weights     2   2  1 1  2   2
#pragma once

#include "cpu/kernels/common/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// The taps of one window that the source holds.
template <class Reducer>
class AreaWindow {
 public:
  NDPOOL_INLINE AreaWindow(const WindowLoop& width, const AreaRule& rule, int64_t window)
      : count_(width.taps[window].count), pitch_(width.src), middle_(static_cast<Lane>(rule.cell)) {
    if (rule.cell == 0) {
      first_ = middle_ = last_ = 1;
      return;
    }
    // The window, in units from the start of its first tap.
    const int64_t begin = rule.start + window * rule.window - width.taps[window].first * rule.cell;
    const int64_t end = begin + rule.window;
    first_ = static_cast<Lane>(lesser(end, rule.cell) - greater<int64_t>(begin, 0));
    last_ = static_cast<Lane>(lesser(end - (count_ - 1) * rule.cell, rule.cell));
  }

  /// `sums` start cleared.
  template <int U, class Lanes>
  NDPOOL_INLINE void reduce(Columns<Reducer, U>& sums, const std::byte* src,
                            const Lanes& lanes) const {
    if (count_ > kMaxChain) [[unlikely]] {
      sums = reduce_in_chains<U>(src, lanes);
    } else if (count_ > 0) {
      add(sums, src, first_, lanes);
      for (int64_t tap = 1; tap < count_ - 1; ++tap) add(sums, src + tap * pitch_, middle_, lanes);
      if (count_ > 1) add(sums, src + (count_ - 1) * pitch_, last_, lanes);
    }
  }

 private:
  using Lane = LaneOf<typename Reducer::V>;

  template <int U, class Lanes>
  NDPOOL_INLINE static void add(Columns<Reducer, U>& sums, const std::byte* src, Lane weight,
                                const Lanes& lanes) {
    NDPOOL_UNROLL
    for (int u = 0; u < U; ++u) sums.v[u] += weight * lanes.load(src + u * kVectorBytes);
  }

  template <int U, class Lanes>
  [[gnu::noinline]] Columns<Reducer, U> reduce_in_chains(const std::byte* src, Lanes lanes) const {
    Total<Reducer> totals[U];
    for (auto& total : totals) total.clear();
    Columns<Reducer, U> sums;
    for (int64_t first = 0; first < count_; first += kMaxChain) {
      sums.clear();
      for (int64_t tap = first; tap < lesser(first + kMaxChain, count_); ++tap)
        add(sums, src + tap * pitch_,
            tap == 0            ? first_
            : tap == count_ - 1 ? last_
                                : middle_,
            lanes);
      for (int u = 0; u < U; ++u) totals[u].add(sums.v[u]);
    }
    for (int u = 0; u < U; ++u) sums.v[u] = totals[u].value();
    return sums;
  }

  int64_t count_;
  int64_t pitch_;
  Lane first_;
  Lane middle_;
  Lane last_;
};

template <class Reducer>
void area_fold(const PoolArgs& args) {
  NDPOOL_ASSERT(pools_width_alone(args) && args.width.step == 1 && args.divisor == 0);
  const WindowLoop width = args.width;
  const AreaRule rule = args.area;
  const Loop batch = args.batch;
  const int64_t ahead = args.prefetch;
  const auto stretch = Stretch<Reducer>::overlapping(args.cells);
  for (int64_t b = 0; b < batch.count; ++b) {
    for (int64_t x = 0; x < width.count; ++x) {
      const AreaWindow<Reducer> window(width, rule, x);
      const std::byte* const src = args.src + b * batch.src + width.taps[x].first * width.src;
      std::byte* const dst = args.dst + b * batch.dst + x * width.dst;
      const EvenTaps<0> taps{width.src, lesser<int64_t>(width.taps[x].count, kMaxChain)};
      stretch.template each<4>([&](auto sums, int64_t at, const auto& lanes) NDPOOL_INLINE_LAMBDA {
        window.reduce(sums, src + at, lanes);
        if (ahead != 0) sums.prefetch_window(src + at, taps, ahead);
        sums.write({}, dst + at, lanes, false, 1);
      });
    }
  }
}

}  // namespace ndpool::cpu::NDPOOL_ISA
