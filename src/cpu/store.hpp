// The last step of a reduction: its maps, each with the side operand that it takes.
#pragma once

#include "cpu/program.hpp"

namespace ndpool::cpu {

/// Turns the accumulators of whole windows into results.
class Store {
 public:
  Store() = default;
  /// For blocks of up to the size `largest`.
  Store(const Reduction& reduction, const Extents& largest, WorkspaceLayout& layout)
      : values_(reduction.store),
        indices_(reduction.store_indices),
        from_counts_(reduction.divisors_from_counts) {
    if (!reduction.divides_on_load) divisors_ = reduction.divisors;
    if (divisors_) divisors_->lay_out(largest, layout);
    if (from_counts_) count_divisors_ = layout.reserve(volume(largest), from_counts_->dst);
  }

  /// `indices` and `counts` hold at least the box of `dst`, if the reduction uses them.
  void run(const Block& cells, const Block& dst, const Block& indices, const Block& counts,
           Workspace workspace) const {
    values_.apply(cells, dst, divisors(dst.box, counts, workspace));
    if (indices_) indices_->apply(cells, indices.part(dst.box));
  }

 private:
  [[nodiscard]] SideOperand divisors(const Box& box, const Block& counts,
                                     Workspace workspace) const {
    if (!from_counts_) return divisors_ ? divisors_->tabulate(box, workspace) : SideOperand{};
    const Block converted = workspace.block(count_divisors_, box, from_counts_->dst.bytes);
    from_counts_->apply(counts.part(box), converted);
    return SideOperand::of(converted);
  }

  Map values_;
  std::optional<Map> indices_;
  std::optional<Map> from_counts_;
  Buffer count_divisors_;
  std::optional<Divisors> divisors_;
};

}  // namespace ndpool::cpu
