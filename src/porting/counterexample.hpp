// A small input on which the target's nearest replacement gives something other than the source.
#pragma once

#include "porting/replacement.hpp"

namespace ndpool::porting {

struct Counterexample {
  /// Row-major float64, all three.
  Tensor input;
  Tensor expected;
  /// The nearest replacement for this input, and its result. Both are empty if there is none.
  std::vector<Step> nearest{};
  Tensor actual{};
};

/// Refutes `nearest` if that is given, and otherwise the nearest that `find_replacement` has.
/// Nothing if the windows are too large for an input that could be called small.
std::optional<Counterexample> find_counterexample(const Source& source, const Target& target,
                                                  const std::optional<Replacement>& nearest);

}  // namespace ndpool::porting
