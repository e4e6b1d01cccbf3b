// `fold` for a few channels and any small window, away from the ends of a row. A vector holds
// several neighbouring positions, so one displaced load serves a tap of each. At stride 1 that is
// all; otherwise a permute keeps the wanted positions. For three channels at stride 2:
//
//     [r0 g0 b0 r1 g1 b1 r2 g2 b2 ...] -> [r0 g0 b0 r2 g2 b2 ...]
#pragma once

#include "cpu/kernels/common/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

template <class Reducer>
class StridedSweep {
 public:
  explicit StridedSweep(const PoolArgs& args) : ends_(dense_ends<Reducer>(args)) {
    const int64_t spacing = args.cells * args.width.rule.stride;
    const int64_t positions = 1 + greater<int64_t>(Reducer::kCells - args.cells, 0) / spacing;
    src_step_ = positions * spacing;
    dst_step_ = positions * args.cells;
    src_cells_ = (args.width.count - 1) * spacing + args.cells;
    dst_cells_ = args.width.count * args.cells;
    src_room_ = (src_cells_ + Reducer::kCells) * Reducer::kCellBytes;
    const WindowLoop* const loops[] = {&args.width, &args.height, &args.depth};
    for (const WindowLoop* loop : loops) src_room_ += (loop->rule.max_taps - 1) * loop->tap;
    if (args.width.rule.stride == 1) return;
    constexpr int64_t kInCell = kLanes<Sources> / Reducer::kCells;
    for (int64_t position = 0, lane = 0; position < positions; ++position) {
      for (int64_t i = 0; i < args.cells * kInCell; ++i)
        sources_[lane++] = static_cast<LaneOf<Sources>>(position * spacing * kInCell + i);
    }
  }

  template <class Window>
  NDPOOL_INLINE void pool(const Reducer& reducer, const std::byte* src, std::byte* dst,
                          const Window& taps, int64_t ahead, bool divides, float divisor) const {
    const Sources sources = sources_;
    // Each store overwrites the spare lanes of the one before.
    const auto step = [&](int64_t from, int64_t to, const auto& in,
                          const auto& out) NDPOOL_INLINE_LAMBDA {
      Columns<Reducer, 1> column;
      column.reduce(reducer, src + from * Reducer::kCellBytes, taps, in, ahead);
      column.v[0] = bits_as<typename Reducer::V>(permute(bits_as<Sources>(column.v[0]), sources));
      column.write(reducer, dst + to * Reducer::kCellBytes, out, divides, divisor);
    };
    int64_t from = 0;
    int64_t to = 0;
    const bool has_room =
        ends_.src.admits(src, src_room_) &&
        ends_.dst.admits(dst, (dst_cells_ + Reducer::kCells) * Reducer::kCellBytes);
    for (const int64_t end = dst_cells_ - (has_room ? 0 : Reducer::kCells - 1); to < end;
         from += src_step_, to += dst_step_) {
      step(from, to, Whole<typename Reducer::Raw>{}, Whole<typename Reducer::Raw>{});
    }
    for (; to < dst_cells_; from += src_step_, to += dst_step_) {
      step(from, to, Reducer::part(src_cells_ - from), Reducer::part(dst_cells_ - to));
    }
  }

 private:
  using Sources = NDPOOL_ISA::Sources<typename Reducer::V>;

  Sources sources_{};
  DenseEnds ends_;
  int64_t src_room_;  // The bytes that a line spans if it moves whole vectors only.
  // In cells.
  int64_t src_step_;
  int64_t dst_step_;
  int64_t src_cells_;
  int64_t dst_cells_;
};

/// No window may be cut short along the width. Those of N taps are unrolled.
template <class Reducer, int N>
void sweep(const PoolArgs& args) {
  NDPOOL_ASSERT(has_short_windows(args) && has_contiguous_width<Reducer>(args));
  NDPOOL_ASSERT(args.width.rule.start >= 0 && args.cells < Reducer::kCells);
  const Reducer reducer(args);
  const int64_t ahead = args.prefetch;
  const bool divides = Reducer::kSumsFloats && args.divisor != 0;
  const auto stretch = Stretch<Reducer>::overlapping(args.width.count * args.cells);
  const StridedSweep<Reducer> strided(args);
  TapList list(args.width.rule.max_taps);
  for_each_line<Reducer>(args, [&](const Line& line) NDPOOL_INLINE_LAMBDA {
    const std::byte* src = line.src + args.width.rule.start * args.width.src;
    const float divisor = divides ? line.divisor * args.width.divisors[0] : 1;
    const auto pool = [&]<class Window>(const Window& taps) NDPOOL_INLINE_LAMBDA {
      if (args.width.rule.stride > 1)
        return strided.pool(reducer, src, line.dst, taps, ahead, divides, divisor);
      stretch.template each<Window::kVectors>(
          [&](auto columns, int64_t at, const auto& lanes) NDPOOL_INLINE_LAMBDA {
            columns.reduce(reducer, src + at, taps, lanes, ahead);
            columns.write(reducer, line.dst + at, lanes, divides, divisor);
          });
    };
    list.update(args, line);
    const AnyTaps taps = list.first_columns(args.width.rule.max_taps);
    if constexpr (N > 0) {
      if (taps.count == N) return pool(FixedTaps<N>(taps.offsets));
    }
    pool(taps);
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
