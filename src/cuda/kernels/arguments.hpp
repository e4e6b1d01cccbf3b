// All that launch selection tells a kernel. Each kernel takes one of the `Args` structures, which a
// plan keeps, and the `Pointers` of a run.
#pragma once

#include <cmath>
#include <cstddef>

#include "core/divider.hpp"
#include "cuda/kernels/edges.hpp"
#include "geometry/plain_windows.hpp"
#include "ndpool/enums.hpp"

namespace ndpool::cuda {

inline constexpr int kBlockThreads = 256;
/// The widest access, which must be aligned to its size.
inline constexpr int kPacketBytes = 16;

struct Pointers {
  const std::byte* source;
  /// Null if only indices are wanted.
  std::byte* dest;
  /// The indices, read or written; or the gradient of the results, while shares are computed.
  std::byte* side;
  /// See `UnpoolArgs`.
  std::byte* owners;
  /// For the gradient of a blend that counts its valid cells. They lie as its indices do.
  const std::byte* shares;
  /// The input and its masks, for input.hpp. Each is null if it is not given or not needed.
  const std::byte* input;
  const std::byte* where;
  const std::byte* weights;
};

/// A position in each array, or the step that an axis makes there, in elements.
template <class Int>
struct BasicOffsets {
  Int source = 0;
  Int dest = 0;
  Int side = 0;
  /// Within the plane that indices count in.
  Int index = 0;
  Int input = 0;
  Int where = 0;
  Int weights = 0;

  /// Only those that follow the cells of the input.
  [[nodiscard]] NDPOOL_HOST_DEVICE BasicOffsets in_input() const {
    return {.index = index, .input = input, .where = where, .weights = weights};
  }
  NDPOOL_HOST_DEVICE void advance(const BasicOffsets& stride, Int steps) {
    source += stride.source * steps;
    dest += stride.dest * steps;
    side += stride.side * steps;
    index += stride.index * steps;
    input += stride.input * steps;
    where += stride.where * steps;
    weights += stride.weights * steps;
  }
  friend bool operator==(const BasicOffsets&, const BasicOffsets&) = default;
};
using Offsets = BasicOffsets<int64_t>;

/// What becomes of a window's reduced cell.
enum class Ending {
  value,         ///< It is finished into an element, and perhaps an index.
  cell,          ///< It is kept for a later pass.
  divided_cell,  ///< Likewise, over its divisor.
  share,         ///< It gives what the window passes on to the gradients of its cells.
};

/// Where the divisors that differ between windows apply.
enum class Varying { nowhere, on_write, on_read };

/// An element type as data. See any_element.hpp.
struct ElementType {
  DType dtype = DType::float32;
  int32_t bytes = 4;
  bool is_float = true;
  /// The range of an integer type.
  int64_t lowest = 0;
  uint64_t highest = 0;
};

/// What input.hpp needs to read a cell.
struct InputParams {
  /// An element is missing if its bits under `mask` are among the `count` values from `first` on.
  struct Missing {
    uint64_t mask = 0;
    uint64_t first = 0;
    uint64_t count = 0;
  };

  ElementType type;
  ElementType weights;
  Missing missing;
  /// The bits of `pad_value`.
  uint64_t constant = 0;
};

/// The parameters of an op.
struct OpParams {
  DType source = DType::float32;
  ElementType dest{};
  DType side = DType::int64;
  /// The source holds an earlier pass's cells, not elements.
  bool reads_cells = false;
  Ending ending = Ending::value;
  /// The sign bit for min, which is -max(-x).
  uint32_t flip = 0;
  /// The bits to flip so that the wanted extreme of integers is the max of int64.
  uint64_t integer_flip = 0;
  /// The factor that all windows' divisors share.
  int64_t divisor = 1;
  bool is_average = false;
  Varying varying = Varying::nowhere;
  Divisor divisor_kind = Divisor::constant;
  double p = 2;
  double blend = 0;
  double ddof = 0;
  /// The standard deviation, not the variance.
  bool takes_root = false;

  InputParams input{};
  /// Averages then divide by that count.
  bool counts_valid_cells = false;
  /// A window with fewer valid cells gives the bits of `fill`.
  int64_t least_count = 0;
  uint64_t fill = 0;
  /// The same rules for short_counted.hpp. No element equals a `missing` that is NaN.
  struct AsFloats {
    float missing = NAN;
    bool skips_nan = false;
    float fill = 0;
  } as_floats{};
};

/// See direct.hpp. Offsets within the pooled axes have 32 bits, and the others 64.
struct DirectArgs {
  static constexpr int kSpacedLanes = 4;
  static constexpr int kBatch = 3;
  static constexpr int kOuterAxes = 4;

