#include "cpu/tile_program.hpp"

#include "cpu/float_scope.hpp"

namespace ndpool::cpu {
namespace {

/// Returns whether the result stands, which that of a fast path may not.
bool try_route(const Route& route, const Block& src, const Block& dst, const Block& indices,
               const Block& counts, Workspace workspace) {
  FloatScope::clear(route.failure_flags());
  route.run(src, dst, indices, counts, workspace);
  return !FloatScope::raised(route.failure_flags());
}

void run_term(const std::vector<Route>& routes, const Block& src, const Block& dst,
              const Block& indices, const Block& counts, Workspace workspace) {
  for (const Route& route : routes) {
    if (try_route(route, src, dst, indices, counts, workspace)) return;
  }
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
  epilogue_ = Epilogue(program, tile(), layout);
  if (program.counting) counts_.emplace(*program.counting, tile(), layout);
  if (program.mask_result) mask_result_.emplace(*program.mask_result, tile(), layout);
  workspace_bytes_ = layout.bytes();
}

void TileProgram::run(const TileBlocks& blocks, Workspace workspace) const {
  if (epilogue_.is_absent() && !counts_ && !mask_result_)
    return run_term(terms_.front(), blocks.src, blocks.dst, blocks.indices, kNoBlock, workspace);
  for_each_tile(blocks.dst.box, tile(), [&](const Box& box) {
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
  if (mask_result_) mask_result_->run(blocks.second_input, blocks.dst, workspace);
}

std::string TileProgram::describe() const {
  if (uncounted_) return uncounted_->describe();
  std::string text;
  for (const auto& routes : terms_)
    text += concat(text.empty() ? "" : "; ", routes.front().describe());
  return count_.empty() ? text : concat(text, "; count by ", count_.front().describe());
}

}  // namespace ndpool::cpu
