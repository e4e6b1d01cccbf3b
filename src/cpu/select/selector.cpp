#include "cpu/select/selector.hpp"

#include "cpu/float_scope.hpp"

namespace ndpool::cpu {

Selector::Selector(const Machine& machine, const Axes& axes,
                   std::shared_ptr<const Selection> selection) {
  const FloatScope scope;  // The host's modes must not sway the ranks or the costs.
  const SelectionProblem problem{machine, axes, std::move(selection)};
  std::vector<Candidate> candidates;
  offer_per_window(problem, candidates);
  offer_sliding(problem, candidates);
  offer_pivot(problem, candidates);
  offer_networks(problem, candidates);
  const auto order = [&](const Candidate& candidate) {
    return std::pair(candidate.name != machine.favoured_selection,
                     candidate.tile.cycles_per_output);
  };
  const Candidate& best = *std::min_element(
      candidates.begin(), candidates.end(),
      [&](const Candidate& a, const Candidate& b) { return order(a) < order(b); });
  WorkspaceLayout layout;
  method_ = best.make(layout);
  tile_ = best.tile;
  workspace_bytes_ = layout.bytes();
  description_ = concat(best.name, " on ", 8 * problem.selection->key_bytes(), "-bit keys");
}

}  // namespace ndpool::cpu
