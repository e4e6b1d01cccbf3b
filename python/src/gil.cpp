#include "gil.hpp"

#include <chrono>
#include <thread>

namespace ndpool::python {
namespace {

/// Before Python 3.14, a daemon thread that asks for the GIL during shutdown is unwound by
/// `pthread_exit`, which aborts the process on reaching C++ frames. Park it, as 3.14 does.
[[gnu::noinline]] void retake_gil(PyThreadState* thread) {
  struct ParkIfUnwound {
    bool returned = false;
    ~ParkIfUnwound() {
      if (returned) return;
      for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } guard;
  PyEval_RestoreThread(thread);
  guard.returned = true;
}

}  // namespace

ReleasedGil release_gil() { return {PyEval_SaveThread(), retake_gil}; }

bool run_signal_handlers(void* thread) {
  retake_gil(static_cast<PyThreadState*>(thread));
  const bool has_raised = PyErr_CheckSignals() != 0;
  PyEval_SaveThread();
  return has_raised;
}

}  // namespace ndpool::python
