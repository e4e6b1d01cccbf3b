// The outer loops that the pooling kernels share. A line is all the outputs along the width for one
// batch entry, depth and height; it reads a small grid of input rows.
//
// Several kernels keep their loop over a line or a band in a function that is not inlined, so that
// it need not share the registers with these loops.
#pragma once

#include "cpu/kernels/common/columns.hpp"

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

template <class Reducer, class Body>
NDPOOL_INLINE void for_each_line(const PoolArgs& args, Body body) {
  // Copies, because a store through std::byte could alias `args` and force reloads.
  const WindowLoop height = args.height;
  const bool divides = Reducer::kSumsFloats && args.divisor != 0;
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

/// Whether the call's windows are short enough for a `TapList`, and for one chain of additions.
inline bool has_short_windows(const PoolArgs& args) {
  return args.depth.rule.max_taps * args.height.rule.max_taps * args.width.rule.max_taps <=
         kMaxChain;
}

/// Whether the call pools nothing but the width.
inline bool pools_width_alone(const PoolArgs& args) {
  return args.depth.count == 1 && args.height.count == 1 && args.height.rule.max_taps == 1;
}

/// Whether the cells along the width are adjacent in the source, as the lanes of a vector are.
template <class Reducer>
inline bool has_contiguous_width(const PoolArgs& args) {
  return args.width.rule.length <= 1 || args.width.src == args.cells * Reducer::kCellBytes;
}

/// The windows [begin, end) that have all their taps. They share a divisor, and lie evenly apart.
struct Interior {
  int64_t begin = 0;
  int64_t end = 0;

  explicit Interior(const WindowLoop& axis) {
    if (!axis.is_regular) return;
    for (end = axis.count; end > 0 && axis.taps[end - 1].count != axis.rule.max_taps;) --end;
    while (begin < end && axis.taps[begin].count != axis.rule.max_taps) ++begin;
  }
};

/// Lines that differ only in where they lie, so that a kernel has nothing to decide between them.
struct Band : Line {
  Loop lines;
};

/// Visits all lines in order, in as few bands as it can. Their indices are not set.
template <class Reducer, class Body>
NDPOOL_INLINE void for_each_band(const PoolArgs& args, Body body) {
  const WindowLoop& height = args.height;
  const bool divides = Reducer::kSumsFloats && args.divisor != 0;
  const Interior interior(height);
  const bool spans_batch = height.count == 1 && args.depth.count == 1;
  for (int64_t b = 0; b < args.batch.count; b += spans_batch ? args.batch.count : 1) {
    for (int64_t z = 0; z < args.depth.count; ++z) {
      const Taps deep = args.depth.taps[z];
      const std::byte* src = args.src + b * args.batch.src + deep.first * args.depth.src;
      std::byte* dst = args.dst + b * args.batch.dst + z * args.depth.dst;
      const float divisor = divides ? args.divisor * args.depth.divisors[z] : 1;
      for (int64_t y = 0, count = 0; y < height.count; y += count) {
        const Taps high = height.taps[y];
        count = y == interior.begin && y < interior.end ? interior.end - y : 1;
        const int64_t src_step = count > 1 ? height.src * height.rule.stride : 0;
        body(Band{{src + high.first * height.src, dst + y * height.dst, deep.count, high.count,
                   divides ? divisor * height.divisors[y] : 1, 0, 0},
                  spans_batch ? args.batch : Loop{count, src_step, height.dst}});
      }
    }
  }
}

/// The offsets of a window's taps from its first, a column of rows at a time. So those of a window
/// that is cut short along the width are a prefix.
class TapList {
 public:
  /// Lists that many taps along the width.
  explicit TapList(int64_t columns) : columns_(columns) {}

  NDPOOL_INLINE void update(const PoolArgs& args, const Line& line) {
    if (line.depth_taps != depth_taps_ || line.height_taps != height_taps_) rebuild(args, line);
  }

  [[nodiscard]] int64_t rows() const { return depth_taps_ * height_taps_; }
  [[nodiscard]] AnyTaps first_columns(int64_t count) const { return {offsets_, rows() * count}; }

 private:
  [[gnu::noinline]] void rebuild(const PoolArgs& args, const Line& line) {
    depth_taps_ = line.depth_taps;
    height_taps_ = line.height_taps;
    int64_t* next = offsets_;
    for (int64_t x = 0; x < columns_; ++x) {
      for (int64_t z = 0; z < depth_taps_; ++z) {
        for (int64_t y = 0; y < height_taps_; ++y) {
          *next++ = z * args.depth.tap + y * args.height.tap + x * args.width.tap;
        }
      }
    }
  }

  int64_t columns_;
  int64_t depth_taps_ = -1;
  int64_t height_taps_ = -1;
  int64_t offsets_[kMaxChain]{};
};

/// Where the source and the destination of a call end, so that a kernel can tell when a whole
/// vector may run past a row. No vector may do so in an array that has gaps or runs backwards.
struct DenseEnds {
  End src;
  End dst;
};

template <class Reducer>
NDPOOL_INLINE DenseEnds dense_ends(const PoolArgs& args) {
  int64_t src = args.cells * Reducer::kCellBytes;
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

}  // namespace ndpool::cpu::NDPOOL_ISA
