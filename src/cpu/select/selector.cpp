#include "cpu/select/selector.hpp"

#include "platform/float_scope.hpp"

namespace ndpool::cpu {

Selector::Selector(const Machine& machine, const Axes& axes,
                   std::shared_ptr<const Selection> selection) {
  const FloatScope scope;  // The host's modes must not sway the ranks or the costs.
  const SelectionProblem problem{machine, axes, std::move(selection)};
  std::vector<Candidate> candidates;
  offer_per_window(problem, candidates);
  if (axes.given_axis() < 0) {
    offer_sliding(problem, candidates);
    offer_pivot(problem, candidates);
    offer_networks(problem, candidates);
  }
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
  fast_path_ = FloatMedian::of(problem);
  description_ = concat(best.name, " on ", 8 * problem.selection->key_bytes(), "-bit keys",
                        fast_path_ ? ", after floats in place" : "");
}

void Selector::run(const Inputs& inputs, const Block& dst, Workspace workspace) const {
  const auto run_method = [&](const Box& box) { method_->run(inputs, dst.part(box), workspace); };
  for_each_tile(dst.box, tile(), [&](const Box& box) {
    const Box done = fast_path_ ? fast_path_->run(inputs.elements, dst.part(box)) : Box{};
    if (volume(done.size) == 0) return run_method(box);
    for_each_border(box, done, run_method);
  });
}

}  // namespace ndpool::cpu
