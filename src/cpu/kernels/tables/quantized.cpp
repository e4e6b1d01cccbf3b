// Quantised averages that subtract the zero point as they load, and requantise as they store.
#include "cpu/kernels/simd/scale.hpp"
#include "cpu/kernels/tables/instantiate.hpp"

namespace ndpool::cpu::NDPOOL_ISA {
namespace {

/// Sums in 16-bit lanes. The multiplier includes the divisor, which is that of every window.
template <class T>
class QuantizedInShorts : public ReducerBase<Add<std::uint16_t>, typename ShortsToBytes<T>::Bytes> {
 public:
  using V = Native<std::uint16_t>;
  using Raw = typename ShortsToBytes<T>::Bytes;
  NDPOOL_INLINE explicit QuantizedInShorts(const PoolArgs& args)
      : minus_zero_point_(splat<V>(-args.requantization.zero_point)),
        to_bytes_(args.requantization.multiplier, args.requantization.output_zero_point) {}
  NDPOOL_INLINE V decode(Raw raw) const { return convert<std::uint16_t>(raw) + minus_zero_point_; }
  NDPOOL_INLINE Raw encode(V sums) const { return to_bytes_(bits_as<Native<std::int16_t>>(sums)); }

 private:
  V minus_zero_point_;
  ShortsToBytes<T> to_bytes_;
};

/// Sums in float32, which the kernel divides before it encodes them. It has no kernels for
/// patterns, since `strips` would take the zeros of a partial load for cells that add nothing.
template <class T>
class QuantizedInFloats : public ReducerBase<Add<float>, Vec<T, kLanes<Floats>>> {
 public:
  using Raw = Vec<T, kLanes<Floats>>;
  NDPOOL_INLINE explicit QuantizedInFloats(const PoolArgs& args)
      : zero_point_(splat<Native<std::int32_t>>(args.requantization.zero_point)),
        to_bytes_(static_cast<float>(args.requantization.ratio),
                  args.requantization.output_zero_point, args.requantization.rounds_away) {}
  NDPOOL_INLINE Floats decode(Raw raw) const {
    return convert<float>(convert<std::int32_t>(raw) - zero_point_);
  }
  NDPOOL_INLINE Raw encode(Floats means) const { return to_bytes_(means); }

 private:
  Native<std::int32_t> zero_point_;
  FloatsToBytes<T> to_bytes_;
};

}  // namespace

const KernelSet* quantized_in_i16_kernels(bool is_signed) {
  if (is_signed)
    return only_if<kNeeds<Accumulator::quantized_int8_in_i16>>(
        &kFusedSet<QuantizedInShorts<std::int8_t>, kCommonPatterns>);
  return only_if<kNeeds<Accumulator::quantized_uint8_in_i16>>(
      &kFusedSet<QuantizedInShorts<std::uint8_t>, kCommonPatterns>);
}

const KernelSet* quantized_in_f32_kernels(bool is_signed) {
  if (is_signed)
    return only_if<kNeeds<Accumulator::quantized_int8_in_f32>>(
        &kFusedSet<QuantizedInFloats<std::int8_t>>);
  return only_if<kNeeds<Accumulator::quantized_uint8_in_f32>>(
      &kFusedSet<QuantizedInFloats<std::uint8_t>>);
}

}  // namespace ndpool::cpu::NDPOOL_ISA
