// What launch selection tells the patch kernels.
//
// They see three axes, innermost first: columns, rows and layers. Any of them may be an axis that
// is not pooled, with windows of one cell. For a gradient, the "sources" are the windows of the
// forward pass and the "results" are its input's cells.
#pragma once

#include "cuda/kernels/arguments.hpp"

namespace ndpool::cuda {

inline constexpr int kColumns = 0;
inline constexpr int kRows = 1;
inline constexpr int kLayers = 2;
inline constexpr int kPatchAxes = 3;

/// The offset of a position outside an array. Real offsets are smaller, and a sum over the axes
/// cannot overflow, so one comparison of the sum tests every axis.
inline constexpr uint32_t kOutside = 1U << 30;

/// The bits of -inf, or of an unsigned 0, repeated to fill a word.
NDPOOL_HOST_DEVICE constexpr uint32_t lowest_word(DType dtype) {
  if (dtype == DType::float32) return 0xFF800000;
  if (dtype == DType::float16) return 0xFC00FC00;
  return dtype == DType::bfloat16 ? 0xFF80FF80 : 0;
}

/// The positions from `begin` up to but not including `end`.
struct Interval {
  int32_t begin;
  int32_t end;
};

struct PatchAxis {
  /// The sources that the window of a result spans, padding included. Sliding, transposed and
  /// adaptive windows all have this form. `low` and `high` are not negative.
  [[nodiscard]] NDPOOL_HOST_DEVICE Interval window(int32_t result) const {
    return {denominator.divide(result * scale + low) - before,
            denominator.divide(result * scale + high) - before};
  }

  int32_t scale = 1;
  int32_t low = 0;
  int32_t high = 1;
  int32_t before = 0;
  Divider denominator;
  Divider dilation;
  /// The sources that count towards a divisor. For a gradient they are the forward pass's.
  Interval counted{};

  /// The patches along the whole axis, and those that are numbered together: for a staged kernel,
  /// the patches of one tile.
  int32_t patch_count = 1;
  Divider patches;
  /// The results of a patch. `AnyWindows` may be given fewer than it has room for.
  int32_t patch_results = 1;
  /// Where the first patch starts. A gradient's patches start where a window does, so this may be
  /// in the padding. `first_source` is for gradients only.
  int32_t first_result = 0;
  int32_t first_source = 0;

  int32_t sources = 1;
  int32_t results = 1;
  /// In the units of the kernel's offsets.
  uint32_t source_pitch = 0;
  uint32_t result_pitch = 0;
  int32_t index_pitch = 0;
};

struct PatchArgs {
  PatchAxis axes[kPatchAxes];
  /// The factor that all windows' divisors share, and whether they have others.
  float divisor = 1;
  bool divisors_vary = false;
  bool has_int64_indices = true;
  /// Every 32 bits that are read are XORed with this. It turns a min into a max, and a signed byte
  /// into an unsigned one.
  uint32_t flip = 0;
  /// What a cell outside the array reads as, repeated to fill 32 bits. It never changes a result.
  uint32_t blank = 0;
};

/// See packed.hpp. Pitches count accesses, and strides elements.
struct PackedArgs {
  PatchArgs patch;
  int32_t threads = 0;
  /// The channels are cut into slices of a few accesses.
  Divider slice_accesses;
  Divider slices;
  /// Of the batch, which is the axis outside the layers.
  int64_t source_stride = 0;
  int64_t result_stride = 0;
};

/// How one array's part of a tile is copied. See tile_copy.hpp. Sizes are in bytes.
struct CopyArgs {
  /// Whether the part is the tile's sources, rather than its results.
  bool is_source = false;
  /// Strides are in global memory, and pitches in shared memory.
  int32_t strides[kPatchAxes] = {};
  int32_t pitches[kPatchAxes] = {};
  int64_t batch_stride = 0;
  /// From the array's first element to just past its last.
  int64_t span = 0;
  /// All the channels of one cell.
  int32_t cell_bytes = 0;
  /// Where the part starts in shared memory, before it is shifted to match the array's alignment.
  int32_t shared_at = 0;
  /// A stretch covers this many of the axes.
  int32_t stretch_axes = 1;
  /// The stretches in one layer of a whole tile.
  Divider layer_stretches;
  /// 2^team_shift threads copy a stretch.
  int32_t team_shift = 0;
};

/// The start of a staged kernel's shared memory describes the block's tile.
inline constexpr int kTileHeaderBytes = 160;

/// See staged.hpp. The pitches of the axes count the bytes of values in shared memory.
struct StagedArgs {
  enum Array { sources, results, indices, array_count };

  PatchArgs patch;
  Divider channels;
  Divider tiles[kPatchAxes];
  CopyArgs copies[array_count];
  /// In shared memory a blank cell follows the sources, and a spare cell for each thread follows
  /// the results.
  int32_t blank_at = 0;
  int32_t spares_at = 0;
};

}  // namespace ndpool::cuda
