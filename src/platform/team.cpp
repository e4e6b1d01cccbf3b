#include "platform/team.hpp"

#include <algorithm>

#include "platform/fork.hpp"
#include "platform/openmp.hpp"
#include "platform/thread_pool.hpp"

namespace ndpool::platform {

int default_team_size() {
  const OpenMp* runtime = openmp();
  return runtime != nullptr ? runtime->max_threads() : default_pool_size();
}

void run_team(int size, int usual_size, Member member, void* work) {
  const OpenMp* runtime = openmp();
  if (is_forked_child() || (runtime != nullptr && runtime->in_parallel() != 0)) {
    member(work, 0, 1);
  } else if (runtime != nullptr) {
    runtime->run(std::max(size, std::min(usual_size, runtime->max_threads())), member, work);
  } else {
    run_on_pool(size, member, work);
  }
}

}  // namespace ndpool::platform
