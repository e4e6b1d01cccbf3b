// The registry of pooling kernels. Each instruction set lists the kernels that it has compiled
// (kernels/tables/), and this says of each algorithm what it is called, which windows it accepts
// and what it costs. The planner, the tests and the benchmark all read these two.
#pragma once

#include <string_view>

#include "cpu/passes/pass.hpp"

namespace ndpool::cpu {

/// How a kernel learns about the innermost of its axes, the width. The others have tables.
enum class WindowForm {
  table,                ///< Taps and divisors for each window.
  rule,                 ///< A `SlidingRule`, and divisors for each window.
  square_rule,          ///< The same, for the height too.
  row_rule,             ///< A `SlidingRule`, and `kRowDivisorVectors` vectors of divisors.
  interior_rule,        ///< A `SlidingRule`, and one divisor.
  forward_rule,         ///< The `SlidingRule` of the windows before they were transposed.
  forward_square_rule,  ///< The same, for the height too.
};

/// Up to three axes that one kernel call is asked to pool.
struct Request {
  Request(const PassContext& pass_context, const AxisList& pooled);

  const PassContext& context;
  const AxisList& axes;
  const geometry::Windows& width;
  int64_t channels;
  int64_t taps = 1;  ///< In a window.
};

/// The size of one kernel call, for the cost formulas.
struct Work {
  explicit Work(const Request& request);

  // The window.
  double taps;
  double width_taps;
  double stride;
  double lanes;
  double partial_load;  ///< `Costs::partial_load`, or 0 where masks make it free.
  double permute;       ///< `Costs::permute` for these lanes.
  double interior = 0;  ///< How many windows along the width have all their taps.
  bool has_indices;
  // The block.
  double lines = 0;    ///< Rows of outputs along the width.
  double height = 0;   ///< How many of those make a plane.
  double inputs = 0;   ///< Along the width.
  double outputs = 0;  ///< Along the width.
  double cells = 0;    ///< Inside the width.
};

struct AlgorithmInfo {
  std::string_view name;
  WindowForm form = WindowForm::table;
  /// Null for an algorithm that is a pass of its own, whose file says what it accepts and costs.
  bool (*accepts)(const Request&, const Pattern&) = nullptr;
  double (*cycles)(const Work&, const Costs&) = nullptr;
  /// How many vectors it combines. It is needed only for accumulators with a `combine_cost`.
  double (*combines)(const Work&) = nullptr;
  /// It is inefficient on fewer outputs along the width. Null means 1.
  int64_t (*least_outputs)(const Request&) = nullptr;
  /// It pools `least_outputs` windows together, so a tile's halo costs it nothing extra.
  bool works_in_groups = false;
  /// It takes this many vectors at a time, from several lines if one has fewer.
  int64_t least_vectors = 1;
};

/// A number that is no `Algorithm` has no name.
AlgorithmInfo info_of(Algorithm algorithm);

/// Every algorithm, in order.
const std::vector<Algorithm>& all_algorithms();

/// The first kernel of this algorithm in the request's set that accepts it, or null.
const Kernel* find_kernel(const Request& request, Algorithm algorithm);

/// The kernel of this algorithm for any window, which the set must have.
const Kernel& general_kernel(const KernelSet& set, Algorithm algorithm);

}  // namespace ndpool::cpu
