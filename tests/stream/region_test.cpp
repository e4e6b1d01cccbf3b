#include <cstring>

#include "regions/regions.hpp"
#include "stream/each_trial.hpp"

namespace ndpool::test {
namespace {

using geometry::Region;
using regions::RegionPooling;

View part_of(View view, const Region& region) {
  for (int axis = 0; axis < region.shape.size(); ++axis) {
    view = slice(view, axis, region.begin[axis], region.shape[axis]);
  }
  return view;
}

std::vector<Region> cut(const Region& whole, const Shape& tile) {
  std::vector<Region> parts{whole};
  for (int axis = 0; axis < tile.size(); ++axis) {
    std::vector<Region> finer;
    for (Region part : parts) {
      const auto [begin, end] = whole.range(axis);
      for (int64_t at = begin; at < end; at += tile[axis]) {
        part.set(axis, {at, std::min(at + tile[axis], end)});
        finer.push_back(part);
      }
    }
    parts = finer;
  }
  return parts;
}

/// A copy of a region of an array of shape `whole`, with positions taken modulo each axis's length.
/// The array may be a mask, whose axes stay as they are where it broadcasts.
Tensor copy_of(const ConstView& view, const Region& region, const Shape& whole) {
  const int lacking = whole.size() - view.layout.rank();
  Shape shape = view.layout.shape();
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == whole[lacking + axis]) shape[axis] = region.shape[lacking + axis];
  }
  Tensor part(view.layout.dtype(), shape);
  const std::size_t size = size_of(part.dtype());
  for (int64_t cell = 0; cell < oracle::cell_count(shape); ++cell) {
    const auto* source = static_cast<const std::byte*>(view.data);
    int64_t rest = cell;
    for (int axis = shape.size() - 1; axis >= 0; rest /= shape[axis--]) {
      const int64_t length = view.layout.shape()[axis];
      const int64_t position = region.begin[lacking + axis] + rest % shape[axis];
      source += (position % length + length) % length * view.layout.byte_strides()[axis];
    }
    std::memcpy(static_cast<std::byte*>(part.data()) + cell * size, source, size);
  }
  return part;
}

/// A region of a trial's input and masks. Half are copies, so that reading outside them shows.
class Held {
 public:
  Held(Trial& trial, const Region& region) : input(trial.input()), masks(trial.masks()) {
    const Shape& whole = trial.problem.full.shape();
    bool copies = trial.random.one_in(2);
    for (int axis = 0; axis < whole.size(); ++axis)
      copies = copies || region.begin[axis] < 0 || region.range(axis).end > whole[axis];
    if (copies) {
      input = copies_[0] = copy_of(input, region, whole);
      if (masks.where) masks.where = copies_[1] = copy_of(*masks.where, region, whole);
      if (masks.weights) masks.weights = copies_[2] = copy_of(*masks.weights, region, whole);
      return;
    }
    input = part_of(trial.input(), region);
    for (int axis = 0; axis < whole.size(); ++axis)
      masks = slice(masks, whole.size(), axis, region.begin[axis], region.shape[axis]);
  }

  ConstView input;
  Masks masks;

 private:
  std::array<Tensor, 3> copies_;
};

/// Returns whether the region had to be reduced in pieces.
bool pool_region(const RegionPooling& pooling, Trial& trial, const Region& outputs,
                 Shape most_inputs) {
  const Region inputs = pooling.inputs_of(outputs);
  const View values = part_of(trial.values(), outputs);
  const View indices = part_of(trial.indices(), outputs);
  for (int axis = 0; axis < most_inputs.size(); ++axis) {
    if (!pooling.can_cut(axis)) most_inputs[axis] = inputs.shape[axis];
  }
  const std::vector<Region> pieces = cut(inputs, most_inputs);
  if (pieces.size() <= 1) {
    const Held held(trial, inputs);
    pooling.pool(held.input, outputs, values, indices, {}, held.masks);
    return false;
  }
  std::vector<std::byte> total(pooling.partial_bytes(outputs));
  std::vector<std::byte> partial = total;
  for (const Region& piece : pieces) {
    const bool is_first = &piece == pieces.data();
    const Held held(trial, piece);
    pooling.reduce(held.input, piece, outputs, is_first ? total : partial, held.masks);
    if (!is_first) pooling.merge(outputs, total, partial);
  }
  pooling.finish(outputs, total, values, indices);
  return true;
}

