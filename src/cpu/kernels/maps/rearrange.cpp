// Kernels that move cells without looking at them.
#include "cpu/assert.hpp"
#include "cpu/kernels/simd/partial.hpp"
#include "cpu/kernels/tables/exports.hpp"

namespace ndpool::cpu::NDPOOL_ISA {
namespace {

using Block = Vec<int64_t, 2>;
inline constexpr int kBlockBytes = sizeof(Block);
inline constexpr int kBlocks = kVectorBytes / kBlockBytes;

/// A vector of N blocks that lie `pitch` apart.
template <int N = kBlocks>
NDPOOL_INLINE auto load_blocks(const std::byte* from, int64_t pitch) {
  if constexpr (N == 1) {
    return load<Block>(from);
  } else {
    return join(load_blocks<N / 2>(from, pitch), load_blocks<N / 2>(from + N / 2 * pitch, pitch));
  }
}

template <class V>
NDPOOL_INLINE void store_blocks(std::byte* to, int64_t pitch, V v) {
  if constexpr (sizeof(V) == kBlockBytes) {
    store(to, v);
  } else {
    store_blocks(to, pitch, lower_half(v));
    store_blocks(to + kBytes<V> / kBlockBytes / 2 * pitch, pitch, upper_half(v));
  }
}

/// Shuffles are cheap only within 16-byte blocks. So one side of a transpose moves single blocks,
/// which also suits short rows, and the other moves whole vectors. With two cells in a block:
///
///     rows   [a0 a1] [b0 b1] [c0 c1] [d0 d1]
///     loaded [a0 a1 c0 c1] [b0 b1 d0 d1]
///     stored [a0 b0 c0 d0] [a1 b1 c1 d1]
template <class Lane, int kCellLanes = 1>
class Transposer {
 public:
  static void run(const TransposeArgs& a) {
    if (a.rows == 0 || a.columns == 0) return;
    if (a.rows == 1 && a.dst_pitch == kCellBytes) return copy(a, a.columns);
    if (a.columns == 1 && a.src_pitch == kCellBytes) return copy(a, a.rows);
    if (a.rows < kTall && a.columns < kTall) return of_few_cells(a);
    if (a.columns < kTall || a.rows % kTall == 0) return of_tall(a);
    of_wide(a);
  }

 private:
  using V = Native<Lane>;
  static constexpr int64_t kCellBytes = kBytes<Lane> * kCellLanes;
  static constexpr int kTall = kVectorBytes / kCellBytes;  // The cells in a vector.
  static constexpr int kShort = kBlockBytes / kCellBytes;  // The cells in a block.

  static void copy(const TransposeArgs& a, int64_t cells) {
    __builtin_memcpy(a.dst, a.src, cells * kCellBytes);
  }

  /// A perfect shuffle, repeated log2(n) times, transposes the n x n cells of each block.
  NDPOOL_INLINE static void transpose_blocks(V (&v)[kShort]) {
    if constexpr (kShort > 1) {
      NDPOOL_UNROLL
      for (int round = 0; round < __builtin_ctz(kShort); ++round) {
        V next[kShort];
        NDPOOL_UNROLL
        for (int i = 0; i < kShort / 2; ++i) {
          next[2 * i] = interleave_in_blocks<0>(v[i], v[i + kShort / 2]);
          next[2 * i + 1] = interleave_in_blocks<1>(v[i], v[i + kShort / 2]);
        }
        NDPOOL_UNROLL
        for (int i = 0; i < kShort; ++i) v[i] = next[i];
      }
    }
  }

  /// Reads a block from each of `kTall` rows, and stores the first `columns` vectors.
  NDPOOL_INLINE static void gather(const std::byte* src, int64_t src_pitch, std::byte* dst,
                                   int64_t dst_pitch, int64_t columns) {
    V v[kShort];
    NDPOOL_UNROLL
    for (int i = 0; i < kShort; ++i, src = opaque(displaced(src, src_pitch)))
      v[i] = bits_as<V>(load_blocks(src, kShort * src_pitch));
    transpose_blocks(v);
    NDPOOL_UNROLL
    for (int i = 0; i < kShort; ++i, dst = opaque(displaced(dst, dst_pitch))) {
      if (i < columns) store(dst, v[i]);
    }
  }

  /// The reverse, from `rows` vectors.
  NDPOOL_INLINE static void scatter(const std::byte* src, int64_t src_pitch, std::byte* dst,
                                    int64_t dst_pitch, int64_t rows) {
    V v[kShort];
    NDPOOL_UNROLL
    for (int i = 0; i < kShort; ++i, src = opaque(displaced(src, src_pitch)))
      v[i] = i < rows ? load<V>(src) : V{};
    transpose_blocks(v);
    NDPOOL_UNROLL
    for (int i = 0; i < kShort; ++i, dst = opaque(displaced(dst, dst_pitch)))
      store_blocks(dst, kShort * dst_pitch, bits_as<Native<int64_t>>(v[i]));
  }

  /// A short row may run on into the next if they are adjacent.
  static End end_of(const std::byte* first, int64_t count, int64_t length, int64_t pitch) {
    return {first, pitch == length * kCellBytes ? count * pitch : 0};
  }

