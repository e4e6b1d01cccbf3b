// Runs a `Program` on whole windows, for any box of outputs. Plans, streams and regions all pool
// through it; piecewise.hpp has the same steps apart, for windows that come in pieces.
#pragma once

#include <memory>

#include "cpu/borders.hpp"
#include "cpu/select/selector.hpp"

namespace ndpool::cpu {

class TileProgram {
 public:
  TileProgram(const Machine& machine, const Axes& axes, const Program& program,
              BlockStrides strides);

  /// Computes the box of `dst`, a tile at a time. It must be called within a `FloatScope`.
  void run(const TileBlocks& blocks, Workspace workspace) const;

  [[nodiscard]] const Extents& tile() const {
    return selector_ ? selector_->tile() : routes_->tile();
  }
  /// Null unless the program is a selection.
  [[nodiscard]] const Selector* selector() const { return selector_ ? &*selector_ : nullptr; }
  [[nodiscard]] int64_t workspace_bytes() const;
  [[nodiscard]] std::string describe() const;

 private:
  /// If it is set, the others are not.
  std::optional<Selector> selector_;
  /// If it is set, the routes leave all padding empty.
  std::unique_ptr<const Borders> borders_;
  std::optional<ProgramRoutes> routes_;
};

}  // namespace ndpool::cpu
