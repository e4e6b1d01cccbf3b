// A pooling as the patch kernels see it, and the launches of their two kinds.
#pragma once

#include <array>

#include "cuda/kernels/patch/shapes.hpp"
#include "cuda/pooling.hpp"

namespace ndpool::cuda {

struct PatchLayout {
  /// The cells that a patch with this many rows reads.
  [[nodiscard]] double reads_of_patch(int64_t rows) const;

  std::string kernel;
  PatchAccumulator accumulator;
  PatchShape shape;
  /// The sizes of a value and of an index; the latter is 0 without indices.
  int64_t value_bytes;
  int64_t index_bytes;
  /// False for the search that starts a gradient.
  bool has_values;
  /// The innermost axis and the outermost, which are not pooled. Either may have length 1.
  Axis channels;
  Axis batch;
  /// Columns, rows and layers. Indices have the strides of the values that they go with.
  std::array<Axis, kPatchAxes> axes;
  /// All but the pitches and `patches`, which depend on the access.
  PatchArgs args;
};

/// The constant stencil that the windows have, if any.
std::optional<Stencil> fixed_stencil_of(const Pooling& pooling);

/// Nothing if no kernel of this stencil and access can do the pooling.
std::optional<PatchLayout> patch_layout(const Pooling& pooling, Stencil stencil, Access access);

/// Nothing if the channels cannot be read in packets.
std::optional<Launch> packed_launch(const PatchLayout& layout);

struct StagedLaunch {
  Launch launch;
  /// An estimate of its instructions for each result. Bytes that are read twice count too.
  double cost;
};

/// Nothing if the rows are not dense, or no tile fits in shared memory.
std::optional<StagedLaunch> staged_launch(const PatchLayout& layout);

}  // namespace ndpool::cuda
