// Remembers recent plans, and runs them without the GIL.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "gil.hpp"
#include "masks.hpp"
#include "ndpool/plan.hpp"

namespace ndpool::python {

/// All that a plan depends on.
struct Problem {
  struct Prepared {
    Plan plan;
    /// For the arrays that the run writes: those that the caller supplied, or else dense ones.
    Layout result;
    std::optional<Layout> indices{};
  };

  /// Makes the plan, and so tells one operation from another.
  Prepared (*prepare)(const Problem&);
  Spec spec;
  /// The arrays that the run reads, in the order that `prepare` expects.
  Layout first;
  std::optional<Layout> second{};
  std::optional<Layout> third{};
  /// `where` and `weights`, or no entry at all without either, which keeps small calls quick.
  std::vector<std::optional<Layout>> mask_layouts{};
  /// The arrays that it writes, where the caller supplied them.
  std::optional<Layout> result{};
  std::optional<Layout> indices{};
  std::optional<DType> index_type{};
  Device device{};

  [[nodiscard]] MaskLayouts masks() const {
    return mask_layouts.empty() ? MaskLayouts{} : MaskLayouts{mask_layouts[0], mask_layouts[1]};
  }

  friend bool operator==(const Problem&, const Problem&) = default;
};

/// For `Problem::mask_layouts`.
std::vector<std::optional<Layout>> layouts_for_problem(const MaskArrays& masks);

/// Needs the GIL, which guards the cache.
std::shared_ptr<const Problem::Prepared> prepared(const Problem& problem);

/// For the CPU. Runs interruptibly, in the calling thread's workspace.
void run(const Plan& plan, const Buffers& buffers, int threads = 0);

}  // namespace ndpool::python
