#include "regions/regions.hpp"

#include "core/dtype.hpp"
#include "core/layout.hpp"
#include "cpu/workers.hpp"
#include "geometry/per_axis.hpp"
#include "plan/checks.hpp"
#include "plan/index_base.hpp"
#include "stream/cells.hpp"
#include "stream/placement.hpp"

namespace ndpool::regions {
namespace {

using geometry::Range;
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
        placement(owner.geometry_, order),
        formula(placement.axes(), owner.spec_, owner.dtype_, owner.index_type_),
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

  /// A partial result is the cells of each term in turn, row-major whatever the input's order was.
  [[nodiscard]] int64_t offset(std::size_t term) const {
    int64_t bytes = 0;
    for (std::size_t i = 0; i < term; ++i) {
      bytes += Scratch::cost(cell_count(outputs), reduction(i).cell_bytes());
    }
    return bytes;
  }

  [[nodiscard]] Block cells(std::size_t term, const std::byte* partial) const {
    const int64_t cell = reduction(term).cell_bytes();
    Dims strides = Layout(DType::uint8, outputs.shape).byte_strides();
    for (int axis = 0; axis < strides.size(); ++axis) strides[axis] *= cell;
    return placement.block(partial + offset(term), strides, cell, outputs);
  }

  [[nodiscard]] std::size_t terms() const { return formula.terms().size(); }
  [[nodiscard]] Reduction reduction(std::size_t term) const {
    return Reduction(formula.terms()[term]);
  }

