// Windows that are given as data: segments of one axis, and regions of interest in images.
// docs/reference/semantics.md has the exact rules.
#pragma once

#include <cstdint>
#include <optional>

#include "ndpool/array.hpp"
#include "ndpool/export.h"
#include "ndpool/spec.hpp"

namespace ndpool {

/// Segment i holds the positions from `starts[i]` up to, but not including, `ends[i]`. Segments may
/// overlap, be empty and come in any order. Each array has one axis and any integer type.
template <class Array>
struct BasicSegments {
  Array starts;
  /// If it is unset, `starts` has one more entry, and each segment ends where the next starts.
  std::optional<Array> ends{};
};

using Segments = BasicSegments<ConstView>;
/// For plans, which are given the values when they run.
using SegmentLayouts = BasicSegments<Layout>;

/// The result of pooling each segment as `spec` pools a whole axis, dense in the memory order of
/// `input`. So the spec has one entry in `axes`, and an `output_size` of 1.
NDPOOL_API Layout segment_output_layout(const Spec& spec, const Layout& input,
                                        const SegmentLayouts& segments);

/// What a region of interest gives for each of the bins that it is cut into.
enum class RoiMethod : std::int32_t {
  max = 0,           ///< RoIPool: the max of whole cells.
  bilinear_avg = 1,  ///< RoIAlign: the average of interpolated samples.
  /// The largest of the four weighted cells of any such sample. It has no gradient.
  bilinear_max = 2,
};

/// Pooling of boxes in images of shape (N, C, H, W). The boxes are an array of shape (K, 5) and of
/// any type, in which each row is an image's number, then x1, y1, x2 and y2.
struct NDPOOL_API RoiSpec {
  RoiMethod method = RoiMethod::max;
  /// The bins down and across each box, or one number for both.
  PerAxis output_size{};
  /// Turns the boxes' coordinates into cells.
  double spatial_scale = 1;
  /// For the bilinear methods: the samples along each side of a bin. If it is 0 or less, a bin has
  /// about one for each cell.
  std::int64_t sampling_ratio = -1;
  /// For the bilinear methods: whether the centre of cell i lies at i + 0.5, instead of at i.
  bool aligned = false;

  /// The result, of shape (K, C, bins down, bins across), dense in the memory order of `input`.
  [[nodiscard]] Layout output_layout(const Layout& input, const Layout& boxes) const;

  friend bool operator==(const RoiSpec&, const RoiSpec&) = default;
};

}  // namespace ndpool
