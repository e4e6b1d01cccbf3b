#include "regions/pyramid.hpp"

#include "core/dtype.hpp"
#include "core/layout.hpp"
#include "cpu/lowering.hpp"
#include "cpu/workers.hpp"
#include "ndpool/functions.hpp"
#include "ops/masks.hpp"
#include "ops/op_table.hpp"
#include "plan/checks.hpp"

namespace ndpool::regions {
namespace {

using geometry::Region;

/// At a factor of 2, no array has more than one cell left after this many.
constexpr int64_t kMostLevels = 60;

/// The factor of each of the array's axes, which is 1 on those that are not pooled.
Shape factors_of(const Spec& first, const Shape& shape) {
  Shape factors = shape;
  for (int axis = 0; axis < shape.size(); ++axis) factors[axis] = 1;
  int position = 0;
  for (const int64_t axis : geometry::pooled_axes(first, shape.size()))
    factors[static_cast<int>(axis)] = first.kernel.get(position++, 1);
  return factors;
}

cpu::Placement row_major_placement(const Spec& spec, const Shape& shape) {
  return cpu::Placement::unmerged(geometry::resolve(spec, shape),
                                  memory_order(Layout(DType::uint8, shape)));
}

void check_levels(std::span<const View> results, const std::vector<Layout>& layouts) {
  if (results.size() != layouts.size())
    fail("there are ", results.size(), " results; give one for each of ", layouts.size(),
         " levels");
  for (std::size_t level = 0; level < results.size(); ++level)
    check_array("a level", results[level].layout, layouts[level].dtype(), layouts[level].shape());
}

}  // namespace

std::vector<Spec> pyramid_specs(const Spec& first, int64_t levels, const Shape& shape) {
  if (levels < 1 || levels > kMostLevels)
    fail("levels is ", levels, "; it must be from 1 to ", kMostLevels);
  first.validate();
  Spec spec = first;
  spec.axes = geometry::pooled_axes(first, shape.size());
  spec.rounding = Rounding::ceil;
  if (info_of(spec.op).divides) spec.divisor = Divisor::input;
  const Shape factors = factors_of(first, shape);
  std::vector<Spec> specs;
  for (int64_t level = 0; level < levels; ++level) {
    Dims sides;
    for (const int64_t entry : spec.axes) {
      const auto axis = static_cast<int>(entry);
      if (shape[axis] == 0) fail("axis ", axis, " has length 0; pool other axes");
      const int64_t below = level == 0 ? 1 : spec.kernel.get(sides.size(), 1);
      // A block that is longer than its axis holds no more cells than one that is just as long.
      sides.push_back(std::min(saturating_product(below, factors[axis]), shape[axis]));
    }
    spec.kernel = sides;
    specs.push_back(spec);
  }
  return specs;
}

void pool_pyramid(const ConstView& input, const Spec& first, std::span<const View> results,
                  const Executor& executor, const Masks& masks) {
  // Threads share the blocks of the last level that is pooled from the input. Larger blocks than
  // these could be too few, and the accumulators of smaller ones would take much memory.
  constexpr int64_t kLeastBlockCells = 4096;
  const Shape& shape = input.layout.shape();
  const std::vector<Spec> specs = pyramid_specs(first, std::ssize(results), shape);
  const auto is_large = [&](const Spec& spec) {
    return info_of(spec.op).is_mergeable &&
           Layout(DType::uint8, spec.kernel.values()).element_count() >= kLeastBlockCells;
  };
  const auto shared = std::find_if(specs.begin(), specs.end() - 1, is_large) - specs.begin() + 1;
  Pyramid pyramid(first, std::ssize(results), shared, input.layout.dtype(), shape,
                  types_of(layouts_of(masks)));
  pyramid.pool(input, Region::at_origin(shape).begin, results.first(shared), executor, masks);
  pyramid.finish(results.subspan(shared), executor);
}

Pyramid::Pyramid(const Spec& first, int64_t levels, int64_t tile_levels, DType dtype,
                 const Shape& shape, const MaskTypes& masks)
    : first_(with_masks(first, masks)),
      dtype_(dtype),
      shape_(shape),
      masks_(masks),
      specs_(pyramid_specs(first_, levels, shape)),
      tile_levels_(static_cast<std::size_t>(tile_levels)) {
  const bool is_mergeable = info_of(first.op).is_mergeable;
  const int64_t least = is_mergeable ? 1 : levels;
  if (tile_levels < least || tile_levels > levels)
    fail("tile_levels is ", tile_levels, "; it must be from ", least, " to ", levels);
  const Layout carry = specs_[tile_levels_ - 1].output_layout(Layout(dtype, shape));
  if (!is_mergeable || carry.element_count() == 0) return;
  const cpu::Placement largest = row_major_placement(specs_.back(), shape);
  program_ = cpu::lower_forward(
      {*cpu::current_machine().kernels, largest.axes(), simplified(specs_.back()), dtype, masks});
  if (tile_levels == levels) return;
  // Kernels may read a vector past the last accumulator.
  cpu::WorkspaceLayout layout;
  layout.reserve(carry.element_count(), cpu::PartialFormat(program_).bytes_per_window());
  carried_ = cpu::AlignedBytes(layout.bytes());
}

std::vector<Layout> Pyramid::tile_layouts(const Layout& tile) const {
  std::vector<Layout> layouts;
  for (const Spec& spec : pyramid_specs(first_, static_cast<int64_t>(tile_levels_), tile.shape()))
    layouts.push_back(spec.output_layout(tile));
  return layouts;
}

std::vector<Layout> Pyramid::last_layouts() const {
  std::vector<Layout> layouts;
  for (const Spec& spec : std::span(specs_).subspan(tile_levels_))
    layouts.push_back(spec.output_layout(Layout(dtype_, shape_)));
  return layouts;
}

void Pyramid::pool(const ConstView& input, const Dims& begin, std::span<const View> results,
                   const Executor& executor, const Masks& masks) {
  const Shape& tile = input.layout.shape();
  const Region outputs = outputs_of(begin, tile);
  check_array("input", input.layout, dtype_, tile);
  check_masks_are(masks_, masks);
  check_levels(results, tile_layouts(input.layout));
  if (input.layout.element_count() == 0) return;

  // No block crosses the tile's border, so the tile is pooled as an array of its own.
  const std::vector<Spec> specs = pyramid_specs(first_, std::ssize(results), tile);
  if (!info_of(first_.op).is_mergeable) {
    for (std::size_t level = 0; level < specs.size(); ++level)
      pool_into(input, specs[level], results[level], executor, masks);
    return;
  }
  const auto placement =
      cpu::Placement::unmerged(geometry::resolve(specs[0], tile), memory_order(input.layout));
  cpu::InputBlocks inputs = placement.inputs(input, masks, Region::at_origin(tile));
  inputs.elements.is_cold = input.layout.element_count() * bytes_of(dtype_) > cpu::kCachedBytes;
  if (tile_levels_ == specs_.size())
    return run_cascade(specs, tile, placement, inputs, results, nullptr, executor);
  const cpu::PartialBlock carry = carried(placement, outputs);
  run_cascade(specs, tile, placement, inputs, results, &carry, executor);
}

void Pyramid::finish(std::span<const View> results, const Executor& executor) {
  check_levels(results, last_layouts());
  if (results.empty() || results[0].layout.element_count() == 0) return;
  const cpu::Placement placement = row_major_placement(specs_[0], shape_);
  const Region all = Region::at_origin(specs_[tile_levels_ - 1].output_shape(shape_));
  run_cascade(std::span(specs_).subspan(tile_levels_), shape_, placement, carried(placement, all),
              results, nullptr, executor);
}

Region Pyramid::outputs_of(const Dims& begin, const Shape& tile) const {
  if (begin.size() != shape_.size() || tile.size() != shape_.size())
    fail("a tile has shape ", tile, " and starts at ", begin, "; check its rank");
  const geometry::Geometry blocks = geometry::resolve(specs_[tile_levels_ - 1], shape_);
  Region outputs{begin, tile};
  for (int axis = 0; axis < blocks.rank; ++axis) {
    const int64_t side = blocks.windows[axis].rule().kernel;
    const int64_t room = begin[axis] < 0 ? -1 : shape_[axis] - begin[axis];
    if (begin[axis] % side != 0 || tile[axis] > room ||
        (tile[axis] % side != 0 && tile[axis] != room)) {
      fail("a tile of shape ", tile, " at ", begin, " is not made of whole blocks of ", shape_);
    }
    outputs.set(axis, {begin[axis] / side, ceil_div(begin[axis] + tile[axis], side)});
  }
  return outputs;
}

cpu::PartialBlock Pyramid::carried(const cpu::Placement& placement, const Region& outputs) {
  const Layout all(DType::uint8, specs_[tile_levels_ - 1].output_shape(shape_));
  cpu::Partials first{carried_.data(), all.element_count()};
  for (int axis = 0; axis < all.rank(); ++axis)
    first.position += outputs.begin[axis] * all.byte_strides()[axis];
  const cpu::Block windows =
      placement.block(first.data, all.byte_strides(), 1, Region::at_origin(outputs.shape));
  return {first, windows.box, windows.stride};
}

void Pyramid::run_cascade(std::span<const Spec> specs, const Shape& shape,
                          const cpu::Placement& placement, const cpu::Cascade::Source& source,
                          std::span<const View> results, const cpu::PartialBlock* carry,
                          const Executor& executor) const {
  const Shape factors = factors_of(first_, shape);
  cpu::Extents factor = cpu::filled(1);
  std::vector<cpu::Axes> levels(specs.size());
  std::vector<cpu::Block> blocks;
  for (std::size_t level = 0; level < specs.size(); ++level) {
    const geometry::Geometry geometry = geometry::resolve(specs[level], shape);
    for (int axis = 0; axis < geometry.rank; ++axis) {
      levels[level].windows[placement.slot(axis)] = geometry.windows[axis];
      factor[placement.slot(axis)] = factors[axis];
    }
    blocks.push_back(placement.block(results[level], Region::at_origin(geometry.output_shape())));
  }
  const cpu::Cascade cascade(cpu::current_machine(), program_, specs[0], factor, levels, source);
  const cpu::PartialFormat format(program_);

  const cpu::Tiling tiling(blocks.back().box.size, cascade.tile(),
                           cpu::volume(levels[0].inputs()) * bytes_of(dtype_));
  cpu::for_each_tile_on_threads(tiling, executor, cascade.workspace_bytes(),
                                [&](const cpu::Box& tile, cpu::Workspace workspace) {
                                  const cpu::PartialBlock cells =
                                      cascade.run(tile, blocks, workspace);
                                  if (carry != nullptr) format.copy(cells, *carry);
                                });
}

}  // namespace ndpool::regions
