// Overlapping windows at a cost that does not depend on their size (van Herk, Gil and Werman).
// Consecutive windows that hold one pivot cell are cut there. A backward scan writes their left
// parts to the output, and a forward scan adds their right parts:
//
//              pivot v
//     window 0 [a b c d]
//     window 1   [b c d|e]
//     window 2     [c d|e f]
//     window 3       [d|e f g]
//
// Nothing is ever subtracted, so a cell outside a window cannot affect it.
#pragma once

#include "cpu/kernels/across/vector_groups.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// The finished chains of long float32 sums. They stay in memory, which leaves the registers to the
/// chains that are running.
template <class Reducer, int U>
struct FinishedChains {
  using V = typename Reducer::V;
  V values[U];
  Total<Reducer> totals[U];

  /// Adds the chains in `values` to the totals, and leaves the new totals in `values`.
  [[gnu::noinline]] void end_chains(bool is_first) {
    for (int u = 0; u < U; ++u) {
      if (is_first) totals[u].clear();
      totals[u].add(values[u]);
      values[u] = totals[u].value();
    }
  }
};

/// The running result of a scan in each vector of a group. With `kHasLongSums`, it may be a long
/// float32 sum.
template <class Reducer, int U, bool kHasLongSums>
class Running {
 public:
  using V = typename Reducer::V;

  NDPOOL_INLINE explicit Running(FinishedChains<Reducer, U>& finished) : finished_(finished) {
    NDPOOL_UNROLL
    for (int u = 0; u < U; ++u) {
      chain_[u] = Reducer::identity();
      if constexpr (kHasLongSums) finished_.values[u] = Reducer::identity();
    }
  }

  template <class Offsets, class Lanes>
  NDPOOL_INLINE void add(const Reducer& reducer, const std::byte* src, const Offsets& offsets,
                         const Lanes& lanes) {
    NDPOOL_UNROLL
    for (int u = 0; u < U; ++u)
      chain_[u] = Reducer::combine(chain_[u], reducer.decode(lanes.load(src + offsets[u])));
    if constexpr (kHasLongSums) {
      if (++taps_ % kChain != 0) [[likely]] {
        return;
      }
      NDPOOL_UNROLL
      for (int u = 0; u < U; ++u) finished_.values[u] = chain_[u];
      finished_.end_chains(taps_ == kChain);
      NDPOOL_UNROLL
      for (V& chain : chain_) chain = Reducer::identity();
    }
  }

  NDPOOL_INLINE V value(int u) const {
    return kHasLongSums ? Reducer::combine(finished_.values[u], chain_[u]) : chain_[u];
  }

 private:
  static constexpr std::uint64_t kChain = 32;
  static_assert(kChain <= kMaxChain);

  V chain_[U];
  FinishedChains<Reducer, U>& finished_;
  std::uint64_t taps_ = 0;
};

template <class Reducer, bool kHasLongSums, class Group, class Lanes>
void scan_group(const PoolArgs& args, const Group group, const Lanes lanes) {
  constexpr int U = Group::kCount;
  const Reducer reducer(args);
  const WindowLoop width = args.width;
  const int64_t step = args.width.step;
  const int64_t period = args.width.period;
  const float divisor = args.divisor;
  const bool divides = Reducer::kSumsFloats && divisor != 0;
  const std::byte* const src = args.src;
  std::byte* const dst = args.dst;
  FinishedChains<Reducer, U> finished;
  const auto last_tap = [&](int64_t x) {
    return width.taps[x].first + (width.taps[x].count - 1) * step;
  };

  for (int64_t lattice = 0; lattice < lesser(period, width.count); ++lattice) {
    for (int64_t first = lattice, end = first; first < width.count; first = end) {
      // An empty window forms a group of its own, in which both scans find nothing to add.
      const int64_t pivot = last_tap(first);
      do {
        end += period;
      } while (end < width.count && width.taps[end].count > 0 && width.taps[end].first <= pivot);

      Running<Reducer, U, kHasLongSums> left(finished);
      for (int64_t x = end - period, at = pivot; x >= first; x -= period) {
        for (const int64_t stop = width.taps[x].first; at >= stop; at -= step) {
          left.add(reducer, src + at * width.src, group.src, lanes);
        }
        NDPOOL_UNROLL
        for (int u = 0; u < U; ++u)
          lanes.store(dst + x * width.dst + group.dst[u], reducer.encode(left.value(u)));
      }
      if (divides) {
        NDPOOL_UNROLL
        for (int u = 0; u < U; ++u) {
          lanes.store(dst + first * width.dst + group.dst[u],
                      finish(reducer, left.value(u), true, divisor));
        }
      }

      Running<Reducer, U, kHasLongSums> right(finished);
      for (int64_t x = first + period, at = pivot + step; x < end; x += period) {
        for (const int64_t stop = last_tap(x); at <= stop; at += step) {
          right.add(reducer, src + at * width.src, group.src, lanes);
        }
        std::byte* const out = dst + x * width.dst;
        const auto whole = [&](int u) NDPOOL_INLINE_LAMBDA {
          return finish(
              reducer,
              Reducer::combine(right.value(u), reducer.decode(lanes.load(out + group.dst[u]))),
              divides, divisor);
        };
        if constexpr (std::is_same_v<Group, AdjacentVectors<U>>) {
          NDPOOL_UNROLL
          for (int u = 0; u < U; ++u) lanes.store(out + group.dst[u], whole(u));
        } else {  // All loads come before any store, as the vectors may overlap.
          typename Reducer::V results[U];
          NDPOOL_UNROLL
          for (int u = 0; u < U; ++u) results[u] = whole(u);
          NDPOOL_UNROLL
          for (int u = 0; u < U; ++u) lanes.store(out + group.dst[u], results[u]);
        }
      }
    }
  }
}

/// Pools the width alone, for reducers that lose nothing when they store. It divides every window
/// by the same number.
template <class Reducer, bool kUnrolls, bool kHasLongSums = Reducer::kSumsFloats>
void scan(const PoolArgs& args) {
  NDPOOL_ASSERT(args.width.taps != nullptr && args.width.step > 0 && args.width.period > 0);
  if constexpr (kHasLongSums && kUnrolls) {
    if (args.width.rule.max_taps <= kMaxChain) return scan<Reducer, true, false>(args);
  }
  constexpr GroupSizes kSizes{
      .adjacent = kUnrolls ? 8 : 0, .scattered = Reducer::side_by_side(4), .partial = 1};
  for_each_vector_group<Reducer, kSizes>(args, 0, [&](const auto& group, const auto& lanes) {
    scan_group<Reducer, kHasLongSums>(args, group, lanes);
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
