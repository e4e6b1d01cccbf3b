#include "cpu/select/key_store.hpp"

namespace ndpool::cpu {
namespace {

/// `share` must outlive the operand.
SideOperand same_for_all(const double& share) {
  return {reinterpret_cast<const std::byte*>(&share)};
}

constexpr double kHalfway = 0.5;

}  // namespace

KeyStore::KeyStore(const SelectionProblem& problem, const CountMaps& counts, const Extents& largest,
                   WorkspaceLayout& layout)
    : selection_(problem.selection), counts_(counts), enough_(layout.reserve(volume(largest), 1)) {
  if (counts.upper_share || selection_->from_float64)
    doubles_ = layout.reserve(volume(largest), sizeof(double));
}

void KeyStore::run(const Block& keys, const Block& counts, const Block& dst,
                   Workspace workspace) const {
  if (counts_.upper_share) {
    const Block shares = workspace.block(doubles_, dst.box, sizeof(double));
    counts_.upper_share->apply(counts, shares);
    interpolate(keys, SideOperand::of(shares), dst, workspace);
  } else if (selection_->interpolates()) {
    interpolate(keys, same_for_all(kHalfway), dst, workspace);
  } else {
    store_lower(keys, dst, workspace);
  }
  const Block enough = workspace.block(enough_, dst.box, 1);
  counts_.has_enough.apply(counts, enough);
  selection_->fill.apply(dst, dst, SideOperand::of(enough));
}

void KeyStore::run(const Block& keys, const Ranks& ranks, const Block& dst,
                   Workspace workspace) const {
  if (ranks.lower == ranks.upper) return store_lower(keys, dst, workspace);
  interpolate(keys, same_for_all(ranks.upper_share), dst, workspace);
}

void KeyStore::store_lower(Block keys, const Block& dst, Workspace workspace) const {
  if (selection_->from_key) return selection_->from_key->apply(keys, dst);
  keys.component_stride = 0;  // Between a key and itself lies its value.
  interpolate(keys, same_for_all(kHalfway), dst, workspace);
}

void KeyStore::interpolate(const Block& keys, const SideOperand& shares, const Block& dst,
                           Workspace workspace) const {
  if (!selection_->from_float64) return selection_->interpolate.apply(keys, dst, shares);
  const Block values = workspace.block(doubles_, dst.box, sizeof(double));
  selection_->interpolate.apply(keys, values, shares);
  selection_->from_float64->apply(values, dst);
}

}  // namespace ndpool::cpu
