// Threads do not survive a fork, and a child that waits for them hangs.
#pragma once

namespace ndpool::platform {

/// Whether this process may have inherited a record of threads that it does not have.
bool is_forked_child();

}  // namespace ndpool::platform
