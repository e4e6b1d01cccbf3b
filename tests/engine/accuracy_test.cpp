// Data chosen to break careless arithmetic.
#include <cmath>
#include <numeric>

#include "engine/expect.hpp"
#include "oracle/oracle.hpp"

namespace ndpool::test {
namespace {

using oracle::Real;
using oracle::Values;
using testing::Each;
using testing::ElementsAre;

TEST(Accuracy, HoldsForWindowsOfMillionsOfCells) {
  struct Case {
    Spec spec;
    Shape shape;
    Order order = Order::channels_first;
  };
  const Spec global{.op = Op::avg, .output_size = 1};
  const Case cases[] = {
      {global, {1, 1, 2'100'001}},
      {global, {1, 1, 1'000'003, 2}},
      {global, {1, 2, 1'000, 1'001}, Order::channels_last},
      {{.op = Op::avg, .kernel = {1'100'000}, .axes = {0}}, {1'100'000, 2}},
      {{.op = Op::avg, .kernel = 1'500'000, .stride = 1}, {1, 1, 1'500'002}},
      {{.op = Op::avg, .kernel = 1'200, .stride = 1}, {1, 1, 1'201, 1'200}},
  };
  for (const auto& [spec, shape, order] : cases) {
    // A plain float32 sum of 0.1 drifts by whole percents.
    Values input = Values::filled(DType::float32, shape, 0.1L);
    EXPECT_TRUE(pools_well(spec, input, order)) << "constant";
    // After the first cell, each is just under half a unit in the last place of a running sum.
    std::ranges::fill(input.cells, 0.99L);
    input.cells[0] = 0x1p24L;
    EXPECT_TRUE(pools_well(spec, input, order)) << "one large cell";
  }
}

TEST(Accuracy, HoldsForMiddlingWindowsAfterOneLargeCell) {
  for (const int64_t kernel : {150, 200, 300, 1'000, 4'000}) {
    for (const int64_t channels : {1, 17}) {
      Values input = Values::filled(DType::float32, {1, channels, 2 * kernel}, 0.99L);
      for (std::size_t i = 0; i < input.cells.size(); i += kernel) input.cells[i] = 0x1p24L;
      for (const int64_t stride : {kernel / 100, kernel}) {
        EXPECT_TRUE(pools_well({.op = Op::avg, .kernel = kernel, .stride = stride}, input,
                               Order::channels_last));
      }
    }
  }
}

TEST(Accuracy, NarrowTypesAccumulateWide) {
  const Shape shape{1, 1, 70, 70, 70};
  for (const DType dtype :
       {DType::float16, DType::bfloat16, DType::uint8, DType::int8, DType::uint16, DType::int16,
        DType::uint32, DType::int32, DType::uint64, DType::int64}) {
    const Values input = Values::filled(dtype, shape, oracle::highest(dtype));
    EXPECT_TRUE(pools_well({.op = Op::avg, .output_size = 1}, input));
    EXPECT_TRUE(pools_well({.op = Op::sum, .output_size = 1}, input));
  }
}

TEST(Accuracy, AByteSumPassesThirtyTwoBits) {
  constexpr int64_t kCount = 17'000'000;
  const std::vector<std::uint8_t> bytes(kCount, 255);
  const ConstView input(bytes.data(), {1, 1, kCount});
  EXPECT_THAT(cells_of(pool(input, {.op = Op::sum, .output_size = 1})), ElementsAre(255 * kCount));
  EXPECT_THAT(cells_of(pool(input, {.op = Op::avg, .output_size = 1})), ElementsAre(255));
}

// The weights are near 2^-800, far below the exponent of a cell of zero bytes.
TEST(Accuracy, StridedLpGradientOfHugeValuesIsFinite) {
  const Spec spec{.op = Op::lp, .kernel = {8}, .stride = 2, .padding = 3, .p = 7.25};
  EXPECT_TRUE(pools_well(spec, Values::filled(DType::float32, {41}, 0x1p125L),
                         Order::channels_first, Pass::backward));
}

TEST(Accuracy, BackwardAccumulatesWide) {
  const Spec spec{.op = Op::avg, .output_size = {600, 700}};
  for (const DType dtype : kFloatTypes) {
    const Tensor input = random_tensor(dtype, {1, 1});
    const Real grad = oracle::round_to(dtype, 0.1L);
    const Values grad_output = Values::filled(dtype, {600, 700}, grad);
    const Tensor grad_tensor = tensor_of(grad_output);
    for (const Op op : {Op::avg, Op::max}) {
      // Scattered sums are kept in double, which is no wider than this type.
      if (op == Op::max && dtype == DType::float64) continue;
      const Tensor actual = pool_backward(input, grad_tensor, with_op(op, spec));
      const auto expected = oracle::backward(with_op(op, spec), oracle::read(input), grad_output);
      EXPECT_EQ(oracle::difference(expected, oracle::read(actual)), "") << name_of(dtype);
    }
  }
}

TEST(Accuracy, ACellOutsideAWindowNeverAffectsIt) {
  const Spec specs[] = {
      {.kernel = {1, 3}, .stride = 1},  {.kernel = {3, 3}, .stride = 2, .padding = 1},
      {.kernel = {2, 2}, .stride = 3},  {.kernel = {2, 4}, .stride = 1, .dilation = 2},
      {.kernel = {1, 25}, .stride = 1}, {.kernel = {11, 11}, .stride = {2, 3}},
      {.output_size = {5, 7}}};
  Random random(1);
  for (const Real intruder : {1e30L, oracle::kInfinity, oracle::kNaN}) {
    Values input = make_values(Data::uniform, DType::float32, {1, 2, 26, 70}, random);
    for (const int cell : {0, 2 * 70 + 2, 13 * 70 + 35, 26 * 70 + 69}) input.cells[cell] = intruder;
    for (const Spec& spec : specs) {
      for (const Op op : kOps) {
        for (const Order order : kOrders) EXPECT_TRUE(pools_well(with_op(op, spec), input, order));
      }
    }
  }
}

TEST(Accuracy, AnAverageOfTheLargestValuesIsFinite) {
  for (const DType dtype : kFloatTypes) {
    const Tensor input =
        tensor_of(Values::filled(dtype, {1, 2, 40, 40}, 0.99L * oracle::highest(dtype)));
    for (const int64_t kernel : {2, 3, 15, 40}) {
      EXPECT_THAT(cells_of(pool(input, {.op = Op::avg, .kernel = kernel})),
                  Each(testing::DoubleNear(cells_of(input)[0], 1e-5 * cells_of(input)[0])))
          << name_of(dtype) << " kernel " << kernel;
    }
  }
}

TEST(Accuracy, Float64SumsDoNotOverflowOnTheWay) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  constexpr double kSmallest = std::numeric_limits<double>::denorm_min();
  const Tensor input = tensor_of({DType::float64,
                                  {12},
                                  {kLargest, kLargest, kLargest, kLargest, kLargest, kLargest,
                                   -kLargest, -kLargest, kSmallest, kSmallest, 0, 6 * kSmallest}});
  // The tiny window shares a tile with those that overflow, and must keep every bit.
  EXPECT_THAT(cells_of(pool(input, {.op = Op::avg, .kernel = {4}})),
              ElementsAre(kLargest, 0, 2 * kSmallest));
  EXPECT_THAT(cells_of(pool(input, {.op = Op::sum, .kernel = {4}})),
              ElementsAre(std::numeric_limits<double>::infinity(), 0, 8 * kSmallest));
  EXPECT_THAT(cells_of(pool(input, {.op = Op::blend, .kernel = {4}, .blend = 0.5})),
              ElementsAre(kLargest, kLargest / 2, 4 * kSmallest));

  // One window, which threads share out in parts.
  const Tensor plane = tensor_of(Values::filled(DType::float64, {1, 1, 1 << 17}, 0x1p1023L));
  EXPECT_THAT(cells_of(pool(plane, {.op = Op::avg, .output_size = 1})), ElementsAre(0x1p1023));
}

TEST(Accuracy, Float64GradientsDoNotOverflowOnTheWay) {
  const Tensor input = tensor_of(Values::filled(DType::float64, {1}, 0));
  // All eight windows hold the one cell. Neighbours and cells four apart have one sign.
  Values grad = Values::filled(DType::float64, {8}, 0x1p1023L);
  for (const int window : {2, 3, 6}) grad.cells[window] *= -1;
  grad.cells[7] = -0x1p1022L;
  const Spec sum{.op = Op::sum, .kernel = {8}, .stride = 1, .padding = 7};
  EXPECT_THAT(cells_of(pool_backward(input, tensor_of(grad), sum)), ElementsAre(0x1p1022));
  Spec average = with_op(Op::avg, sum);
  average.divisor = Divisor::input;
  EXPECT_THAT(cells_of(pool_backward(input, tensor_of(grad), average)), ElementsAre(0x1p1022));
}

TEST(Accuracy, LpNeitherOverflowsNorUnderflows) {
  const std::pair<DType, Real> scales[] = {
      {DType::float32, 1},       {DType::float32, 1e30L},  {DType::float32, 1e-30L},
      {DType::float32, 1e-41L},  {DType::float64, 1e300L}, {DType::float64, 1e-300L},
      {DType::float64, 1e-312L}, {DType::bfloat16, 1e30L}, {DType::bfloat16, 1e-30L},
      {DType::float16, 1e3L},    {DType::float16, 1e-5L}};
  Random random(1);
  for (const auto& [dtype, scale] : scales) {
    Values input = make_values(Data::uniform, dtype, {1, 1, 3, 37}, random);
    for (Real& cell : input.cells) cell *= scale;
    for (const double p : {0.1, 0.5, 1.0, 2.0, 3.0, 7.5, 40.0, 1000.0}) {
      const Spec spec{.op = Op::lp, .kernel = 2, .stride = 1, .p = p};
      for (const Pass pass : {Pass::forward, Pass::backward}) {
        EXPECT_TRUE(pools_well(spec, input, Order::channels_first, pass)) << "scale " << scale;
      }
    }
  }
}

TEST(Accuracy, LpScalesEachWindowByItself) {
  for (const DType dtype : {DType::float32, DType::float64}) {
    const Real huge = dtype == DType::float32 ? 1e30L : 1e300L;
    const Values input{dtype, {8}, {3 * huge, -4 * huge, 3 / huge, 4 / huge, 0, 0, huge, 1 / huge}};
    for (const double p : {1.0, 2.0, 12.0, 1000.0}) {
      const Spec spec{.op = Op::lp, .kernel = {2}, .stride = 1, .p = p};
      EXPECT_TRUE(pools_well(spec, input));
      EXPECT_TRUE(pools_well(spec, input, Order::channels_first, Pass::backward));
    }
  }
}

TEST(Accuracy, SubnormalNumbersSurvive) {
  Random random(1);
  for (const auto& [dtype, unit] : {std::pair{DType::float32, 0x1p-140L},
                                    {DType::float64, 0x1p-1060L},
                                    {DType::bfloat16, 0x1p-130L},
                                    {DType::float16, 0x1p-20L}}) {
    Values input = make_values(Data::uniform, dtype, {1, 1, 4, 70}, random);
    for (Real& cell : input.cells) cell *= unit;
    for (const Op op : kOps) {
      // As in NumPy, a float64 deviation underflows where its variance does.
      if (op == Op::std && dtype == DType::float64) continue;
      EXPECT_TRUE(pools_well({.op = op, .kernel = 2, .blend = 0.5}, input));
    }
  }
}

// Signalling NaNs and those with every payload are among them.
TEST(Accuracy, EveryHalfPrecisionBitPatternIsUnderstood) {
  std::vector<std::uint16_t> bits(1 << 16);
  for (const int step : {1, 40'503}) {
    for (std::size_t i = 0; i < bits.size(); ++i) bits[i] = static_cast<std::uint16_t>(i * step);
    for (const DType dtype : {DType::float16, DType::bfloat16}) {
      const ConstView input(bits.data(), Layout(dtype, {std::ssize(bits)}));
      const Values values = oracle::read(input);
      for (const Op op : {Op::max, Op::min, Op::avg}) {
        const Spec spec{.op = op, .kernel = {2}, .stride = 1};
        EXPECT_EQ(
            oracle::difference(oracle::forward(spec, values), oracle::read(pool(input, spec))), "")
            << name_of(dtype) << ' ' << describe(spec);
        if (op == Op::avg) continue;
        const auto expected =
            oracle::Expected::exactly(oracle::indices(spec, values, DType::int64));
        EXPECT_EQ(
            oracle::difference(expected, oracle::read(pool_with_indices(input, spec).indices)), "")
            << name_of(dtype) << ' ' << describe(spec);
      }
    }
  }
}

TEST(Accuracy, HalfPrecisionTiesRoundToEven) {
  for (const auto& [dtype, base] : {std::pair{DType::float16, 1024}, {DType::bfloat16, 128}}) {
    // Neighbours are one apart here, so each average is a tie.
    Values input = Values::filled(dtype, {101});
    std::iota(input.cells.begin(), input.cells.end(), base);
    const auto result =
        cells_of(pool(tensor_of(input), {.op = Op::avg, .kernel = {2}, .stride = 1}));
    for (int i = 0; i < 100; ++i) EXPECT_EQ(result.at(i), base + i + i % 2) << name_of(dtype);
  }
}

TEST(Accuracy, EveryByteSumRoundsExactlyForCommonDivisors) {
  for (const DType dtype : {DType::uint8, DType::int8}) {
    for (const int64_t kernel : {2, 3, 4, 5, 6, 7, 9, 12, 14, 16, 25, 49, 128}) {
      // A slow staircase, on which each window's sum is one more than the last.
      Values input = Values::filled(dtype, {256 * kernel});
      for (int64_t i = 0; i < 256 * kernel; ++i) {
        const int64_t stair = i / kernel;
        input.cells[i] = oracle::lowest(dtype) + stair;
      }
      EXPECT_TRUE(pools_well({.op = Op::avg, .kernel = {kernel}, .stride = 1}, input));
    }
  }
}

TEST(Accuracy, WideIntegerTiesRoundToEvenAtBothEndsOfTheRange) {
  for (const DType dtype : {DType::int16, DType::uint16, DType::int32, DType::uint32}) {
    // The reciprocals of these are not exact. The sums rise by one from each window to the next.
    for (const int64_t kernel : {6, 98, 210, 1010}) {
      for (const Real first : {oracle::lowest(dtype), oracle::highest(dtype) - 3}) {
        Values input = Values::filled(dtype, {4 * kernel});
        for (int64_t i = 0; i < 4 * kernel; ++i) {
          const int64_t stair = i / kernel;
          input.cells[i] = first + stair;
        }
        EXPECT_TRUE(pools_well({.op = Op::avg, .kernel = {kernel}, .stride = 1}, input));
      }
    }
  }
}

TEST(Accuracy, BlendIsExactlyMaxAtZeroAndAverageAtOne) {
  const Spec window{.kernel = 3, .stride = 2, .padding = 1};
  for (const DType dtype : kFloatTypes) {
    for (const Data data : {Data::uniform, Data::unbeaten}) {
      const Tensor input = random_tensor(dtype, {2, 3, 9, 40}, data);
      for (const Op op : {Op::max, Op::avg}) {
        Spec blend = with_op(Op::blend, window);
        blend.blend = op == Op::max ? 0 : 1;
        const auto expected =
            oracle::Expected::exactly(oracle::read(pool(input, with_op(op, window))));
        EXPECT_EQ(oracle::difference(expected, oracle::read(pool(input, blend))), "")
            << name_of(dtype) << ' ' << describe(blend);
      }
    }
  }
}

}  // namespace
}  // namespace ndpool::test
