// A route stages every tile if padding holds cells, which costs a copy and rules out fused kernels.
// So a large array is pooled in place as if its padding were empty, and then only the windows that
// read the padding are pooled again:
//
//     +-------------------+
//     |        top        |
//     +----+---------+----+
//     |side| interior|side|
//     +----+---------+----+
//     |      bottom       |
//     +-------------------+
#pragma once

#include "cpu/program_routes.hpp"

namespace ndpool::cpu {

class Borders {
 public:
  /// Whether there are such windows, and few enough to pool twice.
  static bool are_thin(const Axes& axes);

  Borders(const Machine& machine, const Axes& axes, const Program& program, BlockStrides strides);

  /// Whether all of `outputs` read the padding.
  [[nodiscard]] bool cover(const Box& outputs) const {
    return volume(intersection(outputs, interior_).size) == 0;
  }
  /// Computes those of `blocks.dst` that do.
  void run(const TileBlocks& blocks, Workspace workspace) const;

  [[nodiscard]] int64_t workspace_bytes() const {
    return std::max(routes_.workspace_bytes(), sides_ ? sides_->workspace_bytes() : 0);
  }

 private:
  Box interior_;
  ProgramRoutes routes_;
  /// For sides whose rows are too short to fill vectors. It has rows and columns exchanged.
  std::optional<ProgramRoutes> sides_;
};

}  // namespace ndpool::cpu
