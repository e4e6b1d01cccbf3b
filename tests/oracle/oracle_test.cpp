// The oracle against results worked out on paper, and proof that its comparison can fail.
#include "oracle/oracle.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

namespace ndpool::oracle {
namespace {

using Cells = std::vector<Real>;

Values row(const Cells& cells, DType dtype = DType::float32) {
  return {dtype, {std::ssize(cells)}, cells};
}

Cells pooled(const Spec& spec, const Values& input) { return forward(spec, input).exact.cells; }

TEST(Oracle, KnowsEachDivisor) {
  Spec spec{.op = Op::avg,
            .kernel = {3},
            .stride = 2,
            .padding = 1,
            .rounding = Rounding::ceil,
            .divisor_value = -3};
  for (const auto& [divisor, expected] : {std::pair{Divisor::input, Cells{4.5, 9, 12}},
                                          {Divisor::padded, {3, 9, 6}},
                                          {Divisor::kernel, {3, 9, 4}},
                                          {Divisor::constant, {-3, -9, -4}}}) {
    spec.divisor = divisor;
    EXPECT_EQ(pooled(spec, row({3, 6, 9, 12})), expected);
  }
}

TEST(Oracle, KnowsEachKindOfWindow) {
  using Mode = Padding::Mode;
  const Values input = row({1, 2, 3, 4, 5});
  EXPECT_EQ(pooled({.kernel = {2}, .padding = Mode::same_upper}, input), Cells({2, 4, 5}));
  EXPECT_EQ(pooled({.kernel = {2}, .padding = Mode::same_lower}, input), Cells({1, 3, 5}));
  EXPECT_EQ(
      pooled({.op = Op::sum, .kernel = {2}, .stride = 1, .padding = Mode::causal, .dilation = 2},
             input),
      Cells({1, 2, 4, 6, 8}));
  EXPECT_EQ(pooled({.kernel = {2},
                    .padding = 1,
                    .rounding = Rounding::ceil_keep,
                    .allow_empty_windows = true},
                   input),
            Cells({1, 3, 5, -kInfinity}));
  EXPECT_EQ(pooled({.op = Op::avg, .output_size = {3}}, input), Cells({1.5, 3, 4.5}));
}

TEST(Oracle, PicksTheFirstTieAndTheLastNaN) {
  const Values input{DType::float32, {2, 4}, {1, 6, kNaN, 9, 6, 6, kNaN, 9}};
  EXPECT_EQ(indices({.kernel = {2, 2}, .axes = {1, 0}}, input, DType::int64).cells, Cells({1, 6}));
}

TEST(Oracle, RoundsIntegerAveragesToEven) {
  EXPECT_EQ(pooled({.op = Op::avg, .kernel = {2}}, row({0, 1, 1, 2, -1, -2, -2, -3}, DType::int8)),
            Cells({0, 2, -2, -2}));
}

TEST(Oracle, KnowsVarianceAndItsDegreesOfFreedom) {
  Spec spec{.op = Op::var, .kernel = {3}, .padding = 2};
  const Values input = row({7, 1, 4, 7, 2, 6});
  EXPECT_EQ(pooled(spec, input), Cells({0, 6, 4}));
  spec.op = Op::std;
  spec.ddof = 1;
  const Cells deviations = pooled(spec, input);
  EXPECT_TRUE(std::isnan(deviations[0]));
  EXPECT_EQ(deviations[1], 3);
  EXPECT_TRUE(std::isnan(pooled({.op = Op::var, .kernel = {1}}, row({kInfinity}))[0]));
  EXPECT_EQ(pooled({.op = Op::var, .kernel = {2}}, row({0x1p64L - 1, 0x1p64L - 2}, DType::uint64)),
            Cells({0.25}));
}

TEST(Oracle, KnowsTheGradientsOfVarianceAndDeviation) {
  Spec spec{.op = Op::var, .kernel = {3}, .padding = 2, .ddof = 1};
  const Values input = row({7, 1, 4, 7, 5, 5});
  const Values grad = row({9, 6, 9});
  EXPECT_EQ(backward(spec, input, grad).exact.cells, Cells({0, -18, 0, 18, 0, 0}));
  spec.op = Op::std;
  EXPECT_EQ(backward(spec, input, grad).exact.cells, Cells({0, -3, 0, 3, 0, 0}));
}

TEST(Oracle, WrapsIntegerSumsAndRoundsNothingForAFloatResult) {
  const Values input = row({0x1p64L - 1, 3}, DType::uint64);
  EXPECT_EQ(pooled({.op = Op::sum, .kernel = {2}}, input), Cells({2}));
  EXPECT_EQ(pooled({.op = Op::sum, .kernel = {2}, .dtype = DType::float64}, input),
            Cells({0x1p64L + 2}));
  EXPECT_EQ(
      pooled({.op = Op::avg, .kernel = {2}, .dtype = DType::float32}, row({0, 1}, DType::boolean)),
      Cells({0.5}));
}

TEST(Oracle, SkipsMissingCells) {
  const Values input = row({kNaN, 2, 4, -kNaN, kInfinity, kNaN});
  EXPECT_EQ(pooled({.op = Op::avg, .kernel = {3}, .padding = 1, .missing = NAN}, input),
            Cells({2, kInfinity}));
  EXPECT_EQ(pooled({.op = Op::min, .kernel = {3}, .missing = 0}, row({0, -0.0, 5})), Cells({5}));
  EXPECT_EQ(pooled({.op = Op::min, .kernel = {2}, .missing = 0.1}, row({0.1F, 5})), Cells({5}));
  EXPECT_EQ(pooled({.op = Op::avg, .kernel = {2}, .missing = NAN}, row({0, 4}, DType::int8)),
            Cells({2}));
}

TEST(Oracle, FillsWindowsWithTooFewValidCells) {
  const Values input = row({9, 9, 9, 1, 2, 4});
  Spec spec{.op = Op::sum, .kernel = {2}, .missing = 9};
  EXPECT_EQ(pooled(spec, input), Cells({9, 1, 6}));
  spec.min_count = 0;
  spec.fill_value = -1;
  EXPECT_EQ(pooled(spec, input), Cells({0, 1, 6}));
  spec.op = Op::avg;
  EXPECT_EQ(pooled(spec, input), Cells({-1, 1, 3}));
  EXPECT_EQ(backward(spec, input, row({8, 8, 8})).exact.cells, Cells({0, 0, 0, 8, 4, 4}));
  spec.op = Op::max;
  spec.min_count = 2;
  EXPECT_EQ(pooled(spec, input), Cells({-1, -1, 4}));
  EXPECT_EQ(indices(spec, input, DType::int64).cells, Cells({-1, -1, 5}));
  EXPECT_EQ(backward(spec, input, row({8, 8, 8})).exact.cells, Cells({0, 0, 0, 0, 0, 8}));
}

TEST(Oracle, PadsAsNumPyDoes) {
  Spec spec{.kernel = {1}, .padding = Padding::sides(5, 4), .pad_value = 9};
  for (const auto& [mode, expected] :
       {std::pair{PadMode::constant, Cells{9, 9, 9, 9, 9, 1, 2, 3, 9, 9, 9, 9}},
        {PadMode::edge, {1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3}},
        {PadMode::reflect, {2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3}},
        {PadMode::symmetric, {2, 3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1}},
        {PadMode::wrap, {2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1}}}) {
    spec.pad_mode = mode;
    EXPECT_EQ(pooled(spec, row({1, 2, 3})), expected);
    EXPECT_EQ(output_shape(spec, {0}).has_value(), mode == PadMode::constant);
  }
}

TEST(Oracle, GivesPaddingsIndexAndGradientToItsSource) {
  Spec spec{.kernel = {2}, .stride = 1, .padding = 1, .pad_mode = PadMode::wrap};
  EXPECT_EQ(indices(spec, row({7, 0, 7}), DType::int64).cells, Cells({0, 0, 2, 0}));
  EXPECT_EQ(indices(spec, row({kNaN, 0, kNaN}), DType::int64).cells, Cells({2, 0, 2, 2}));
  spec.pad_mode = PadMode::constant;
  EXPECT_EQ(indices(spec, row({0, -1}), DType::int64).cells, Cells({0, 0, -1}));
  EXPECT_EQ(backward(spec, row({0, -1}), row({1, 2, 4})).exact.cells, Cells({3, 0}));
  spec.op = Op::avg;
  spec.missing = 0;
  EXPECT_EQ(pooled(spec, row({0, 4})), Cells({0, 4, 2}));
}

TEST(Oracle, MasksAndWeighsCells) {
  const Values input{DType::float32, {2, 3}, {1, 5, kNaN, 2, 4, 8}};
  const Spec spec{.op = Op::avg, .kernel = {3}, .fill_value = -1};
  const Values where = row({1, 1, 0}, DType::boolean);
  EXPECT_EQ(forward(spec, input, {.where = where}).exact.cells, Cells({3, 3}));
  const MaskValues both{where, row({3, 1, kNaN})};
  EXPECT_EQ(forward(spec, input, both).exact.cells, Cells({2, 2.5}));
  EXPECT_EQ(backward(spec, input, {DType::float32, {2, 1}, {4, 8}}, both).exact.cells,
            Cells({3, 1, 0, 6, 2, 0}));
  EXPECT_EQ(forward(spec, input, {where, Values{DType::int8, {2, 1}, {0, 2}}}).exact.cells,
            Cells({-1, 3}));
}

TEST(Oracle, KnowsEachMethodOfAQuantile) {
  Spec spec{.op = Op::quantile, .output_size = {1}, .q = 0.25};
  for (const auto& [method, expected] : {std::pair{QuantileMethod::linear, 7},
                                         {QuantileMethod::lower, 1},
                                         {QuantileMethod::higher, 9},
                                         {QuantileMethod::nearest, 9},
                                         {QuantileMethod::midpoint, 5}}) {
    spec.method = method;
    EXPECT_EQ(pooled(spec, row({30, 1, 20, 9})), Cells({Real(expected)}));
  }
  const Spec median{.op = Op::median, .kernel = {2}};
  EXPECT_EQ(pooled(median, row({3, kInfinity, -kInfinity, -kInfinity})),
            Cells({kInfinity, -kInfinity}));
  EXPECT_EQ(pooled(median, row({0x1p64L - 1, 0x1p64L - 2, 0, 0x1p64L - 1}, DType::uint64)),
            Cells({0x1p64L - 2, 0x1p63L}));
}

TEST(Oracle, TakesTheSmallestOfTheCommonestValues) {
  EXPECT_EQ(pooled({.op = Op::mode, .kernel = {5}}, row({7, 3, 1, 7, 3, 0, 4, -0.0, -2, 9})),
            Cells({3, 0}));
  EXPECT_TRUE(std::isnan(pooled({.op = Op::mode, .kernel = {3}}, row({1, 1, kNaN}))[0]));
}

TEST(Oracle, LetsAnyCellThatHoldsAQuantileHaveItsGradient) {
  const Expected expected =
      backward({.op = Op::median, .kernel = {4}}, row({1, 5, 1, 9}), row({8}));
  EXPECT_EQ(difference(expected, row({4, 4, 0, 0})), "");
  EXPECT_EQ(difference(expected, row({0, 4, 4, 0})), "");
  EXPECT_NE(difference(expected, row({4, 4, 4, 0})), "");
  EXPECT_NE(difference(expected, row({0, 4, 0, 0})), "");
  EXPECT_NE(difference(expected, row({4, 0, 0, 4})), "");
}

TEST(Oracle, ConvertsHalfTypes) {
  EXPECT_EQ(round_to(DType::float16, 2049), 2048);
  EXPECT_EQ(round_to(DType::float16, 2051), 2052);
  EXPECT_EQ(round_to(DType::float16, 65519), 65504);
  EXPECT_EQ(round_to(DType::float16, -65520), -kInfinity);
  EXPECT_EQ(round_to(DType::float16, 0x3p-25L), 0x1p-23L);
  for (std::uint32_t bits = 0; bits <= 0x7F80; ++bits) {
    const std::uint32_t wide_bits = bits << 16;
    const auto narrow_bits = static_cast<std::uint16_t>(bits);
    float wide = 0;
    std::memcpy(&wide, &wide_bits, sizeof wide);
    ASSERT_EQ(load(DType::bfloat16, reinterpret_cast<const std::byte*>(&narrow_bits)), wide);
    ASSERT_EQ(round_to(DType::bfloat16, wide), wide);
  }
}

TEST(Oracle, AcceptsOnlyWhatTheRulesAllow) {
  const auto accepts = [](Op op, const Values& input, Real result) {
    return difference(forward({.op = op, .output_size = {1}}, input), row({result}, input.dtype))
        .empty();
  };
  EXPECT_TRUE(accepts(Op::avg, row({-1, 3}), 1 + 1.9e-5L));
  EXPECT_FALSE(accepts(Op::avg, row({-1, 3}), 1 + 2.1e-5L));
  EXPECT_FALSE(accepts(Op::avg, row({-1, 3}, DType::float64), 1 + 1e-11L));
  EXPECT_FALSE(accepts(Op::avg, row({-1, 3}), kNaN));
  EXPECT_TRUE(accepts(Op::avg, row({128, 128, 129}, DType::bfloat16), 128));
  EXPECT_FALSE(accepts(Op::avg, row({128, 128, 129}, DType::bfloat16), 129));
  EXPECT_FALSE(accepts(Op::avg, row({3e38L, 3e38L}), kInfinity));
  EXPECT_TRUE(accepts(Op::sum, row({3e38L, 3e38L}), kInfinity));
  EXPECT_FALSE(accepts(Op::max, row({-1, 3}), std::nextafter(3.0F, 4.0F)));
  EXPECT_FALSE(accepts(Op::max, row({kNaN, 3}), 3));
  EXPECT_TRUE(accepts(Op::var, row({1e6, 1e6 + 2}), 1 + 0.9e-4L));
  EXPECT_FALSE(accepts(Op::var, row({1e6, 1e6 + 2}), 1 + 1.1e-4L));
  EXPECT_FALSE(accepts(Op::std, row({1e6, 1e6 + 2}, DType::float64), 1 + 1.1e-9L));
  EXPECT_FALSE(accepts(Op::var, row({0.1L, 0.1L}), std::numeric_limits<float>::denorm_min()));
}

}  // namespace
}  // namespace ndpool::oracle
