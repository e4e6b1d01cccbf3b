// Windows that are long contiguous runs, such as whole planes. Each run is reduced to one vector,
// and a vector's worth of those are then reduced across their lanes together.
#pragma once

#include "cpu/kernels/common/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// Reduces runs of one length to a vector each.
template <class Reducer>
class RunReducer {
 public:
  using V = typename Reducer::V;

  RunReducer(int64_t cells, const PoolArgs& args)
      : reducer_(args),
        cells_(cells),
        ahead_(args.prefetch),
        whole_bytes_(cells / Reducer::kCells * kStep),
        whole_(Reducer::whole(args.component_stride)),
        tail_(Reducer::part(cells % Reducer::kCells, args.component_stride)),
        tail_lanes_(Access<V>::part(cells % Reducer::kCells * Reducer::kCellLanes, 0)) {}

  [[nodiscard]] int64_t cells() const { return cells_; }

  NDPOOL_INLINE V operator()(const std::byte* run) const {
    const Reducer reducer = reducer_;
    V result =
        tail_lanes_.select(reducer.decode(tail_.load(run + whole_bytes_)), Reducer::identity());
    int64_t at = 0;
    if (whole_bytes_ >= 2 * kGroup) {
      at = whole_bytes_ / kGroup * kGroup;
      result = Reducer::combine(result, reduce_groups(run, at));
    }
    for (; at < whole_bytes_; at += kStep) {
      result = Reducer::combine(result, reducer.decode(whole_.load(run + at)));
    }
    return result;
  }

 private:
  using Raw = typename Reducer::Raw;
  static constexpr int64_t kStep = kBytes<Raw>;
  static constexpr int64_t kGroup = 4 * kStep;
  static constexpr int64_t kChain = 24 * kGroup;

  // Inlined, it loses an accumulator to the stack where there are 16 registers.
  [[gnu::noinline]] V reduce_groups(const std::byte* run, int64_t bytes) const {
    Total<Reducer> total;
    total.clear();
    for (int64_t start = 0; start < bytes; start += kChain) {
      Columns<Reducer, 4> columns;
      columns.clear();
      for (int64_t at = start; at < lesser(start + kChain, bytes); at += kGroup) {
        columns.add(reducer_, run + at, whole_);
        if (ahead_ != 0) prefetch<kGroup>(run, at + ahead_);
      }
      total.add(Reducer::combine(Reducer::combine(columns.v[0], columns.v[1]),
                                 Reducer::combine(columns.v[2], columns.v[3])));
    }
    return total.value();
  }

  [[no_unique_address]] Reducer reducer_;
  int64_t cells_;
  int64_t ahead_;
  int64_t whole_bytes_;
  [[no_unique_address]] WholeOf<Raw> whole_;
  PartOf<Raw> tail_;
  PartOf<V> tail_lanes_;
};

/// Cell i of the result reduces all cells of v[i], for i < count.
template <class Reducer>
NDPOOL_INLINE typename Reducer::V reduce_across(typename Reducer::V* v, int count) {
  for (int width = Reducer::kCells; width > 1; width /= 2) {
    if (count % 2 != 0) v[count++] = Reducer::identity();
    count /= 2;
    for (int i = 0; i < count; ++i) v[i] = pair_up<Reducer>(v[2 * i], v[2 * i + 1]);
  }
  return v[0];
}

