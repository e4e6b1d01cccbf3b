// Which input cell each position of the padding copies. Positions are those of `Windows::padded`.
// With 4 cells of reflected padding on each side of 3, the sections are:
//
//     position   0 1 2 | 3 | 4 5 6 | 7 | 8 9 10
//     source     0 1 2 | 1 | 0 1 2 | 1 | 0 1 2
#pragma once

#include <array>

#include "geometry/windows.hpp"

namespace ndpool::geometry {

/// Adjacent positions whose sources lie `step` apart, which is 1, -1 or 0.
struct Section {
  Range positions;
  std::int64_t source;  ///< Of the first position.
  std::int64_t step;
  /// The positions hold `Spec::pad_value`, and have no source.
  bool is_constant = false;

  [[nodiscard]] Range sources() const;
  /// The part whose sources lie in `cells`. It may be empty.
  [[nodiscard]] Section copying(Range cells) const;
};

/// The longest section with which `positions` start. The windows must have edges.
Section first_section(const Windows& windows, Range positions);

/// A range of inputs that holds every cell that `outputs` read, themselves or through the padding.
/// If that wraps, the range may start below 0 or end past the axis, and then stands for the cells
/// at the other end. It is never longer than the axis.
Range sources_of(const Windows& windows, Range outputs);

/// Ranges of outputs, apart and in order, among which are all whose windows read any of `cells`.
/// Some may be empty.
std::array<Range, 3> readers_of(const Windows& windows, Range cells);
/// An upper bound on the total size of `readers_of` for this many adjacent cells.
std::int64_t max_readers(const Windows& windows, std::int64_t cell_count);

/// How many inputs at its start the padding before an axis copies, if the axis is that long.
std::int64_t copied_at_start(const Sliding& rule);
/// Likewise for the end. Neither is for padding that wraps.
std::int64_t copied_at_end(const Sliding& rule);

}  // namespace ndpool::geometry
