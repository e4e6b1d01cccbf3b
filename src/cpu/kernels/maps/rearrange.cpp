// Kernels that move cells without looking at them.
#include "cpu/assert.hpp"
#include "cpu/kernels/simd/partial.hpp"
#include "cpu/kernels/tables/exports.hpp"

namespace ndpool::cpu::NDPOOL_ISA {
namespace {

/// Transposes a square of N vectors of N cells. A perfect shuffle repeated log2(n) times transposes
/// n x n cells; this does so within 16-byte blocks, where shuffles are cheap, then among blocks.
template <int N, class V>
NDPOOL_INLINE void transpose_square(V (&v)[N]) {
  constexpr int kBlocks = kVectorBytes / 16;
  constexpr int kBlockCells = N / kBlocks;
  V next[N];
  const auto advance = [&]() NDPOOL_INLINE_LAMBDA {
    NDPOOL_UNROLL
    for (int i = 0; i < N; ++i) v[i] = next[i];
  };
  if constexpr (kBlockCells > 1) {
    NDPOOL_UNROLL
    for (int round = 0; round < __builtin_ctz(kBlockCells); ++round) {
      NDPOOL_UNROLL
      for (int i = 0; i < N; i += 2) {
        const int from = i / kBlockCells * kBlockCells + i % kBlockCells / 2;
        next[i] = interleave_in_blocks<0>(v[from], v[from + kBlockCells / 2]);
        next[i + 1] = interleave_in_blocks<1>(v[from], v[from + kBlockCells / 2]);
      }
      advance();
    }
  }
  if constexpr (kBlocks > 1) {
    NDPOOL_UNROLL
    for (int round = 0; round < __builtin_ctz(kBlocks); ++round) {
      NDPOOL_UNROLL
      for (int i = 0; i < N / 2; ++i) {
        const int from = i / kBlockCells * 2 * kBlockCells + i % kBlockCells;
        const auto a = bits_as<Native<int64_t>>(v[from]);
        const auto b = bits_as<Native<int64_t>>(v[from + kBlockCells]);
        next[i] = bits_as<V>(alternate<0, 2>(a, b));
        next[i + N / 2] = bits_as<V>(alternate<1, 2>(a, b));
      }
      advance();
    }
  }
}

template <class Lane, int kCellLanes = 1>
class Transposer {
 public:
  static void run(const TransposeArgs& args) {
    const TransposeArgs a = args;
    if (a.rows >= kN && a.columns >= kN) return whole_squares(a);
    // A short row may run on into the next if they are adjacent. Rows are written in order.
    const auto end_of = [](const std::byte* first, int64_t count, int64_t length, int64_t pitch) {
      return End(first, length < kN && pitch == length * kCellBytes ? count * pitch : 0);
    };
    const End src_end = end_of(a.src, a.rows, a.columns, a.src_pitch);
    const End dst_end = end_of(a.dst, a.columns, a.rows, a.dst_pitch);
    const int64_t rows = lesser(a.rows, kN);
    const int64_t columns = lesser(a.columns, kN);
    V v[kN]{};
    V results[kN];
    for (int64_t r = 0; r < a.rows; r += kN) {
      const int64_t row = lesser(r, a.rows - rows);
      for (int64_t c = 0; c < a.columns; c += kN) {
        const int64_t column = lesser(c, a.columns - columns);
        const std::byte* src = a.src + row * a.src_pitch + column * kCellBytes;
        std::byte* dst = a.dst + column * a.dst_pitch + row * kCellBytes;
        for (int64_t i = 0; i < rows; ++i) {
          const std::byte* const from = src + i * a.src_pitch;
          v[i] =
              columns == kN ? load<V>(from) : load_before<V>(from, columns * kCellLanes, src_end);
        }
        whole_squares({reinterpret_cast<const std::byte*>(v), reinterpret_cast<std::byte*>(results),
                       kN, kN, kBytes<V>, kBytes<V>});
        for (int64_t i = 0; i < columns; ++i) {
          std::byte* const to = dst + i * a.dst_pitch;
          if (rows == kN) {
            store(to, results[i]);
          } else {
            store_before(to, results[i], rows * kCellLanes, dst_end);
          }
        }
      }
    }
  }

 private:
  using V = Native<Lane>;
  static constexpr int64_t kN = kLanes<V> / kCellLanes;
  static constexpr int64_t kCellBytes = kBytes<Lane> * kCellLanes;

  /// A last square overlaps its neighbour rather than being partial.
  [[gnu::noinline]] static void whole_squares(const TransposeArgs& args) {
    const TransposeArgs a = args;
    for (int64_t r = 0; r < a.rows; r += kN) {
      const int64_t row = lesser(r, a.rows - kN);
      for (int64_t c = 0; c < a.columns; c += kN) {
        const int64_t column = lesser(c, a.columns - kN);
        const std::byte* src = a.src + row * a.src_pitch + column * kCellBytes;
        std::byte* dst = a.dst + column * a.dst_pitch + row * kCellBytes;
        V v[kN];
        NDPOOL_UNROLL
        for (int i = 0; i < kN; ++i, src = opaque(displaced(src, a.src_pitch))) v[i] = load<V>(src);
        transpose_square(v);
        NDPOOL_UNROLL
        for (int i = 0; i < kN; ++i, dst = opaque(dst + a.dst_pitch)) store(dst, v[i]);
      }
    }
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

void permute_words(const PermuteArgs& args) { permute_steps<Native<std::int32_t>>(args); }
void permute_bytes(const PermuteArgs& args) {
  permute_steps<Vec<std::int8_t, kPermuteByteLanes>>(args);
}

}  // namespace ndpool::cpu::NDPOOL_ISA
