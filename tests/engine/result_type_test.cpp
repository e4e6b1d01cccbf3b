// Results whose type is not the input's.
#include <cmath>

#include "engine/expect.hpp"

namespace ndpool::test {
namespace {

using oracle::Real;
using oracle::Values;
using testing::ElementsAre;

/// Pools all of `cells` as one window.
Values pool_all(Op op, DType dtype, const std::vector<Real>& cells,
                std::optional<DType> result = {}) {
  return oracle::read(pool(tensor_of({dtype, {std::ssize(cells)}, cells}),
                           {.op = op, .output_size = {1}, .dtype = result}));
}

TEST(ResultType, EveryOpTakesEveryTypeToEveryResult) {
  const std::optional<DType> results[] = {std::nullopt, DType::float32, DType::float64};
  for (const Op op : kOps) {
    for (const DType dtype : kTypes) {
      for (const auto& result : results) {
        const Spec spec{
            .op = op, .kernel = 3, .stride = 2, .padding = 1, .blend = 0.5, .dtype = result};
        for (const Pass pass : kPasses) {
          if (!is_supported(pass, op, dtype, result)) continue;
          EXPECT_TRUE(matches_oracle(Problem::dense(pass, spec, dtype, {1, 2, 5, 37})));
        }
      }
    }
  }
}

TEST(ResultType, UnsignedSumsAreWideAndOnlyTheWidestWrap) {
  const Values narrow = pool_all(Op::sum, DType::uint32, {0x1p32L - 1, 3});
  EXPECT_EQ(narrow.dtype, DType::int64);
  EXPECT_THAT(narrow.cells, ElementsAre(0x1p32L + 2));
  const Values wide = pool_all(Op::sum, DType::uint64, {0x1p64L - 1, 0x1p63L, 3});
  EXPECT_EQ(wide.dtype, DType::uint64);
  EXPECT_THAT(wide.cells, ElementsAre(0x1p63L + 2));
  EXPECT_THAT(pool_all(Op::avg, DType::uint64, {0x1p64L - 1, 0x1p64L - 3}).cells,
              ElementsAre(0x1p64L - 2));
}

TEST(ResultType, NothingIsRoundedToTheInputsType) {
  constexpr DType kSingle = DType::float32;
  constexpr DType kDouble = DType::float64;
  EXPECT_THAT(pool_all(Op::avg, DType::uint8, {1, 2}, kSingle).cells, ElementsAre(1.5));
  EXPECT_THAT(pool_all(Op::avg, DType::boolean, {1, 0, 0, 0}, kSingle).cells, ElementsAre(0.25));
  EXPECT_THAT(pool_all(Op::avg, DType::bfloat16, {128, 129}, kSingle).cells, ElementsAre(128.5));
  EXPECT_THAT(pool_all(Op::sum, DType::float16, {65504, 65504}, kSingle).cells,
              ElementsAre(131008));
  EXPECT_THAT(pool_all(Op::sum, kSingle, {0x1p30L, 1}, kDouble).cells, ElementsAre(0x1p30L + 1));
  EXPECT_THAT(pool_all(Op::sum, DType::int64, {0x1p62L, 0x1p62L}, kDouble).cells,
              ElementsAre(0x1p63L));
  EXPECT_NEAR(pool_all(Op::lp, DType::int8, {-128, 127}, kDouble).cells[0], std::hypot(128, 127),
              1e-10);
}

TEST(ResultType, NorIsTheInputRoundedToTheResultsType) {
  EXPECT_NEAR(pool_all(Op::var, DType::float64, {1e12L, 1e12L + 2}, DType::float32).cells[0], 1,
              1e-4);
  // Each cell alone is too large for float32.
  EXPECT_THAT(pool_all(Op::avg, DType::float64, {0x1p128L, 0}, DType::float32).cells,
              ElementsAre(0x1p127L));
}

}  // namespace
}  // namespace ndpool::test
