// Finds the cells that each window's quantile comes from, for its gradient.
#pragma once

#include "cpu/select/window_reader.hpp"

namespace ndpool::cpu {

/// For the lower and the upper cell of each window: its index as int64, or -1 if it gets no
/// gradient, and its part of the window's gradient as float64.
struct SourceBlocks {
  std::array<Block, 2> indices;
  std::array<Block, 2> gradients;
};

/// Among the cells that hold a value it takes the one that a max would: the lowest index, or for
/// NaN the highest, and constant padding only if there is no other.
class QuantileSources {
 public:
  QuantileSources(const SelectionProblem& problem, WorkspaceLayout& layout);

  /// The blocks have the same strides and one box, of any size. The first of the gradients starts
  /// as the whole.
  void run(const Inputs& inputs, const SourceBlocks& blocks, Workspace workspace) const;

  [[nodiscard]] double cycles_per_output() const { return tile_.cycles_per_output; }

 private:
  template <class Key>
  void run_tile(const Inputs& inputs, const SourceBlocks& blocks, const Box& tile,
                Workspace workspace) const;

  std::shared_ptr<const Selection> selection_;
  CostedTile tile_;
  WindowReader reader_;
  Buffer spare_;
};

}  // namespace ndpool::cpu