  Region outputs;
  Placement placement;
  Formula formula;
  cpu::Axes axes;
};

RegionPooling::RegionPooling(const Spec& spec, DType dtype, const Shape& shape,
                             std::optional<DType> index_type)
    : spec_(spec),
      dtype_(dtype),
      output_type_(spec.output_layout(Layout(dtype, shape)).dtype()),
      index_type_(index_type),
      geometry_(geometry::resolve(spec, shape)) {
  spec_.divisor = geometry_.divisor;
  if (!index_type) return;
  const Layout indices(*index_type, geometry_.output_shape());
  check_has_winners(spec);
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
  TileLimits limits{bytes, bytes_of(dtype_), result_bytes, order, input_block, output_block};
  const TileShape tile = regions::choose_tile(geometry_, limits);
  for (int axis = 0; axis < geometry_.rank; ++axis) {
    if (tile.inputs[axis] >= geometry_.windows[axis].max_reach(tile.outputs[axis])) continue;
    // The total, the piece's part and the previous piece's, in the widest cells.
    constexpr int64_t kPartialBytes = int64_t{3} * 16;
    limits.output_cell_bytes += kPartialBytes;
    return regions::choose_tile(geometry_, limits);
  }
  return tile;
}

Region RegionPooling::inputs_of(const Region& outputs) const {
  check_within(outputs, geometry_.output_shape());
  return geometry::input_region(geometry_, outputs);
}

void RegionPooling::pool(const ConstView& input, const Region& outputs, const View& values,
                         const View& indices, const Executor& executor) const {
  const Region inputs = inputs_of(outputs);
  check_array("input", input.layout, dtype_, inputs.shape);
  check_results(outputs, values, indices);
  if (cell_count(outputs) == 0) return;

  const Setup setup(*this, outputs, memory_order(input.layout));
  const int64_t input_bytes = cell_count(inputs) * bytes_of(dtype_);
  Block src = setup.placement.block(input, inputs);
  src.is_cold = input_bytes > cpu::kCachedBytes;
  const Block dst = setup.placement.block(values, outputs);
  const Block winners = setup.placement.block(indices, outputs);
  BoxPooling pooling = plan_boxes(setup.formula, setup.axes, {&src.stride, &dst.stride});

  const cpu::Tiling tiling(dst.box.size, pooling.tile(), input_bytes);
  const int threads = std::min(executor.threads == 0 ? get_num_threads() : executor.threads,
                               tiling.useful_threads());
  const std::size_t bytes = cpu::Workers::workspace_size(threads, pooling.scratch_bytes());
  Arena arena(static_cast<int64_t>(bytes));
  cpu::Workers(executor, {arena.data(), bytes}, pooling.scratch_bytes())
      .for_each(tiling, [&](Box tile, Scratch scratch) {
        for (int slot = 0; slot < cpu::kAxes; ++slot) tile.begin[slot] += dst.box.begin[slot];
        pooling.run(src, dst.part(tile), winners, scratch);
      });
  rebase(outputs, indices);
}

int64_t RegionPooling::partial_bytes(const Region& outputs) const {
  check_within(outputs, geometry_.output_shape());
  const Setup setup(*this, outputs);
  return setup.offset(setup.terms());
}

void RegionPooling::reduce(const ConstView& input, const Region& piece, const Region& outputs,
                           std::span<std::byte> partial) const {
  const Region inputs = inputs_of(outputs);
  check_array("input", input.layout, dtype_, piece.shape);
  check_partial(outputs, partial.size());
  if (piece.shape.size() != geometry_.rank)
    fail("piece has shape ", piece.shape, "; check its rank");

  Setup setup(*this, outputs, memory_order(input.layout));
  bool has_taps = cell_count(outputs) > 0;
  for (int axis = 0; axis < geometry_.rank; ++axis) {
    const Range cut = piece.range(axis);
    if (cut == inputs.range(axis)) continue;
    if (outputs.shape[axis] != 1 || cut.size() == 0 || cut.begin < inputs.begin[axis] ||
        cut.end > inputs.range(axis).end) {
      fail("a piece of shape ", piece.shape, " at ", piece.begin,
           " is not part of one window on axis ", axis);
    }
    const auto window = geometry::window_within(geometry_.windows[axis], outputs.begin[axis], cut);
    has_taps = has_taps && window;
    if (window) setup.axes.windows[setup.placement.slot(axis)] = *window;
    setup.outputs.begin[axis] = 0;
  }

  const cpu::FloatScope scope;
  for (std::size_t term = 0; term < setup.terms(); ++term) {
    const Reduction reduction = setup.reduction(term);
    const Block cells = setup.cells(term, partial.data());
    if (has_taps) {
      const CellReader reader(reduction, setup.axes);
      reader.run(setup.placement.block(input, piece), cells,
                 Arena(reader.scratch_bytes()).scratch());
    } else if (cell_count(outputs) > 0) {
      reduction.clear(cells.data, cell_count(outputs));
    }
  }
}

void RegionPooling::merge(const Region& outputs, std::span<std::byte> partial,
                          std::span<const std::byte> other) const {
  check_partial(outputs, partial.size());
  check_partial(outputs, other.size());
  const Setup setup(*this, outputs);
  const cpu::FloatScope scope;
  for (std::size_t term = 0; term < setup.terms() && cell_count(outputs) > 0; ++term) {
    std::byte* const cells = partial.data() + setup.offset(term);
    setup.reduction(term).combine(cells, other.data() + setup.offset(term), cells,
                                  cell_count(outputs));
  }
}

void RegionPooling::finish(const Region& outputs, std::span<const std::byte> partial,
                           const View& values, const View& indices) const {
  check_partial(outputs, partial.size());
  check_results(outputs, values, indices);
  const Setup setup(*this, outputs);
  const Block dst = setup.placement.block(values, outputs);
  const Block winners = setup.placement.block(indices, outputs);
  Arena arena(setup.formula.scratch_bytes(dst.box.size) +
              setup.reduction(setup.terms() - 1).write_scratch_bytes(dst.box.size));
  const cpu::FloatScope scope;
  setup.formula.evaluate(dst, arena.scratch(), [&](int term, const Block& block, Scratch scratch) {
    setup.reduction(term).write(setup.cells(term, partial.data()), block, winners, scratch);
  });
  rebase(outputs, indices);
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
