#include "cpu/tile_program.hpp"

#include "cpu/float_scope.hpp"

namespace ndpool::cpu {
namespace {

void run_term(const std::vector<Route>& routes, const Block& src, const Block& dst,
              const Block& indices, Workspace workspace) {
  for (const Route& route : routes) {
    FloatScope::clear(route.failure_flags());
    route.run(src, dst, indices, workspace);
    if (!FloatScope::raised(route.failure_flags())) return;
  }
}

}  // namespace

TileProgram::TileProgram(const Machine& machine, const Axes& axes, const Program& program,
                         BlockStrides strides) {
  if (program.epilogue) strides.dst = nullptr;  // The terms then store to its dense buffers.
  int64_t route_bytes = 0;
  for (const Term& term : program.terms) {
    std::vector<Route>& routes = terms_.emplace_back();
    routes.reserve(term.size());
    for (const Reduction& reduction : term) {
      Route route(machine, axes, reduction, strides);
      if (reduction.needs_fused && !route.is_fused()) continue;
      route_bytes = std::max(route_bytes, route.workspace_bytes());
      routes.push_back(std::move(route));
    }
  }
  WorkspaceLayout layout(route_bytes);
  epilogue_ = Epilogue(program, tile(), layout);
  workspace_bytes_ = layout.bytes();
}

void TileProgram::run(const TileBlocks& blocks, Workspace workspace) const {
  if (epilogue_.is_absent())
    return run_term(terms_.front(), blocks.src, blocks.dst, blocks.indices, workspace);
  for_each_tile(blocks.dst.box, tile(), [&](const Box& box) {
    epilogue_.run(blocks.dst.part(box), blocks.second_input, workspace,
                  [&](std::size_t term, const Block& result) {
                    run_term(terms_[term], blocks.src, result, blocks.indices, workspace);
                  });
  });
}

std::string TileProgram::describe() const {
  std::string text;
  for (const auto& routes : terms_)
    text += concat(text.empty() ? "" : "; ", routes.front().describe());
  return text;
}

}  // namespace ndpool::cpu
