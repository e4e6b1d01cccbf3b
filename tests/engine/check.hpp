// Runs the engine and holds it to the oracle. Each check returns nothing if all is well, and
// otherwise the problem in one line and its first fault in the next.
#pragma once

#include <string>

#include "engine/problem.hpp"
#include "oracle/values.hpp"

namespace ndpool::test {

/// Runs `problem` between guard pages on 1, 2 and 5 tasks. The result must match the oracle, have
/// the same bits each time, and leave every other byte alone. `label` starts the report, which
/// is also printed if the engine crashes.
std::string fault_in(const Problem& problem, const std::string& label = "");

/// Likewise, with chosen contents for the input or, in unpooling, for the values.
std::string fault_in(const Problem& problem, const oracle::Values& input);

/// A dense row-major tensor that holds `values`.
Tensor tensor_of(const oracle::Values& values);

}  // namespace ndpool::test
