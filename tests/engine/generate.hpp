// Completes a family's geometry with an operation, a type, layouts and data.
#pragma once

#include <cstdint>

#include "engine/families.hpp"
#include "engine/problem.hpp"

namespace ndpool::test {

/// The same arguments always give the same problem.
Problem generate(const Family& family, Pass pass, std::uint64_t seed, int number);

}  // namespace ndpool::test
