// The accumulators of the patch kernels. Each works on all the lanes of one access at once:
//
//   prepare(bits)              what was loaded, as a `Value`
//   mark(value, axis, tap)     adds what depends on where along an axis the value was read
//   combine(earlier, later)    in the order of their positions
//   identity()                 a later operand that changes nothing
//
// Bytes of both signs share the kernels for uint8, through `PatchArgs::flip`.
#pragma once

#include "cuda/kernels/patch/shapes.hpp"
#include "cuda/kernels/patch/windows.hpp"

namespace ndpool::cuda {

template <DType kType, int kCount>
class LanesBase {
 public:
  using Type = Element<kType>;
  static constexpr int kLanes = kCount;
  static constexpr int kSize = sizeof(typename Type::Stored);
  using Bits = Packet<kCount * kSize>;
  using Floats = float[kCount];

  NDPOOL_HOST_DEVICE explicit LanesBase(const PatchArgs& args) : flip_(args.flip) {}

  static NDPOOL_HOST_DEVICE void widen(const Bits& bits, Floats& floats) {
    NDPOOL_DEVICE_UNROLL
    for (int lane = 0; lane < kCount; ++lane) floats[lane] = Type::widen(bits.element(lane, kSize));
  }

  static NDPOOL_HOST_DEVICE Bits narrow(const Floats& floats) {
    Bits bits{};
    NDPOOL_DEVICE_UNROLL
    for (int lane = 0; lane < kCount; ++lane) {
      if constexpr (kSize == 2) {
        // The instruction that converts two halves is quicker than the one that converts one.
        if (lane % 2 == 1) continue;
        bits.words[lane / 2] = Type::narrow_pair(floats[lane], kCount > 1 ? floats[lane + 1] : 0);
      } else {
        bits.words[lane * kSize / 4] |= Type::narrow(floats[lane]) << lane * kSize % 4 * 8;
      }
    }
    return bits;
  }

 protected:
  [[nodiscard]] NDPOOL_HOST_DEVICE Bits flipped(Bits bits) const {
    NDPOOL_DEVICE_UNROLL
    for (uint32_t& word : bits.words) word ^= flip_;
    return bits;
  }

  uint32_t flip_;
};

/// Max and min, which compare the elements as they are packed.
template <DType kType, int kCount>
class MaxLanes : public LanesBase<kType, kCount> {
  using Base = LanesBase<kType, kCount>;

 public:
  using Value = typename Base::Bits;
  using Base::Base;

  static NDPOOL_HOST_DEVICE Value identity() { return Value::filled(lowest_word(kType)); }
  [[nodiscard]] NDPOOL_HOST_DEVICE Value prepare(const Value& bits) const {
    return this->flipped(bits);
  }
  static NDPOOL_HOST_DEVICE void mark(Value& /*value*/, const PatchAxis& /*axis*/,
                                      PatchTap /*tap*/) {}
  static NDPOOL_HOST_DEVICE Value combine(Value earlier, const Value& later) {
    NDPOOL_DEVICE_UNROLL
    for (int i = 0; i < Value::kWords; ++i) {
      uint32_t& word = earlier.words[i];
      // The device has no instruction for four bytes, so a lone one is quicker as an integer.
      word = kCount * Base::kSize == 1 ? greater(word & 0xFF, later.words[i] & 0xFF)
                                       : Base::Type::packed_max(word, later.words[i]);
    }
    return earlier;
  }
  [[nodiscard]] NDPOOL_HOST_DEVICE Value finish(const Value& value) const {
    return this->flipped(value);
  }
};

/// Sums and averages, in float. With `kWeighs`, each source is divided as it is read.
template <DType kType, int kCount, bool kWeighs>
class TotalLanes : public LanesBase<kType, kCount> {
  using Base = LanesBase<kType, kCount>;

 public:
  using Bits = typename Base::Bits;
  struct Value {
    typename Base::Floats sums;
  };
  using Base::Base;

