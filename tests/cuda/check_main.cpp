// Holds the CUDA back end to the oracle, on a GPU or on the simulator. It needs no test library.
//
// Usage: cuda_check [GROUP...]    "fixed", "random", or a name that a run prints. Default: all.
//        cuda_check --list GROUP...    prints the names in them.
// NDPOOL_TEST_SEED, NDPOOL_TEST_SCALE and NDPOOL_TEST_PROBLEM act as in the engine's tests.
#include <dlfcn.h>

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <set>
#include <stdexcept>

#include "cuda/cases.hpp"
#include "cuda/every_method.hpp"
#include "cuda/offered.hpp"
#include "engine/generate.hpp"

namespace ndpool::test {
namespace {

/// Of the engine's count for a family, in each pass. The simulator is slow under the sanitizers.
double share_of(Pass pass) {
  if (pass == Pass::forward) return 0.1;
  return pass == Pass::indices || pass == Pass::backward ? 0.05 : 0.01;
}

double setting(const char* name, double fallback) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::stod(value) : fallback;
}

/// Whether it has an op and strides that a GPU takes.
bool suits_cuda(const Problem& problem) {
  if (!cuda_offers(problem.spec)) return false;
  for (const Layout& layout : {problem.full, problem.pooled, problem.indices, problem.grad_input,
                               problem.masks.weights.value_or(Layout{})}) {
    for (int axis = 0; axis < layout.rank(); ++axis) {
      const auto size = static_cast<int64_t>(size_of(layout.dtype()));
      if (layout.shape()[axis] > 1 && layout.byte_strides()[axis] % size != 0) return false;
    }
  }
  return true;
}

void run_family(const Family& family, const Report& report) {
  constexpr std::uint64_t kMostDraws = 100'000;
  const auto seed = static_cast<std::uint64_t>(setting("NDPOOL_TEST_SEED", 1));
  const auto only = static_cast<int>(setting("NDPOOL_TEST_PROBLEM", -1));
  for (const Pass pass : kPasses) {
    const double count = family.count * share_of(pass) * setting("NDPOOL_TEST_SCALE", 1);
    const int end = only >= 0 ? only + 1 : static_cast<int>(std::lround(count));
    for (int number = std::max(only, 0); number < end; ++number) {
      // Families that sweep through sizes do so by the number, so a few must be far apart.
      const int spread = number * 7;
      Problem problem = generate(family, pass, seed, spread);
      for (std::uint64_t again = 1; !suits_cuda(problem); ++again) {
        if (again == kMostDraws)
          throw std::runtime_error(std::string(family.name) + " has no problem for a GPU");
        problem = generate(family, pass, seed + (again << 32), spread);
      }
      report(fault_by_any_method(problem, "NDPOOL_TEST_SEED=" + std::to_string(seed) +
                                              " NDPOOL_TEST_PROBLEM=" + std::to_string(number) +
                                              " cuda_check " + family.name + ": "));
    }
  }
}

int run(const std::set<std::string>& chosen) {
  constexpr int kMostShown = 3;
  const bool lists = chosen.contains("--list");
  if (!lists) synchronise();
  int total = 0;
  int total_failed = 0;
  const auto run_group = [&](const char* kind, const char* name, const auto& body) {
    if (!chosen.empty() && !chosen.contains(kind) && !chosen.contains(name)) return;
    if (lists) {
      std::cout << name << '\n';
      return;
    }
    int count = 0;
    int failed = 0;
    body([&](const std::string& fault) {
      ++count;
      if (!fault.empty() && ++failed <= kMostShown) std::cout << fault << '\n' << std::flush;
    });
    std::cout << name << ": " << count - failed << " of " << count << " passed\n" << std::flush;
    total += count;
    total_failed += failed;
  };
  for (const auto list : {fixed_groups(), keyword_groups()}) {
    for (const Group& group : list) run_group("fixed", group.name, group.run);
  }
  for (const auto list : {families(), patch_families()}) {
    for (const Family& family : list) {
      run_group("random", family.name, [&](const Report& report) { run_family(family, report); });
    }
  }
  if (lists) return EXIT_SUCCESS;

  void* find_unused = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "ndpool_simulator_unused_kernel");
  if (find_unused != nullptr && (chosen.empty() || chosen.contains("fixed"))) {
    if (const char* unused = reinterpret_cast<const char* (*)()>(find_unused)()) {
      std::cout << "No problem launched " << unused << '\n';
      return EXIT_FAILURE;
    }
  }
  std::cout << total - total_failed << " of " << total << " problems passed on "
            << (find_unused != nullptr ? "the simulator" : "the device") << '\n';
  return total > 0 && total_failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace ndpool::test

int main(int argc, char** argv) {
  try {
    return ndpool::test::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cout << "Stopped: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
