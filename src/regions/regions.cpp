#include "regions/regions.hpp"

#include "core/dtype.hpp"
#include "core/layout.hpp"
#include "cpu/lowering.hpp"
#include "cpu/piecewise.hpp"
#include "cpu/placement.hpp"
#include "cpu/tile_program.hpp"
#include "cpu/workers.hpp"
#include "ops/masks.hpp"
#include "ops/op_table.hpp"
#include "plan/checks.hpp"
#include "plan/index_base.hpp"

namespace ndpool::regions {
namespace {

using cpu::Block;
using geometry::Range;
using geometry::Region;
using geometry::Windows;

void check_within(const Region& region, const Shape& whole) {
  bool is_inside = region.shape.size() == whole.size() && region.begin.size() == whole.size();
  for (int axis = 0; is_inside && axis < whole.size(); ++axis) {
    is_inside = region.begin[axis] >= 0 && region.shape[axis] >= 0 &&
                region.shape[axis] <= whole[axis] - region.begin[axis];
  }
  if (!is_inside) {
    fail("a region of shape ", region.shape, " at ", region.begin, " is not within ", whole);
  }
}

int64_t cell_count(const Region& region) {
  return Layout(DType::uint8, region.shape).element_count();
}

}  // namespace

/// The engine's view of one region of the output.
struct RegionPooling::Setup {
  Setup(const RegionPooling& owner, const Region& region, const Dims& order)
      : outputs(region),
        placement(cpu::Placement::unmerged(owner.geometry_, order)),
        program(cpu::lower_for_boxes(
            {*machine.kernels, placement.axes(), owner.spec_, owner.dtype_, owner.masks_},
            owner.index_type_)),
        format(program),
        axes(placement.axes()) {
    // Kernels take the length of an unpooled axis for granted, but not where it starts.
    for (int axis = 0; axis < order.size(); ++axis) {
      Windows& windows = axes.windows[placement.slot(axis)];
      if (windows.is_identity()) windows = Windows::identity(region.shape[axis]);
    }
  }

  /// For work that reads no input.
  Setup(const RegionPooling& owner, const Region& region)
      : Setup(owner, region, memory_order(Layout(DType::uint8, region.shape))) {}

  /// A partial result is row-major, whatever the input's order was.
  [[nodiscard]] cpu::PartialBlock partials(std::span<const std::byte> partial) const {
    const Block windows = placement.block(
        partial.data(), Layout(DType::uint8, outputs.shape).byte_strides(), 1, outputs);
    return {{windows.data, cell_count(outputs)}, windows.box, windows.stride};
  }

