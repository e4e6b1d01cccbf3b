// One pooling by one accumulator, in memory order. Every task but unpooling is one or two of these.
#pragma once

#include <string_view>

#include "cuda/launch.hpp"
#include "geometry/axis_order.hpp"
#include "geometry/resolve.hpp"

namespace ndpool::cuda {

/// The most roundings in a float sum: 128 * 2^-24 is within the promised 1e-5.
inline constexpr int64_t kLongestChain = 128;

/// One of the accumulators in kernels/accumulators.hpp.
struct Accumulator {
  std::string_view name;
  /// Of its cells in a pass, for each kind of `Number`: float, double and int64_t.
  std::array<int64_t, 3> cell_bytes;

  friend bool operator==(const Accumulator&, const Accumulator&) = default;
};

inline constexpr Accumulator kMax{"max", {4, 8, 8}};
inline constexpr Accumulator kArgmax{"argmax", {16, 16, 16}};
inline constexpr Accumulator kTotal{"total", {8, 16, 16}};
inline constexpr Accumulator kRoute{"route", {}};
inline constexpr Accumulator kBlend{"blend", {16, 32}};
inline constexpr Accumulator kPower{"power", {16, 16}};

struct Axis {
  /// Transposed for a gradient.
  geometry::Windows windows;
  /// Never transposed.
  geometry::Windows divisors;
  Offsets stride;
};

struct Pooling {
  Accumulator accumulator;
  OpParams params;
  Addresses addresses;
  /// Innermost first. There is at least one.
  std::vector<Axis> axes;
  /// Whether the windows are transposed.
  bool is_gradient = false;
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

/// For `kRoute`, with blend's share of the average if `params` has one.
Step gather_step(const Pooling& pooling);

}  // namespace ndpool::cuda
