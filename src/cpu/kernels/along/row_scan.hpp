// `scan` along the contiguous axis, for windows at stride 1 that are longer than a vector. A group
// of outputs is cut at the last tap of its first window. A backward scan from there writes their
// left parts to the destination, and a forward scan adds their right parts. Each scan doubles spans
// within a vector, and then adds the total of the vectors before:
//
//     cells      [a  b   c    d   ]
//     span 2     [a  ab  bc   cd  ]
//     span 4     [a  ab  abc  abcd]
//
// Interleaved channels, like a dilation, only put a gap between the lanes that are combined.
#pragma once

#include "cpu/kernels/common/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// A running reduction over every `gap`-th cell of a stream of vectors, in either direction.
template <class Reducer, bool kIsForward>
class LaneScan {
 public:
  using V = typename Reducer::V;

  NDPOOL_INLINE explicit LaneScan(int64_t gap) {
    const auto step = static_cast<int>(gap * kCount / Reducer::kCells);
    const auto lanes = lane_numbers<Lanes>();
    NDPOOL_UNROLL
    for (int i = 0; i < kMostRounds; ++i) {
      rounds_ += step << i < kCount ? 1 : 0;
      const auto distance = static_cast<LaneOf<Lanes>>(lesser(step << i, kCount));
      const Lanes sources = kIsForward ? lanes - distance : lanes + distance;
      sources_[i] = sources & (kCount - 1);
      const int64_t kept = kIsForward ? distance : kCount - distance;
      first_lanes_[i] = Part<Lanes>(kept);
    }
    for (int i = 0, phase = 0; i < kCount; ++i, phase = phase + 1 == step ? 0 : phase + 1) {
      const int last = kCount - step + phase;
      carried_[kIsForward ? i : kCount - 1 - i] = kIsForward ? last : kCount - 1 - last;
    }
  }

  /// `before` is the result for the vector before, or the identity.
  NDPOOL_INLINE V operator()(V before, V cells) const {
    const auto nothing = bits_as<Lanes>(Reducer::identity());
    NDPOOL_UNROLL
    for (int i = 0; i < kMostRounds; ++i) {
      if (i >= rounds_) break;
      const Lanes moved = permute(bits_as<Lanes>(cells), sources_[i]);
      cells =
          Reducer::combine(cells, bits_as<V>(kIsForward ? first_lanes_[i].select(nothing, moved)
                                                        : first_lanes_[i].select(moved, nothing)));
    }
    return Reducer::combine(cells, bits_as<V>(permute(bits_as<Lanes>(before), carried_)));
  }

 private:
  using Lanes = Sources<V>;
  static constexpr int kCount = kLanes<Lanes>;
  static constexpr int kMostRounds = __builtin_ctz(Reducer::kCells);

  int rounds_ = 0;
  Lanes sources_[kMostRounds];
  Part<Lanes> first_lanes_[kMostRounds];
  Lanes carried_{};
};

/// Pools the width alone, for reducers that lose nothing when they store and have masked loads. All
/// windows have the same divisor.
template <class Reducer>
void row_scan(const PoolArgs& args) {
  using V = typename Reducer::V;
  constexpr int64_t kCells = Reducer::kCells;
  NDPOOL_ASSERT(pools_width_alone(args) && has_contiguous_width<Reducer>(args));
  NDPOOL_ASSERT(args.width.step == 1 && args.width.rule.stride == 1 && args.cells < kCells);
  const Reducer reducer(args);
  const Loop batch = args.batch;
  const bool divides = Reducer::kSumsFloats && args.divisor != 0;
  const float divisor = args.divisor;
  // From here on, everything is counted in cells.
  const int64_t start = args.width.rule.start * args.cells;
  const int64_t length = args.width.rule.length * args.cells;
  const int64_t outputs = args.width.count * args.cells;
  const int64_t to_last_tap = (args.width.rule.max_taps - 1) * args.cells;
  const int64_t group = to_last_tap / kCells * kCells;
  NDPOOL_ASSERT(group > 0);
  const Part<V> before_cut = Reducer::part(to_last_tap - group);
  const Part<V> last_outputs = Reducer::part(outputs % kCells);
  const LaneScan<Reducer, false> backward(args.cells);
  const LaneScan<Reducer, true> forward(args.cells);

  for (int64_t b = 0; b < batch.count; ++b) {
    const std::byte* const src = args.src + b * batch.src;
    std::byte* const dst = args.dst + b * batch.dst;
    const auto read = [&](int64_t offset) NDPOOL_INLINE_LAMBDA {
      const int64_t at = start + offset;
      if (at >= 0 && at + kCells <= length) [[likely]] {
        return reducer.decode(load<V>(src + at * Reducer::kCellBytes));
      }
      const Part<V> inside(-at, length - at);
      return inside.select(reducer.decode(inside.load(displaced(src, at * Reducer::kCellBytes))),
                           Reducer::identity());
    };
    for (int64_t first = 0; first < outputs; first += group) {
      const int64_t end = lesser(first + group, outputs / kCells * kCells);
      V left = backward(Reducer::identity(),
                        before_cut.select(read(first + group), Reducer::identity()));
      // The row's last, partial vector of outputs does not wait in the destination.
      V last_left = left;
      for (int64_t x = first + group - kCells; x >= first; x -= kCells) {
        left = backward(left, read(x));
        if (x < end) {
          store(dst + x * Reducer::kCellBytes, reducer.encode(left));
        } else {
          last_left = left;
        }
      }
      V right = Reducer::identity();
      for (int64_t x = first; x < lesser(first + group, outputs); x += kCells) {
        right = forward(right, read(x + to_last_tap));
        std::byte* const out = dst + x * Reducer::kCellBytes;
        if (x < end) [[likely]] {
          store(out, finish(reducer, Reducer::combine(reducer.decode(load<V>(out)), right), divides,
                            divisor));
        } else {
          last_outputs.store(out,
                             finish(reducer, Reducer::combine(last_left, right), divides, divisor));
        }
      }
    }
  }
}

}  // namespace ndpool::cpu::NDPOOL_ISA
