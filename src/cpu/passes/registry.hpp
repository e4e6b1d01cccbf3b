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
  /// Null for the algorithms that are passes of their own, not one kernel call.
  bool (*accepts)(const Request&, const Pattern&) = nullptr;
  double (*cycles)(const Work&, const Costs&) = nullptr;
  /// How many vectors it combines. Only algorithms that costly accumulators have need to say.
  double (*combines)(const Work&) = nullptr;
  /// It is inefficient on fewer outputs along the width. Null means 1.
  int64_t (*least_outputs)(const Request&) = nullptr;
  /// It pools that many at a time, each group at the same cost wherever the tile ends.
  bool works_in_groups = false;
};

inline constexpr int kAlgorithmCount = static_cast<int>(Algorithm::transposed) + 1;

AlgorithmInfo info_of(Algorithm algorithm);

/// The first kernel of this algorithm in the request's set that accepts it, or null.
const Kernel* find_kernel(const Request& request, Algorithm algorithm);

/// The kernel of this algorithm for any window, which the set must have.
const Kernel& general_kernel(const KernelSet& set, Algorithm algorithm);

}  // namespace ndpool::cpu