  struct Pooled {
    /// Outputs; for `rows`, strips of them.
    Divider size;
    BasicOffsets<int32_t> stride;
    geometry::PlainWindows<int32_t> windows;
    /// The forward windows, which a gradient's are not.
    geometry::PlainWindows<int32_t> divisors;
  };
  struct Plain {
    Divider size;
    Offsets stride;
    /// 1 on the axis along which lanes are spaced, else 0.
    int32_t lane_step = 0;
  };

  OpParams params;
  int32_t threads = 0;
  // Threads run through the axes in this order.
  Plain inner;
  Pooled columns;
  Pooled rows;
  Pooled layers;
  Plain outer[kOuterAxes];
  int32_t outer_count = 0;

  int32_t row_count = 0;
  int32_t strip_rows = 0;
  /// Spaced lanes lie `lane_spacing` apart on an axis of `lane_length`, which is `lane_stride`.
  int32_t lane_spacing = 1;
  int32_t lane_length = 1;
  Offsets lane_stride;
};

/// For kernels that take any rank, with 64-bit offsets: reduce, scan, fold and gather.
struct WalkArgs {
  struct Axis {
    Divider size;
    Offsets stride;
    geometry::PlainWindows<int64_t> windows;
    geometry::PlainWindows<int64_t> divisors;
    Edges edges;
    /// The outputs and the inputs of the forward windows.
    int64_t window_count = 0;
    int64_t position_count = 0;
    /// Whether it is among `pooled_axes`.
    bool is_pooled = false;
  };
  /// Outputs on one axis that a fold leaves out, and that `Axis::size` does not count.
  struct Gap {
    int32_t axis = 0;
    int64_t begin = 0;
    int64_t length = 0;
  };
  struct Reduce {
    /// The adjacent results of one thread, in the kernels that take several.
    static constexpr int kLanes = 4;
    /// 2^team_shift threads share a window.
    int32_t team_shift = 0;
    /// Each window is cut into this many results, of `part_taps` taps.
    Divider parts;
    int64_t part_taps = 0;
    /// The taps of a window are adjacent elements, so they can be read in packets.
    bool reads_packets = false;
  };
  struct Scan {
    /// A tile's lines and outputs, the tiles along a line, and the inputs staged for each line.
    Divider lines;
    Divider outputs;
    Divider tiles;
    Divider inputs;
    bool is_staged = false;
    /// The outputs of one thread.
    int32_t group = 1;
    /// Cells between lines in shared memory, and where its parts start in bytes.
    int32_t input_pitch = 0;
    int32_t output_pitch = 0;
    int32_t outputs_at = 0;
    int32_t places_at = 0;
    int32_t spans_at = 0;
  };

  OpParams params;
  /// The places that the axes enumerate: results, or for a scan lines.
  int64_t places = 0;
  int32_t axis_count = 0;
  /// The axis that a pass pools. Its size is its outputs, which a scan does not count as places.
  int32_t pooled = 0;
  /// Adjacent threads take adjacent cells of the pooled axis, as it is the innermost.
  bool is_along = false;
  Reduce reduce;
  Scan scan;
  /// For a fold or a gather, which take all axes at once. There is at least one.
  int32_t pooled_count = 0;
  int32_t pooled_axes[kMaxRank] = {};
  Gap gap;
  /// Innermost first.
  Axis axes[kMaxRank];
};

/// Where a line or a result lies, and the part of its divisor that is known from there.
struct Place {
  Offsets at;
  int64_t position = 0;
  int64_t divisor = 1;
  /// It lies in constant padding, so its offsets in the input mean nothing.
  bool is_constant = false;
};

/// The taps of one output of a scan's tile, counted from the tile's first input.
struct Span {
  int32_t begin;
  int32_t end;
};

/// See unpool.hpp.
struct UnpoolArgs {
  enum class Step { zero, reset, claim, scatter, gather, rebase };
  struct Axis {
    Divider size;
    bool is_in_plane = false;
    /// An index's coordinate on this axis is index / pitch % length.
    Divider pitch;
    Divider length;
    // Strides: of the three arrays, of the table of owners, and of row-major order in the plane.
    int64_t values = 0;
    int64_t indices = 0;
    int64_t unpooled = 0;
    int64_t owners = 0;
    int64_t order = 0;
  };

  Step step = Step::zero;
  int32_t element_bytes = 4;
  DType index_type = DType::int64;
  int64_t threads = 0;
  int64_t plane_cells = 0;
  int32_t axis_count = 0;
  Axis axes[kMaxRank];
};

/// One thread of a block. A kernel is a type whose `run(phase, args, pointers, thread)` is called
/// for each phase below `kPhases`, with a barrier between. Only shared memory outlives a phase.
/// A block has `kThreads`, whose registers are limited so that `kResidentBlocks` fit on a
/// multiprocessor.
struct Thread {
  int32_t block;
  int32_t index;
  std::byte* shared;
};

}  // namespace ndpool::cuda
