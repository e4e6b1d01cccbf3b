// A copy of this instruction set's kernels that notes which of them have run.
#pragma once

#include <string>
#include <vector>

#include "cpu/machine.hpp"

namespace ndpool::test {

/// One compiled function.
struct Watched {
  std::string name;
  /// Null for a map.
  const cpu::KernelSet* set = nullptr;
  cpu::Algorithm algorithm{};
  cpu::Pattern pattern{};
  long calls = 0;
  /// Whether it is one of `cpu::SelectKernels`.
  bool selects = false;
};

/// The usual machine, with kernels that count their calls. It must be used on one thread.
const cpu::Machine& watched_machine();

/// Every pooling kernel and every map that the lookups of `cpu::Kernels` can give.
const std::vector<Watched>& watched_kernels();

}  // namespace ndpool::test