/// Pools the width alone; its taps are adjacent cells.
template <class Reducer>
void runs(const PoolArgs& args) {
  NDPOOL_ASSERT(pools_width_alone(args) && args.cells == 1 && args.width.step == 1);
  NDPOOL_ASSERT(has_contiguous_width<Reducer>(args));
  const Reducer reducer(args);
  const Loop batch = args.batch;
  const WindowLoop width = args.width;
  const bool divides = Reducer::kSumsFloats && args.divisor != 0;
  // Lanes take the outputs of several rows if those are contiguous, and of one row otherwise.
  const bool is_dense = batch.dst == width.count * Reducer::kCellBytes;
  const int64_t rows_per_span = is_dense ? batch.count : 1;

  RunReducer<Reducer> reduce(width.taps[0].count, args);
  for (int64_t b = 0; b < batch.count; b += rows_per_span) {
    const std::byte* row = args.src + b * batch.src;
    std::byte* dst = args.dst + b * batch.dst;
    int64_t x = 0;
    for (int64_t left = rows_per_span * width.count; left > 0; left -= Reducer::kCells) {
      const auto count = static_cast<int>(lesser<int64_t>(left, Reducer::kCells));
      typename Reducer::V partial[Reducer::kCells];
      auto divisors = splat<Native<float>>(1);
      for (int i = 0; i < count; ++i) {
        if (x == width.count) {
          x = 0;
          row += batch.src;
        }
        const Taps taps = width.taps[x];
        if (taps.count != reduce.cells()) reduce = RunReducer<Reducer>(taps.count, args);
        partial[i] = reduce(row + taps.first * Reducer::kCellBytes);
        if (divides && width.count > 1) divisors[i] = width.divisors[x];
        ++x;
      }
      if (divides) divisors *= width.count > 1 ? args.divisor : args.divisor * width.divisors[0];
      Reducer::part(count, args.component_stride)
          .store(dst, finish(reducer, reduce_across<Reducer>(partial, count), divides, divisors));
      dst += count * Reducer::kCellBytes;
    }
  }
}

/// `runs` for one window of at most `kMaxChain` vectors in each row, all in registers.
template <class Reducer>
void short_runs(const PoolArgs& args) {
  using V = typename Reducer::V;
  using Raw = typename Reducer::Raw;
  static_assert(Reducer::kCells >= 4);
  NDPOOL_ASSERT(pools_width_alone(args) && args.cells == 1 && args.width.count == 1);
  const Reducer reducer(args);
  const Loop batch = args.batch;
  if (batch.count < Reducer::kCells || batch.dst != Reducer::kCellBytes) return runs<Reducer>(args);
  const Taps taps = args.width.taps[0];
  const int64_t whole_bytes = taps.count / Reducer::kCells * kBytes<Raw>;
  const Part<Raw> tail(taps.count % Reducer::kCells);
  // Without masks, the tail is the upper lanes of a whole vector that ends where the run does.
  const bool overlaps = !kHasMaskedLoad<Raw> && whole_bytes > 0;
  const int64_t rest = taps.count % Reducer::kCells;
  const Part<V> tail_lanes =
      overlaps ? Part<V>(Reducer::kCells - rest, Reducer::kCells) : Part<V>(rest);
  const int64_t last_vector = taps.count * Reducer::kCellBytes - kBytes<Raw>;
  const bool divides = Reducer::kSumsFloats && args.divisor != 0;
  const float divisor = divides ? args.divisor * args.width.divisors[0] : 1;

  const auto four_runs = [&](const std::byte* run) NDPOOL_INLINE_LAMBDA {
    V v[4];
    NDPOOL_UNROLL
    for (int i = 0; i < 4; ++i) {
      const std::byte* const cells = run + i * batch.src;
      const Raw raw = overlaps ? load<Raw>(cells + last_vector) : tail.load(cells + whole_bytes);
      v[i] = tail_lanes.select(reducer.decode(raw), Reducer::identity());
    }
    for (int64_t at = 0; at < whole_bytes; at += kBytes<Raw>) {
      NDPOOL_UNROLL
      for (int i = 0; i < 4; ++i)
        v[i] = Reducer::combine(v[i], reducer.decode(load<Raw>(run + i * batch.src + at)));
    }
    return pair_up<Reducer>(pair_up<Reducer>(v[0], v[1]), pair_up<Reducer>(v[2], v[3]));
  };

  for (int64_t next = 0; next < batch.count; next += Reducer::kCells) {
    const int64_t row = lesser(next, batch.count - Reducer::kCells);
    const std::byte* run = args.src + row * batch.src + taps.first * Reducer::kCellBytes;
    constexpr int kGroups = Reducer::kCells / 4;
    V groups[kGroups];
    NDPOOL_UNROLL
    for (int i = 0; i < kGroups; ++i) groups[i] = four_runs(run + 4 * i * batch.src);
    NDPOOL_UNROLL
    for (int count = kGroups / 2; count > 0; count /= 2) {
      NDPOOL_UNROLL
      for (int i = 0; i < count; ++i)
        groups[i] = pair_up<Reducer>(groups[2 * i], groups[2 * i + 1]);
    }
    store(args.dst + row * Reducer::kCellBytes, finish(reducer, groups[0], divides, divisor));
  }
}

}  // namespace ndpool::cpu::NDPOOL_ISA
