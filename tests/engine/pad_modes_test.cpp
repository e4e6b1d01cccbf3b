// Padding that holds cells, in the cases that random problems seldom reach.
#include <cmath>

#include "engine/expect.hpp"
#include "oracle/oracle.hpp"

namespace ndpool::test {
namespace {

constexpr std::array kPadModes{PadMode::constant, PadMode::edge, PadMode::reflect,
                               PadMode::symmetric, PadMode::wrap};
constexpr std::array kPassesOfTheInput{Pass::forward, Pass::indices, Pass::backward};

// Such an image has tiles with no border, and a gradient whose ends lie in different tiles.
TEST(PadModes, JoinTheInteriorOfALargeImage) {
  std::size_t turn = 0;
  for (const Op op : kOps) {
    for (const Pass pass : kPassesOfTheInput) {
      if (!is_supported(pass, op, DType::float32)) continue;
      const Spec spec{.op = op,
                      .kernel = 3,
                      .stride = 1,
                      .padding = 1,
                      .blend = 0.5,
                      .pad_mode = {kPadModes.at(turn % 5), kPadModes.at((turn / 5 + turn) % 5)}};
      Problem problem =
          Problem::dense(pass, spec, DType::float32, {1, 2, 170, 190}, kOrders.at(turn % 2));
      if (turn++ % 3 == 0) problem.masks.where = Layout(DType::boolean, {170, 190});
      EXPECT_TRUE(matches_oracle(problem));
    }
  }
}

// A max starts from its type's worst value, and marks a missing cell with it.
TEST(PadModes, AConstantThatIsTheWorstValueIsStillACell) {
  for (const DType dtype : kTypes) {
    for (const Op op : {Op::max, Op::min}) {
      Spec spec{.op = op, .kernel = {2}, .padding = 3, .pad_mode = PadMode::constant};
      if (oracle::is_float(dtype)) {
        spec.pad_value = op == Op::max ? -HUGE_VAL : HUGE_VAL;
      } else if (op == Op::max) {
        spec.pad_value = static_cast<int64_t>(oracle::lowest(dtype));
      } else {
        spec.pad_value = static_cast<std::uint64_t>(oracle::highest(dtype));
      }
      spec.fill_value = oracle::real_of(*spec.pad_value) == 1 ? 0 : 1;
      for (const auto& missing : {std::optional<Scalar>(), spec.pad_value, spec.fill_value}) {
        spec.missing = missing;
        for (const Pass pass : kPassesOfTheInput) {
          if (!is_supported(pass, op, dtype)) continue;
          Problem problem =
              Problem::dense(pass, spec, dtype, {8, 9}, Order::channels_first, Data::unbeaten);
          problem.holes = Holes::many;
          EXPECT_TRUE(matches_oracle(problem));
        }
      }
    }
  }
}

TEST(PadModes, AConstantNanLosesToTheInputs) {
  const Spec spec{.kernel = {2}, .padding = 1, .pad_mode = PadMode::constant, .pad_value = NAN};
  for (const DType dtype : kFloatTypes) {
    const oracle::Values input{dtype, {2, 2}, {oracle::kNaN, 1, 2, oracle::kNaN}};
    const ValuesAndIndices result = pool_with_indices(tensor_of(input), spec);
    EXPECT_THAT(cells_of(result.values), testing::Each(testing::IsNan()));
    EXPECT_THAT(cells_of(result.indices), testing::ElementsAre(0, -1, -1, 1));
  }
}

// Work in proportion to the padding would never finish.
TEST(PadModes, SkipThePaddingBetweenFarTaps) {
  std::size_t turn = 0;
  for (const Op op : kOps) {
    for (const Pass pass : kPassesOfTheInput) {
      if (!is_supported(pass, op, DType::float32)) continue;
      const PadMode mode = kPadModes.at(turn++ % kPadModes.size());
      const Spec spec{.op = op,
                      .kernel = {3},
                      .stride = 3,
                      .padding = Padding::Mode::causal,
                      .dilation = (int64_t{1} << 49) - 2,
                      .blend = 0.5,
                      .pad_mode = mode};
      EXPECT_TRUE(matches_oracle(Problem::dense(pass, spec, DType::float32, {2, 7})));
    }
  }
}

// Such a window is reduced in halves, or by several threads.
TEST(PadModes, FillAWindowLargerThanTheCache) {
  for (const PadMode mode : kPadModes) {
    for (const Op op : {Op::max, Op::avg, Op::var}) {
      const Spec spec{.op = op,
                      .kernel = {600, 500},
                      .padding = Padding::sides({450, 10}, {50, 190}),
                      .pad_mode = mode};
      const Pass pass = op == Op::max   ? Pass::indices
                        : op == Op::avg ? Pass::backward
                                        : Pass::forward;
      EXPECT_TRUE(matches_oracle(Problem::dense(pass, spec, DType::float32, {100, 300})));
    }
  }
}

// Such a border is staged one position wide, so its rows lie end to end as channels would.
TEST(PadModes, ABorderOfOneTapKeepsItsRowsApart) {
  for (const int64_t channels : {2, 3, 7}) {
    for (const Pass pass : {Pass::forward, Pass::indices}) {
      const Spec spec{.kernel = {1, 1},
                      .stride = {1, 2},
                      .padding = Padding::sides({0, 0}, {0, 1}),
                      .pad_mode = PadMode::edge};
      EXPECT_TRUE(matches_oracle(
          Problem::dense(pass, spec, DType::float32, {1, channels, 81, 24}, Order::channels_last)));
    }
  }
}

}  // namespace
}  // namespace ndpool::test
