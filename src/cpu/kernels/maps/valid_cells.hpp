// Maps that skip missing cells and count the rest. They see elements as unsigned integers, so one
// of each serves all the types of a size, and a NaN raises no floating-point flag.
#pragma once

#include "cpu/kernels/common/accumulators.hpp"
#include "cpu/kernels/maps/loop.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// All ones in the lanes that are missing: see `MapConstants`.
template <class V>
NDPOOL_INLINE auto missing_lanes(V bits, const MapConstants& test) {
  using Bits = LaneOf<V>;
  const V distance = (bits & static_cast<Bits>(test.mask)) - static_cast<Bits>(test.first);
  return bits_as<Vec<std::make_signed_t<Bits>, kLanes<V>>>(distance <
                                                           static_cast<Bits>(test.count));
}

/// `Word` is the signed integer as wide as `Flag`.
template <class Bits, class Flag, class Word>
void to_validity(const MapArgs& args) {
  constexpr int kCells = kCellsPerStep<Bits, Flag>;
  map_cells<Vec<Bits, kCells>>(
      args, [test = args.constants](auto bits, const Side&) NDPOOL_INLINE_LAMBDA {
        const auto ones = bits_as<Vec<Word, kCells>>(splat<Vec<Flag, kCells>>(1));
        return ones & ~convert<Word>(missing_lanes(bits, test));
      });
}

template <class Bits>
void replace_missing(const MapArgs& args) {
  const auto replacement = splat<Native<Bits>>(static_cast<Bits>(args.constants.replacement[0]));
  map_cells<Native<Bits>>(args,
                          [=, test = args.constants](auto bits, const Side&) NDPOOL_INLINE_LAMBDA {
                            return missing_lanes(bits, test) != 0 ? replacement : bits;
                          });
}

template <class Bits>
void mark_missing(const MapArgs& args) {
  using V = Native<Bits>;
  const auto mark = splat<V>(static_cast<Bits>(args.constants.replacement[0]));
  const MapConstants test = args.constants;
  V clashes{};
  map_cells<V>(args, [&](V bits, const Side&) NDPOOL_INLINE_LAMBDA {
    const auto is_missing = missing_lanes(bits, test) != 0;
    clashes |= bits_as<V>((bits == mark) & ~is_missing);
    return is_missing ? mark : bits;
  });
  const auto words = bits_as<Native<std::uint64_t>>(clashes);
  std::uint64_t any = 0;
  for (int lane = 0; lane < kLanes<Native<std::uint64_t>>; ++lane) any |= words[lane];
  if (any == 0) return;
  // Arithmetic raises the flag where `FloatScope` looks for it. On Windows, `feraiseexcept` raises
  // that of the x87 unit instead.
  const volatile float zero = 0;
  [[maybe_unused]] const volatile float nan = zero * kHighest<float>;
}

/// A cell has `kCellLanes` lanes.
template <class Bits, int kCellLanes>
void keep_valid(const MapArgs& given) {
  using V = Native<Bits>;
  constexpr int kCells = kLanes<V> / kCellLanes;
  const std::uint64_t* const words = given.constants.replacement;
  auto replacement = splat<V>(static_cast<Bits>(words[0]));
  if constexpr (kCellLanes == 2) replacement = make_pairs(replacement, splat<V>(words[1]));
  MapArgs args = given;
  for (int component = 0; component < given.constants.components; ++component) {
    args.src = given.src + component * given.src_component_stride;
    args.dst = given.dst + component * given.dst_component_stride;
    map_cells<V, kCells>(args, [=](V cells, const Side& side) NDPOOL_INLINE_LAMBDA {
      const auto is_valid = convert<Bits>(side.values<Vec<std::uint8_t, kCells>>());
      if constexpr (kCellLanes == 2) {
        return duplicate_lanes(is_valid) != 0 ? cells : replacement;
      } else {
        return is_valid != 0 ? cells : replacement;
      }
    });
  }
}

template <class Count>
void has_enough(const MapArgs& args) {
  using Words = Native<std::conditional_t<sizeof(Count) == 4, std::int32_t, int64_t>>;
  map_cells<Native<Count>>(args, [least = static_cast<Count>(args.parameter)](
                                     auto counts, const Side&) NDPOOL_INLINE_LAMBDA {
    return convert<std::int8_t>(bits_as<Words>(counts >= least) & 1);
  });
}

template <class Count, class Divisor>
void count_as(const MapArgs& args) {
  using Counts = Vec<Count, kCellsPerStep<Count, Divisor>>;
  map_cells<Counts>(args, [](Counts counts, const Side&) NDPOOL_INLINE_LAMBDA {
    return convert<Divisor>(counts < 1 ? splat<Counts>(1) : counts);
  });
}

/// What a window of a sum or an average passes to each of its valid cells.
template <bool kAverages>
void linear_weight(const MapArgs& args) {
  map_cells<Doubles>(args, [least = greater(args.parameter, 1.0)](
                               Doubles counts, const Side& side) NDPOOL_INLINE_LAMBDA {
    const auto gradient = side.values<Doubles>();
    return counts >= least ? (kAverages ? gradient / counts : gradient) : Doubles{};
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
