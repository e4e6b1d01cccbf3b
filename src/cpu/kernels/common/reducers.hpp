// A reducer is an accumulator together with the form that its cells have in memory. It is the
// template argument of the pooling kernels. `Raw` is a vector as it is stored, and `V` the same
// vector as it is combined. A kernel makes its reducer from its arguments, and keeps it in a local
// variable, where no store can alias it.
#pragma once

#include "cpu/assert.hpp"
#include "cpu/kernel_api.hpp"
#include "cpu/kernels/common/accumulators.hpp"
#include "cpu/kernels/common/byte_divider.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

template <class Accumulate, class RawVector>
struct ReducerBase : Accumulate {
  using Raw = RawVector;
  static constexpr int kComponents = kComponentsOf<Raw>;
  static constexpr int kCells = kLanes<Raw> / Accumulate::kCellLanes;
  static constexpr int kCellBytes = kBytes<Raw> / kCells;

  ReducerBase() = default;
  NDPOOL_INLINE explicit ReducerBase(const PoolArgs& /*args*/) {}
  NDPOOL_INLINE explicit ReducerBase(const SlideArgs& /*args*/) {}

  NDPOOL_INLINE static WholeOf<Raw> whole(int64_t component_stride) {
    return Access<Raw>::whole(component_stride);
  }
  NDPOOL_INLINE static PartOf<Raw> part(int64_t cells, int64_t component_stride = 0) {
    return Access<Raw>::part(cells * Accumulate::kCellLanes, component_stride);
  }

  /// How many vectors to reduce side by side, where a kernel would like `wanted`. Several
  /// components fill the registers, and hide each other's latency.
  static constexpr int side_by_side(int wanted) { return kComponents > 1 ? 1 : wanted; }
};

/// Memory holds the accumulator's own cells.
template <class Accumulate>
struct Plain : ReducerBase<Accumulate, typename Accumulate::V> {
  using V = typename Accumulate::V;
  using Plain::ReducerBase::ReducerBase;
  NDPOOL_INLINE static V decode(V raw) { return raw; }
  NDPOOL_INLINE static V encode(V v) { return v; }
};

/// Memory holds the cells of a max with some bits flipped: see `CellOrder`.
template <class Accumulate>
class Flipped : public ReducerBase<Accumulate, typename Accumulate::V> {
 public:
  using V = typename Accumulate::V;
  NDPOOL_INLINE explicit Flipped(const PoolArgs& args) : flips_(splat<Bits>(args.order.flips)) {}
  NDPOOL_INLINE explicit Flipped(const SlideArgs& args) : flips_(splat<Bits>(args.order.flips)) {}
  NDPOOL_INLINE V decode(V raw) const { return bits_as<V>(bits_as<Bits>(raw) ^ flips_); }
  NDPOOL_INLINE V encode(V v) const { return decode(v); }

 private:
  using Bits = Native<std::uint64_t>;
  Bits flips_;
};

/// Narrow elements, summed as float32.
template <class T>
struct WidenedSum : ReducerBase<Add<float>, Vec<Stored<T>, kLanes<Floats>>> {
  using Raw = typename WidenedSum::ReducerBase::Raw;
  using WidenedSum::ReducerBase::ReducerBase;
  NDPOOL_INLINE static Native<float> decode(Raw raw) { return widen<T, float>(raw); }
  NDPOOL_INLINE static Raw encode(Native<float> v) { return narrow<T>(v); }
};

/// The average of bytes, summed in 16-bit lanes. The call's `divisor` is that of every window.
template <class T>
class MeanOfBytes : public ReducerBase<Add<std::uint16_t>, typename ByteDivider<T>::Bytes> {
 public:
  using V = typename ByteDivider<T>::Sums;
  using Raw = typename ByteDivider<T>::Bytes;
  NDPOOL_INLINE explicit MeanOfBytes(const PoolArgs& args)
      : divide_(static_cast<int>(args.divisor)) {}
  NDPOOL_INLINE static V decode(Raw raw) { return convert<std::uint16_t>(raw); }
  NDPOOL_INLINE Raw encode(V sums) const { return divide_(sums); }

 private:
  ByteDivider<T> divide_;
};

/// The max or the min of half floats, at their own width.
class HalfExtreme : public ReducerBase<Max<std::int16_t>, HalfOrder::Order> {
 public:
  NDPOOL_INLINE explicit HalfExtreme(const PoolArgs& args) : order_(args.order) {}
  NDPOOL_INLINE explicit HalfExtreme(const SlideArgs& args) : order_(args.order) {}
  NDPOOL_INLINE V decode(Raw raw) const { return order_.from_bits(bits_as<HalfOrder::Bits>(raw)); }
  NDPOOL_INLINE Raw encode(V v) const { return bits_as<Raw>(order_.to_bits(v)); }

 private:
  HalfOrder order_;
};

/// The average of the float32 cells that are not NaN.
struct MeanOfNumbers : ReducerBase<SumAndCount, Floats> {
  using Bits = Native<std::int32_t>;
  using ReducerBase::ReducerBase;
  NDPOOL_INLINE static V decode(Raw raw) {
    const auto is_valid = bits_as<Bits>(is_number(raw));
    return {{bits_as<Floats>(bits_as<Bits>(raw) & is_valid),
             bits_as<Floats>(bits_as<Bits>(splat<Floats>(1)) & is_valid)}};
  }
  NDPOOL_INLINE static Raw encode(const V& v) {
    // Every sum starts from +0, so that kernels agree on the sign of a zero.
    return v.v[1] > 0 ? (v.v[0] + 0) / v.v[1] : splat<Floats>(kNaN);
  }
};

/// A result ready to store. A true division, not a reciprocal, so that exact averages come out
/// exact and ties round as they should.
template <class Reducer, class Divisor>
NDPOOL_INLINE typename Reducer::Raw finish(const Reducer& reducer, typename Reducer::V v,
                                           bool divides, Divisor divisor) {
  if constexpr (Reducer::kSumsFloats) {
    if (divides) v /= divisor;
  }
  return reducer.encode(v);
}

/// One round of a reduction across lanes, which halves the number of vectors.
template <class Reducer, class V>
NDPOOL_INLINE V pair_up(V a, V b) {
  return combine_pairs<Reducer::kCellLanes>(
      a, b, [](V x, V y) NDPOOL_INLINE_LAMBDA { return Reducer::combine(x, y); });
}

/// Combines many chains of at most `kMaxChain` taps. Float32 sums are kept in double.
template <class Reducer, bool = Reducer::kSumsFloats>
struct Total {
  using V = typename Reducer::V;
  V sum;

  NDPOOL_INLINE void clear() { sum = Reducer::identity(); }
  NDPOOL_INLINE void add(V chain) { sum = Reducer::combine(sum, chain); }
  NDPOOL_INLINE V value() const { return sum; }
};

template <class Reducer>
struct Total<Reducer, true> {
  using V = Native<float>;
  Doubles lower;
  Doubles upper;

  NDPOOL_INLINE void clear() { lower = upper = Doubles{}; }
  NDPOOL_INLINE void add(V chain) {
    lower += convert<double>(lower_half(chain));
    upper += convert<double>(upper_half(chain));
  }
  NDPOOL_INLINE V value() const { return join(convert<float>(lower), convert<float>(upper)); }
};

}  // namespace ndpool::cpu::NDPOOL_ISA
