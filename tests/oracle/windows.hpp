// Which cells each window holds, found by visiting them. It shares no code with src/geometry.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "ndpool/spec.hpp"
#include "oracle/values.hpp"

namespace ndpool::oracle {

__extension__ using Int128 = __int128;

/// An input cell inside a window, or padding that copies one. Constant padding has the index -1,
/// and its `cell` is one past the input's last.
struct Tap {
  int64_t cell;   ///< Its row-major offset in the whole input.
  int64_t index;  ///< Its row-major offset within the pooled axes.
  /// For area pooling, how much of it lies in the window, in a unit that makes that a whole number.
  int64_t share = 1;

  [[nodiscard]] bool is_constant() const { return index < 0; }
};

struct Window {
  int64_t output;             ///< The row-major offset of its result.
  std::span<const Tap> taps;  ///< In the row-major order of their positions.
  Int128 divisor;
};

/// The start and the end of each window on the spec's one axis, in place of the spec's own windows.
using SegmentList = std::optional<std::vector<std::array<int64_t, 2>>>;

/// Whether windows are judged by their valid cells, and so may be empty.
inline bool counts_valid_cells(const Spec& spec) { return spec.missing || spec.min_count; }

/// The axes that `spec` pools in an array of `rank` axes, in the order of the spec's lists.
Dims pooled_axes(const Spec& spec, int rank);

/// Nothing if no window fits, if one is empty and the spec does not allow that, or if padding
/// would copy from an axis without cells.
std::optional<Shape> output_shape(const Spec& spec, const Shape& input);

/// The number of taps in all windows together, or 2^62 if that is less.
int64_t tap_count(const Spec& spec, const Shape& input);

/// Visits the windows in the row-major order of the output.
void for_each_window(const Spec& spec, const Shape& input,
                     const std::function<void(const Window&)>& visit,
                     const SegmentList& segments = {});

}  // namespace ndpool::oracle
