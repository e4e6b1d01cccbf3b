// A value of several components, as one vector for each. In memory the components lie in separate
// arrays, a fixed stride apart:
//
//     component 0   [a0 b0 c0 d0] e0 f0 ...
//     component 1   [a1 b1 c1 d1] e1 f1 ...     one stride further on
//
// The loads, stores and shuffles here have the interface of those for one vector, so the general
// kernels serve both.
#pragma once

#include "cpu/kernels/simd/partial.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

template <class V, int N>
struct Components {
  V v[N];

  /// The value whose component i is `make(i)`.
  template <class Make>
  NDPOOL_INLINE static Components each(Make make) {
    Components result;
    NDPOOL_UNROLL
    for (int i = 0; i < N; ++i) result.v[i] = make(i);
    return result;
  }
};

template <class V>
inline constexpr int kComponentsOf = 1;
template <class V, int N>
inline constexpr int kComponentsOf<Components<V, N>> = N;

// A step along a row covers one vector of each array.
template <class V, int N>
inline constexpr int kBytes<Components<V, N>> = kBytes<V>;
template <class V, int N>
inline constexpr int kLanes<Components<V, N>> = kLanes<V>;

/// Applies `Lanes`, which is `Whole<V>` or `Part<V>`, to every component.
template <class Lanes, class V, int N>
struct ComponentLanes {
  using Value = Components<V, N>;
  Lanes lanes;
  int64_t stride;

  NDPOOL_INLINE Value load(const std::byte* from) const {
    return Value::each([&](int i) NDPOOL_INLINE_LAMBDA { return lanes.load(from + i * stride); });
  }
  NDPOOL_INLINE void store(std::byte* to, const Value& value) const {
    NDPOOL_UNROLL
    for (int i = 0; i < N; ++i) lanes.store(to + i * stride, value.v[i]);
  }
  NDPOOL_INLINE Value select(const Value& inside, const Value& outside) const {
    return Value::each(
        [&](int i) NDPOOL_INLINE_LAMBDA { return lanes.select(inside.v[i], outside.v[i]); });
  }
};

/// Makes the objects that load and store all the lanes of a V, or its first `count`.
template <class V>
struct Access {
  NDPOOL_INLINE static Whole<V> whole(int64_t /*component_stride*/) { return {}; }
  NDPOOL_INLINE static Part<V> part(int64_t count, int64_t /*component_stride*/) {
    return Part<V>(count);
  }
};

template <class V, int N>
struct Access<Components<V, N>> {
  NDPOOL_INLINE static ComponentLanes<Whole<V>, V, N> whole(int64_t component_stride) {
    return {{}, component_stride};
  }
  NDPOOL_INLINE static ComponentLanes<Part<V>, V, N> part(int64_t count, int64_t component_stride) {
    return {Part<V>(count), component_stride};
  }
};

template <class V>
using WholeOf = decltype(Access<V>::whole(0));
template <class V>
using PartOf = decltype(Access<V>::part(0, 0));

template <int kShift, class V, int N>
NDPOOL_INLINE Components<V, N> shift(const Components<V, N>& a, const Components<V, N>& b) {
  return Components<V, N>::each([&](int i)
                                    NDPOOL_INLINE_LAMBDA { return shift<kShift>(a.v[i], b.v[i]); });
}

template <int S, int P, class V, int N>
NDPOOL_INLINE Components<V, N> phase(const Components<V, N>* values) {
  return Components<V, N>::each([&](int i) NDPOOL_INLINE_LAMBDA {
    V component[S];
    NDPOOL_UNROLL
    for (int j = 0; j < S; ++j) component[j] = values[j].v[i];
    return phase<S, P>(component);
  });
}

template <int G, class V, int N, class Combine>
NDPOOL_INLINE Components<V, N> combine_pairs(Components<V, N> a, Components<V, N> b,
                                             Combine combine) {
  using Value = Components<V, N>;
  return combine(
      Value::each([&](int i) NDPOOL_INLINE_LAMBDA { return alternate<0, G>(a.v[i], b.v[i]); }),
      Value::each([&](int i) NDPOOL_INLINE_LAMBDA { return alternate<1, G>(a.v[i], b.v[i]); }));
}

}  // namespace ndpool::cpu::NDPOOL_ISA