  /// There are at least `kTall` rows. A last step overlaps its neighbour rather than being partial.
  [[gnu::noinline]] static void of_tall(const TransposeArgs& args) {
    const TransposeArgs a = args;
    const End end = end_of(a.src, a.rows, a.columns, a.src_pitch);
    for (int64_t r = 0; r < a.rows; r += kTall) {
      const int64_t row = lesser(r, a.rows - kTall);
      const std::byte* src = a.src + row * a.src_pitch;
      std::byte* const dst = a.dst + row * kCellBytes;
      if (a.columns >= kShort) {
        for (int64_t c = 0; c < a.columns; c += kShort) {
          const int64_t column = lesser(c, a.columns - kShort);
          gather(src + column * kCellBytes, a.src_pitch, dst + column * a.dst_pitch, a.dst_pitch,
                 kShort);
        }
        continue;
      }
      int64_t pitch = a.src_pitch;
      Vec<Lane, kShort * kCellLanes> copies[kTall];
      if (!end.admits(src, (kTall - 1) * pitch + kBlockBytes)) {
        for (auto& copy : copies) {
          copy = load_before<std::remove_cvref_t<decltype(copy)>>(src, a.columns * kCellLanes, end);
          src = displaced(src, pitch);
        }
        src = reinterpret_cast<const std::byte*>(copies);
        pitch = kBlockBytes;
      }
      gather(src, pitch, dst, a.dst_pitch, a.columns);
    }
  }

  /// There are at least `kTall` columns.
  [[gnu::noinline]] static void of_wide(const TransposeArgs& args) {
    const TransposeArgs a = args;
    const End end = end_of(a.dst, a.columns, a.rows, a.dst_pitch);
    for (int64_t c = 0; c < a.columns; c += kTall) {
      const int64_t column = lesser(c, a.columns - kTall);
      const std::byte* const src = a.src + column * kCellBytes;
      std::byte* dst = a.dst + column * a.dst_pitch;
      if (a.rows >= kShort) {
        for (int64_t r = 0; r < a.rows; r += kShort) {
          const int64_t row = lesser(r, a.rows - kShort);
          scatter(src + row * a.src_pitch, a.src_pitch, dst + row * kCellBytes, a.dst_pitch,
                  kShort);
        }
        continue;
      }
      // Short rows must be written in order, as each overwrites the spare cells of the one before.
      Vec<Lane, kShort * kCellLanes> results[kTall];
      scatter(src, a.src_pitch, reinterpret_cast<std::byte*>(results), kBlockBytes, a.rows);
      for (const auto& result : results) {
        store_before(dst, result, a.rows * kCellLanes, end);
        dst = displaced(dst, a.dst_pitch);
      }
    }
  }

  /// Neither side fills a vector, so both go by way of a square.
  [[gnu::noinline]] static void of_few_cells(const TransposeArgs& args) {
    const TransposeArgs a = args;
    const End src_end = end_of(a.src, a.rows, a.columns, a.src_pitch);
    const End dst_end = end_of(a.dst, a.columns, a.rows, a.dst_pitch);
    V square[kTall]{};
    V results[kTall];
    for (int64_t i = 0; i < a.rows; ++i)
      square[i] = load_before<V>(a.src + i * a.src_pitch, a.columns * kCellLanes, src_end);
    of_tall({reinterpret_cast<const std::byte*>(square), reinterpret_cast<std::byte*>(results),
             kTall, greater<int64_t>(a.columns, kShort), kVectorBytes, kVectorBytes});
    for (int64_t i = 0; i < a.columns; ++i)
      store_before(a.dst + i * a.dst_pitch, results[i], a.rows * kCellLanes, dst_end);
  }
};

template <class V>
void permute_steps(const PermuteArgs& args) {
  const PermuteArgs a = args;
  V sources{};
  for (int i = 0; i < kLanes<V>; ++i)
    sources[i] = a.sources[i];  // NOLINT(bugprone-signed-char-misuse)
  const V keep = sources >= 0;
  sources &= keep;
  constexpr int64_t kUnit = kBytes<LaneOf<V>>;
  for (int64_t row = 0; row < a.rows.count; ++row) {
    const std::byte* src = a.src + row * a.rows.src;
    std::byte* dst = a.dst + row * a.rows.dst;
    // Each store overwrites the spare lanes of the one before.
    for (int64_t i = 0, from = 0, to = 0; i < a.steps.count;
         ++i, from += a.steps.src, to += a.steps.dst) {
      if (from + kBytes<V> <= a.src_row_bytes && to + kBytes<V> <= a.dst_row_bytes) [[likely]] {
        store(dst + to, permute(load<V>(src + from), sources) & keep);
      } else {
        const V v = Part<V>((a.src_row_bytes - from) / kUnit).load(src + from);
        Part<V>((a.dst_row_bytes - to) / kUnit).store(dst + to, permute(v, sources) & keep);
      }
    }
  }
}

}  // namespace

void transpose(int cell_bytes, const TransposeArgs& args) {
  NDPOOL_ASSERT(cell_bytes > 0 && kMaxCellBytes % cell_bytes == 0);
  switch (cell_bytes) {
    case 1: return Transposer<std::int8_t>::run(args);
    case 2: return Transposer<std::int16_t>::run(args);
    case 4: return Transposer<std::int32_t>::run(args);
    case 8: return Transposer<int64_t>::run(args);
    default: return Transposer<int64_t, 2>::run(args);
  }
}

void permute_rows(int lane_bytes, const PermuteArgs& args) {
  switch (lane_bytes) {
    case 1: return permute_steps<Native<std::int8_t>>(args);
    case 2: return permute_steps<Native<std::int16_t>>(args);
    default: return permute_steps<Native<std::int32_t>>(args);
  }
}

}  // namespace ndpool::cpu::NDPOOL_ISA
