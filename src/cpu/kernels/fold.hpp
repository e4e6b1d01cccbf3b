// Pools across memory: the lanes of a vector are neighbouring cells that share their windows, such
// as the channels of a pixel. Each output reads all of its taps.
#pragma once

#include "cpu/kernels/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// In pixels of up to this many vectors, finding each window costs as much as reducing it.
inline constexpr int kNarrowVectors = 256 / kVectorBytes;

/// The run of regular windows that starts at `x` and has N taps each, for narrow pixels. It is a
/// function of its own so that everything stays in registers. Returns where the run ends.
template <class Rule, int N>
[[gnu::noinline]] int64_t fold_narrow(const FoldArgs& args, const Line& line,
                                      const int64_t* offsets, int64_t x) {
  using Raw = typename Rule::Raw;
  const FixedTaps<N> taps(offsets);
  const Taps* const table = args.width.taps;
  int64_t end = args.width.count;
  while (table[end - 1].count != table[x].count) --end;

  const int64_t last = args.cells * Rule::kCellBytes - kBytes<Raw>;
  const int64_t src_step = args.width.src * args.width.rule.stride;
  const int64_t dst_step = args.width.dst;
  const bool divides = Rule::kSumsFloats && args.divisor != 0;
  const float divisor = divides ? line.divisor * args.width.divisors[x] : 1;
  const std::byte* src = line.src + table[x].first * args.width.src;
  std::byte* dst = line.dst + x * dst_step;
  const auto pool = [&](int64_t at) NDPOOL_INLINE_LAMBDA {
    Columns<Rule, 1> column;
    column.clear();
    column.add_window(src + at, taps, Whole<Raw>{}, 0);
    column.write(dst + at, Whole<Raw>{}, divides, divisor);
  };
  for (int64_t left = end - x; left > 0; --left, src += src_step, dst += dst_step) {
    for (int64_t at = 0; at < last; at += kBytes<Raw>) pool(at);
    pool(last);
  }
  return end;
}

/// Windows of at most `kMaxChain` taps, reduced in registers. Those of N taps are unrolled.
template <class Rule, int N>
void fold(const FoldArgs& args) {
  const WindowLoop width = args.width;
  const int64_t ahead = args.prefetch;
  const bool divides = Rule::kSumsFloats && args.divisor != 0;
  const auto stretch = Stretch<Rule>::overlapping(args.cells);
  // From memory, prefetching gains more than the lean loop does once a pixel spans several lines.
  const int64_t most_cells = ahead == 0 ? kNarrowVectors * Rule::kCells : 64 / Rule::kCellBytes;
  const bool is_narrow = width.is_regular && args.cells >= Rule::kCells && args.cells <= most_cells;
  TapList list;
  for_each_line<Rule>(args, [&](const Line& line) NDPOOL_INLINE_LAMBDA {
    list.update(args, line);
    const int64_t rows = list.rows();
    const auto pool = [&]<class Window>(int64_t x, const Window& taps) NDPOOL_INLINE_LAMBDA {
      const std::byte* src = line.src + width.taps[x].first * width.src;
      std::byte* dst = line.dst + x * width.dst;
      const float divisor = divides ? line.divisor * width.divisors[x] : 1;
      stretch.template each<Window::kVectors>(
          [&](auto columns, int64_t at, const auto& lanes) NDPOOL_INLINE_LAMBDA {
            columns.add_window(src + at, taps, lanes, ahead);
            columns.write(dst + at, lanes, divides, divisor);
          });
    };
    for (int64_t x = 0; x < width.count; ++x) {
      if constexpr (N > 0) {
        if (is_narrow && width.taps[x].count == width.rule.kernel && rows * width.rule.kernel == N)
          x = fold_narrow<Rule, N>(args, line, list.offsets(), x);
        const FixedTaps<N> fixed(list.offsets());
        for (; x < width.count && rows * width.taps[x].count == N; ++x) pool(x, fixed);
        if (x == width.count) break;
      }
      pool(x, AnyTaps{list.offsets(), rows * width.taps[x].count});
    }
  });
}

inline constexpr int kTapsPerSweep = 8;

/// One long window over a panel of cells. It sweeps the whole panel for a few taps at a time, so
/// memory is read in a few forward streams however far apart the taps are.
template <class Rule>
class Panel {
 public:
  static constexpr int64_t kMaxCells = int64_t{Rule::kCells} * 8192 / kVectorBytes;

