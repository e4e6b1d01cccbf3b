// Pooling is separable: a pass pools some axes of a block and leaves the others as they are.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cpu/axes.hpp"
#include "cpu/kernel_set.hpp"
#include "cpu/machine.hpp"
#include "cpu/map.hpp"
#include "cpu/workspace.hpp"

namespace ndpool::cpu {

/// What a pass asks of the tiles that it is given.
struct TileNeeds {
  /// It is inefficient on fewer outputs than this.
  Extents least = filled(1);
  /// It loses the first-level cache on more outputs than this.
  Extents most = filled(kMaxExtent);
  /// It works on this many outputs at a time.
  Extents granule = filled(1);
  /// On these axes, the cells that neighbouring tiles share cost it nothing extra, provided that
  /// tiles are cut at multiples of one more than the halo.
  std::array<bool, kAxes> has_free_halo{};
  /// On these axes its source must hold whole windows.
  std::array<bool, kAxes> whole_windows{};

  /// It works on this many rows at a time, which span the axes from `first_axis` in.
  void want_rows(const Extents& outputs, int first_axis, int64_t rows) {
    for (int axis = first_axis - 1; axis >= 0 && rows > 1; --axis) {
      least[axis] = std::max(least[axis], rows);
      granule[axis] = std::max(granule[axis], rows);
      rows = ceil_div(rows, std::max<int64_t>(outputs[axis], 1));
    }
  }
};

class Pass {
 public:
  virtual ~Pass() = default;

  /// On the pass's own axes `src` holds inputs and `dst` outputs, and taps outside `src` are left
  /// out. It may also hold cells past the last window. On the other axes their boxes agree.
  virtual void run(const Block& src, const Block& dst, Workspace workspace) const = 0;

  /// Places its buffers at the start of the workspace, for blocks of up to these sizes, and returns
  /// where they end. It is called once, before `run`. Buffers are reserved for one component; the
  /// others lie as far apart as those of the blocks that `run` is given.
  virtual int64_t lay_out(const Extents& src, const Extents& dst) = 0;
  /// The most cells that it holds in its buffers at once.
  [[nodiscard]] virtual int64_t buffered_cells(const Extents& /*src*/,
                                               const Extents& /*dst*/) const {
    return 0;
  }
  /// Rough cycles with data in cache. Only comparisons between passes matter.
  [[nodiscard]] virtual double cost(const Extents& src, const Extents& dst) const = 0;
  virtual void add_needs(const Extents& outputs, TileNeeds& needs) const = 0;
  [[nodiscard]] virtual std::string describe() const = 0;
};

using PassPtr = std::shared_ptr<Pass>;
/// Axis numbers, outermost first.
using AxisList = std::vector<int>;

/// What all the passes of one problem share.
struct PassContext {
  Axes axes;
  const Machine* machine;
  const KernelSet* set;
  /// The last pass divides as it stores, unless this is 0. Only a pass that pools every axis can
  /// have a `divisor` that is not constant.
  float divisor_constant = 0;
  Divisor divisor = Divisor::constant;
  Requantization requantization{};  ///< For the fused kernels of a quantised average.

  /// Whether windows may differ in their divisors.
  [[nodiscard]] bool has_divisor_table() const {
    return divisor_constant != 0 && divisor != Divisor::constant;
  }

  /// Whether kernels can work on a block with these strides where it lies. Null stands for dense.
  [[nodiscard]] bool is_packed(const Extents* strides) const {
    if (strides == nullptr) return true;
    const int64_t channels = axes.windows[kChannel].inputs();
    if (channels > 1 && (*strides)[kChannel] != set->cell_bytes) return false;
    return !(has_few_channels() || channels == 1) ||
           (*strides)[kChannel - 1] == channels * set->cell_bytes;
  }

  /// Whether there are too few channels to fill a vector, so that lanes must also run along the
  /// innermost pooled axis. Blocks must then be contiguous across both.
  [[nodiscard]] bool has_few_channels() const {
    const int64_t channels = axes.windows[kChannel].inputs();
    return axes.is_pooled(kChannel - 1) &&
           (channels == 1 ||
            (channels < set->lanes && channels * set->cell_bytes <= most_bytes_of_few_channels()));
  }

  [[nodiscard]] int64_t most_bytes_of_few_channels() const {
    return std::max(machine->kernels->vector_bytes / 2, kMaxCellBytes);
  }
};

inline CellFormat format_of(const KernelSet& set) { return {set.cell_bytes, set.components}; }

/// The dense cells of `box` in a pass's buffer, with components as far apart as those of `model`.
inline Block buffer_like(const Block& model, Workspace workspace, const Buffer& buffer,
                         const Box& box, int64_t cell_bytes) {
  Block block = workspace.block(buffer, box, cell_bytes);
  block.component_stride = model.component_stride;
  return block;
}

inline double vectors_in(int64_t cells, int64_t lanes) {
  return static_cast<double>(ceil_div(cells, lanes));
}

/// Every single kernel call that can pool `axes`, of which there are at most three.
std::vector<PassPtr> make_kernel_passes(const PassContext& context, const AxisList& axes);

// Each of these gives null if it cannot pool those axes.

/// The contiguous axis, by displaced loads from a padded copy of a few rows.
PassPtr make_slide_pass(const PassContext& context, const AxisList& axes);
/// The innermost axes, with rows transposed into lanes.
PassPtr make_transposed_pass(const PassContext& context, const AxisList& axes);
/// The contiguous axis at stride 1, with parts of a row in the lanes. It runs `load` and `store`
/// itself, so they must take no side operand.
PassPtr make_rolling_pass(const PassContext& context, const AxisList& axes, const Map& load,
                          const Map& store);

/// `first`, then `second`, which pools `second_axes`, through a buffer.
PassPtr make_sequence(const PassContext& context, PassPtr first, PassPtr second,
                      const AxisList& second_axes);

/// The cheapest passes that pool `axes` of a block of size `src`.
PassPtr choose_passes(const PassContext& context, const AxisList& axes, const Extents& src);
/// The cheapest single kernel call that pools every axis, or null.
PassPtr choose_fused_pass(const PassContext& context);

}  // namespace ndpool::cpu
