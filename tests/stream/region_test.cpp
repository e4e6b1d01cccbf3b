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

/// Returns whether the region had to be reduced in pieces.
bool pool_region(const RegionPooling& pooling, const Trial& trial, const Region& outputs,
                 const Shape& most_inputs) {
  const Region inputs = pooling.inputs_of(outputs);
  const View values = part_of(trial.values(), outputs);
  const View indices = part_of(trial.indices(), outputs);
  const std::vector<Region> pieces = cut(inputs, most_inputs);
  if (pieces.size() <= 1) {
    // A copy, so that reading outside the region shows.
    const Tensor held = Tensor::copy_of(part_of(trial.input(), inputs));
    pooling.pool(outputs.begin[0] % 2 == 0 ? ConstView(part_of(trial.input(), inputs)) : held,
                 outputs, values, indices, {});
    return false;
  }
  std::vector<std::byte> total(pooling.partial_bytes(outputs));
  std::vector<std::byte> partial = total;
  for (const Region& piece : pieces) {
    const bool is_first = &piece == pieces.data();
    pooling.reduce(part_of(trial.input(), piece), piece, outputs, is_first ? total : partial);
    if (!is_first) pooling.merge(outputs, total, partial);
  }
  pooling.finish(outputs, total, values, indices);
  return true;
}

TEST(Regions, TilesWithinAnyBudgetGiveTheWholeResult) {
  int split = 0;
  for_each_trial(kAnything, 600, [&](Trial& trial) {
    const Layout& input = trial.problem.full;
    const RegionPooling pooling(trial.problem.spec, input.dtype(), input.shape(),
                                trial.index_type());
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
    for (const Region& outputs :
         cut(Region::at_origin(trial.problem.pooled.shape()), tile.outputs)) {
      has_split = pool_region(pooling, trial, outputs, tile.inputs) || has_split;
    }
    split += has_split ? 1 : 0;
    EXPECT_EQ(trial.fault(), "") << "tiles of " << tile.outputs << " from " << tile.inputs;
  });
  EXPECT_GT(split, 50);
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
