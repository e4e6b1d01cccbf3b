// The maps between elements and order keys, and those that interpolate: see `KeyMap`.
#pragma once

#include "cpu/kernels/maps/valid_cells.hpp"
#include "cpu/select_api.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

template <class T>
struct OrderKeys {
  using Key =
      std::conditional_t<sizeof(Stored<T>) <= 2,
                         std::conditional_t<sizeof(Stored<T>) == 1, std::int8_t, std::int16_t>,
                         std::conditional_t<sizeof(Stored<T>) == 4, std::int32_t, int64_t>>;
  using Bits = std::make_unsigned_t<Key>;
  static constexpr Bits kSign = static_cast<Bits>(kLowest<Key>);

  /// The bits of a float's infinity.
  static constexpr Key infinity() {
    if constexpr (kIsHalf<T>) {
      return kHighest<Key> - T::kNansPerSign;
    } else {
      return __builtin_bit_cast(Key, kHighest<T>);
    }
  }

  /// From a sign and a magnitude to two's complement, or back. Both zeros become 0.
  template <class V, int N = kLanes<V>>
  NDPOOL_INLINE static V negate_magnitudes(V v) {
    return v < 0 ? bits_as<V>(kSign - bits_as<Vec<Bits, N>>(v)) : v;
  }

  template <class V>
  NDPOOL_INLINE static V from_bits(V bits) {
    if constexpr (kIsFloat<T>) {
      return (bits & kHighest<Key>) > infinity() ? splat<V>(kLowest<Key>) : negate_magnitudes(bits);
    } else {
      return std::is_signed_v<T> ? bits : bits ^ kLowest<Key>;
    }
  }

  template <class V, int N = kLanes<V>>
  NDPOOL_INLINE static StoredVec<T, N> element(V keys) {
    if constexpr (kIsFloat<T>) {
      constexpr Key kQuietNan = infinity() | infinity() >> 1;
      return bits_as<StoredVec<T, N>>(keys == kLowest<Key> ? splat<V>(kQuietNan)
                                                           : negate_magnitudes(keys));
    } else {
      return bits_as<StoredVec<T, N>>(from_bits(keys));
    }
  }

  static void to_key(const MapArgs& args) {
    map_cells<Native<Key>>(
        args, [](auto bits, const Side&) NDPOOL_INLINE_LAMBDA { return from_bits(bits); });
  }

  static void to_valid_key(const MapArgs& args) {
    using V = Native<Key>;
    map_cells<V>(args, [test = args.constants](V bits, const Side&) NDPOOL_INLINE_LAMBDA {
      return choose(missing_lanes(bits_as<Native<Bits>>(bits), test), splat<V>(kHighest<Key>),
                    from_bits(bits));
    });
  }

  static void from_key(const MapArgs& args) {
    map_cells<Native<Key>>(
        args, [](auto keys, const Side&) NDPOOL_INLINE_LAMBDA { return element(keys); });
  }

  static void midpoint(const MapArgs& args) {
    using Wide = std::conditional_t<kIsHalf<T>, float, T>;
    constexpr int kCells = kCellsPerStep<T, Wide>;
    using V = Vec<Key, kCells>;
    map_cells<Components<V, 2>, kCells>(args, [](auto keys, const Side&) NDPOOL_INLINE_LAMBDA {
      if constexpr (kIsFloat<T>) {
        const auto a = widen<T, Wide>(element(keys.v[0]));
        const auto b = widen<T, Wide>(element(keys.v[1]));
        constexpr Wide kHalf = 0.5;
        return narrow<T>(magnitude(a + b) < kHighest<Wide> ? (a + b) * kHalf
                                                           : a * kHalf + b * kHalf);
      } else {  // A key is even if its element is, and the upper key is never the lesser.
        const auto a = bits_as<Vec<Bits, kCells>>(keys.v[0]);
        const auto distance = bits_as<Vec<Bits, kCells>>(keys.v[1]) - a;
        const auto floor = a + (distance >> 1);
        return element(bits_as<V>(floor + (floor & distance & 1)));
      }
    });
  }

  /// NumPy's formula, which is monotonic and exact at both ends.
  template <class V>
  NDPOOL_INLINE static V lerp(V a, V b, V share) {
    return share < 0.5 ? a + (b - a) * share : b - (b - a) * (1 - share);
  }

