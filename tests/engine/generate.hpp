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

/// Sets `q` and `method`, where the spec's op takes them.
void choose_quantile(Random& random, Spec& spec);

/// Sets `pad_mode` for an input of `rank` axes: one for all the pooled axes, or any for each.
void choose_pad_modes(Random& random, Spec& spec, int rank);

/// May set `quantization`, where the spec and the pass take it for this type.
void choose_quantization(Random& random, Spec& spec, Pass pass, DType dtype);

/// Gives the problem `where`, `weights` or both, with any shapes that broadcast and any strides.
void choose_masks(Random& random, Problem& problem);

/// Like `dense`, but permuted, sliced, reversed, unaligned or, if it is only read, broadcast.
Layout any_arrangement(Random& random, const Layout& dense, bool is_written);

/// Nothing if the choices make a problem that is invalid, or too large for the oracle.
std::optional<Problem> draw_problem(const Family& family, Pass pass, Random& random, int number);

/// The same arguments always give the same problem.
Problem generate(const Family& family, Pass pass, std::uint64_t seed, int number);

}  // namespace ndpool::test
