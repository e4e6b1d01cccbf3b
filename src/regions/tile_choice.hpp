// Cuts an array that is larger than memory into tiles that fit a budget.
#pragma once

#include "geometry/resolve.hpp"

namespace ndpool::regions {

/// What a tile may cost, and how the arrays are stored.
struct TileLimits {
  std::int64_t bytes;
  std::int64_t input_cell_bytes;
  std::int64_t output_cell_bytes;
  /// The axes from outermost to innermost. The outer ones are cut first.
  Dims order;
  /// Storage is read and written in blocks of these shapes.
  Shape input_block;
  Shape output_block;
  /// On these axes a tile must hold whole windows.
  std::array<bool, kMaxRank> keeps_windows{};
  /// What the pooling itself needs for each cell of one window.
  std::int64_t window_cell_bytes = 0;
};

struct TileShape {
  Shape outputs;
  /// The most inputs to hold at once. On an axis where a window needs more, `outputs` is 1.
  Shape inputs;
};

/// A large tile within the limits, or else a single cell. Throws `Error` if what must be kept of
/// one window is beyond them.
TileShape choose_tile(const geometry::Geometry& geometry, const TileLimits& limits);

}  // namespace ndpool::regions