  Panel(int64_t cells, int64_t ahead)
      : vectors_((cells + Rule::kCells - 1) / Rule::kCells), ahead_(ahead), stretch_(cells) {
    for (int64_t i = 0; i < vectors_; ++i) chains_[i] = Rule::identity();
  }

  void add(const std::byte* first, int64_t count, int64_t pitch) {
    const Stretch<Rule> stretch = stretch_;
    const int64_t ahead = ahead_;
    const auto sweep = [&](const std::byte* src, const auto& taps) NDPOOL_INLINE_LAMBDA {
      stretch.template each<2>(
          [&](auto columns, int64_t at, const auto& lanes) NDPOOL_INLINE_LAMBDA {
            columns.add_window(src + at, taps, lanes, ahead);
            V* chain = chains_ + static_cast<std::uint64_t>(at) / sizeof(Raw);
            NDPOOL_UNROLL
            for (const V& sum : columns.v) {
              *chain = Rule::combine(*chain, sum);
              ++chain;
            }
          });
      if (Rule::kSumsFloats && ++sweeps_ % (kMaxChain - kTapsPerSweep) == 0) settle();
    };
    int64_t done = 0;
    for (; done + kTapsPerSweep <= count; done += kTapsPerSweep)
      sweep(first + done * pitch, EvenTaps<kTapsPerSweep>{pitch});
    if (done < count) sweep(first + done * pitch, EvenTaps<0>{pitch, count - done});
  }

  void write(std::byte* dst, bool divides, float divisor) {
    if (has_settled_) settle();
    stretch_.template each<1>([&](auto column, int64_t at, const auto& lanes) NDPOOL_INLINE_LAMBDA {
      const int64_t i = at / kBytes<Raw>;
      column.v[0] = has_settled_ ? totals_[i].value() : chains_[i];
      column.write(dst + at, lanes, divides, divisor);
    });
  }

 private:
  using V = typename Rule::V;
  using Raw = typename Rule::Raw;

  /// N taps, or `count` if N is 0.
  template <int N>
  struct EvenTaps {
    int64_t pitch;
    int64_t count = N;

    template <class Visit>
    NDPOOL_INLINE void each(Visit visit) const {
      if constexpr (N == 0) {
        for (int64_t i = 0; i < count; ++i) visit(i * pitch);
      } else {
        NDPOOL_UNROLL
        for (int i = 0; i < N; ++i) visit(i * pitch);
      }
    }
  };

  void settle() {
    for (int64_t i = 0; i < vectors_; ++i) {
      if (!has_settled_) totals_[i].clear();
      totals_[i].add(chains_[i]);
      chains_[i] = Rule::identity();
    }
    has_settled_ = true;
  }

  int64_t vectors_;
  int64_t ahead_;
  Stretch<Rule> stretch_;
  std::uint64_t sweeps_ = 0;
  bool has_settled_ = false;
  V chains_[kMaxCells / Rule::kCells];
  Total<Rule> totals_[kMaxCells / Rule::kCells];
};

/// Windows of any size.
template <class Rule>
void long_fold(const FoldArgs& args) {
  const WindowLoop& width = args.width;
  // Prefetch what the next sweep reads: the next row of the window, or else its next taps.
  const int64_t next = args.height.rule.kernel > 1
                           ? args.height.tap
                           : greater(args.prefetch, kTapsPerSweep * width.tap);
  const int64_t ahead = args.prefetch != 0 ? next : 0;
  const bool divides = Rule::kSumsFloats && args.divisor != 0;
  for_each_line<Rule>(args, [&](const Line& line) {
    for (int64_t x = 0; x < width.count; ++x) {
      for (int64_t cell = 0; cell < args.cells; cell += Panel<Rule>::kMaxCells) {
        Panel<Rule> panel(lesser(args.cells - cell, Panel<Rule>::kMaxCells), ahead);
        const int64_t at = cell * Rule::kCellBytes;
        const std::byte* src = line.src + width.taps[x].first * width.src + at;
        for (int64_t z = 0; z < line.depth_taps; ++z) {
          for (int64_t y = 0; y < line.height_taps; ++y) {
            panel.add(src + z * args.depth.tap + y * args.height.tap, width.taps[x].count,
                      width.tap);
          }
        }
        panel.write(line.dst + x * width.dst + at, divides,
                    divides ? line.divisor * width.divisors[x] : 1);
      }
    }
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
