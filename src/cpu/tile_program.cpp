#include "cpu/tile_program.hpp"

#include "core/build_choice.hpp"

namespace ndpool::cpu {

TileProgram::TileProgram(const Machine& machine, const Axes& axes, const Program& program,
                         BlockStrides strides) {
  // The constant lets the linker drop the selectors from a build that has no use for them.
  if (kBuildChoice.selects() && program.selection) {
    selector_.emplace(machine, axes, program.selection);
    return;
  }
  if (Borders::are_thin(axes))
    borders_ = std::make_unique<Borders>(machine, axes, program, strides);
  routes_.emplace(machine, borders_ ? axes.without_edges() : axes, program, strides);
}

void TileProgram::run(const TileBlocks& blocks, Workspace workspace) const {
  if (selector_) return selector_->run(blocks.src, blocks.dst, workspace);
  // The routes take the whole box, since some kernels are fastest on whole rows.
  if (!borders_ || !borders_->cover(blocks.dst.box)) routes_->run(blocks, workspace);
  if (borders_) borders_->run(blocks, workspace);
}

int64_t TileProgram::workspace_bytes() const {
  if (selector_) return selector_->workspace_bytes();
  return std::max(routes_->workspace_bytes(), borders_ ? borders_->workspace_bytes() : 0);
}

std::string TileProgram::describe() const {
  if (selector_) return selector_->describe();
  return routes_->describe() + (borders_ ? "; staged borders" : "");
}

}  // namespace ndpool::cpu
