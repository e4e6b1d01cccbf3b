// Runs a `Program` on whole windows, for any box of outputs. Plans, streams and regions all pool
// through it; piecewise.hpp has the same steps apart, for windows that come in pieces.
#pragma once

#include <memory>
#include <vector>

#include "cpu/epilogue.hpp"
#include "cpu/route.hpp"

namespace ndpool::cpu {

/// The blocks of one run. Each holds at least the cells that the box of `dst` needs.
struct TileBlocks {
  Inputs src;
  const Block& dst;
  const Block& indices = kNoBlock;
  Inputs second_input = kNoBlock;
};

class TileProgram {
 public:
  TileProgram(const Machine& machine, const Axes& axes, const Program& program,
              BlockStrides strides);

  /// Computes the box of `dst`, a tile at a time. It must be called within a `FloatScope`.
  void run(const TileBlocks& blocks, Workspace workspace) const;

  [[nodiscard]] const Extents& tile() const { return interior_ ? interior_->tile() : own_tile(); }
  [[nodiscard]] int64_t workspace_bytes() const { return workspace_bytes_; }
  [[nodiscard]] std::string describe() const;

 private:
  /// The routes to try in turn.
  using Routes = std::vector<Route>;

  [[nodiscard]] const Extents& own_tile() const { return terms_.back().front().tile(); }
  void run_routes(const TileBlocks& blocks, Workspace workspace) const;
  void run_tile(const TileBlocks& blocks, Workspace workspace) const;

  std::vector<Routes> terms_;
  Epilogue epilogue_;
  Routes count_;
  std::optional<Route> uncounted_;
  std::optional<Counts> counts_;
  std::optional<Masker> mask_result_;
  /// Routes stage every tile if padding holds cells. Where few windows read any, this program,
  /// which leaves it empty, pools the input in place, and the routes redo only those windows.
  std::unique_ptr<const TileProgram> interior_;
  Box interior_outputs_;
  int64_t workspace_bytes_ = 0;
};

}  // namespace ndpool::cpu
