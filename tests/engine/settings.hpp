// The environment variables that steer random problems. docs/development/testing.md describes them.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string>

namespace ndpool::test {

inline std::string setting(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

inline std::uint64_t seed() { return std::stoull(setting("NDPOOL_TEST_SEED", "1")); }

inline int scaled(double count) {
  return static_cast<int>(std::ceil(count * std::stod(setting("NDPOOL_TEST_SCALE", "1"))));
}

}  // namespace ndpool::test
