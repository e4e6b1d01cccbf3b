// The boundary between the planner and the kernels, which are compiled once per instruction set.
// Here types become function pointers: nothing above this file is a template over elements.
// Keep it to plain aggregates. An inline function used on both sides could be linked in its
// AVX-512 form. All strides are in bytes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "geometry/taps.hpp"
#include "ndpool/enums.hpp"

namespace ndpool::cpu {

using geometry::Taps;
using std::int64_t;

/// A way to combine two cells. Each is commutative, so passes may run in any order.
enum class Reducer {
  quick_max_f32,  ///< May drop a NaN, but then raises the "invalid" flag: see float_scope.hpp.
  quick_min_f32,
  max_f32,
  min_f32,
  add_f32,
  max_f64,
  min_f64,
  add_f64,
  add_f64_pair,  ///< A sum beside the same sum scaled down, which cannot overflow.
  max_i8,
  min_i8,
  max_u8,
  min_u8,
  max_i16,
  min_i16,
  max_u16,
  min_u16,
  max_i32,
  min_i32,
  max_i64,
  min_i64,
  max_key,       ///< A 32-bit value above a 30-bit index.
  max_wide_key,  ///< A 64-bit value beside a 64-bit index.
  add_i128,
  add_scaled,  ///< mantissa * 2^exponent, both doubles: powers that would overflow.
};

inline constexpr int kKeyIndexBits = 30;

/// The most taps that are summed in one chain. Longer sums are cut into such chains and added in
/// double, which keeps the error of a float32 sum independent of its length.
inline constexpr int kMaxChain = 40;

struct Loop {
  int64_t count;
  int64_t src;
  int64_t dst;
};

/// Sliding windows, for kernels that use no table, relative to the call's first positions. For
/// `spread` they are the forward windows, whose inputs are the call's outputs.
struct SlidingRule {
  int64_t start;   ///< Of the first window; negative within the padding.
  int64_t length;  ///< The number of source positions.
  int64_t kernel;  ///< For any windows, the most taps.
  int64_t stride;
};

/// A loop over the windows of one axis.
struct WindowLoop {
  int64_t count;
  const Taps* taps;
  const float* divisors;  ///< This axis's factor for each window. Read only if the call divides.
  int64_t src;            ///< Between input positions.
  int64_t tap;            ///< Between taps.
  int64_t dst;
  int64_t index;  ///< What one position of the plane adds to an index.
  int64_t step;   ///< See `Windows::step` and `Windows::period`.
  int64_t period;
  SlidingRule rule;
  /// Whether the windows with the most taps form one run, `rule.stride` apart, with one divisor.
  bool is_regular = false;
};

/// Indices that lie as some float32 values do: the index of the value at `values + offset` is at
/// `indices + offset * scale`.
struct IndexArray {
  const std::byte* values;
  std::byte* indices;
  int64_t scale;   ///< 1 for int32 and 2 for int64.
  int64_t landed;  ///< Gradient kernels add how many values they placed.
};

/// Pools up to three axes at once; an unused one has a single window of one tap.
struct FoldArgs {
  const std::byte* src;
  std::byte* dst;
  Loop batch;
  WindowLoop depth;
  WindowLoop height;
  WindowLoop width;
  /// Contiguous cells that are pooled side by side.
  int64_t cells;
  /// Multiplies the axes' factors to give the divisor; 0 means no division.
  float divisor;
  /// How far ahead of each load to prefetch; 0 if the source is likely to be in a cache.
  int64_t prefetch;
  /// Kernels with indices only. `first_index` is that of the plane's first cell in this call.
  IndexArray* indices;
  int64_t first_index;
};

/// Combines several displaced copies of each row.
struct SlideArgs {
  const std::byte* src;
  std::byte* dst;
  Loop rows;
  int64_t cells;
  const int64_t* offsets;  ///< The first is 0.
  int offset_count;
  float divisor = 0;  ///< 0 means no division.
};

using FoldFn = void (*)(const FoldArgs&);

/// A small window along the contiguous axis that has a `rows` kernel. At stride 1, interleaved
/// channels count as a dilation: {3, 1, 3, 3} is also a centred window of 3 on RGB.
struct RowPattern {
  int kernel;
  int stride;
  int before;
  int dilation = 1;
};

inline constexpr RowPattern kRowPatterns[] = {
    {2, 2, 0}, {3, 2, 0},    {3, 2, 1},    {3, 1, 1}, {3, 1, 3, 3},             // Every fused type.
    {3, 1, 0}, {5, 1, 2},    {2, 1, 0},    {4, 2, 1}, {3, 3, 0},    {4, 4, 0},  // Only float32.
    {2, 1, 1}, {3, 1, 1, 2}, {3, 1, 2, 2},
};
inline constexpr int kRowPatternCount = sizeof(kRowPatterns) / sizeof(RowPattern);
inline constexpr int kCommonRowPatternCount = 5;

/// A small square window that has a `strips` or `spread` kernel.
struct SquarePattern {
  int kernel;
  int stride;
};

inline constexpr SquarePattern kSquarePatterns[] = {
    {2, 2}, {3, 2}, {3, 1}, {5, 1}, {3, 3}, {4, 4},  // Only with indices.
};
inline constexpr int kSquarePatternCount = sizeof(kSquarePatterns) / sizeof(SquarePattern);
inline constexpr int kCommonSquarePatternCount = 4;
/// `flat` takes rows of up to this many vectors, and pools as many lines at once as fit in them.
inline constexpr int kFlatVectors = 64;
/// `doubling` takes windows of up to this many whole vectors.
inline constexpr int kMaxDoublingVectors = 4;
/// `strips` takes rows of up to this many vectors of outputs.
inline constexpr int kMaxStrips = 12;

/// `fold` and `sweep` have unrolled forms for windows of these numbers of taps; 0 is any number.
inline constexpr int kUnrolledTaps[] = {0, 4, 9, 1, 2, 3, 8};
inline constexpr int kUnrolledTapsCount = sizeof(kUnrolledTaps) / sizeof(int);

/// Vectors of width divisors that `rows` reads: the first, the interior and the last two.
inline constexpr int kRowDivisorVectors = 4;

/// The kernels of one reducer, or of one op fused with its conversions. Absent ones are null.
struct FoldKernels {
  int cell_bytes;  ///< In the source and the destination.
  int lanes;       ///< Cells in a vector.
  bool has_indices;
  FoldFn fold[kUnrolledTapsCount];
  FoldFn sweep[kUnrolledTapsCount];
  FoldFn long_fold;
  FoldFn runs;
  FoldFn short_runs;
  FoldFn carry3;
  FoldFn carry5;
  FoldFn flat3;
  FoldFn flat5;
  FoldFn rows[kRowPatternCount];
  FoldFn strips[kSquarePatternCount];
  FoldFn strip_winners[kSquarePatternCount];
  FoldFn spread[kSquarePatternCount];
  FoldFn carry_gradients[kSquarePatternCount];
  FoldFn disjoint;
  FoldFn repeat;
  // Reducers only.
  FoldFn scan;
  FoldFn doubling;
  void (*slide)(const SlideArgs&);
  void (*fill_identity)(std::byte* dst, int64_t cells);
};

/// A function applied to each cell of a batch of contiguous rows.
struct MapArgs {
  const std::byte* src;
  std::byte* dst;
  Loop rows;
  int64_t cells;
  /// A second operand, at `side_offset + row * side_row + cell * side_cell`. With `side` it is
  /// scratch memory, readable a vector past its end, and `side_cell` is 0 or its element size.
  /// For keys that number itself is the cell's index.
  const std::byte* side;
  int64_t side_offset;
  int64_t side_row;
  int64_t side_cell;
  double parameter;  ///< p, or the blend factor.
  bool is_min;
};

using MapFn = void (*)(const MapArgs&);

/// Maps between one element type and the cells of reducers. "Wide" is float64 for float64 and
/// float32 for the other floats. Those that do not apply to the type are null.
struct TypeMaps {
  // These four divide by the side operand, if there is one. Integers round and saturate.
  MapFn to_f32, from_f32, to_f64, from_f64;
  MapFn to_pair, from_pair;    ///< On float64 only. These divide by the side operand too.
  MapFn to_i128, from_i128;    ///< The side operand is an int64 divisor.
  MapFn normalise;             ///< Any byte to a bool.
  MapFn to_order, from_order;  ///< Half floats as int16 whose max is theirs.
  MapFn to_key, key_value, key_index;
  MapFn to_wide_key, wide_key_value, wide_key_index;
  MapFn to_magnitude, to_square, square_root;  ///< To and from wide.
  MapFn to_power, power_root;                  ///< To and from scaled.
  MapFn power_weight;    ///< Scaled to scaled: side * sum^(1/p - 1). On float64 only.
  MapFn power_gradient;  ///< From scaled: sum * sign(side) * |side|^(p - 1).
  MapFn mix;             ///< From wide: (1 - f) * src + f * side.
};

/// dst[column][row] = src[row][column], for `rows` x `columns` cells.
struct TransposeArgs {
  const std::byte* src;
  std::byte* dst;
  int64_t rows;
  int64_t columns;
  int64_t src_pitch;
  int64_t dst_pitch;
};

/// Steps along rows. Each step loads a vector, rearranges it and stores it.
struct PermuteArgs {
  const std::byte* src;
  std::byte* dst;
  Loop rows;
  Loop steps;
  int64_t src_row_bytes;  ///< Nothing past these is read or written.
  int64_t dst_row_bytes;
  /// For each unit (a word or a byte) of the result: its source, or -1 for zero.
  const std::int8_t* sources;
};

inline constexpr int kPermuteByteLanes = 16;

struct IndexSurvey {
  int64_t skipped;   ///< How many are -1.
  int64_t offender;  ///< Another that is outside [0, limit), or -1 if there is none.
};

struct Kernels {
  const char* isa;
  int vector_bytes;
  const FoldKernels* (*reducer)(Reducer);
  /// Null if the op has no kernels that read and write this type directly.
  const FoldKernels* (*fused)(Op, DType);
  /// For float32 with indices: a quick max or min that writes them, and a gradient that reads them.
  const FoldKernels* (*winners)(bool is_min);
  const FoldKernels* (*winner_gradient)();
  const TypeMaps* (*maps)(DType);
  void (*transpose)(int cell_bytes, const TransposeArgs&);
  void (*permute_words)(const PermuteArgs&);
  void (*permute_bytes)(const PermuteArgs&);
  IndexSurvey (*survey_indices)(DType, const std::byte*, int64_t count, int64_t step,
                                int64_t limit);
};

}  // namespace ndpool::cpu
