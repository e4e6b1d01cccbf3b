#include "platform/fork.hpp"

#if defined(_WIN32)
bool ndpool::platform::is_forked_child() { return false; }
#else
#include <pthread.h>

#include <atomic>
#include <fstream>
#include <sstream>
#include <string>

#include "platform/openmp.hpp"

namespace ndpool::platform {
namespace {

/// Whether Linux has marked this process as forked and not yet replaced by `exec`. Nothing else
/// tells of a fork that came before the library was loaded, and other systems do not tell.
bool has_forked_without_exec() {
  constexpr unsigned kForkNoExec = 0x40;  // The kernel's PF_FORKNOEXEC.
  std::string status;
  std::getline(std::ifstream("/proc/self/stat"), status, '\0');
  // The program's name may hold any character. The flags are the seventh field after it.
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  std::string skipped;
  for (int field = 0; field < 6; ++field) fields >> skipped;
  unsigned flags = 0;
  fields >> flags;
  return (flags & kForkNoExec) != 0;
}

std::atomic<bool> has_forked{has_forked_without_exec()};

/// Ends the forking thread's OpenMP team, so that the host's own OpenMP code works in the child.
/// The parent starts a new team when it next needs one.
void end_team() {
  // In a child, this would itself wait for the threads that are gone.
  if (const OpenMp* runtime = openmp(); runtime != nullptr && !has_forked) runtime->end_threads();
}

[[maybe_unused]] const int fork_handlers =
    pthread_atfork(end_team, nullptr, [] { has_forked = true; });

}  // namespace

bool is_forked_child() { return has_forked; }

}  // namespace ndpool::platform
#endif
