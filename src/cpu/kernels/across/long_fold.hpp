// `fold` for windows of any size. It sweeps a whole panel of cells for a few taps at a time, so
// memory is read in a few forward streams however far apart the taps are.
#pragma once

#include "cpu/kernels/common/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// Taps often lie a multiple of 4 KiB apart, and so in one set of the cache. A set has eight ways:
/// seven for taps and one for the panel.
inline constexpr int kTapsPerSweep = 7;

/// One long window over a panel of cells.
template <class Reducer>
class Panel {
 public:
  static constexpr int64_t kMaxCells =
      int64_t{Reducer::kCells} * 8192 / kVectorBytes / Reducer::kComponents;

  Panel(const PoolArgs& args, int64_t cells, int64_t ahead)
      : reducer_(args),
        whole_vectors_(cells / Reducer::kCells),
        vectors_((cells + Reducer::kCells - 1) / Reducer::kCells),
        ahead_(ahead),
        whole_(Reducer::whole(args.component_stride)),
        tail_(Reducer::part(cells % Reducer::kCells, args.component_stride)) {
    for (int64_t i = 0; i < vectors_; ++i) chains_[i] = Reducer::identity();
  }

  void add(const std::byte* first, int64_t count, int64_t pitch) {
    const int64_t sweeps = count / kTapsPerSweep;
    const int64_t done = sweeps * kTapsPerSweep;
    sweep(first, EvenTaps<kTapsPerSweep>{pitch}, sweeps);
    if (done < count) sweep(first + done * pitch, EvenTaps<0>{pitch, count - done}, 1);
  }

  void write(std::byte* dst, bool divides, float divisor) {
    if (has_totals_) end_chains();
    const Reducer reducer = reducer_;
    const auto result = [&](int64_t i) NDPOOL_INLINE_LAMBDA {
      return finish(reducer, has_totals_ ? totals_[i].value() : chains_[i], divides, divisor);
    };
    const int64_t whole = whole_vectors_;
    for (int64_t i = 0; i < whole; ++i) whole_.store(dst + i * kBytes<Raw>, result(i));
    if (whole < vectors_) tail_.store(dst + whole * kBytes<Raw>, result(whole));
  }

 private:
  using V = typename Reducer::V;
  using Raw = typename Reducer::Raw;
  static constexpr int kSweepsPerChain = kMaxChain - kTapsPerSweep - 1;

  template <class Window>
  [[gnu::noinline]] void sweep(const std::byte* first, const Window taps, int64_t sweeps) {
    constexpr int kVectors = Reducer::side_by_side(Window::kIsFixed ? 2 : 4);
    const Reducer reducer = reducer_;
    const int64_t ahead = ahead_;
    V* const groups_end = chains_ + whole_vectors_ / kVectors * kVectors;
    for (; sweeps > 0; --sweeps, first = displaced(first, taps.count * taps.pitch)) {
      const std::byte* src = first;
      V* chain = chains_;
      const auto add = [&]<int U>(Columns<Reducer, U> columns, const auto& lanes)
                           NDPOOL_INLINE_LAMBDA {
                             columns.reduce(reducer, src, taps, lanes, ahead);
                             NDPOOL_UNROLL
                             for (int u = 0; u < U; ++u)
                               chain[u] = Reducer::combine(chain[u], columns.v[u]);
                             chain += U;
                             src = displaced(src, U * kBytes<Raw>);
                           };
      while (chain != groups_end) add(Columns<Reducer, kVectors>{}, whole_);
      while (chain != chains_ + whole_vectors_) add(Columns<Reducer, 1>{}, whole_);
      if (whole_vectors_ < vectors_) add(Columns<Reducer, 1>{}, tail_);
      if (Reducer::kSumsFloats && ++sweeps_ == kSweepsPerChain) end_chains();
    }
  }

  /// Adds the chains to the totals, which for float32 sums are doubles, and starts new ones.
  [[gnu::noinline]] void end_chains() {
    for (int64_t i = 0; i < vectors_; ++i) {
      if (!has_totals_) totals_[i].clear();
      totals_[i].add(chains_[i]);
      chains_[i] = Reducer::identity();
    }
    has_totals_ = true;
    sweeps_ = 0;
  }

  [[no_unique_address]] Reducer reducer_;
  int64_t whole_vectors_;
  int64_t vectors_;
  int64_t ahead_;
  [[no_unique_address]] WholeOf<Raw> whole_;
  PartOf<Raw> tail_;
  int sweeps_ = 0;
  bool has_totals_ = false;
  V chains_[kMaxCells / Reducer::kCells];
  Total<Reducer> totals_[kMaxCells / Reducer::kCells];
};

template <class Reducer>
void long_fold(const PoolArgs& args) {
  NDPOOL_ASSERT(args.width.taps != nullptr);
  const WindowLoop& width = args.width;
  // Prefetch what the next sweep reads: the next row of the window, or else its next taps.
  const int64_t next = args.height.rule.max_taps > 1
                           ? args.height.tap
                           : greater(args.prefetch, kTapsPerSweep * width.tap);
  const int64_t ahead = args.prefetch != 0 ? next : 0;
  const bool divides = Reducer::kSumsFloats && args.divisor != 0;
  for_each_line<Reducer>(args, [&](const Line& line) {
    for (int64_t x = 0; x < width.count; ++x) {
      for (int64_t cell = 0; cell < args.cells; cell += Panel<Reducer>::kMaxCells) {
        Panel<Reducer> panel(args, lesser(args.cells - cell, Panel<Reducer>::kMaxCells), ahead);
        const int64_t at = cell * Reducer::kCellBytes;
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
