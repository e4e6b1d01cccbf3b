// Windows that are long contiguous runs, such as whole planes. Each run is reduced to one vector,
// and a vector's worth of those are then reduced across their lanes together.
#pragma once

#include "cpu/kernels/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// Reduces runs of one length to a vector each.
template <class Rule>
class RunReducer {
 public:
  using V = typename Rule::V;

  explicit RunReducer(int64_t cells)
      : cells_(cells),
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

  NDPOOL_INLINE static V reduce_groups(const std::byte* run, int64_t bytes) {
    Total<Rule> total;
    total.clear();
    for (int64_t start = 0; start < bytes; start += kChain) {
      Columns<Rule, 4> columns;
      columns.clear();
      for (int64_t at = start; at < lesser(start + kChain, bytes); at += kGroup) {
        columns.add(run + at, Whole<Raw>{});
      }
      total.add(Rule::combine(Rule::combine(columns.v[0], columns.v[1]),
                              Rule::combine(columns.v[2], columns.v[3])));
    }
    return total.value();
  }

  int64_t cells_;
  int64_t whole_bytes_;
  Part<Raw> tail_;
  Part<V> tail_lanes_;
};

/// Cell i of the result reduces all cells of v[i], for i < count. Each round halves the vectors:
///     [a0 a1 a2 a3] [b0 b1 b2 b3] -> [a0+a1 a2+a3 b0+b1 b2+b3]
template <class Rule>
NDPOOL_INLINE typename Rule::V reduce_across(typename Rule::V* v, int count) {
  for (int width = Rule::kCells; width > 1; width /= 2) {
    if (count % 2 != 0) v[count++] = Rule::identity();
    count /= 2;
    for (int i = 0; i < count; ++i) {
      v[i] = Rule::combine(alternate<0, Rule::kCellLanes>(v[2 * i], v[2 * i + 1]),
                           alternate<1, Rule::kCellLanes>(v[2 * i], v[2 * i + 1]));
    }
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

  RunReducer<Rule> reduce(width.taps[0].count);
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
        if (taps.count != reduce.cells()) reduce = RunReducer<Rule>(taps.count);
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

}  // namespace ndpool::cpu::NDPOOL_ISA
