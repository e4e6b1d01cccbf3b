// Turns indices into tap numbers and back. cpu/jobs/tap_numbers.hpp says what those are.
#include "cpu/assert.hpp"
#include "cpu/kernels/common/elements.hpp"
#include "cpu/kernels/tables/exports.hpp"

namespace ndpool::cpu::NDPOOL_ISA {
namespace {

using Distances = Native<std::int32_t>;
/// The spare lanes at the end of a row hold anything, so their arithmetic must be allowed to wrap.
using WrappingLanes = Native<std::uint32_t>;
using TapBytes = Vec<std::uint8_t, kLanes<Distances>>;

/// Splits a number into one digit for each axis by one list of pitches, and adds the digits up by
/// another list. `kAxes` is the number of axes, or 0 to take it from the arguments.
template <int kAxes>
class Repitch {
 public:
  Repitch(const std::int32_t* from, const std::int32_t* to, int axes) : axes_(axes) {
    for (int axis = 0; axis < count(); ++axis) {
      from_[axis] = splat<WrappingLanes>(from[axis]);
      to_[axis] = splat<WrappingLanes>(to[axis]);
      reciprocals_[axis] = splat<Native<float>>(1 / static_cast<float>(from[axis]));
    }
    is_innermost_plain_ = count() > 0 && from[count() - 1] == 1 && to[count() - 1] == 1;
  }

  NDPOOL_INLINE WrappingLanes operator()(WrappingLanes rest) const {
    WrappingLanes sum{};
    const int axes = count();
#pragma GCC unroll 2
    for (int axis = 0; axis < axes; ++axis) {
      if (axis == axes - 1 && is_innermost_plain_) return sum + rest;
      // A digit is below 255, so the rounded quotient is the digit or one more.
      const auto quotient = convert<float>(bits_as<Distances>(rest)) * reciprocals_[axis];
      const WrappingLanes rounded = bits_as<WrappingLanes>(quotient + 0x1.8p23F) & 0x1ff;
      rest -= rounded * from_[axis];
      const auto is_over = bits_as<WrappingLanes>(bits_as<Distances>(rest) >> 31);
      rest += from_[axis] & is_over;
      sum += (rounded + is_over) * to_[axis];
    }
    return sum;
  }

 private:
  [[nodiscard]] NDPOOL_INLINE int count() const { return kAxes > 0 ? kAxes : axes_; }

  static constexpr int kCapacity = kAxes > 0 ? kAxes : kMaxTapAxes;
  int axes_;
  bool is_innermost_plain_;
  WrappingLanes from_[kCapacity];
  WrappingLanes to_[kCapacity];
  Native<float> reciprocals_[kCapacity];
};

template <bool kToNumbers, int kAxes>
void convert_rows(const TapNumberArgs& given) {
  const TapNumberArgs args = given;
  const Repitch<kAxes> repitch(kToNumbers ? args.index_pitch : args.number_pitch,
                               kToNumbers ? args.number_pitch : args.index_pitch, args.axes);
  const auto* cell_starts = reinterpret_cast<const std::byte*>(args.cell_starts);
  for (int64_t row = 0; row < args.rows; ++row) {
    std::byte* indices = args.indices + row * args.cells * kBytes<std::int32_t>;
    std::byte* numbers = args.numbers + row * args.cells;
    const auto row_start = splat<WrappingLanes>(args.row_starts[row]);
    for (int64_t cell = 0; cell < args.cells; cell += kLanes<Distances>) {
      const int64_t at = cell * kBytes<std::int32_t>;
      const WrappingLanes start = row_start + load<WrappingLanes>(cell_starts + at);
      // An index of -1 and `kNoTap` both have all their bits set.
      if constexpr (kToNumbers) {
        const auto index = load<Distances>(indices + at);
        const auto number = bits_as<Distances>(repitch(bits_as<WrappingLanes>(index) - start));
        store(numbers + cell, convert<std::uint8_t>((number | index >> 31) & kNoTap));
      } else {
        const Distances number = convert<std::int32_t>(load<TapBytes>(numbers + cell));
        const auto index = bits_as<Distances>(start + repitch(bits_as<WrappingLanes>(number)));
        store(indices + at, index | (number == kNoTap));
      }
    }
  }
}

template <bool kToNumbers>
void convert_taps(const TapNumberArgs& args) {
  NDPOOL_ASSERT(args.axes >= 0 && args.axes <= kMaxTapAxes);
  (args.axes == 2 ? convert_rows<kToNumbers, 2> : convert_rows<kToNumbers, 0>)(args);
}

}  // namespace

void to_tap_numbers(const TapNumberArgs& args) { convert_taps<true>(args); }
void from_tap_numbers(const TapNumberArgs& args) { convert_taps<false>(args); }

}  // namespace ndpool::cpu::NDPOOL_ISA
