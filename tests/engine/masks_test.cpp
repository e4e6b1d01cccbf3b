// What plans and the one-call functions accept and refuse as `where` and `weights`.
#include "engine/expect.hpp"

namespace ndpool::test {
namespace {

/// Averages pairs of a 2x4 array into a result that shows whether anything was written.
class MaskArguments : public testing::Test {
 protected:
  template <class Exception = Error>
  testing::AssertionResult is_refused(const Masks& masks,
                                      std::initializer_list<const char*> words) {
    auto outcome = refuses<Exception>([&] { pool_into(input, spec, output, {}, masks); }, words);
    EXPECT_THAT(results, testing::Each(-1));
    return outcome;
  }

  Spec spec{.op = Op::avg, .kernel = {2}};
  std::array<float, 8> cells{1, 2, 3, 4, 5, 6, 7, 8};
  std::array<bool, 8> flags{true, false, false, false, true, true, false, true};
  std::array<float, 4> results{-1, -1, -1, -1};
  ConstView input{cells.data(), {2, 4}};
  ConstView where{flags.data(), {2, 4}};
  View output{results.data(), {2, 2}};
};

TEST_F(MaskArguments, EveryFunctionTakesThem) {
  spec.fill_value = 0;
  EXPECT_THAT(cells_of(pool(input, spec, {}, {.where = where})),
              testing::ElementsAre(1, 0, 5.5, 8));
  pool_into(input, spec, output, {}, {.weights = where});
  EXPECT_THAT(results, testing::ElementsAre(1, 0, 5.5, 8));
  EXPECT_THAT(cells_of(pool_backward(input, output, spec, {}, {.where = where})),
              testing::ElementsAre(1, 0, 0, 0, 2.75, 2.75, 0, 8));
  spec.op = Op::max;
  EXPECT_THAT(cells_of(pool_with_indices(input, spec, DType::int64, {}, {.where = where}).indices),
              testing::ElementsAre(0, -1, 1, 3));
}

TEST_F(MaskArguments, TheyAllowEmptyWindows) {
  spec = {.op = Op::sum, .kernel = {4}, .padding = Padding::sides(4, 0), .fill_value = -5};
  EXPECT_THAT(cells_of(pool(input, spec, {}, {.where = where})),
              testing::ElementsAre(-5, 1, -5, 19));
}

TEST_F(MaskArguments, TheyMustBroadcast) {
  for (const Shape& shape : {Shape{2}, Shape{4, 2}, Shape{0}, Shape{1, 2, 4}}) {
    EXPECT_TRUE(
        is_refused({.where = ConstView(flags.data(), shape)}, {"where has shape", "(2, 4)"}))
        << shape;
    EXPECT_TRUE(
        is_refused({.weights = ConstView(cells.data(), shape)}, {"weights has shape", "(2, 4)"}))
        << shape;
  }
}

TEST_F(MaskArguments, WhereMustBeBool) {
  EXPECT_TRUE(is_refused<TypeError>({.where = input}, {"where", "float32", "bool"}));
}

TEST_F(MaskArguments, OnlyAnAverageTakesWeights) {
  for (const Op op : kOps) {
    if (op == Op::avg) continue;
    spec.op = op;
    // At 1 a blend is computed as an average.
    spec.blend = 1;
    EXPECT_TRUE(is_refused({.weights = input}, {"weights", "only avg"})) << describe(spec);
  }
}

TEST_F(MaskArguments, TheyExcludeAConstantDivisor) {
  spec.divisor = Divisor::constant;
  EXPECT_TRUE(is_refused({.where = where}, {"divisor_override", "where"}));
  EXPECT_TRUE(is_refused({.weights = input}, {"divisor_override", "weights"}));
}

TEST_F(MaskArguments, TheyMustBeGivenAndLieApartFromTheResult) {
  const void* const nowhere = nullptr;
  EXPECT_TRUE(is_refused({.where = ConstView(nowhere, where.layout)}, {"where is null"}));
  EXPECT_TRUE(is_refused({.weights = ConstView(nowhere, input.layout)}, {"weights is null"}));
  const void* const result = results.data();
  EXPECT_TRUE(is_refused({.where = ConstView(result, where.layout)}, {"where", "overlaps"}));
  EXPECT_TRUE(is_refused({.weights = ConstView(results.data(), {4})}, {"weights", "overlaps"}));
}

}  // namespace
}  // namespace ndpool::test
