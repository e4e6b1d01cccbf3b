#include "cpu/tile_program.hpp"

#include "cpu/float_scope.hpp"

namespace ndpool::cpu {
namespace {

/// Returns whether the result stands, which that of a fast path may not.
bool try_route(const Route& route, const Inputs& src, const Block& dst, const Block& indices,
               const Block& counts, Workspace workspace) {
  FloatScope::clear(route.failure_flags());
  route.run(src, dst, indices, counts, workspace);
  return !FloatScope::raised(route.failure_flags());
}

void run_term(const std::vector<Route>& routes, const Inputs& src, const Block& dst,
              const Block& indices, const Block& counts, Workspace workspace) {
  for (const Route& route : routes) {
    if (try_route(route, src, dst, indices, counts, workspace)) return;
  }
}

/// The windows that read no padding that holds cells.
Box interior_of(const Axes& axes) {
  Box box{{}, axes.outputs()};
  for (int axis = 0; axis < kAxes; ++axis) {
    if (axes.windows[axis].has_edges()) box.set(axis, axes.windows[axis].interior());
  }
  return box;
}

}  // namespace

TileProgram::TileProgram(const Machine& machine, const Axes& axes, const Program& program,
                         BlockStrides strides) {
  if (program.epilogue) strides.dst = nullptr;  // The terms then store to its dense buffers.
  int64_t route_bytes = 0;
  const auto plan = [&](const Term& term, const BlockStrides& own) {
    Routes routes;
    routes.reserve(term.size());
    for (const Reduction& reduction : term) {
      Route route(machine, axes, reduction, own);
      if (reduction.needs_fused && !route.is_fused()) continue;
      route_bytes = std::max(route_bytes, route.workspace_bytes());
      routes.push_back(std::move(route));
    }
    return routes;
  };
  for (const Term& term : program.terms) terms_.push_back(plan(term, strides));
  if (program.counting) count_ = plan(program.counting->count, {strides.src});
  if (program.counting && program.counting->uncounted)
    uncounted_ = std::move(plan({*program.counting->uncounted}, strides).front());

  WorkspaceLayout layout(route_bytes);
  epilogue_ = Epilogue(program, own_tile(), layout);
  if (program.counting) counts_.emplace(*program.counting, own_tile(), layout);
  if (program.mask_result) mask_result_.emplace(*program.mask_result, own_tile(), layout);
  workspace_bytes_ = layout.bytes();

  if (!axes.has_edges()) return;
  interior_outputs_ = interior_of(axes);
  constexpr int64_t kLeastOutputsPerBorderOutput = 16;
  const int64_t outputs = volume(axes.outputs());
  if (outputs - volume(interior_outputs_.size) > outputs / kLeastOutputsPerBorderOutput) return;
  interior_ = std::make_unique<TileProgram>(machine, axes.without_edges(), program, strides);
  workspace_bytes_ = std::max(workspace_bytes_, interior_->workspace_bytes());
}

void TileProgram::run(const TileBlocks& blocks, Workspace workspace) const {
  if (!interior_) return run_routes(blocks, workspace);
  const Box inside = intersection(blocks.dst.box, interior_outputs_);
  if (volume(inside.size) == 0) return run_routes(blocks, workspace);
  // It takes the whole box, since some kernels are fastest on whole rows.
  interior_->run(blocks, workspace);
  Box rest = blocks.dst.box;
  for (int axis = 0; axis < kAxes; ++axis) {
    const geometry::Range all = rest.range(axis);
    const geometry::Range kept = inside.range(axis);
    for (const geometry::Range side :
         {geometry::Range{all.begin, kept.begin}, {kept.end, all.end}}) {
      if (side.size() == 0) continue;
      rest.set(axis, side);
      run_routes({blocks.src, blocks.dst.part(rest), blocks.indices, blocks.second_input},
                 workspace);
    }
    rest.set(axis, kept);
  }
}

void TileProgram::run_routes(const TileBlocks& blocks, Workspace workspace) const {
  if (epilogue_.is_absent() && !counts_ && !mask_result_)
    return run_term(terms_.front(), blocks.src, blocks.dst, blocks.indices, kNoBlock, workspace);
  for_each_tile(blocks.dst.box, own_tile(), [&](const Box& box) {
    run_tile({blocks.src, blocks.dst.part(box), blocks.indices, blocks.second_input}, workspace);
  });
}

void TileProgram::run_tile(const TileBlocks& blocks, Workspace workspace) const {
  if (uncounted_ && try_route(*uncounted_, blocks.src, blocks.dst, kNoBlock, kNoBlock, workspace))
    return;
  const Block counts = counts_ ? counts_->block(blocks.dst.box, workspace) : kNoBlock;
  run_term(count_, blocks.src, counts, kNoBlock, kNoBlock, workspace);
  epilogue_.run(blocks.dst, blocks.second_input, workspace,
                [&](std::size_t term, const Block& result) {
                  run_term(terms_[term], blocks.src, result, blocks.indices, counts, workspace);
                });
  if (counts_) counts_->fill(blocks.dst, blocks.indices, workspace);
  if (mask_result_) mask_result_->run(blocks.second_input, blocks.dst, blocks.dst, workspace);
}

std::string TileProgram::describe() const {
  if (interior_) return interior_->describe() + "; borders staged";
  if (uncounted_) return uncounted_->describe();
  std::string text;
  for (const auto& routes : terms_)
    text += concat(text.empty() ? "" : "; ", routes.front().describe());
  return count_.empty() ? text : concat(text, "; count by ", count_.front().describe());
}

}  // namespace ndpool::cpu
