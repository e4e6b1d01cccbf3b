// Small square windows on narrow planes, where `rows` would spend its time on the ends of rows.
// A strip is a few columns of outputs whose taps lie within S vectors. Its masks are the same on
// every row, so the walk down it has nothing to decide, and rows that windows share stay in
// registers. For K = 3 and S = 1, with - for a masked lane:
//
//     rows, reduced  [- 0 1 2]
//     shifted        [0 1 2 -]
//     shifted twice  [1 2 - -]    the first two lanes are outputs 0 and 1
#pragma once

#include "cpu/kernels/common/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// About how much input the strips of a plane work through before any of them moves on.
inline constexpr int kBandBytes = 8 << 10;

/// Which lanes of a strip's vectors are real.
template <class Reducer, int K, int S>
struct Strip {
  using V = typename Reducer::V;
  using Raw = typename Reducer::Raw;
  static constexpr int kOutputs = Reducer::kCells - (K - 1) / S;

  Strip() = default;
  Strip(const WindowLoop& width, int64_t first_output)
      : start(width.rule.start + first_output * S),
        outputs(Reducer::part(lesser<int64_t>(width.count - first_output, kOutputs))) {
    for (int i = 0; i < S; ++i) {
      const int64_t at = start + i * Reducer::kCells;
      inputs[i] = Part<Raw>(-at, width.rule.length - at);
      input_lanes[i] = Part<V>(-at, width.rule.length - at);
    }
  }

  /// Vector i of a row. Padding reads as zero until `pad`.
  NDPOOL_INLINE V read(const Reducer& reducer, const std::byte* row, int i) const {
    return reducer.decode(inputs[i].load(row + start * Reducer::kCellBytes + i * kBytes<Raw>));
  }

  NDPOOL_INLINE V pad(V v, int i) const {
    return Reducer::kSumsFloats ? v : input_lanes[i].select(v, Reducer::identity());
  }

  /// Lane o holds tap J of the strip's output o.
  template <int J>
  NDPOOL_INLINE static V tap(const V* row) {
    const V cells = phase<S, J % S>(row);
    return shift<J / S>(cells, Reducer::identity());
  }

  int64_t start;
  Part<Raw> outputs;
  Part<Raw> inputs[S];
  Part<V> input_lanes[S];
};

template <class Reducer, int K, int S>
NDPOOL_INLINE typename Reducer::V pool_across(const typename Reducer::V* row) {
  using Taps = Strip<Reducer, K, S>;
  if constexpr (K == 2 && S == 2) return pair_up<Reducer>(row[0], row[1]);
  auto result = Reducer::combine(Taps::template tap<0>(row), Taps::template tap<1>(row));
  if constexpr (K == 5) result = Reducer::combine(result, shift<2>(result, Reducer::identity()));
  if constexpr (K > 2) result = Reducer::combine(result, Taps::template tap<K - 1>(row));
  return result;
}

/// One strip of the lines [y, end). `planes` are the windows' taps in depth. Of the S vectors in a
/// row only the first `kLoaded` hold cells. Spare lanes may be stored before `dst_end`.
template <int kLoaded, class Reducer, int K, int S, class Planes>
NDPOOL_INLINE void walk_strip(const PoolArgs& args, const Strip<Reducer, K, S> strip,
                              const std::byte* src, const Planes& planes, std::byte* dst,
                              End dst_end, Floats divisors, int64_t y, int64_t end) {
  using Row = Columns<Reducer, S>;
  const Reducer reducer(args);
  const WindowLoop height = args.height;
  const int64_t length = args.height.rule.length;
  const int64_t ahead = args.prefetch;
  const bool divides = Reducer::kSumsFloats && args.divisor != 0;
  int64_t position = height.rule.start + y * S;
  int64_t offset = position * height.src;

  const auto next_row = [&](bool is_real) NDPOOL_INLINE_LAMBDA {
    Row row;
    row.clear();
    if (is_real) {
      planes.each([&](int64_t tap) NDPOOL_INLINE_LAMBDA {
        const std::byte* plane = src + tap;
        NDPOOL_UNROLL
        for (int i = 0; i < kLoaded; ++i) {
          const auto cells = strip.read(reducer, plane + offset, i);
          row.v[i] = Planes::kIsFixed ? cells : Reducer::combine(row.v[i], cells);
        }
        // Hardware cannot foresee this order, so even data in a cache is worth fetching early.
        constexpr int kRowBytes = kLoaded * kBytes<typename Reducer::Raw>;
        const int64_t at = offset + strip.start * Reducer::kCellBytes;
        if (ahead != 0) {
          prefetch<kRowBytes>(plane, at + ahead);
        } else {
          prefetch<kRowBytes, Cache::first_level>(plane, at + kBandBytes);
        }
      });
    }
    ++position;
    offset += height.src;
    return row;
  };

  Row window[K];
  NDPOOL_UNROLL
  for (int i = S; i < K; ++i) window[i] = next_row(position >= 0 && position < length);

  const auto step = [&](bool is_interior) NDPOOL_INLINE_LAMBDA {
    NDPOOL_UNROLL
    for (int i = 0; i < K; ++i)
      window[i] = i + S < K ? window[i + S] : next_row(is_interior || position < length);
    Row column = window[0];
    NDPOOL_UNROLL
    for (int i = 1; i < K; ++i) column.add(window[i]);
    NDPOOL_UNROLL
    for (int i = 0; i < S; ++i)
      column.v[i] = i < kLoaded ? strip.pad(column.v[i], i) : Reducer::identity();
    const auto raw = finish(reducer, pool_across<Reducer, K, S>(column.v), divides,
                            divides ? divisors * height.divisors[y] : divisors);
    if (kVectorBytes < 64 && dst_end.admits(dst, kBytes<typename Reducer::Raw>)) {
      store(dst, raw);
    } else {
      strip.outputs.store(dst, raw);
    }
    dst += height.dst;
  };
  for (const int64_t whole = lesser(end, y + (length - position) / S); y < whole; ++y) step(true);
  for (; y < end; ++y) step(false);
}

