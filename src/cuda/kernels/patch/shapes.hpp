// The patch kernels: a thread computes a *patch*, which is a few rows and columns of results. It
// reads each cell that the patch needs once, and keeps the partial results in registers.
//
// This file says which patches there are. The kernels are built from it, and launch selection lays
// threads over the arrays by it. Start reading the kernels at patch.hpp.
#pragma once

#include "core/host_device.hpp"

namespace ndpool::cuda {

/// What is known of the windows on the rows and the columns when a kernel is compiled.
enum class Stencil {
  // The kernel size and the stride, which are the same on both axes.
  k2s2,
  k3s2,
  k3s1,
  k5s1,
  /// `k3s1` with a loop over pooled layers. At stride 1 that takes so many registers and
  /// instructions that `k3s1` and `k5s1` go without.
  k3s1_3d,
  /// On the columns, stride 1 and a kernel at least as wide as the patch.
  wide,
  /// Nothing.
  any,
};

/// The types of lanes.hpp. A gradient reads the windows of its stencil transposed.
enum class PatchAccumulator { max, total, argmax, total_gradient, route };

/// How a thread reaches the arrays.
enum class Access {
  packed,  ///< In global memory, several adjacent channels at once. See packed.hpp.
  staged,  ///< In a tile in shared memory, a cell at a time. See staged.hpp.
};

inline constexpr int kStagedThreads = 128;

NDPOOL_HOST_DEVICE constexpr bool is_gradient(PatchAccumulator accumulator) {
  return accumulator == PatchAccumulator::total_gradient || accumulator == PatchAccumulator::route;
}

NDPOOL_HOST_DEVICE constexpr bool has_indices(PatchAccumulator accumulator) {
  return accumulator == PatchAccumulator::argmax || accumulator == PatchAccumulator::route;
}

struct PatchShape {
  /// Both are 0 unless the stencil fixes them.
  int kernel = 0;
  int stride = 0;
  bool pools_layers = true;
  int rows = 1;
  int columns = 1;
  /// The adjacent channels of one access.
  int lanes = 1;
  /// A block's threads, and the blocks that must fit on a multiprocessor. Together they set how
  /// many registers a thread may have, which must be enough that none is spilled.
  int threads = kStagedThreads;
  int resident_blocks = 1;
};

/// The part of a shape that the stencil sets.
constexpr PatchShape windows_of(Stencil stencil) {
  switch (stencil) {
    case Stencil::k2s2: return {.kernel = 2, .stride = 2};
    case Stencil::k3s2: return {.kernel = 3, .stride = 2};
    case Stencil::k3s1: return {.kernel = 3, .stride = 1, .pools_layers = false};
    case Stencil::k5s1: return {.kernel = 5, .stride = 1, .pools_layers = false};
    case Stencil::k3s1_3d: return {.kernel = 3, .stride = 1};
    case Stencil::wide:
    case Stencil::any: break;
  }
  return {};
}

// A larger patch reads fewer cells twice and finds its place less often, but needs more registers
// and wastes more at the edges of a small plane. scripts/gpu-instructions shows the effect.

constexpr PatchShape packed_shape(Stencil stencil, PatchAccumulator accumulator,
                                  int element_bytes) {
  PatchShape shape = windows_of(stencil);
  // Two int64 indices fill the widest access, and a sum takes a register for each lane.
  shape.lanes = has_indices(accumulator)               ? 2
                : accumulator == PatchAccumulator::max ? 16 / element_bytes
                                                       : 4;
  const bool shrinks = shape.stride == 2 && !is_gradient(accumulator);
  const bool routes_layers = stencil == Stencil::k3s1_3d && accumulator == PatchAccumulator::route;
  shape.rows = stencil == Stencil::wide ? 3 : shrinks || routes_layers ? 2 : 4;
  shape.columns = stencil == Stencil::wide ? 4 : 2;
  // The loads of a patch are in flight together, each in registers of its own.
  shape.threads = 256;
  if (stencil == Stencil::k3s1_3d ||
      (stencil == Stencil::k3s2 && accumulator == PatchAccumulator::max))
    shape.threads = 192;
  if (stencil == Stencil::k5s1) shape.threads = 128;
  shape.resident_blocks = stencil == Stencil::k5s1 && has_indices(accumulator) ? 3 : 2;
  return shape;
}

constexpr PatchShape staged_shape(Stencil stencil, PatchAccumulator accumulator,
                                  int element_bytes) {
  PatchShape shape = windows_of(stencil);
  shape.rows = accumulator == PatchAccumulator::argmax ? 4 : 8;
  if (shape.kernel > 0) {
    // Narrow types move fewer bytes for each result, so they share the set-up among more results.
    const bool is_narrow = element_bytes < 4 && !has_indices(accumulator);
    const bool shrinks = shape.stride == 2 && !is_gradient(accumulator);
    shape.columns = (shrinks ? 1 : 2) * (is_narrow ? 2 : 1);
  }
  // With an odd number, the threads of a warp read different banks of shared memory.
  if (stencil == Stencil::wide) shape.columns = 5;
  shape.resident_blocks = stencil == Stencil::wide ? 4 : 5;
  return shape;
}

constexpr PatchShape shape_of(Stencil stencil, PatchAccumulator accumulator, Access access,
                              int element_bytes) {
  return access == Access::packed ? packed_shape(stencil, accumulator, element_bytes)
                                  : staged_shape(stencil, accumulator, element_bytes);
}

}  // namespace ndpool::cuda