  const cpu::Machine& machine = cpu::current_machine();
  Region outputs;
  cpu::Placement placement;
  cpu::Program program;
  cpu::PartialFormat format;
  cpu::Axes axes;
};

RegionPooling::RegionPooling(const Spec& spec, DType dtype, const Shape& shape,
                             std::optional<DType> index_type, const MaskTypes& masks)
    : spec_(with_masks(spec, masks)),
      dtype_(dtype),
      output_type_(spec_.output_layout(Layout(dtype, shape)).dtype()),
      index_type_(index_type),
      masks_(masks),
      geometry_(geometry::resolve(spec_, shape)) {
  spec_ = simplified(spec_);
  spec_.divisor = geometry_.divisor;
  if (!index_type) return;
  const Layout indices(*index_type, geometry_.output_shape());
  check_has_indices(spec);
  check_indices(indices, indices.shape());
  check_indices_fit(indices, geometry_);
  if (spec.index_base != IndexBase::plane) IndexRebase(spec.index_base, geometry_, indices);
}

TileShape RegionPooling::choose_tile(int64_t bytes, const Dims& order, const Shape& input_block,
                                     const Shape& output_block) const {
  for (int axis = 0; axis < geometry_.rank; ++axis) {
    if (order.size() != geometry_.rank || std::count(order.begin(), order.end(), axis) != 1 ||
        input_block[axis] < 1 || output_block[axis] < 1) {
      fail("order is ", order, " and the blocks are ", input_block, " and ", output_block,
           "; give each axis once, and a positive length for each");
    }
  }
  const int64_t result_bytes = bytes_of(output_type_) + (index_type_ ? bytes_of(*index_type_) : 0);
  const int64_t input_bytes = bytes_of(dtype_) + (masks_.has_where ? 1 : 0) +
                              (masks_.weights ? bytes_of(*masks_.weights) : 0);
  TileLimits limits{bytes, input_bytes, result_bytes, order, input_block, output_block};
  for (int axis = 0; axis < geometry_.rank; ++axis) limits.keeps_windows[axis] = !can_cut(axis);
  // A window that cannot be merged from pieces is also copied, and may be ranked, in the workspace.
  if (!info_of(spec_.op).is_mergeable) limits.window_cell_bytes = 2 * sizeof(int64_t);
  const TileShape tile = regions::choose_tile(geometry_, limits);
  for (int axis = 0; axis < geometry_.rank; ++axis) {
    if (tile.inputs[axis] >= geometry_.windows[axis].max_reach(tile.outputs[axis])) continue;
    // A tile then holds three partial results: the total, this piece's and the previous piece's.
    const Setup setup(*this, Region::at_origin(geometry_.output_shape()));
    limits.output_cell_bytes += 3 * setup.format.bytes_per_window();
    return regions::choose_tile(geometry_, limits);
  }
  return tile;
}

Region RegionPooling::inputs_of(const Region& outputs) const {
  check_within(outputs, geometry_.output_shape());
  return geometry::input_region(geometry_, outputs);
}

void RegionPooling::pool(const ConstView& input, const Region& outputs, const View& values,
                         const View& indices, const Executor& executor, const Masks& masks) const {
  const Region inputs = inputs_of(outputs);
  check_array("input", input.layout, dtype_, inputs.shape);
  check_results(outputs, values, indices);
  if (cell_count(outputs) == 0) return;

  const Setup setup(*this, outputs, memory_order(input.layout));
  const int64_t input_bytes = cell_count(inputs) * bytes_of(dtype_);
  // `Setup` shortens an unpooled axis to the region. A selection skips the cells past the end of
  // any axis, so for it the region must start at 0 there.
  const auto placed = [&](Region region) {
    for (int axis = 0; axis < geometry_.rank && !info_of(spec_.op).is_mergeable; ++axis) {
      if (geometry_.windows[axis].is_identity()) region.begin[axis] = 0;
    }
    return region;
  };
  cpu::InputBlocks src = bind(setup.placement, input, masks, placed(inputs));
  src.elements.is_cold = input_bytes > cpu::kCachedBytes;
  const Block dst = setup.placement.block(values, placed(outputs));
  const Block positions = setup.placement.block(indices, outputs);
  const cpu::TileProgram program(setup.machine, setup.axes, setup.program,
                                 {&src.elements.stride, &dst.stride});

  const cpu::Tiling tiling(dst.box.size, program.tile(), input_bytes);
  cpu::for_each_tile_on_threads(tiling, executor, program.workspace_bytes(),
                                [&](cpu::Box tile, cpu::Workspace workspace) {
                                  for (int slot = 0; slot < cpu::kAxes; ++slot)
                                    tile.begin[slot] += dst.box.begin[slot];
                                  program.run({src, dst.part(tile), positions}, workspace);
                                });
  rebase(outputs, indices);
}

bool RegionPooling::can_cut(int axis) const {
  return info_of(spec_.op).is_mergeable && !geometry_.windows[axis].has_edges();
}

int64_t RegionPooling::partial_bytes(const Region& outputs) const {
  if (!info_of(spec_.op).is_mergeable) {
    fail("op is ", name_of(spec_.op), ", which has no partial results; pool whole windows");
  }
  check_within(outputs, geometry_.output_shape());
  const Setup setup(*this, outputs);
  return checked(Int128{cell_count(outputs)} * setup.format.bytes_per_window(), "a partial result");
}

void RegionPooling::reduce(const ConstView& input, const Region& piece, const Region& outputs,
                           std::span<std::byte> partial, const Masks& masks) const {
  const Region inputs = inputs_of(outputs);
  check_array("input", input.layout, dtype_, piece.shape);
  check_partial(outputs, partial.size());
  if (piece.shape.size() != geometry_.rank)
    fail("piece has shape ", piece.shape, "; check its rank");

  Setup setup(*this, outputs, memory_order(input.layout));
  bool has_taps = true;
  for (int axis = 0; axis < geometry_.rank; ++axis) {
    const Range cut = piece.range(axis);
    if (cut == inputs.range(axis)) continue;
    if (!can_cut(axis)) {
      fail("a piece of shape ", piece.shape, " at ", piece.begin, " cuts axis ", axis,
           ", whose padding holds cells; give whole windows on that axis");
    }
    if (outputs.shape[axis] != 1 || cut.size() == 0 || cut.begin < inputs.begin[axis] ||
        cut.end > inputs.range(axis).end) {
      fail("a piece of shape ", piece.shape, " at ", piece.begin,
           " is not part of one window on axis ", axis);
    }
    // A cell's weight depends on where it lies in the whole window.
    if (info_of(spec_.op).weighs_areas && geometry_.windows[axis].is_adaptive()) continue;
    const auto window = geometry::window_within(geometry_.windows[axis], outputs.begin[axis], cut);
    has_taps = has_taps && window;
    if (window) setup.axes.windows[setup.placement.slot(axis)] = *window;
    setup.outputs.begin[axis] = 0;
  }

  if (partial.empty()) return;
  const FloatScope scope;
  if (!has_taps) return setup.format.clear(setup.partials(partial).first, cell_count(outputs));
  const cpu::PieceReducer reducer(setup.machine, setup.axes, setup.program);
  cpu::AlignedBytes workspace(reducer.workspace_bytes());
  reducer.run(bind(setup.placement, input, masks, piece), setup.partials(partial),
              cpu::Workspace(workspace.data()));
}

void RegionPooling::merge(const Region& outputs, std::span<std::byte> partial,
                          std::span<const std::byte> other) const {
  check_partial(outputs, partial.size());
  check_partial(outputs, other.size());
  if (partial.empty()) return;
  const Setup setup(*this, outputs);
  const cpu::Partials total = setup.partials(partial).first;
  const FloatScope scope;
  setup.format.merge(total, setup.partials(other).first, total, cell_count(outputs));
}

void RegionPooling::finish(const Region& outputs, std::span<const std::byte> partial,
                           const View& values, const View& indices) const {
  check_partial(outputs, partial.size());
  check_results(outputs, values, indices);
  const Setup setup(*this, outputs);
  const Block dst = setup.placement.block(values, outputs);
  const cpu::PartialStore store(setup.program, dst.box.size);
  cpu::AlignedBytes workspace(store.workspace_bytes());
  const FloatScope scope;
  store.run(setup.partials(partial), dst, setup.placement.block(indices, outputs),
            cpu::Workspace(workspace.data()));
  rebase(outputs, indices);
}

cpu::InputBlocks RegionPooling::bind(const cpu::Placement& placement, const ConstView& input,
                                     const Masks& masks, const Region& region) const {
  check_masks_are(masks_, masks);
  return placement.inputs(input, masks, region);
}

void RegionPooling::check_results(const Region& outputs, const View& values,
                                  const View& indices) const {
  check_array("output", values.layout, output_type_, outputs.shape);
  if (index_type_) check_array("indices", indices.layout, *index_type_, outputs.shape);
}

void RegionPooling::check_partial(const Region& outputs, std::size_t bytes) const {
  if (static_cast<int64_t>(bytes) != partial_bytes(outputs)) {
    fail("a partial result has ", bytes, " bytes; it must have ", partial_bytes(outputs));
  }
}

void RegionPooling::rebase(const Region& outputs, const View& indices) const {
  if (!index_type_ || spec_.index_base == IndexBase::plane) return;
  IndexRebase(spec_.index_base, geometry_, indices.layout).run(indices.data, outputs.begin);
}

}  // namespace ndpool::regions
