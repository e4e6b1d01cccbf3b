// The routes of all a program's terms, and the steps that join their results.
#pragma once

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

  /// The same for another block of results.
  [[nodiscard]] TileBlocks into(const Block& results) const {
    return {src, results, indices, second_input};
  }
};

class ProgramRoutes {
 public:
  ProgramRoutes(const Machine& machine, const Axes& axes, const Program& program,
                BlockStrides strides);

  /// Computes the box of `dst`, a tile at a time.
  void run(const TileBlocks& blocks, Workspace workspace) const;

  [[nodiscard]] const Extents& tile() const {
    return uncounted_ ? uncounted_->tile() : tile_of_terms();
  }
  [[nodiscard]] int64_t workspace_bytes() const { return workspace_bytes_; }
  [[nodiscard]] std::string describe() const;

 private:
  /// The routes to try in turn.
  using Routes = std::vector<Route>;

  [[nodiscard]] const Extents& tile_of_terms() const { return terms_.back().front().tile(); }
  void run_terms(const TileBlocks& blocks, Workspace workspace) const;

  std::vector<Routes> terms_;
  Epilogue epilogue_;
  Routes count_;
  std::optional<Route> uncounted_;
  std::optional<Counts> counts_;
  std::optional<Masker> mask_result_;
  int64_t workspace_bytes_ = 0;
};

}  // namespace ndpool::cpu
