// The OpenMP runtime. Using the host's keeps one team of threads in the process, where two would
// spin against each other between layers.
#pragma once

#include "platform/team.hpp"

namespace ndpool::platform {

struct OpenMp {
  int (*max_threads)();
  int (*in_parallel)();
  void (*run)(int size, Member member, void* work);
  /// Ends the calling thread's team. The next `run` starts another.
  void (*end_threads)();
};

/// The runtime that this build links or has adopted, or null.
const OpenMp* openmp();

/// A build without OpenMP uses, from now on, the runtime whose symbols are global in this process,
/// if there is one. PyTorch loads its own that way. A wheel cannot link that runtime: it would
/// have to bundle a copy under another name, with a team of its own.
void adopt_loaded_openmp();

}  // namespace ndpool::platform
