#include "cpu/program_routes.hpp"

#include "platform/float_scope.hpp"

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
    // The flags are still those of this thread's last tile, whose neighbour is likely to fail too.
    if (route.agrees_with_fallback() && FloatScope::raised(route.failure_flags())) {
      FloatScope::clear(route.failure_flags());
      continue;
    }
    if (try_route(route, src, dst, indices, counts, workspace)) return;
  }
}

}  // namespace

ProgramRoutes::ProgramRoutes(const Machine& machine, const Axes& axes, const Program& program,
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
  if (program.counting && program.counting->uncounted) {
    for (Route& route : plan({*program.counting->uncounted}, strides))
      uncounted_ = std::move(route);
  }

  WorkspaceLayout layout(route_bytes);
  epilogue_ = Epilogue(program, tile_of_terms(), layout);
  if (program.counting) counts_.emplace(*program.counting, tile_of_terms(), layout);
  if (program.mask_result) mask_result_.emplace(*program.mask_result, tile_of_terms(), layout);
  workspace_bytes_ = layout.bytes();
}

void ProgramRoutes::run(const TileBlocks& blocks, Workspace workspace) const {
  if (epilogue_.is_absent() && !counts_ && !mask_result_)
    return run_term(terms_.front(), blocks.src, blocks.dst, blocks.indices, kNoBlock, workspace);
  for_each_tile(blocks.dst.box, tile(), [&](const Box& box) {
    const Block dst = blocks.dst.part(box);
    if (uncounted_ && try_route(*uncounted_, blocks.src, dst, kNoBlock, kNoBlock, workspace))
      return;
    for_each_tile(box, tile_of_terms(),
                  [&](const Box& part) { run_terms(blocks.into(dst.part(part)), workspace); });
  });
}

void ProgramRoutes::run_terms(const TileBlocks& blocks, Workspace workspace) const {
  const Block counts = counts_ ? counts_->block(blocks.dst.box, workspace) : kNoBlock;
  run_term(count_, blocks.src, counts, kNoBlock, kNoBlock, workspace);
  epilogue_.run(blocks.dst, blocks.second_input, workspace,
                [&](std::size_t term, const Block& result) {
                  run_term(terms_[term], blocks.src, result, blocks.indices, counts, workspace);
                });
  if (counts_) counts_->fill(blocks.dst, blocks.indices, workspace);
  if (mask_result_) mask_result_->run(blocks.second_input, blocks.dst, blocks.dst, workspace);
}

std::string ProgramRoutes::describe() const {
  if (uncounted_) return uncounted_->describe();
  std::string text;
  for (const auto& routes : terms_)
    text += concat(text.empty() ? "" : "; ", routes.front().describe());
  return count_.empty() ? text : concat(text, "; count by ", count_.front().describe());
}

}  // namespace ndpool::cpu
