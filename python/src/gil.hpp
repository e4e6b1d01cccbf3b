// Work that runs without the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "cpu/cancellation.hpp"

namespace ndpool::python {

/// The GIL is taken again when this goes.
using ReleasedGil = std::unique_ptr<PyThreadState, void (*)(PyThreadState*)>;
ReleasedGil release_gil();

/// Takes the GIL for `thread`, a `PyThreadState` that has released it, and runs Python's pending
/// signal handlers. Returns whether one raised an exception, which then stays set.
bool run_signal_handlers(void* thread);

/// Calls `work` without the GIL. If the engine runs for long, Python's signal handlers still get
/// their turn, and an exception from one, such as KeyboardInterrupt, stops the work.
template <class Work>
void run_interruptibly(Work work) {
  try {
    const ReleasedGil released = release_gil();
    cpu::Cancellation cancellation(run_signal_handlers, released.get());
    work();
  } catch (const cpu::Cancelled&) {
    throw nanobind::python_error();
  }
}

}  // namespace ndpool::python
