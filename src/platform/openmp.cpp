#include "platform/openmp.hpp"

#include <atomic>

#include "platform/shared_library.hpp"

#if defined(_OPENMP)
#include <omp.h>

namespace ndpool::platform {
namespace {

void run_region(int size, Member member, void* work) {
#pragma omp parallel num_threads(size)
  member(work, omp_get_thread_num(), omp_get_num_threads());
}

constexpr OpenMp kLinked{[] { return omp_get_max_threads(); }, [] { return omp_in_parallel(); },
                         run_region, [] { omp_pause_resource_all(omp_pause_soft); }};

}  // namespace

const OpenMp* openmp() { return &kLinked; }
void adopt_loaded_openmp() {}

}  // namespace ndpool::platform

#else

namespace ndpool::platform {
namespace {

/// GCC compiles a parallel region to a call of `GOMP_parallel`. LLVM's and Intel's runtimes have
/// that function too.
struct LoadedFunctions {
  SharedLibrary process = SharedLibrary::whole_process();
  void (*parallel)(void (*)(void*), void*, unsigned, unsigned) = nullptr;
  int (*thread_num)() = nullptr;
  int (*num_threads)() = nullptr;
  int (*max_threads)() = nullptr;
  int (*in_parallel)() = nullptr;
  int (*pause)(int kind) = nullptr;

  bool find_all() {
    return process.find(parallel, "GOMP_parallel") &&
           process.find(thread_num, "omp_get_thread_num") &&
           process.find(num_threads, "omp_get_num_threads") &&
           process.find(max_threads, "omp_get_max_threads") &&
           process.find(in_parallel, "omp_in_parallel") &&
           process.find(pause, "omp_pause_resource_all");
  }
};

/// Null until a runtime is adopted.
std::atomic<const LoadedFunctions*> adopted{nullptr};

void run_region(int size, Member member, void* work) {
  struct Region {
    Member member;
    void* work;
  } region{member, work};
  const auto body = [](void* data) {
    const auto& given = *static_cast<const Region*>(data);
    given.member(given.work, adopted.load()->thread_num(), adopted.load()->num_threads());
  };
  adopted.load()->parallel(body, &region, size, /*flags=*/0);
}

constexpr int kPauseSoft = 1;
constexpr OpenMp kAdopted{[] { return adopted.load()->max_threads(); },
                          [] { return adopted.load()->in_parallel(); }, run_region,
                          [] { adopted.load()->pause(kPauseSoft); }};

}  // namespace

const OpenMp* openmp() { return adopted != nullptr ? &kAdopted : nullptr; }

void adopt_loaded_openmp() {
  LoadedFunctions found;
  if (adopted != nullptr || !found.find_all()) return;
  static const LoadedFunctions kept = found;
  adopted = &kept;
}

}  // namespace ndpool::platform
#endif
