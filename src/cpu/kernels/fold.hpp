// Pools across memory: the lanes of a vector are neighbouring cells that share their windows, such
// as the channels of a pixel. Each output reads all of its taps.
#pragma once

#include "cpu/kernels/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// Windows of at most `kMaxChain` taps, reduced in registers.
template <class Rule>
void fold(const FoldArgs& args) {
  const WindowLoop width = args.width;
  const bool divides = Rule::kSumsFloats && args.divisor != 0;
  const Stretch<Rule, 4> stretch(args.cells);
  for_each_line<Rule>(args, [&](const Line& line) NDPOOL_INLINE_LAMBDA {
    const ListedRows rows(args, line);
    for (int64_t x = 0; x < width.count; ++x) {
      const Taps taps = width.taps[x];
      const float divisor = divides ? line.divisor * width.divisors[x] : 1;
      stretch.each([&](auto columns, int64_t at, const auto& lanes) NDPOOL_INLINE_LAMBDA {
        const int64_t start = taps.first * width.src + at;
        rows.each([&](const std::byte* row) NDPOOL_INLINE_LAMBDA {
          for (int64_t t = 0; t < taps.count; ++t) columns.add(row + start + t * width.tap, lanes);
        });
        columns.write(line.dst + x * width.dst + at, lanes, divides, divisor);
      });
    }
  });
}

/// One long window over a panel of cells. It sweeps the whole panel for a few taps at a time, so
/// memory is read in a few forward streams however far apart the taps are.
template <class Rule>
class Panel {
 public:
  static constexpr int64_t kMaxCells = int64_t{Rule::kCells} * 8192 / kVectorBytes;

  explicit Panel(int64_t cells) : cells_(cells), stretch_(cells) {
    for (int64_t i = 0; i * Rule::kCells < cells; ++i) totals_[i].clear();
  }

  void add(const std::byte* first, int64_t count, int64_t pitch) {
    for (int64_t done = 0; done < count; done += kTapsPerSweep) {
      const int64_t taps = lesser(count - done, kTapsPerSweep);
      stretch_.each([&](auto columns, int64_t at, const auto& lanes) NDPOOL_INLINE_LAMBDA {
        for (int64_t t = done; t < done + taps; ++t) columns.add(first + t * pitch + at, lanes);
        Total<Rule>* total = totals_ + at / kBytes<Raw>;
        NDPOOL_UNROLL
        for (const auto& chain : columns.v) total++->add(chain);
      });
    }
  }

  void write(std::byte* dst, bool divides, float divisor) const {
    for (int64_t i = 0; i * Rule::kCells < cells_; ++i) {
      Rule::part(cells_ - i * Rule::kCells)
          .store(dst + i * kBytes<Raw>, finish<Rule>(totals_[i].value(), divides, divisor));
    }
  }

 private:
  using Raw = typename Rule::Raw;
  static constexpr int64_t kTapsPerSweep = 16;

  int64_t cells_;
  Stretch<Rule, 4> stretch_;
  Total<Rule> totals_[kMaxCells / Rule::kCells];
};

/// Windows of any size.
template <class Rule>
void long_fold(const FoldArgs& args) {
  const WindowLoop& width = args.width;
  const bool divides = Rule::kSumsFloats && args.divisor != 0;
  for_each_line<Rule>(args, [&](const Line& line) {
    for (int64_t x = 0; x < width.count; ++x) {
      for (int64_t cell = 0; cell < args.cells; cell += Panel<Rule>::kMaxCells) {
        Panel<Rule> panel(lesser(args.cells - cell, Panel<Rule>::kMaxCells));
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
