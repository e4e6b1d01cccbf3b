// The threads of a build without OpenMP. They start when they are first needed, and last as long as
// the process.
#pragma once

#include "platform/team.hpp"

namespace ndpool::platform {

/// See `default_team_size`. It is worked out once.
int default_pool_size();

/// See `run_team`. The pool serves one caller at a time, and any other works alone meanwhile. It
/// must not be used in a forked child.
void run_on_pool(int size, Member member, void* work);

}  // namespace ndpool::platform