  static NDPOOL_HOST_DEVICE Value identity() {
    Value value;
    NDPOOL_DEVICE_UNROLL
    for (float& sum : value.sums) sum = 0;
    return value;
  }
  [[nodiscard]] NDPOOL_HOST_DEVICE Value prepare(const Bits& bits) const {
    Value value;
    Base::widen(Base::Type::kIsInteger ? this->flipped(bits) : bits, value.sums);
    if constexpr (Base::Type::kIsInteger) {
      NDPOOL_DEVICE_UNROLL
      for (float& sum : value.sums) sum -= bias();
    }
    return value;
  }
  static NDPOOL_HOST_DEVICE void mark(Value& value, const PatchAxis& /*axis*/, PatchTap tap) {
    NDPOOL_DEVICE_UNROLL
    for (float& sum : value.sums) sum = kWeighs ? sum * tap.weight : sum;
  }
  static NDPOOL_HOST_DEVICE Value combine(Value earlier, const Value& later) {
    NDPOOL_DEVICE_UNROLL
    for (int lane = 0; lane < kCount; ++lane) earlier.sums[lane] += later.sums[lane];
    return earlier;
  }
  /// `value` has been divided.
  [[nodiscard]] NDPOOL_HOST_DEVICE Bits finish(Value value) const {
    if constexpr (Base::Type::kIsInteger) {
      // Adding the bias first could round a quotient onto a half.
      NDPOOL_DEVICE_UNROLL
      for (float& sum : value.sums) sum = (sum + 0x1.8p23F) - (0x1.8p23F - bias());
      return this->flipped(Base::narrow(value.sums));
    } else {
      return Base::narrow(value.sums);
    }
  }

 private:
  /// What flipping adds to a byte: 128 if it is signed.
  [[nodiscard]] NDPOOL_HOST_DEVICE float bias() const { return this->flip_ != 0 ? 128 : 0; }
};

/// Max and min with indices.
template <DType kType, int kCount>
class ArgmaxLanes : public LanesBase<kType, kCount> {
  using Base = LanesBase<kType, kCount>;

 public:
  using Bits = typename Base::Bits;
  struct Value {
    typename Base::Floats maxima;
    int32_t indices[kCount];
  };
  using Base::Base;

  static NDPOOL_HOST_DEVICE Value identity() {
    Value value{};
    NDPOOL_DEVICE_UNROLL
    for (float& largest : value.maxima) largest = -INFINITY;
    return value;
  }
  [[nodiscard]] NDPOOL_HOST_DEVICE Value prepare(const Bits& bits) const {
    Value value{};
    Base::widen(this->flipped(bits), value.maxima);
    return value;
  }
  /// Padding before the array wins a window of nothing but -inf, so it takes the index of the
  /// window's first cell.
  static NDPOOL_HOST_DEVICE void mark(Value& value, const PatchAxis& axis, PatchTap tap) {
    const int32_t position = tap.is_inside ? tap.position : greater(tap.position, 0);
    NDPOOL_DEVICE_UNROLL
    for (int32_t& index : value.indices) index += position * axis.index_pitch;
  }
  /// The first extreme wins a tie, and the last NaN wins among NaNs.
  static NDPOOL_HOST_DEVICE Value combine(Value earlier, const Value& later) {
    NDPOOL_DEVICE_UNROLL
    for (int lane = 0; lane < kCount; ++lane) {
      const float largest = later.maxima[lane];
      const bool wins = (largest > earlier.maxima[lane]) | (largest != largest);
      earlier.maxima[lane] = wins ? largest : earlier.maxima[lane];
      earlier.indices[lane] = wins ? later.indices[lane] : earlier.indices[lane];
    }
    return earlier;
  }
  [[nodiscard]] NDPOOL_HOST_DEVICE Bits finish(const Value& value) const {
    return this->flipped(Base::narrow(value.maxima));
  }
};

/// The gradient of max and min sums too, but chooses its terms itself. See `Patch::route`.
template <PatchAccumulator kAccumulator, DType kType, int kCount>
using LanesOf = std::conditional_t<
    kAccumulator == PatchAccumulator::max, MaxLanes<kType, kCount>,
    std::conditional_t<
        kAccumulator == PatchAccumulator::argmax, ArgmaxLanes<kType, kCount>,
        TotalLanes<kType, kCount, kAccumulator == PatchAccumulator::total_gradient>>>;

}  // namespace ndpool::cuda
