// The outer loops that the pooling kernels share. A line is all the outputs along the width for one
// batch entry, depth and height; it reads a small grid of input rows.
#pragma once

#include "cpu/kernels/rules.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

struct Line {
  const std::byte* src;  ///< The first input row.
  std::byte* dst;
  int64_t depth_taps;
  int64_t height_taps;
  float divisor;      ///< Without the width's factor.
  int64_t src_index;  ///< At `src`, if the source is the plane that indices count in.
  int64_t dst_index;  ///< At `dst`, if the destination is.
};

template <class Rule, class Body>
NDPOOL_INLINE void for_each_line(const FoldArgs& args, Body body) {
  // Copies, because a store through std::byte could alias `args` and force reloads.
  const WindowLoop height = args.height;
  const bool divides = Rule::kSumsFloats && args.divisor != 0;
  for (int64_t b = 0; b < args.batch.count; ++b) {
    for (int64_t z = 0; z < args.depth.count; ++z) {
      const Taps deep = args.depth.taps[z];
      const std::byte* src = args.src + b * args.batch.src + deep.first * args.depth.src;
      std::byte* dst = args.dst + b * args.batch.dst + z * args.depth.dst;
      const float divisor = divides ? args.divisor * args.depth.divisors[z] : 1;
      for (int64_t y = 0; y < height.count; ++y) {
        const Taps high = height.taps[y];
        body(Line{src + high.first * height.src, dst + y * height.dst, deep.count, high.count,
                  divides ? divisor * height.divisors[y] : 1,
                  args.first_index + deep.first * args.depth.index + high.first * height.index,
                  args.first_index + z * args.depth.index + y * height.index});
      }
    }
  }
}

/// Where the source and the destination of a call end. One that has gaps, or runs backwards, admits
/// nothing.
struct DenseEnds {
  End src;
  End dst;
};

template <class Rule>
NDPOOL_INLINE DenseEnds dense_ends(const FoldArgs& args) {
  int64_t src = args.cells * Rule::kCellBytes;
  int64_t dst = src;
  const auto grow = [](int64_t& bytes, int64_t count, int64_t stride) {
    bytes = count == 1 || stride == bytes ? bytes * count : 0;
  };
  const WindowLoop* const loops[] = {&args.width, &args.height, &args.depth};
  for (const WindowLoop* loop : loops) {
    grow(src, loop->rule.length, loop->src);
    grow(dst, loop->count, loop->dst);
  }
  grow(src, args.batch.count, args.batch.src);
  grow(dst, args.batch.count, args.batch.dst);
  return {{args.src, src}, {args.dst, dst}};
}

// The input rows of a line come in three forms with one interface. `each` visits their addresses.

/// A count known at compile time, so the loop unrolls.
template <int N>
struct FixedRows {
  static constexpr bool kIsFixed = true;
  const std::byte* first;
  int64_t pitch;

  template <class Visit>
  NDPOOL_INLINE void each(Visit visit) const {
    NDPOOL_UNROLL
    for (int i = 0; i < N; ++i) visit(first + i * pitch);
  }
};

/// Any count, evenly spaced.
struct SpacedRows {
  static constexpr bool kIsFixed = false;
  const std::byte* first;
  int64_t pitch;
  int64_t count;

  template <class Visit>
  NDPOOL_INLINE void each(Visit visit) const {
    for (int64_t i = 0; i < count; ++i) visit(first + i * pitch);
  }
};

/// Any count up to `kMaxChain`.
struct ListedRows {
  const std::byte* rows[kMaxChain];
  int64_t count = 0;

  NDPOOL_INLINE ListedRows(const FoldArgs& args, const Line& line) {
    for (int64_t z = 0; z < line.depth_taps; ++z) {
      for (int64_t y = 0; y < line.height_taps; ++y) {
        rows[count++] = line.src + z * args.depth.tap + y * args.height.tap;
      }
    }
  }

  template <class Visit>
  NDPOOL_INLINE void each(Visit visit) const {
    for (int64_t i = 0; i < count; ++i) visit(rows[i]);
  }
};

/// The offsets of a window's taps from its first, a column of rows at a time. So those of a window
/// that is cut short along the width are a prefix.
class TapList {
 public:
  NDPOOL_INLINE void update(const FoldArgs& args, const Line& line) {
    if (line.depth_taps != depth_taps_ || line.height_taps != height_taps_) rebuild(args, line);
  }

  [[nodiscard]] int64_t rows() const { return depth_taps_ * height_taps_; }
  [[nodiscard]] const int64_t* offsets() const { return offsets_; }

 private:
  [[gnu::noinline]] void rebuild(const FoldArgs& args, const Line& line) {
    depth_taps_ = line.depth_taps;
    height_taps_ = line.height_taps;
    int64_t* next = offsets_;
    for (int64_t x = 0; x < args.width.rule.kernel; ++x) {
      for (int64_t z = 0; z < depth_taps_; ++z) {
        for (int64_t y = 0; y < height_taps_; ++y) {
          *next++ = z * args.depth.tap + y * args.height.tap + x * args.width.tap;
        }
      }
    }
  }

