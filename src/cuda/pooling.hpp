// One pooling by one accumulator, in memory order. Every task but unpooling is a few of these.
#pragma once

#include <algorithm>
#include <string_view>

#include "cuda/launch.hpp"
#include "geometry/axis_order.hpp"
#include "geometry/resolve.hpp"

namespace ndpool::cuda {

/// The most roundings in a float sum: 128 * 2^-24 is within the promised 1e-5.
inline constexpr int64_t kLongestChain = 128;

/// A kind of the accumulators in kernels/accumulators.hpp and kernels/counted.hpp.
struct Accumulator {
  std::string_view name;
  /// Whether it is built for more than one kind of `Number`.
  bool has_several_numbers = false;

  friend bool operator==(const Accumulator&, const Accumulator&) = default;
};

inline constexpr Accumulator kMax{"max", true};
inline constexpr Accumulator kArgmax{"argmax", true};
inline constexpr Accumulator kTotal{"total", true};
inline constexpr Accumulator kBlend{"blend", true};
inline constexpr Accumulator kPower{"power"};
inline constexpr Accumulator kWeighted{"weighted"};
inline constexpr Accumulator kMoments{"moments"};
// For gradients only.
inline constexpr Accumulator kRoute{"route"};
inline constexpr Accumulator kDeviations{"deviations"};

struct Axis {
  /// Over the padded positions if there are edges. Transposed for a gradient.
  geometry::Windows windows;
  /// The same, but never transposed.
  geometry::Windows divisors;
  Offsets stride;
  /// The windows over the input's own cells. Only their edges matter.
  geometry::Windows unpadded{};

  [[nodiscard]] bool has_edges() const { return unpadded.has_edges(); }
};

struct Pooling {
  Accumulator accumulator;
  OpParams params;
  Addresses addresses;
  /// Innermost first. There is at least one.
  std::vector<Axis> axes;
  /// Whether the windows are transposed.
  bool is_gradient = false;

  [[nodiscard]] bool has_edges() const { return std::ranges::any_of(axes, &Axis::has_edges); }
  /// Whether every tap is a valid cell of the input. The other poolings need a counted accumulator,
  /// or as gradients a gather.
  [[nodiscard]] bool is_plain() const { return !params.counts_valid_cells && !has_edges(); }
  /// Whether `dtype` has made its result another float type than its source.
  [[nodiscard]] bool converts() const {
    return params.dest.is_float && params.dest.dtype != params.source;
  }
  /// An upper bound on the taps of a window.
  [[nodiscard]] double max_taps() const {
    double taps = 1;
    for (const Axis& axis : axes) taps *= static_cast<double>(axis.windows.max_taps());
    return taps;
  }
};

/// Whether kernels/list.hpp has a kernel of this name.
bool is_listed(std::string_view kernel);

/// In elements, and 0 for an axis of length 1.
Dims element_strides(const Layout& layout);

/// The axes in the memory order of `model`, without those of length 1, and merged where every array
/// allows. `strides` has an entry for each axis of the geometry.
std::vector<Axis> canonical_axes(const geometry::Geometry& geometry, const Layout& model,
                                 const std::array<Offsets, kMaxRank>& strides);

/// Nothing if the direct kernel cannot do it.
std::optional<Step> direct_step(const Pooling& pooling);

/// Whether the direct kernel, where it can be used, is faster than passes.
bool direct_beats_passes(const Pooling& pooling);

/// An axis at a time, through the workspace. For every accumulator but `kRoute`.
void add_passes(const Pooling& pooling, Schedule& schedule);

/// Only the axes are filled in.
WalkArgs walk_args(const std::vector<Axis>& axes);

/// For any pooling that is not a gradient.
Step fold_step(const Pooling& pooling);

/// The same, for only the results outside the interior of an axis that has edges.
Step border_step(const Pooling& pooling, int axis);

/// For any gradient. `kRoute` comes with blend's part of the average if `params` has one.
Step gather_step(const Pooling& pooling);

}  // namespace ndpool::cuda
