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

/// What a window's cells are reduced to, besides a plain max or min. Each way of combining two
/// accumulators is commutative and associative up to rounding, so passes may run in any order.
enum class Accumulator {
  fast_max_f32,  ///< May drop a NaN, but then raises the "invalid" flag: see float_scope.hpp.
  fast_min_f32,
  add_f32,
  add_f64,
  add_f64_pair,  ///< A sum beside the same sum scaled down, which cannot overflow.
  max_key,       ///< A 32-bit value above a 30-bit index.
  max_wide_key,  ///< A 64-bit value beside a 64-bit index.
  // These two wrap, so they serve signed and unsigned sums alike.
  add_i16,
  add_i32,
  add_i128,
  add_scaled,           ///< mantissa * 2^exponent, both doubles: powers that would overflow.
  moments,              ///< The count, the mean and the sum of squared deviations.
  weighted_deviations,  ///< For the gradient of the variance.
  // These skip NaN, and give it only for a window without a number.
  max_number_f32,
  min_number_f32,
  mean_of_numbers_f32,  ///< Fused, and for short windows only.
  // These two are fused. All windows share a divisor from 2 to `kMaxByteDivisor`, and none has more
  // taps than that divisor.
  mean_of_int8,
  mean_of_uint8,
  // These sums weigh each cell by the part of it that lies in the window: see `AreaRule`.
  area_f32,
  area_f64,
  area_f64_pair,
  // These four are fused, and take a `Requantization`. The first two sum in 16 bits and need its
  // `multiplier`. The other two sum in float32, and take any divisors.
  quantized_int8_in_i16,
  quantized_uint8_in_i16,
  quantized_int8_in_f32,
  quantized_uint8_in_f32,
};

/// An accumulator that is too wide for a cell has several components. Each is a separate array of
/// cells, a `component_stride` after the one before, so that every lane of a vector is in use.
inline constexpr int kMaxComponents = 4;
inline constexpr int kMaxCellBytes = 16;

inline constexpr int kKeyIndexBits = 30;

/// The most taps that are summed in one chain. Longer sums are cut into such chains and added in
/// double, which keeps the error of a float32 sum independent of its length.
inline constexpr int kMaxChain = 40;

/// The largest divisor by which a multiplication in 16-bit lanes divides a sum of bytes.
inline constexpr int kMaxByteDivisor = 128;

struct Loop {
  int64_t count;
  int64_t src;
  int64_t dst;
};

