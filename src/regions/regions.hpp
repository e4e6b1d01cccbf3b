// Pools one region of an array that is held elsewhere, such as in a file or across a cluster.
#pragma once

#include <optional>
#include <span>

#include "geometry/region.hpp"
#include "ndpool/masks.hpp"
#include "ndpool/runtime.hpp"
#include "regions/tile_choice.hpp"

namespace ndpool::cpu {
struct InputBlocks;
class Placement;
}  // namespace ndpool::cpu

namespace ndpool::regions {

/// Immutable. Views hold exactly the regions that are named with them. Each method throws `Error`
/// if they do not, or if a region lies outside the array.
class RegionPooling {
 public:
  using Region = geometry::Region;

  /// `shape` is the whole input's. Each input then comes with `masks`, which broadcast to its
  /// region.
  RegionPooling(const Spec& spec, DType dtype, const Shape& shape, std::optional<DType> index_type,
                const MaskTypes& masks = {});

  [[nodiscard]] const geometry::Geometry& geometry() const { return geometry_; }
  [[nodiscard]] DType output_type() const { return output_type_; }
  [[nodiscard]] std::optional<DType> index_type() const { return index_type_; }

  /// A tile whose input, results and partial results take about `bytes` at most. See
  /// `TileLimits` for the rest. Throws `Error` if a window that cannot be cut needs more.
  [[nodiscard]] TileShape choose_tile(std::int64_t bytes, const Dims& order,
                                      const Shape& input_block, const Shape& output_block) const;

  /// On an axis whose padding wraps, the range may start below 0 or end past the axis. Those
  /// positions stand for the cells at the other end.
  [[nodiscard]] Region inputs_of(const Region& outputs) const;
  /// `input` holds `inputs_of(outputs)`.
  void pool(const ConstView& input, const Region& outputs, const View& values, const View& indices,
            const Executor& executor, const Masks& masks = {}) const;

  // Windows too large to hold are reduced piece by piece into partial results, which are opaque
  // bytes. The pieces must not overlap, and `outputs` has length 1 on each axis that they cut.

  /// Whether pieces may cut this axis. They may not if its padding holds cells, or if the op cannot
  /// be merged.
  [[nodiscard]] bool can_cut(int axis) const;
  [[nodiscard]] std::int64_t partial_bytes(const Region& outputs) const;
  void reduce(const ConstView& input, const Region& piece, const Region& outputs,
              std::span<std::byte> partial, const Masks& masks = {}) const;
  /// Adds `other` to `partial`.
  void merge(const Region& outputs, std::span<std::byte> partial,
             std::span<const std::byte> other) const;
  void finish(const Region& outputs, std::span<const std::byte> partial, const View& values,
              const View& indices) const;

 private:
  struct Setup;

  /// The blocks of an input that holds `region`, and of its masks.
  [[nodiscard]] cpu::InputBlocks bind(const cpu::Placement& placement, const ConstView& input,
                                      const Masks& masks, const Region& region) const;
  void check_results(const Region& outputs, const View& values, const View& indices) const;
  void check_partial(const Region& outputs, std::size_t bytes) const;
  void rebase(const Region& outputs, const View& indices) const;

  Spec spec_;
  DType dtype_;
  DType output_type_;
  std::optional<DType> index_type_;
  MaskTypes masks_;
  geometry::Geometry geometry_;
};

}  // namespace ndpool::regions
