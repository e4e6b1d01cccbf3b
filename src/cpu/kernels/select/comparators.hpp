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
  if constexpr (sizeof(LaneOf<V>) == 8 && kVectorBytes < 64) {  // These have no min or max.
    const V swaps = a > b;
    low = choose(swaps, b, a);
    high = choose(swaps, a, b);
  } else {
    low = a < b ? a : b;
    high = a > b ? a : b;
  }
}

template <class V, int N>
NDPOOL_INLINE void sort_by(const Comparators& network, V (&v)[N]) {
  V wires[N];
  NDPOOL_UNROLL
  for (int i = 0; i < N; ++i) wires[i] = v[i];
  NDPOOL_UNROLL
  for (int i = 0; i < network.count; ++i) exchange(wires[network.low[i]], wires[network.high[i]]);
  NDPOOL_UNROLL
  for (int i = 0; i < N; ++i) v[i] = wires[network.result.at[i]];
}

/// Sorts `v`, and stores it in consecutive slots.
template <class V, int N>
NDPOOL_INLINE void sort_into(const Comparators& network, V (&v)[N], std::byte* out) {
  sort_by(network, v);
  NDPOOL_UNROLL
  for (int i = 0; i < N; ++i) store(out + i * kSlotBytes, v[i]);
}

}  // namespace ndpool::cpu::NDPOOL_ISA
