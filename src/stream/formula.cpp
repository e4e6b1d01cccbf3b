#include "stream/formula.hpp"

#include "core/dtype.hpp"
#include "cpu/isa.hpp"
#include "geometry/per_axis.hpp"
#include "ops/op_table.hpp"

namespace ndpool::stream {

Formula::Formula(const cpu::Axes& axes, const Spec& spec, DType input,
                 std::optional<DType> index_type) {
  const Spec plain = simplified(spec);
  const cpu::Cookbook cookbook(cpu::best_kernels(), axes, plain, input);
  const DType output = result_type(spec, input);
  if (index_type) {
    terms_ = {cookbook.extreme_with_indices(*index_type, /*lie_alike=*/false)};
  } else if (plain.op != Op::blend) {
    terms_ = {cookbook.values(output)};
  } else {
    const DType wide = cpu::wide_type(input);
    terms_ = {cookbook.extreme(false, wide), cookbook.sum_or_average(true, wide)};
    mix_ = {cpu::best_kernels().maps(output)->mix, bytes_of(wide), bytes_of(output), spec.blend};
  }
}

BoxPooling plan_boxes(const Formula& formula, const cpu::Axes& axes, cpu::BlockStrides strides) {
  if (formula.mixes()) strides.dst = nullptr;
  return {formula, [&](const cpu::Recipes& recipes) {
            return cpu::Pooling(cpu::best_kernels(), axes, recipes, strides);
          }};
}

}  // namespace ndpool::stream
