#include "cpu/isa.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <string>

#include "core/fail.hpp"
#include "platform/processor.hpp"

// The build defines NDPOOL_BUILT_ISAS from cmake/InstructionSets.cmake, as one NDPOOL_ISA_ROW for
// each instruction set.

namespace ndpool::cpu {

#define NDPOOL_ISA_ROW(isa, is_supported) \
  namespace isa {                         \
  extern const Kernels kKernels;          \
  }
NDPOOL_BUILT_ISAS
#undef NDPOOL_ISA_ROW

namespace {

#define NDPOOL_ISA_ROW(isa, is_supported) &isa::kKernels,
constexpr std::array kBuilt{NDPOOL_BUILT_ISAS};
#undef NDPOOL_ISA_ROW

#define NDPOOL_HAS(feature) platform::has_feature(#feature)

/// Each instruction set needs all that the one before it does.
std::size_t supported_count() {
#define NDPOOL_ISA_ROW(isa, is_supported) static_cast<bool>(is_supported),
  const std::array supported{NDPOOL_BUILT_ISAS};
#undef NDPOOL_ISA_ROW
  return std::count(supported.begin(), supported.end(), true);
}

const Kernels* choose() {
  const auto available = available_kernels();
  if (available.empty()) {
    fail("this processor lacks ", kBuilt.front()->isa,
         ", which this build of ndpool needs; build it without setting NDPOOL_ISAS");
  }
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
