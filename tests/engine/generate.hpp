// Completes a family's geometry with an operation, a type, layouts and data.
#pragma once

#include <cstdint>
#include <optional>

#include "engine/families.hpp"
#include "engine/problem.hpp"

namespace ndpool::test {

/// Sets some of `missing`, `min_count` and `fill_value` to what the spec's op takes for this type,
/// in windows of about `taps` cells.
void choose_valid_cells(Random& random, Spec& spec, DType dtype, int64_t taps);

/// Nothing if the choices make a problem that is invalid, or too large for the oracle.
std::optional<Problem> draw_problem(const Family& family, Pass pass, Random& random, int number);

/// The same arguments always give the same problem.
Problem generate(const Family& family, Pass pass, std::uint64_t seed, int number);

}  // namespace ndpool::test