/// Returns whether any region had to be reduced in pieces.
bool check_tiles(Trial& trial) {
  const Layout& input = trial.problem.full;
  const RegionPooling pooling(trial.problem.spec, input.dtype(), input.shape(), trial.index_type(),
                              trial.problem.mask_types());
  const int64_t cells = input.element_count() + trial.problem.pooled.element_count();
  regions::TileLimits limits{2 + cells / trial.random.between(1, 12), 1, 1, {}, {}, {}};
  for (int axis = 0; axis < input.rank(); ++axis) {
    limits.order.push_back(axis);
    limits.input_block.push_back(trial.random.between(1, 3));
    limits.output_block.push_back(trial.random.between(1, 3));
  }
  trial.random.shuffle(limits.order);
  const regions::TileShape tile = regions::choose_tile(pooling.geometry(), limits);
  EXPECT_LE(oracle::cell_count(tile.inputs) + oracle::cell_count(tile.outputs), limits.bytes);

  bool has_split = false;
  for (const Region& outputs : cut(Region::at_origin(trial.problem.pooled.shape()), tile.outputs))
    has_split = pool_region(pooling, trial, outputs, tile.inputs) || has_split;
  EXPECT_EQ(trial.fault(), "") << "tiles of " << tile.outputs << " from " << tile.inputs;
  return has_split;
}

TEST(Regions, TilesWithinAnyBudgetGiveTheWholeResult) {
  int split = 0;
  for_each_trial(kAnything, 800, [&](Trial& trial) { split += check_tiles(trial) ? 1 : 0; });
  EXPECT_GT(split, 50);
}

TEST(Regions, SoDoTilesWithPadModes) { for_each_trial(kPadModes, 300, check_tiles); }

TEST(Regions, WrapToTheOtherEndAndDoNotCutThere) {
  const Spec spec{
      .kernel = {3, 3}, .stride = 1, .padding = 1, .pad_mode = {PadMode::wrap, PadMode::none}};
  const RegionPooling pooling(spec, DType::float32, {100, 100}, std::nullopt);
  const Region corner = pooling.inputs_of({{0, 0}, {2, 2}});
  EXPECT_EQ(corner.begin, Dims({-1, 0}));
  EXPECT_EQ(corner.shape, Dims({4, 3}));
  EXPECT_FALSE(pooling.can_cut(0));
  EXPECT_TRUE(pooling.can_cut(1));
}

TEST(Regions, RefuseAWindowThatCannotBeCutAndDoesNotFit) {
  const auto choose = [](Op op) {
    const RegionPooling pooling({.op = op, .output_size = {1}}, DType::float32, {1 << 20},
                                std::nullopt);
    return pooling.choose_tile(1 << 16, {0}, {1}, {1});
  };
  EXPECT_LE(choose(Op::avg).inputs[0], 1 << 14);
  EXPECT_TRUE(refuses([&] { choose(Op::median); }, {"65536", "one window"}));
  EXPECT_TRUE(refuses([&] { choose(Op::mode); }, {"65536", "one window"}));
}

TEST(Regions, RefuseArraysThatAreNotTheirRegion) {
  const RegionPooling pooling({.kernel = {2}}, DType::float32, {8}, std::nullopt);
  Tensor input(DType::float32, {3});
  Tensor values(DType::float32, {2});
  EXPECT_TRUE(refuses([&] { pooling.pool(input, {{0}, {2}}, values, {}, {}); }, {"(3)", "(4)"}));
  EXPECT_TRUE(refuses([&] { pooling.pool(input, {{3}, {2}}, values, {}, {}); }, {"not within"}));
}

}  // namespace
}  // namespace ndpool::test
