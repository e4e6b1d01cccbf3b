// Runs the engine and holds it to the oracle. Each check returns nothing if all is well, and
// otherwise the problem in one line and its first fault in the next.
#pragma once

#include <functional>
#include <span>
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

/// The bytes that hold the array whose first element is at `first`.
struct Storage {
  const void* first;
  std::span<std::byte> bytes;
};

/// A device other than the CPU, and a way to run its plans on arrays in the host's memory.
struct Target {
  Device device;
  std::function<void(const Plan& plan, const Buffers& buffers, std::span<const Storage> arrays,
                     std::span<std::byte> workspace)>
      run;
};

/// Like `fault_in`, with two runs on `target`, whose arrays are aligned to their elements.
std::string fault_on(const Target& target, const Problem& problem, const std::string& label,
                     const oracle::Values* input = nullptr);

/// A dense row-major tensor that holds `values`.
Tensor tensor_of(const oracle::Values& values);

}  // namespace ndpool::test