  int64_t depth_taps_ = -1;
  int64_t height_taps_ = -1;
  int64_t offsets_[kMaxChain]{};
};

/// The first `count` taps of a list.
struct AnyTaps {
  static constexpr int kVectors = 4;
  const int64_t* offsets;
  int64_t count;

  template <class Visit>
  NDPOOL_INLINE void each(Visit visit) const {
    for (int64_t i = 0; i < count; ++i) visit(offsets[i]);
  }
};

/// The first N, held in registers; the very first must be 0. That many loads fill a loop, so a
/// cache line at a time will do.
template <int N>
struct FixedTaps {
  static constexpr int kVectors = 64 / kVectorBytes;
  int64_t offsets[N];

  NDPOOL_INLINE explicit FixedTaps(const int64_t* list) {
    NDPOOL_UNROLL
    for (int i = 1; i < N; ++i) offsets[i] = list[i];
  }

  template <class Visit>
  NDPOOL_INLINE void each(Visit visit) const {
    visit(0);
    NDPOOL_UNROLL
    for (int i = 1; i < N; ++i) visit(offsets[i]);
  }
};

/// U adjacent vectors of cells that are reduced together, to hide latency and loop overhead.
template <class Rule, int U>
struct Columns {
  using Raw = typename Rule::Raw;
  typename Rule::V v[U];

  NDPOOL_INLINE void clear() {
    NDPOOL_UNROLL
    for (int u = 0; u < U; ++u) v[u] = Rule::identity();
  }

  template <class Lanes>
  NDPOOL_INLINE void add(const std::byte* src, const Lanes& lanes) {
    NDPOOL_UNROLL
    for (int u = 0; u < U; ++u) {
      v[u] = Rule::combine(v[u], Rule::decode(lanes.load(src + u * kBytes<Raw>)));
    }
  }

  /// Adds every tap of a window, and prefetches `ahead` of each unless that is 0.
  template <class Window, class Lanes>
  NDPOOL_INLINE void add_window(const std::byte* src, const Window& taps, const Lanes& lanes,
                                int64_t ahead) {
    src = opaque(src);
    taps.each([&](int64_t tap) NDPOOL_INLINE_LAMBDA { add(src + tap, lanes); });
    if (ahead == 0) return;
    src = opaque(displaced(src, ahead));
    taps.each([&](int64_t tap) NDPOOL_INLINE_LAMBDA { prefetch<U * kBytes<Raw>>(src, tap); });
  }

  NDPOOL_INLINE void add(const Columns& other) {
    NDPOOL_UNROLL
    for (int u = 0; u < U; ++u) v[u] = Rule::combine(v[u], other.v[u]);
  }

  template <class Lanes>
  NDPOOL_INLINE void write(std::byte* dst, const Lanes& lanes, bool divides, float divisor) const {
    NDPOOL_UNROLL
    for (int u = 0; u < U; ++u) {
      lanes.store(dst + u * kBytes<Raw>, finish<Rule>(v[u], divides, divisor));
    }
  }
};

/// Cuts a contiguous stretch of cells into groups of U vectors, single vectors and a tail, and
/// calls `body(columns, byte_offset, lanes)` for each with cleared `Columns`.
template <class Rule>
class Stretch {
 public:
  explicit Stretch(int64_t cells)
      : whole_bytes_(cells / Rule::kCells * kStep),
        singles_end_(whole_bytes_),
        tail_(Rule::part(cells % Rule::kCells)),
        has_tail_(cells % Rule::kCells != 0) {}

  /// For a body that may compute a cell twice, and U above 1. Where masks are dear, the tail
  /// becomes a whole vector that overlaps the one before.
  static Stretch overlapping(int64_t cells) {
    Stretch stretch(cells);
    if (kVectorBytes < 64 && cells > Rule::kCells) {
      stretch.singles_end_ = cells * Rule::kCellBytes;
      stretch.has_tail_ = false;
    }
    return stretch;
  }

  template <int U, class Body>
  NDPOOL_INLINE void each(Body body) const {
    int64_t at = 0;
    for (; at + U * kStep <= whole_bytes_; at += U * kStep) body(cleared<U>(), at, Whole<Raw>{});
    if constexpr (U > 1) {
      for (; at < singles_end_; at += kStep)
        body(cleared<1>(), lesser(at, singles_end_ - kStep), Whole<Raw>{});
    }
    if (has_tail_) body(cleared<1>(), at, tail_);
  }

 private:
  using Raw = typename Rule::Raw;
  static constexpr int64_t kStep = kBytes<Raw>;

  template <int N>
  NDPOOL_INLINE static Columns<Rule, N> cleared() {
    Columns<Rule, N> columns;
    columns.clear();
    return columns;
  }

  int64_t whole_bytes_;
  int64_t singles_end_;
  Part<Raw> tail_;
  bool has_tail_;
};

}  // namespace ndpool::cpu::NDPOOL_ISA
