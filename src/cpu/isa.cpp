#include "cpu/isa.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <string>

#include "core/fail.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#define NDPOOL_DECLARE_KERNELS(isa) \
  namespace isa {                   \
  extern const Kernels kKernels;    \
  }

namespace ndpool::cpu {

NDPOOL_DECLARE_KERNELS(sse2)
NDPOOL_DECLARE_KERNELS(avx2)
NDPOOL_DECLARE_KERNELS(avx512)
NDPOOL_DECLARE_KERNELS(neon)
NDPOOL_DECLARE_KERNELS(portable)

namespace {

#if defined(__x86_64__)
constexpr std::array kBuilt{&sse2::kKernels, &avx2::kKernels, &avx512::kKernels};

std::size_t supported_count() {
  __builtin_cpu_init();
  std::array<unsigned, 4> leaf{};
  const bool has_f16c =
      __get_cpuid(1, leaf.data(), &leaf[1], &leaf[2], &leaf[3]) != 0 && (leaf[2] & bit_F16C) != 0;
  const bool has_avx2 = has_f16c && __builtin_cpu_supports("avx2") &&
                        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (!has_avx2) return 1;
  return has_avx512 ? 3 : 2;
}
#else
#if defined(__aarch64__)
constexpr std::array kBuilt{&neon::kKernels};
#else
constexpr std::array kBuilt{&portable::kKernels};
#endif

std::size_t supported_count() { return 1; }
#endif

const Kernels* choose() {
  const auto available = available_kernels();
  const char* variable = std::getenv("NDPOOL_MAX_ISA");
  std::string cap = variable == nullptr ? "" : variable;
  if (cap.empty()) return available.back();
  std::transform(cap.begin(), cap.end(), cap.begin(),
                 [](unsigned char c) { return std::isprint(c) != 0 ? std::tolower(c) : '?'; });
  std::string names;
  for (std::size_t i = 0; i < kBuilt.size(); ++i) {
    if (cap == kBuilt[i]->isa) return available[std::min(i, available.size() - 1)];
    names += concat(i > 0 ? ", " : "", kBuilt[i]->isa);
  }
  fail("NDPOOL_MAX_ISA is \"", cap, "\"; unset it or use one of: ", names);
}

}  // namespace

std::span<const Kernels* const> available_kernels() { return {kBuilt.data(), supported_count()}; }

const Kernels& best_kernels() {
  static const Kernels* const best = choose();
  return *best;
}

}  // namespace ndpool::cpu
