// Pyramids: an array pooled in blocks of a factor, of its square, and so on. The array may come a
// tile at a time. cpu/cascade.hpp does the pooling.
#pragma once

#include <span>
#include <vector>

#include "cpu/cascade.hpp"
#include "cpu/placement.hpp"
#include "geometry/region.hpp"
#include "ndpool/masks.hpp"
#include "ndpool/runtime.hpp"

namespace ndpool::regions {

/// The pooling that gives each level directly. Of its windows, `first` has only the axes and a
/// kernel, which is the factor. Throws `Error` if it does not apply to `shape`.
std::vector<Spec> pyramid_specs(const Spec& first, std::int64_t levels, const Shape& shape);

/// Pools an array that is held whole into `results`, one for each level.
void pool_pyramid(const ConstView& input, const Spec& first, std::span<const View> results,
                  const Executor& executor, const Masks& masks);

/// Each tile gives its part of the first `tile_levels` levels. The blocks of the other levels span
/// several tiles, so those levels are merged at the end from what the tiles have left here.
class Pyramid {
 public:
  /// Throws `Error` if an op that cannot be merged has levels beyond `tile_levels`.
  Pyramid(const Spec& first, std::int64_t levels, std::int64_t tile_levels, DType dtype,
          const Shape& shape, const MaskTypes& masks);

  /// The results of a tile, in its memory order.
  [[nodiscard]] std::vector<Layout> tile_layouts(const Layout& tile) const;
  /// `input` is the tile that starts at `begin`. It is made of whole blocks of its last level, but
  /// for those at the array's end.
  void pool(const ConstView& input, const Dims& begin, std::span<const View> results,
            const Executor& executor, const Masks& masks);

  /// The results of the remaining levels.
  [[nodiscard]] std::vector<Layout> last_layouts() const;
  /// Call it once the tiles have covered the array.
  void finish(std::span<const View> results, const Executor& executor);

 private:
  [[nodiscard]] geometry::Region outputs_of(const Dims& begin, const Shape& tile) const;
  /// The part of `carried_` that `outputs` are, at the origin of `placement`.
  [[nodiscard]] cpu::PartialBlock carried(const cpu::Placement& placement,
                                          const geometry::Region& outputs);
  /// `specs` are those of the levels to compute, for an array of `shape`.
  void run_cascade(std::span<const Spec> specs, const Shape& shape, const cpu::Placement& placement,
                   const cpu::Cascade::Source& source, std::span<const View> results,
                   const cpu::PartialBlock* carry, const Executor& executor) const;

  Spec first_;
  DType dtype_;
  Shape shape_;
  MaskTypes masks_;
  std::vector<Spec> specs_;
  std::size_t tile_levels_;
  /// Lowered for the largest blocks, so that every tile and level has the same accumulators.
  cpu::Program program_;
  /// The accumulators of the last level that tiles give, row-major, if other levels follow it.
  cpu::AlignedBytes carried_;
};

}  // namespace ndpool::regions
