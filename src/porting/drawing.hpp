// Draws the windows at both ends of one axis, in ASCII.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "geometry/windows.hpp"

namespace ndpool::porting {

/// A line for the cells, then one for each window. `x` is an input cell, `p` padding, `o` the
/// overhang past the padding, `.` a cell between two taps, and `~` a stretch that is left out.
std::vector<std::string> draw(const geometry::Windows& windows, std::optional<Divisor> divisor);

/// The windows that `draw` shows.
std::vector<std::int64_t> edge_windows(const geometry::Windows& windows);

}  // namespace ndpool::porting
