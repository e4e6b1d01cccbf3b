// Batcher's odd-even networks for lists that fit the registers, generated at compile time.
// cpu/select/network.cpp applies the same rule to longer lists.
#pragma once

#include "cpu/kernels/simd/bits.hpp"
#include "cpu/select_api.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

inline constexpr int kMostWires = 25;

/// Numbers of registers, in the order of the keys that they hold.
struct Wires {
  int count = 0;
  int at[kMostWires] = {};

  static constexpr Wires range(int first, int end) {
    Wires wires;
    while (first < end) wires.push(first++);
    return wires;
  }
  constexpr void push(int wire) { at[count++] = wire; }
  [[nodiscard]] constexpr Wires every_other(int first) const {
    Wires wires;
    for (int i = first; i < count; i += 2) wires.push(at[i]);
    return wires;
  }
};

struct Comparators {
  int count = 0;
  int low[2 * kMostWires] = {};
  int high[2 * kMostWires] = {};
  /// Where the sorted keys end up.
  Wires result;

  static constexpr Comparators to_sort(int length) {
    Comparators network;
    network.result = network.sort(0, length);
    return network;
  }
  static constexpr Comparators to_merge(int first, int second) {
    Comparators network;
    network.result = network.merge(Wires::range(0, first), Wires::range(first, first + second));
    return network;
  }

  constexpr void compare(int a, int b, Wires& out) {
    out.push(low[count] = a);
    out.push(high[count++] = b);
  }

  constexpr Wires merge(const Wires& a, const Wires& b) {
    if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
    Wires out;
    if (a.count + b.count == 2) {
      compare(a.at[0], b.at[0], out);
      return out;
    }
    const Wires even = merge(a.every_other(0), b.every_other(0));
    const Wires odd = merge(a.every_other(1), b.every_other(1));
    out.push(even.at[0]);
    int i = 0;
    for (; i < odd.count && i + 1 < even.count; ++i) compare(odd.at[i], even.at[i + 1], out);
    if (i < odd.count) out.push(odd.at[i]);
    if (i + 1 < even.count) out.push(even.at[i + 1]);
    return out;
  }

  constexpr Wires sort(int first, int end) {
    if (end - first == 1) return Wires::range(first, end);
    const Wires left = sort(first, (first + end) / 2);
    return merge(left, sort((first + end) / 2, end));
  }
};

/// Leaves the lesser of each lane in `low`, and the greater in `high`.
template <class V>
NDPOOL_INLINE void exchange(V& low, V& high) {
  const V a = low;
  const V b = high;
  if constexpr (std::is_same_v<LaneOf<V>, int64_t> && sizeof(V) == 32) {  // AVX2 has no min or max.
    const V swaps = a > b;
    low = choose(swaps, b, a);
    high = choose(swaps, a, b);
  } else {
    low = fast_extreme<false>(a, b);
    high = fast_extreme<true>(a, b);
  }
}

/// For `kSecond` of 0 it sorts, and otherwise it merges two lists of these lengths.
template <int kFirst, int kSecond>
inline constexpr Comparators kNetwork = kSecond == 0 ? Comparators::to_sort(kFirst)
                                                     : Comparators::to_merge(kFirst, kSecond);

// Packs compile much faster than loops that must be unrolled before their indices are constant.
template <const Comparators& kRule, class V, int... kStep, int... kRank>
NDPOOL_INLINE void run_network(V* v, std::integer_sequence<int, kStep...> /*steps*/,
                               std::integer_sequence<int, kRank...> /*ranks*/) {
  (exchange(v[std::integral_constant<int, kRule.low[kStep]>::value],
            v[std::integral_constant<int, kRule.high[kStep]>::value]),
   ...);
  const V sorted[] = {v[std::integral_constant<int, kRule.result.at[kRank]>::value]...};
  ((v[kRank] = sorted[kRank]), ...);
}

/// Sorts `v`. With `kFirst`, its first so many keys and the rest are each sorted already.
template <int kFirst = 0, class V, int N>
NDPOOL_INLINE void sort_vectors(V (&v)[N]) {
  constexpr int kSecond = kFirst == 0 ? 0 : N - kFirst;
  run_network<kNetwork<N - kSecond, kSecond>>(
      v, std::make_integer_sequence<int, kNetwork<N - kSecond, kSecond>.count>{},
      std::make_integer_sequence<int, N>{});
}

/// The same, and stores them in consecutive slots.
template <int kFirst = 0, class V, int N>
NDPOOL_INLINE void sort_into(V (&v)[N], std::byte* out) {
  sort_vectors<kFirst>(v);
  NDPOOL_UNROLL
  for (int i = 0; i < N; ++i) store(out + i * kSlotBytes, v[i]);
}

}  // namespace ndpool::cpu::NDPOOL_ISA
