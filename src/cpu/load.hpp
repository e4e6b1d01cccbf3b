// The first step of a reduction. It alone knows about masks, weights and what padding holds.
#pragma once

#include "cpu/edges.hpp"
#include "cpu/masking.hpp"

namespace ndpool::cpu {

/// Runs a `Loading`.
class Load {
 public:
  /// For blocks of up to the size `largest`.
  Load(const Loading& loading, const Axes& axes, const Extents& largest, WorkspaceLayout& layout);
  /// The same, and for a gradient it divides too.
  Load(const Reduction& reduction, const Axes& axes, const Extents& largest,
       WorkspaceLayout& layout);

  /// Fills `cells`, whose box is in the coordinates of `Axes::padded`. `inputs` hold its sources.
  void run(const Inputs& inputs, const Block& cells, Workspace workspace) const;

 private:
  /// `inputs` hold the box of `cells`, and `side` is the side operand of the map.
  void load_elements(const Inputs& inputs, const SideOperand& side, const Block& cells,
                     Workspace workspace) const;
  /// The index of each cell of `box`, as a side operand.
  [[nodiscard]] SideOperand indices_of(const Box& box, Workspace workspace) const;
  void load_constant(const Block& cells) const;

  Loading loading_;
  Axes axes_;
  bool has_edges_;
  std::optional<Masker> masker_;
  Buffer weights_;
  /// Set if the indices of a map are better read from a table than computed.
  std::optional<Buffer> indices_;
  std::optional<Divisors> divisors_;
};

}  // namespace ndpool::cpu
