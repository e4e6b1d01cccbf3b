// Completes a family's geometry with an operation, a type, layouts and data.
#pragma once

#include <cstdint>
#include <optional>

#include "engine/families.hpp"
#include "engine/problem.hpp"

namespace ndpool::test {

/// Nothing if the choices make a problem that is invalid, or too large for the oracle.
std::optional<Problem> draw_problem(const Family& family, Pass pass, Random& random, int number);

/// The same arguments always give the same problem.
Problem generate(const Family& family, Pass pass, std::uint64_t seed, int number);

}  // namespace ndpool::test