  static void interpolate(const MapArgs& args) {
    using Reals = Native<double>;
    constexpr int kCells = kLanes<Reals>;
    map_cells<Components<Vec<Key, kCells>, 2>, kCells>(
        args, [](auto keys, const Side& side) NDPOOL_INLINE_LAMBDA {
          const Reals a = widen<T, double>(element(keys.v[0]));
          const Reals b = widen<T, double>(element(keys.v[1]));
          const auto share = side.values<Reals>();
          if constexpr (!kIsFloat<T>) return lerp(a, b, share);
          // A weighted sum cannot overflow, and gives the infinity if one end is infinite.
          const Reals extreme = a == b ? a : a * (1 - share) + b * share;
          return b - a < kHighest<double> ? lerp(a, b, share) : extreme;
        });
  }

  /// Values that a narrower type could hold get its result, which is NumPy's. For the rest, float64
  /// would lose digits, so the share is taken as the binary fraction that it is.
  static void interpolate_exactly(const MapArgs& args) {
    using One = Vec<Key, 1>;
    map_cells<Components<One, 2>, 1>(args, [](auto keys, const Side& side) {
      __extension__ using Product = unsigned __int128;
      const T a = element(keys.v[0])[0];
      const T b = element(keys.v[1])[0];
      const auto share = load<double>(side.data + side.offset);
      const auto low = static_cast<double>(a);
      const auto high = static_cast<double>(b);
      if (low >= -0x1p32 && high <= 0x1p32)
        return Vec<T, 1>{static_cast<T>(round_small(Vec<double, 1>{lerp(low, high, share)})[0])};
      if (share < 0x1p-66) return Vec<T, 1>{a};
      const auto bits = bits_as<Bits>(share);
      const int shift = 1075 - static_cast<int>(bits >> 52);
      const Bits mantissa = (bits << 11 | kSign) >> 11;
      const Product scaled = Product{static_cast<Bits>(b) - static_cast<Bits>(a)} * mantissa;
      const Bits is_odd = (static_cast<Bits>(a) + static_cast<Bits>(scaled >> shift)) & 1;
      const Product rounded = (scaled + (Product{1} << (shift - 1)) - 1 + is_odd) >> shift;
      return Vec<T, 1>{static_cast<T>(static_cast<Bits>(a) + static_cast<Bits>(rounded))};
    });
  }
};

template <class Bits>
void to_mark(const MapArgs& args) {
  map_cells<Native<Bits>>(args,
                          [test = args.constants](auto bits, const Side&) NDPOOL_INLINE_LAMBDA {
                            return missing_lanes(bits, test) & kHighest<std::make_signed_t<Bits>>;
                          });
}

inline void to_index(const MapArgs& args) {
  for (int64_t row = 0; row < args.rows.count; ++row) {
    std::byte* const dst = args.dst + row * args.rows.dst;
    const int64_t first = args.side_offset + row * args.side_row;
    for (int64_t i = 0; i < args.cells; ++i)
      store(dst + i * kBytes<int64_t>, first + i * args.side_cell);
  }
}

template <class Count>
void count_is_enough(const MapArgs& args) {
  using Counts = Native<Count>;
  const bool is_reachable = args.parameter < static_cast<double>(kHighest<Count>) + 1;
  const Counts least = splat<Counts>(is_reachable ? static_cast<Count>(args.parameter) : 0);
  const Counts yes = splat<Counts>(is_reachable ? 1 : 0);
  map_cells<Counts>(args, [=](Counts counts, const Side&) NDPOOL_INLINE_LAMBDA {
    return convert<std::uint8_t>(bits_as<Counts>(counts >= least) & yes);
  });
}

/// It must agree with `Quantile::ranks`.
template <class Count>
void upper_share(const MapArgs& args) {
  using Reals = Native<double>;
  map_cells<
      Vec<std::conditional_t<sizeof(Count) >= 4, std::make_signed_t<Count>, Count>, kLanes<Reals>>>(
      args, [q = args.parameter](auto counts, const Side&) NDPOOL_INLINE_LAMBDA {
        const Reals position = (convert<double>(counts) - 1) * q;
        const Reals rest = position - round_small(position);
        return rest < 0 ? rest + 1 : rest;
      });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
