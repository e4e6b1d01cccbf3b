// OpenMP's threads do not survive a fork, and a child that waits for them hangs.
#pragma once

namespace ndpool::cpu {

/// Whether this process may have inherited OpenMP's record of threads that it does not have. Always
/// false in a build without OpenMP.
bool is_forked_child();

}  // namespace ndpool::cpu
