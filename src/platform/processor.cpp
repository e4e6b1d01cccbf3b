#include "platform/processor.hpp"

#include <algorithm>
#include <array>
#include <thread>

#if defined(__x86_64__)
#include <cpuid.h>
#endif
#if defined(__linux__)
#include <sched.h>
#endif

namespace ndpool::platform {

bool has_feature([[maybe_unused]] std::string_view name) {
#if defined(__x86_64__)
  __builtin_cpu_init();
  // The builtin takes only a literal.
  if (name == "avx2") return __builtin_cpu_supports("avx2");
  if (name == "bmi") return __builtin_cpu_supports("bmi");
  if (name == "bmi2") return __builtin_cpu_supports("bmi2");
  if (name == "avx512f") return __builtin_cpu_supports("avx512f");
  if (name == "avx512bw") return __builtin_cpu_supports("avx512bw");
  if (name == "avx512dq") return __builtin_cpu_supports("avx512dq");
  if (name == "avx512vl") return __builtin_cpu_supports("avx512vl");
  if (name == "f16c") {  // Older compilers' builtin does not know this one.
    std::array<unsigned, 4> leaf{};
    return __get_cpuid(1, leaf.data(), &leaf[1], &leaf[2], &leaf[3]) != 0 &&
           (leaf[2] & bit_F16C) != 0;
  }
#endif
  return false;
}

int usable_processors() {
#if defined(__linux__)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
}

}  // namespace ndpool::platform
