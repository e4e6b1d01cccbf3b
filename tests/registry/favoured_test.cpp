// Random layers with the planner told to favour one algorithm. The engine's random problems reach
// each algorithm only where it is the cheapest, which is a small part of what it accepts.
#include <gtest/gtest.h>

#include "cpu/passes/registry.hpp"
#include "engine/check.hpp"
#include "engine/settings.hpp"

namespace ndpool::test {
namespace {

using cpu::Algorithm;

Problem draw_layer(Algorithm algorithm, Random& random) {
  const bool is_long = algorithm == Algorithm::row_scan || algorithm == Algorithm::doubling;
  const int64_t kernel = is_long ? random.between(5, 150) : random.between(2, random.pick({5, 16}));
  const int64_t stride = is_long ? 1 : random.pick<int64_t>({1, 2, 3, kernel});
  const int64_t height = random.pick({1, 1, 2, 3});
  const Spec spec{.op = random.pick({Op::max, Op::min, Op::avg}),
                  .kernel = {height, kernel},
                  .stride = {random.between(1, height), stride},
                  .padding = Padding::sides({0, random.between(0, kernel - 1)},
                                            {0, random.between(0, kernel - 1)}),
                  .divisor = random.pick({Divisor::padded, Divisor::padded, Divisor::input})};
  const int64_t channels = random.pick({1, 1, 2, 3, 4, 7, 16, 70});
  const Shape shape{
      random.between(1, 5), channels, height + random.between(0, 2),
      kernel + random.between(0, random.pick({10, 600 / static_cast<int>(channels)}))};
  const DType dtype = random.among(kTypes);
  const Pass pass = random.pick({Pass::forward, Pass::forward, Pass::indices, Pass::backward});
  Problem problem =
      Problem::dense(is_supported(pass, spec.op, dtype) ? pass : Pass::forward,
                     dtype == DType::boolean ? Spec{.kernel = spec.kernel} : spec, dtype, shape,
                     random.among(kOrders), random.pick({Data::uniform, Data::special}));
  problem.seed = random.bits();
  return problem;
}

class Favoured : public testing::TestWithParam<Algorithm> {};

TEST_P(Favoured, MatchesTheOracleOnRandomLayers) {
  cpu::Machine machine = cpu::current_machine();
  machine.favoured = GetParam();
  const cpu::ScopedMachine scope(machine);
  Random random(seed());
  for (int i = 0; i < scaled(200); ++i) ASSERT_EQ(fault_in(draw_layer(GetParam(), random)), "");
}

INSTANTIATE_TEST_SUITE_P(Registry, Favoured,
                         testing::Values(Algorithm::scan, Algorithm::short_scan, Algorithm::sweep,
                                         Algorithm::rows, Algorithm::doubling, Algorithm::row_scan,
                                         Algorithm::slide, Algorithm::transposed));

}  // namespace
}  // namespace ndpool::test
