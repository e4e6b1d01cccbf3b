#include "cpu/select/networks.hpp"

namespace ndpool::cpu {
namespace {

bool fits_key(const Selection& selection, int64_t count) {
  return selection.key_size > 0 || count <= UINT8_MAX;
}

/// Which networks a quantile needs besides that for whole windows.
struct Needs {
  bool is_compiled;
  bool balanced;
  bool general;

  Needs(const SelectionProblem& problem, const WindowRow& row) {
    const Selection& selection = *problem.selection;
    const auto [q, method] = *selection.quantile;
    const bool has_holes = problem.may_have_holes();
    is_compiled = Network::is_compiled(row, selection.quantile->ranks(row.taps()));
    // As many low holes as high ones leave a median where it is, but change which rank is even.
    balanced = has_holes && !is_compiled && q == 0.5 && method != QuantileMethod::nearest &&
               row.slices > 3 && fits_key(selection, 2 * Networks::balance_origin(row));
    general = selection.is_float || (has_holes && !balanced);
  }
};

/// Lists the ranks of the windows whose counts lie in `counts`, and picks by count.
WindowNetwork picking(const Quantile& quantile, geometry::Range counts,
                      const std::function<Network(int64_t, int64_t)>& make) {
  const int64_t first = quantile.ranks(counts.begin).lower;
  const int64_t last = quantile.ranks(counts.end - 1).upper;
  // A rank that no count reaches keeps the least count that is too large.
  std::vector<std::int32_t> least(2 * (last - first + 1), static_cast<std::int32_t>(counts.end));
  for (auto count = static_cast<std::int32_t>(counts.end - 1); count >= counts.begin; --count) {
    const Ranks ranks = quantile.ranks(count);
    least[2 * (ranks.lower - first)] = least[2 * (ranks.upper - first) + 1] = count;
  }
  return {make(first, last), std::move(least)};
}

}  // namespace

std::pair<double, double> Networks::estimate_stores(const SelectionProblem& problem,
                                                    const WindowRow& row) {
  const Selection& selection = *problem.selection;
  const auto stores_for = [&](int64_t ranks) {
    return Network::estimate_stores(row, ranks) +
           problem.machine.cycles.selection.stores_per_window;
  };
  const bool can_count = fits_key(selection, row.taps());
  if (!selection.quantile && !can_count) return {HUGE_VAL, HUGE_VAL};
  if (!selection.quantile) return {stores_for(row.taps()), stores_for(row.taps())};
  const Needs needs(problem, row);
  if (!can_count && (needs.general || problem.may_fill())) return {HUGE_VAL, HUGE_VAL};
  const double whole = stores_for(1);
  if (needs.is_compiled) return {selection.skips_cells ? whole : whole / 2, 0};
  const double balanced = needs.balanced ? stores_for(row.slice_taps + 2) : 0;
  const double general =
      needs.general ? stores_for(selection.quantile->ranks(row.taps()).upper + 1) : 0;
  const double with_holes = needs.balanced ? balanced : general;
  return {selection.skips_cells ? with_holes : whole, whole + balanced + general};
}

Networks::Networks(const SelectionProblem& problem, const WindowRow& row) {
  const NetworkKernels& kernels = problem.kernels();
  const int taps = row.taps();
  if (!problem.selection->quantile) {
    general_ = {Network::for_list(kernels, row, 0, taps - 1, kernels.mode)};
    return;
  }
  const Quantile& quantile = *problem.selection->quantile;
  const Needs needs(problem, row);
  ranks_ = quantile.ranks(taps);
  whole_ = {needs.is_compiled ? Network::compiled(kernels, row, /*picks=*/false)
                              : Network::for_ranks(kernels, row, ranks_)};
  if (needs.balanced) {
    balanced_ =
        picking(quantile, {taps - row.slice_taps, taps + row.slice_taps + 1},
                [&](int64_t first, int64_t last) {
                  return Network::for_list(kernels, row, first, last, kernels.pick_balanced);
                });
    for (std::int32_t& least : balanced_->least_counts) least += balance_origin(row) - taps;
    balanced_->is_balanced = true;
  }
  if (needs.general) {
    general_ = picking(quantile, {1, taps + 1}, [&](int64_t first, int64_t last) {
      return needs.is_compiled ? Network::compiled(kernels, row, /*picks=*/true)
                               : Network::for_list(kernels, row, first, last, kernels.pick);
    });
  }
}

int64_t Networks::slots() const {
  int64_t most = 0;
  for (const auto* network : {&whole_, &balanced_, &general_}) {
    if (*network) most = std::max(most, (*network)->steps.slots());
  }
  return most;
}

}  // namespace ndpool::cpu
