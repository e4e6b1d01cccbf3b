#include "engine/mask_arrays.hpp"

namespace ndpool::test {

MaskArrays::MaskArrays(const Problem& problem) {
  Random random(~problem.seed);
  if (const std::optional<Layout>& layout = problem.masks.where) {
    views_.where = add(*layout, make_where(problem.skipped, layout->shape(), random), random);
    values_.where = oracle::read(*views_.where);
  }
  if (const std::optional<Layout>& layout = problem.masks.weights) {
    views_.weights = add(
        *layout, make_weights(problem.weighting, layout->dtype(), layout->shape(), random), random);
    values_.weights = oracle::read(*views_.weights);
  }
  values_.segments = problem.segments;
  if (!problem.segments) return;
  const auto add_side = [&](const Layout& layout, int side) {
    oracle::Values positions = oracle::Values::filled(layout.dtype(), layout.shape());
    for (std::size_t i = 0; i < problem.segments->size(); ++i) {
      positions.cells[i] = (*problem.segments)[i][side];
      if (!problem.bounds.ends) positions.cells[i + 1] = (*problem.segments)[i][1];
    }
    return add(layout, positions, random).data;
  };
  bounds_.starts = add_side(problem.bounds.starts, 0);
  if (problem.bounds.ends) bounds_.ends = add_side(*problem.bounds.ends, 1);
}

Buffers MaskArrays::added_to(Buffers buffers) const {
  if (views_.where) buffers.where = views_.where->data;
  if (views_.weights) buffers.weights = views_.weights->data;
  buffers.starts = bounds_.starts;
  buffers.ends = bounds_.ends;
  return buffers;
}

ConstView MaskArrays::add(const Layout& layout, const oracle::Values& values, Random& random) {
  const Placement placement{!random.one_in(3), random.one_in(12) ? random.pick({1, 3}) : 0};
  GuardedArray& array = arrays_.emplace_back(layout, placement, std::byte(random.pick({0xFF, 0})));
  oracle::write(values, array.view());
  array.memory().make_read_only();
  return array.view();
}

}  // namespace ndpool::test
