// Windows that are long contiguous runs, such as whole planes. Each run is reduced to one vector,
// and a vector's worth of those are then reduced across their lanes together.
#pragma once

#include "cpu/kernels/common/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// Reduces runs of one length to a vector each.
template <class Rule>
class RunReducer {
 public:
  using V = typename Rule::V;

  RunReducer(int64_t cells, int64_t ahead)
      : cells_(cells),
        ahead_(ahead),
        whole_bytes_(cells / Rule::kCells * kStep),
        tail_(Rule::part(cells % Rule::kCells)),
        tail_lanes_(cells % Rule::kCells * Rule::kCellLanes) {}

  [[nodiscard]] int64_t cells() const { return cells_; }

  NDPOOL_INLINE V operator()(const std::byte* run) const {
    V result = tail_lanes_.select(Rule::decode(tail_.load(run + whole_bytes_)), Rule::identity());
    int64_t at = 0;
    if (whole_bytes_ >= 2 * kGroup) {
      at = whole_bytes_ / kGroup * kGroup;
      result = Rule::combine(result, reduce_groups(run, at));
    }
    for (; at < whole_bytes_; at += kStep) {
      result = Rule::combine(result, Rule::decode(load<Raw>(run + at)));
    }
    return result;
  }

 private:
  using Raw = typename Rule::Raw;
  static constexpr int64_t kStep = kBytes<Raw>;
  static constexpr int64_t kGroup = 4 * kStep;
  static constexpr int64_t kChain = 24 * kGroup;

  // Inlined, it loses an accumulator to the stack where there are 16 registers.
  [[gnu::noinline]] V reduce_groups(const std::byte* run, int64_t bytes) const {
    Total<Rule> total;
    total.clear();
    for (int64_t start = 0; start < bytes; start += kChain) {
      Columns<Rule, 4> columns;
      columns.clear();
      for (int64_t at = start; at < lesser(start + kChain, bytes); at += kGroup) {
        columns.add(run + at, Whole<Raw>{});
        if (ahead_ != 0) prefetch<kGroup>(run, at + ahead_);
      }
      total.add(Rule::combine(Rule::combine(columns.v[0], columns.v[1]),
                              Rule::combine(columns.v[2], columns.v[3])));
    }
    return total.value();
  }

  int64_t cells_;
  int64_t ahead_;
  int64_t whole_bytes_;
  Part<Raw> tail_;
  Part<V> tail_lanes_;
};

/// Cell i of the result reduces all cells of v[i], for i < count.
template <class Rule>
NDPOOL_INLINE typename Rule::V reduce_across(typename Rule::V* v, int count) {
  for (int width = Rule::kCells; width > 1; width /= 2) {
    if (count % 2 != 0) v[count++] = Rule::identity();
    count /= 2;
    for (int i = 0; i < count; ++i) v[i] = pair_up<Rule>(v[2 * i], v[2 * i + 1]);
  }
  return v[0];
}

/// Pools the width alone; its taps are adjacent cells.
template <class Rule>
void runs(const FoldArgs& args) {
  const Loop batch = args.batch;
  const WindowLoop width = args.width;
  const bool divides = Rule::kSumsFloats && args.divisor != 0;
  // Lanes take the outputs of several rows if those are contiguous, and of one row otherwise.
  const bool is_dense = batch.dst == width.count * Rule::kCellBytes;
  const int64_t rows_per_span = is_dense ? batch.count : 1;

  RunReducer<Rule> reduce(width.taps[0].count, args.prefetch);
  for (int64_t b = 0; b < batch.count; b += rows_per_span) {
    const std::byte* row = args.src + b * batch.src;
    std::byte* dst = args.dst + b * batch.dst;
    int64_t x = 0;
    for (int64_t left = rows_per_span * width.count; left > 0; left -= Rule::kCells) {
      const auto count = static_cast<int>(lesser<int64_t>(left, Rule::kCells));
      typename Rule::V partial[Rule::kCells];
      auto divisors = splat<Native<float>>(1);
      for (int i = 0; i < count; ++i) {
        if (x == width.count) {
          x = 0;
          row += batch.src;
        }
        const Taps taps = width.taps[x];
        if (taps.count != reduce.cells()) reduce = RunReducer<Rule>(taps.count, args.prefetch);
        partial[i] = reduce(row + taps.first * Rule::kCellBytes);
        if (divides && width.count > 1) divisors[i] = width.divisors[x];
        ++x;
      }
      if (divides) divisors *= width.count > 1 ? args.divisor : args.divisor * width.divisors[0];
      Rule::part(count).store(dst,
                              finish<Rule>(reduce_across<Rule>(partial, count), divides, divisors));
      dst += count * Rule::kCellBytes;
    }
  }
}

/// `runs` for one window of at most `kMaxChain` vectors in each row, all in registers.
template <class Rule>
void short_runs(const FoldArgs& args) {
  using V = typename Rule::V;
  using Raw = typename Rule::Raw;
  static_assert(sizeof(LaneOf<V>) == 4);
  const Loop batch = args.batch;
  if (batch.count < Rule::kCells || batch.dst != Rule::kCellBytes) return runs<Rule>(args);
  const Taps taps = args.width.taps[0];
  const int64_t whole_bytes = taps.count / Rule::kCells * kBytes<Raw>;
  const Part<Raw> tail(taps.count % Rule::kCells);
  const Part<V> tail_lanes(taps.count % Rule::kCells);
  const bool divides = Rule::kSumsFloats && args.divisor != 0;
  const float divisor = divides ? args.divisor * args.width.divisors[0] : 1;

  const auto four_runs = [&](const std::byte* run) NDPOOL_INLINE_LAMBDA {
    V v[4];
    NDPOOL_UNROLL
    for (int i = 0; i < 4; ++i) {
      v[i] = tail_lanes.select(Rule::decode(tail.load(run + i * batch.src + whole_bytes)),
                               Rule::identity());
    }
    for (int64_t at = 0; at < whole_bytes; at += kBytes<Raw>) {
      NDPOOL_UNROLL
      for (int i = 0; i < 4; ++i)
        v[i] = Rule::combine(v[i], Rule::decode(load<Raw>(run + i * batch.src + at)));
    }
    return pair_up<Rule>(pair_up<Rule>(v[0], v[1]), pair_up<Rule>(v[2], v[3]));
  };

  for (int64_t next = 0; next < batch.count; next += Rule::kCells) {
    const int64_t row = lesser(next, batch.count - Rule::kCells);
    const std::byte* run = args.src + row * batch.src + taps.first * Rule::kCellBytes;
    const auto eight_runs = [&](int first) NDPOOL_INLINE_LAMBDA {
      const V lower = four_runs(run + first * batch.src);
      return pair_up<Rule>(lower, four_runs(run + (first + 4) * batch.src));
    };
    V result = Rule::kCells == 4 ? four_runs(run) : eight_runs(0);
    if constexpr (Rule::kCells == 16) result = pair_up<Rule>(result, eight_runs(8));
    store(args.dst + row * Rule::kCellBytes, finish<Rule>(result, divides, divisor));
  }
}

}  // namespace ndpool::cpu::NDPOOL_ISA
