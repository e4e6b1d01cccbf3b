// Keys of 32 bits, for elements of 8 or 16 in planes whose indices fit in the rest. The rank and
// the tie-breaker are those of keys.hpp, and the identity is the lowest int32.
#pragma once

#include "cpu/kernels/maps/loop.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

using ShortKeys = Native<std::int32_t>;

template <class T>
struct ShortKey {
  static constexpr int kIndexBits = 32 - 8 * kBytes<Stored<T>>;
  static constexpr std::int32_t kIndexMask = (1 << kIndexBits) - 1;
  // A half float's rank is its magnitude's bits with its sign. Every NaN has the highest.
  static constexpr std::int32_t kNan = 0x7fff;

  /// What the key of an integer is XORed with, to bring an unsigned one into order, or reverse it.
  NDPOOL_INLINE static std::int32_t flips(bool is_min) {
    return (std::is_signed_v<Stored<T>> ? 0 : kLowest<std::int32_t>)^(is_min ? ~kIndexMask : 0);
  }
};

/// Negates the lanes in which `mask` is all ones.
template <class V>
NDPOOL_INLINE V negate_where(V mask, V v) {
  return (v ^ mask) - mask;
}

template <class T>
void to_short_key(const MapArgs& args) {
  using Key = ShortKey<T>;
  const ShortKeys steps = lane_numbers<ShortKeys>() * static_cast<std::int32_t>(args.side_cell);
  const auto flips = splat<ShortKeys>(kIsHalf<T> ? -args.is_min : Key::flips(args.is_min));
  map_cells<StoredVec<T, kLanes<ShortKeys>>>(
      args, [=](auto stored, const Side& side) NDPOOL_INLINE_LAMBDA {
        const ShortKeys inverted = ~side.indices(steps);
        if constexpr (kIsHalf<T>) {
          const auto bits =
              convert<std::int32_t>(bits_as<Vec<std::int16_t, kLanes<ShortKeys>>>(stored));
          const ShortKeys size = bits & Key::kNan;
          const ShortKeys is_nan = size > Key::kNan - T::kNansPerSign;
          const ShortKeys rank =
              is_nan ? splat<ShortKeys>(Key::kNan) : negate_where((bits >> 31) ^ flips, size);
          return rank << Key::kIndexBits | (negate_where(is_nan, inverted) & Key::kIndexMask);
        } else {
          return (widen<T, std::int32_t>(stored) << Key::kIndexBits ^ flips) |
                 (inverted & Key::kIndexMask);
        }
      });
}

template <class T>
void short_key_value(const MapArgs& args) {
  using Key = ShortKey<T>;
  const auto flips = splat<ShortKeys>(kIsHalf<T> ? -args.is_min : Key::flips(args.is_min));
  map_cells<ShortKeys>(args, [=](ShortKeys keys, const Side&) NDPOOL_INLINE_LAMBDA {
    if constexpr (kIsHalf<T>) {
      const auto loser = splat<ShortKeys>(T::kNansPerSign - Key::kNan);
      const ShortKeys rank =
          negate_where(flips, fast_extreme<true>(keys >> Key::kIndexBits, loser));
      return convert<std::uint16_t>(rank < 0 ? 0x8000 - rank : rank);
    } else {
      const ShortKeys value = (keys ^ flips) >> Key::kIndexBits;
      // The identity of a min has every bit set.
      return convert<Stored<T>>(std::is_same_v<T, Bool> ? value & 1 : value);
    }
  });
}

template <class Index>
void short_key_index(const MapArgs& args) {
  using Step = Vec<std::int32_t, kLanes<Native<Index>>>;
  const auto mask = static_cast<std::int32_t>(args.constants.mask);
  const auto last_number = static_cast<std::int32_t>(args.constants.first - 1);
  map_cells<Step>(args, [=](Step keys, const Side&) NDPOOL_INLINE_LAMBDA {
    return convert<Index>((negate_where<Step>(keys <= last_number, keys & mask) & mask) - 1);
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