/// Windows of K x K at stride S. The padding above them is at most K - S rows.
template <class Reducer, int K, int S>
void strips(const PoolArgs& given) {
  using Lanes = Strip<Reducer, K, S>;
  const PoolArgs args = given;
  NDPOOL_ASSERT(args.cells == 1 && args.width.count <= kMaxStrips * Lanes::kOutputs);
  NDPOOL_ASSERT(args.width.rule.stride == S && args.height.rule.start >= S - K);
  const bool divides = Reducer::kSumsFloats && args.divisor != 0;
  Lanes masks[kMaxStrips];
  Floats divisors[kMaxStrips];
  int count = 0;
  for (int64_t x = 0; x < args.width.count; x += Lanes::kOutputs, ++count) {
    masks[count] = Lanes(args.width, x);
    const Part<Floats> lanes(args.width.count - x);
    divisors[count] = splat<Floats>(1);
    if (divides) {
      const Floats factors =
          lanes.load(reinterpret_cast<const std::byte*>(args.width.divisors + x));
      divisors[count] = lanes.select(factors, divisors[count]) * args.divisor;
    }
  }

  // Strips take turns on a band of lines, so that memory is still read nearly in order.
  const int64_t band = count == 1 ? args.height.count : kBandBytes / (count * S * S * kVectorBytes);
  const End dense_end = dense_ends<Reducer>(args).dst;
  const bool is_half_empty =
      S == 2 && args.width.rule.length - args.width.rule.start <= Reducer::kCells;
  const auto pool_plane = [&](const std::byte* src, int64_t depth_taps, std::byte* dst,
                              float factor) NDPOOL_INLINE_LAMBDA {
    for (int64_t y = 0; y < args.height.count; y += band) {
      const int64_t end = lesser(y + band, args.height.count);
      for (int i = 0; i < count; ++i) {
        std::byte* first = dst + y * args.height.dst + i * Lanes::kOutputs * Reducer::kCellBytes;
        const Floats divisor = divides ? divisors[i] * factor : divisors[i];
        // The next strip overwrites the spare lanes, or the next line if there is just one strip.
        const bool has_room =
            count == 1 || i * Lanes::kOutputs + Reducer::kCells <= args.width.count;
        const End dst_end = has_room ? dense_end : End();
        if (depth_taps != 1) {
          walk_strip<S>(args, masks[i], src, EvenTaps<0>{args.depth.tap, depth_taps}, first,
                        dst_end, divisor, y, end);
        } else if (is_half_empty) {
          walk_strip<1>(args, masks[i], src, EvenTaps<1>{}, first, dst_end, divisor, y, end);
        } else {
          walk_strip<S>(args, masks[i], src, EvenTaps<1>{}, first, dst_end, divisor, y, end);
        }
      }
    }
  };
  for (int64_t b = 0; b < args.batch.count; ++b) {
    for (int64_t z = 0; z < args.depth.count; ++z) {
      const Taps deep = args.depth.taps[z];
      pool_plane(args.src + b * args.batch.src + deep.first * args.depth.src, deep.count,
                 args.dst + b * args.batch.dst + z * args.depth.dst,
                 divides ? args.depth.divisors[z] : 1);
    }
  }
}

}  // namespace ndpool::cpu::NDPOOL_ISA
