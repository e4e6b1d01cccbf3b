// Random problems whose windows are data, for the tests and the fuzzer.
#pragma once

#include "engine/problem.hpp"

namespace ndpool::test {

/// The problem with these segments on the one axis that its spec pools whole. They are given as
/// offsets if they can be.
Problem with_segments(Problem problem, const std::vector<std::array<int64_t, 2>>& segments);

/// Any op, type, keyword and layout, as `draw_problem` gives them. Nothing if that gives nothing.
std::optional<Problem> draw_segment_problem(Pass pass, Random& random);

/// Each draws a problem, runs it as `fault_in` does, and returns its line and its fault, or
/// nothing.
std::string fault_in_random_rois(Random& random);
std::string fault_in_random_fractional_max(Random& random);

}  // namespace ndpool::test