/// Sliding windows, for kernels that use no table, relative to the call's first positions. For
/// gradient kernels they are the forward windows, whose inputs are the call's outputs.
struct SlidingRule {
  int64_t start;     ///< Of the first window; negative within the padding.
  int64_t length;    ///< The number of source positions.
  int64_t max_taps;  ///< The most that a window has. It is set for windows of any kind.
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

/// An index array with the same layout as an array of float32 values. The index of the value at
/// `values + offset` is at `indices + offset * scale`.
struct IndexArray {
  const std::byte* values;
  std::byte* indices;
  int64_t scale;    ///< 1 for int32 and 2 for int64.
  int64_t matched;  ///< Gradient kernels add how many indices named one of their cells.
};

/// Lets one compiled max serve the max and the min of several types. The kernel brings each cell
/// into its own order as it loads it, and undoes that as it stores.
struct CellOrder {
  /// Every eight bytes of cells are XORed with these. The top bit of a cell turns signed order into
  /// unsigned order or negates a float, and all its bits reverse the order of integers.
  std::uint64_t flips = 0;
  std::int16_t nans_per_sign = 0;  ///< Of a half float.
};

/// Windows that cut the width into equal parts, in units that make both lengths whole numbers. They
/// are 0 if the windows hold whole cells.
struct AreaRule {
  int64_t cell;
  int64_t window;
  int64_t start;  ///< Of the call's first window, from the start of its first cell.
};

/// Turns a sum of bytes, each less `zero_point`, into the byte
/// `saturate(round(sum / divisor * ratio) + output_zero_point)`.
struct Requantization {
  double ratio = 0;
  /// If it is not 0, every sum fits in an int16, and where the divisor is `uniform_divisor` the
  /// float32 product of the sum and this rounds to the same integer.
  float multiplier = 0;
  float uniform_divisor = 0;
  std::int16_t zero_point = 0;
  std::int16_t output_zero_point = 0;
  /// Kernels round halves to even. If this is set, they first take the next float away from zero.
  bool rounds_away = false;
};

/// Pools up to three axes at once; an unused one has a single window of one tap.
struct PoolArgs {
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
  int64_t component_stride;  ///< In both the source and the destination.
  CellOrder order;
  AreaRule area;  ///< For `area_fold` only.
  Requantization requantization;
};

/// Combines several displaced copies of each row.
struct SlideArgs {
  const std::byte* src;
  std::byte* dst;
  Loop rows;
  int64_t cells;
  const int64_t* offsets;  ///< The first is 0.
  int offset_count;
  int64_t component_stride = 0;
  float divisor = 0;  ///< 0 means no division.
  CellOrder order{};
};

using PoolFn = void (*)(const PoolArgs&);

/// The ways to pool. cpu/passes/registry.cpp says which windows each accepts, and at what cost.
/// Among equal costs the planner takes the first.
enum class Algorithm : std::int8_t {
  repeat,
  carry_gradient,
  long_fold_argmax,
  long_fold,
  fold,
  scan,
  short_scan,
  carry,
  disjoint,
  sweep,
  rows,
  runs,
  short_runs,
  doubling,
  row_scan,
  strips_argmax,
  strips,
  flat,
  strips_gradient,
  area_fold,
  slide,
  rolling,
  transposed,
};

/// The window that a kernel was compiled for. Each algorithm says which fields it uses. With no
/// taps it stands for any window.
struct Pattern {
  std::int8_t taps = 0;
  std::int8_t stride = 1;
  std::int8_t before = 0;
  /// At stride 1, interleaved channels count as a dilation: {3, 1, 3, 3} is also a centred window
  /// of 3 on RGB.
  std::int8_t dilation = 1;
};

/// One compiled pooling function.
struct Kernel {
  Algorithm algorithm;
  Pattern pattern;
  PoolFn function;
};

/// `short_scan` pools this many windows at a time.
inline constexpr int kShortScanWindows = 4;
/// `flat` takes rows of up to this many vectors, and pools as many lines at once as fit in them.
inline constexpr int kFlatVectors = 64;
/// `doubling` takes windows of up to this many whole vectors.
inline constexpr int kMaxDoublingVectors = 4;
/// `strips` takes rows of up to this many vectors of outputs.
inline constexpr int kMaxStrips = 12;

/// Vectors of width divisors that `rows` reads: the first, the interior and the last two.
inline constexpr int kRowDivisorVectors = 4;

inline constexpr int kMaxKernelsInSet = 48;

/// The kernels of one accumulator, or of one accumulator fused with its load and store.
struct KernelSet {
  int cell_bytes;  ///< In the source and the destination.
  int components;
  int lanes;  ///< Cells in a vector.
  /// About how many additions it takes to combine two vectors, if that is many; otherwise 0.
  int combine_cost;
  bool sums_float32;  ///< If so, `kMaxChain` applies.
  bool has_indices;
  CellOrder order;  ///< Every call must pass it on.
  int count;
  /// Within an algorithm, those with a pattern come before the one for any window.
  Kernel kernels[kMaxKernelsInSet];
  // Sets that round as they store lack these two.
  void (*slide)(const SlideArgs&);
  void (*fill_identity)(const SlideArgs&);  ///< Fills one row of the destination.
};

/// For the maps that skip cells. An element is missing if `(bits & mask) - first`, as an unsigned
/// number of its size, is below `count`. That covers one value, both zeros and all NaNs.
struct MapConstants {
  std::uint64_t mask;
  std::uint64_t first;
  std::uint64_t count;
  /// The bits of the cell that takes a skipped one's place, in each of its `components`.
  std::uint64_t replacement[kMaxCellBytes / 8];
  int components;
};

/// A function applied to each cell of a batch of contiguous rows.
struct MapArgs {
  const std::byte* src;
  std::byte* dst;
  Loop rows;
  int64_t cells;
  /// A second operand, at `side_offset + row * side_row + cell * side_cell`. With `side` it lies
  /// in the workspace, readable a vector past its end, and `side_cell` is 0 or its element size.
  /// For keys without `side`, that number itself is the cell's index.
  const std::byte* side;
  int64_t side_offset;
  int64_t side_row;
  int64_t side_cell;
  double parameter;  ///< p, the blend factor, ddof, a least count, or the most taps of an average.
  bool is_min;
  int64_t src_component_stride;
  int64_t dst_component_stride;
  MapConstants constants;
  bool is_cold = false;  ///< Whether the source is likely to come from memory.
  Requantization requantization{};
};

using MapFn = void (*)(const MapArgs&);

/// The maps between elements of one type and accumulators. A name with "to" reads elements, one
/// with "weight" maps one accumulator to another, and the rest write elements.
/// cpu/needed_kernels.hpp relies on each op's maps standing together.
enum class MapKind {
  // These six divide by the side operand, if there is one. Integers round and saturate.
  to_f32,
  from_f32,
  to_f64,
  from_f64,
  to_pair,
  from_pair,
  to_i16,
  from_i16,  ///< The side operand is a float32 divisor.
  to_i32,
  from_i32,  ///< The side operand is a float64 divisor.
  to_i128,
  from_i128,  ///< The side operand, if there is one, is an int64 divisor.
  normalise,  ///< Any byte to a bool.
  to_order,   ///< Half floats as int16 whose max is theirs.
  from_order,
  to_short_key,
  short_key_value,
  short_key_index,  ///< `constants.mask` has the index's bits, and `first` is the least NaN key.
  to_key,
  key_value,
  key_index,
  to_wide_key,
  wide_key_value,
  wide_key_index,
  to_magnitude_f32,
  to_magnitude_f64,
  to_square_f32,
  to_square_f64,
  square_root_f32,
  square_root_f64,
  to_whole_power_f32,  ///< For an integer p.
  to_whole_power_f64,
  root_f32,
  root_f64,
  norm_weight,     ///< For p = 2, listed under float64: side / sqrt(sum).
  norm_gradient,   ///< For p = 2, from float64: sum * side.
  to_power,        ///< To a scaled cell.
  power_root,      ///< From a scaled cell.
  power_weight,    ///< Scaled to scaled, listed under float64: side * sum^(1/p - 1).
  power_gradient,  ///< From scaled: sum * sign(side) * |side|^(p - 1).
  mix,             ///< (1 - f) * src + f * side, both float32 unless the type is float64.
  to_moments,
  variance,
  standard_deviation,
  // Moments to weighted deviations, listed under float64. The side operand is the gradient.
  variance_weight,
  standard_deviation_weight,
  deviation_gradient,  ///< From weighted deviations. The side operand is the input.
  // These are listed under the unsigned integer of the cell's size.
  valid_as_bool,  ///< 1 for an element that is not missing, and otherwise 0.
  valid_as_f32,
  valid_as_f64,
  replace_missing,
  /// The same, and raises the flag "invalid" if a valid element already equals the replacement.
  mark_missing,
  keep_valid,        ///< Replaces the cells whose side operand, a bool, is false.
  keep_valid_pairs,  ///< The same for 16-byte cells, listed under uint64.
  // These read counts of valid cells, and are listed under float32 and float64.
  has_enough,    ///< To a bool: whether the count is at least the parameter.
  count_as_f32,  ///< To a divisor, which is at least 1.
  count_as_f64,
  count_as_i64,
  // Under float64 only: the side operand, or its share for each valid cell; 0 for too few of them.
  sum_weight,
  average_weight,
  // These read float64, and so does their side operand.
  product,         ///< 0 for a cell of 0, whatever the side operand is.
  weighted_mean,   ///< The cell over the side operand, or the replacement if that is 0.
  weighted_share,  ///< Under float64 only: the side operand over the cell, or 0 if that is 0.
  // These take a `Requantization`, and are listed under int8 and uint8. The first three subtract
  // its zero point, and the next three divide by the side operand as `from_i16` and so on do.
  to_centred_i16,
  to_centred_f32,
  to_centred_f64,
  requantize_i16,
  requantize_f32,
  requantize_f64,       ///< Like `weighted_mean`, it gives the replacement for a divisor of 0.
  requantize_elements,  ///< From bytes to bytes, by the `multiplier`.
  last = requantize_elements,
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
  /// For each lane of the result: its source, or -1 for zero.
  const std::int8_t* sources;
};

inline constexpr int kMaxVectorBytes = 64;

struct IndexSurvey {
  int64_t skipped;   ///< How many are -1.
  int64_t offender;  ///< Another that is outside [0, limit), or -1 if there is none.
};

/// The tap number that stands for the index -1. cpu/jobs/tap_numbers.hpp describes tap numbers.
inline constexpr int kNoTap = 255;
/// A window of at most `kNoTap` taps has several of them on at most this many axes.
inline constexpr int kMaxTapAxes = 7;

/// Dense rows of int32 indices and of their tap numbers. They and `cell_starts` lie in the
/// workspace, and a vector past their ends may be read or written.
struct TapNumberArgs {
  std::byte* indices;
  std::byte* numbers;
  int64_t rows;
  int64_t cells;
  /// The index of a window's first tap is the sum of an entry of each.
  const std::int32_t* row_starts;
  const std::int32_t* cell_starts;
  /// What a tap adds to an index and to a tap number, on each axis with several, outermost first.
  std::int32_t index_pitch[kMaxTapAxes];
  std::int32_t number_pitch[kMaxTapAxes];
  int axes;
};

/// Links an input position to a window that holds it: where that window's gradient and its tap
/// number lie, and what the position adds to the number of its tap.
struct TapLink {
  int64_t gradient;
  int64_t number;
  std::int32_t tap;
};

/// One line of a gradient from tap numbers. A window is the sum of a row's link and a column's.
struct TapGatherArgs {
  const std::byte* gradients;
  const std::byte* numbers;
  std::byte* dst;
  int64_t dst_stride;
  int64_t positions;
  int64_t channels;  ///< Contiguous in all three arrays, and at least a vector of float32.
  const TapLink* rows;
  int64_t row_count;
  const TapLink* columns;  ///< `most_columns` for each position, of which its count are in use.
  const std::int32_t* column_counts;
  int64_t most_columns;
  int64_t prefetch;
};

using TapGatherFn = void (*)(const TapGatherArgs&);

struct SelectKernels;
enum class BinKernel;
struct BinArgs;
using BinFn = void (*)(const BinArgs&);

/// All that is compiled for one instruction set. The lookups give null for what does not exist,
/// which includes any number past the end of an enum, so tests can list everything.
struct Kernels {
  const char* isa;
  int vector_bytes;
  const KernelSet* (*accumulator)(Accumulator);
  /// The max or min of elements as they are. Those of half floats convert every cell they load.
  const KernelSet* (*extreme)(DType, bool is_min);
  /// Sums in float32 that read and write this type directly.
  const KernelSet* (*fused_sum)(DType);
  /// For float32 with indices: a fast max or min that writes them, and a gradient that reads them.
  const KernelSet* (*argmax)(bool is_min);
  const KernelSet* (*argmax_gradient)();
  MapFn (*map)(MapKind, DType);
  void (*transpose)(int cell_bytes, const TransposeArgs&);
  /// Lanes have 1, 2 or 4 bytes.
  void (*permute)(int lane_bytes, const PermuteArgs&);
  IndexSurvey (*survey_indices)(DType, const std::byte*, int64_t count, int64_t step,
                                int64_t limit);
  void (*to_tap_numbers)(const TapNumberArgs&);
  void (*from_tap_numbers)(const TapNumberArgs&);
  TapGatherFn (*tap_gather)(DType);
  const SelectKernels* select;      ///< See select_api.hpp.
  BinFn (*bins)(BinKernel, DType);  ///< For float32 and float64. See bins_api.hpp.
};

}  // namespace ndpool::cpu
