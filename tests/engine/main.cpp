// Runs the tests, unless NDPOOL_MAX_ISA asks for an instruction set that this machine lacks.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "ndpool/runtime.hpp"

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  testing::InitGoogleTest(&argc, argv);
  const ndpool::BuildInfo info = ndpool::build_info();
  const char* asked = std::getenv("NDPOOL_MAX_ISA");
  if (asked != nullptr && *asked != '\0' && info.isa != asked) {
    if (std::ranges::count(info.available_isas, asked) > 0) {
      std::cout << "Failed: " << asked << " is available, but the library uses " << info.isa
                << '\n';
      return EXIT_FAILURE;
    }
    std::cout << "Skipped: " << asked << " is not available; the library uses " << info.isa << '\n';
    return kSkipped;
  }
  std::cout << "Instruction set: " << info.isa << '\n';
  return RUN_ALL_TESTS();
}
