// Missing cells, masks, weights, least counts and fill values.
#include <cmath>

#include "engine/expect.hpp"
#include "oracle/oracle.hpp"

namespace ndpool::test {
namespace {

using oracle::Real;
using oracle::Values;
using testing::ElementsAre;

std::vector<Real> pool_row(const Spec& spec, DType dtype, const std::vector<Real>& cells) {
  return oracle::read(pool(tensor_of({dtype, {std::ssize(cells)}, cells}), spec)).cells;
}

TEST(ValidCells, EveryOpSkipsThemInEveryTypeAndPass) {
  for (const Op op : kOps) {
    for (const DType dtype : kTypes) {
      for (const int64_t least : {0, 1, 5}) {
        Spec spec{.op = op, .kernel = 3, .stride = 2, .padding = 1, .blend = 0.5};
        spec.missing = oracle::is_float(dtype) ? Scalar(NAN) : Scalar(1);
        spec.min_count = least;
        for (const Pass pass : {Pass::forward, Pass::indices, Pass::backward}) {
          if (!is_supported(pass, op, dtype)) continue;
          Problem problem = Problem::dense(pass, spec, dtype, {1, 2, 5, 37});
          problem.holes = Holes::many;
          EXPECT_TRUE(matches_oracle(problem));
        }
      }
    }
  }
}

TEST(ValidCells, EveryOpTakesWhereInEveryTypeAndPass) {
  for (const Op op : kOps) {
    for (const DType dtype : kTypes) {
      for (const Pass pass : {Pass::forward, Pass::indices, Pass::backward}) {
        if (!is_supported(pass, op, dtype)) continue;
        const Spec spec{.op = op, .kernel = 3, .stride = 2, .padding = 1, .blend = 0.5};
        Problem problem = Problem::dense(pass, spec, dtype, {1, 2, 5, 37});
        problem.masks.where = Layout(DType::boolean, {5, 37});
        problem.skipped = Holes::most;
        EXPECT_TRUE(matches_oracle(problem));
      }
    }
  }
}

TEST(ValidCells, WeightsOfEveryTypeWeighEveryType) {
  for (const DType dtype : kTypes) {
    for (const DType weights : kTypes) {
      Spec spec{
          .op = Op::avg, .kernel = 2, .padding = 1, .pad_mode = PadMode::constant, .pad_value = 1};
      if (dtype == DType::boolean) spec.dtype = DType::float32;
      for (const Pass pass : {Pass::forward, Pass::backward}) {
        if (!is_supported(pass, spec.op, dtype, spec.dtype)) continue;
        Problem problem = Problem::dense(pass, spec, dtype, {1, 2, 5, 37});
        problem.masks.weights = Layout(weights, {5, 37});
        problem.weighting = Weighting::any_sign;
        EXPECT_TRUE(matches_oracle(problem));
      }
    }
  }
}

// Such a window is reduced in halves, or by several threads.
TEST(ValidCells, MasksCoverAWindowLargerThanTheCache) {
  const Shape shape{1, 1, 400, 400};
  for (const Op op : kOps) {
    const Pass pass = op == Op::max   ? Pass::indices
                      : op == Op::std ? Pass::backward
                                      : Pass::forward;
    Problem problem =
        Problem::dense(pass, {.op = op, .output_size = 1, .blend = 0.5}, DType::float32, shape);
    problem.masks.where = Layout(DType::boolean, shape);
    problem.skipped = Holes::runs;
    if (op == Op::avg) problem.masks.weights = Layout(DType::float64, {400, 1});
    EXPECT_TRUE(matches_oracle(problem));
  }
}

// A float64 sum needs no map on its way out, so its kernel may write the gradient itself.
TEST(ValidCells, GradientsAreWrittenAtAnyStride) {
  for (const Op op : kOps) {
    for (const DType dtype : kFloatTypes) {
      if (!is_supported(Pass::backward, op, dtype)) continue;
      const Spec spec{.op = op, .kernel = {4}, .stride = 1, .blend = 0.5, .missing = NAN};
      Problem problem = Problem::dense(Pass::backward, spec, dtype, {7});
      problem.grad_input = Layout(dtype, {7}, {3});
      problem.holes = Holes::many;
      EXPECT_TRUE(matches_oracle(problem));
    }
  }
}

TEST(ValidCells, IntegersAreExactTo64Bits) {
  constexpr std::uint64_t kOdd = (std::uint64_t{1} << 63) + 1;
  constexpr Real kEven = 0x1p63L;
  for (const Op op : {Op::max, Op::min, Op::avg, Op::sum}) {
    EXPECT_THAT(pool_row({.op = op, .kernel = {2}, .missing = kOdd}, DType::uint64,
                         {kEven, kEven + 1, kEven + 1, kEven + 1}),
                ElementsAre(kEven, kEven + 1));
    EXPECT_THAT(
        pool_row({.op = op, .kernel = {2}, .missing = INT64_MIN + 1, .fill_value = INT64_MAX - 1},
                 DType::int64, {-kEven, 1 - kEven, 1 - kEven, 1 - kEven}),
        ElementsAre(-kEven, kEven - 2));
  }
}

TEST(ValidCells, FloatsAreRoundedOnce) {
  // By way of float32 these would become ties, and round down to 1.
  for (const auto& [dtype, step] :
       {std::pair{DType::float16, 0x1p-10}, {DType::bfloat16, 0x1p-7}}) {
    const Spec spec{.op = Op::max, .kernel = {2}, .missing = 1 + step / 2 + 0x1p-40};
    EXPECT_THAT(pool_row(spec, dtype, {1, 1 + step, 1 + step, 1 + step}), ElementsAre(1, 1 + step));
  }
}

TEST(ValidCells, AMissingCellNeverTiesWithTheWorstValidOne) {
  for (const DType dtype : kTypes) {
    for (const Op op : {Op::max, Op::min}) {
      const bool is_float = oracle::is_float(dtype);
      const Real end = op == Op::max ? oracle::lowest(dtype) : oracle::highest(dtype);
      const Real worst = is_float ? std::copysign(oracle::kInfinity, end) : end;
      const int hole = worst == 1 ? 0 : 1;
      const Real gap = hole;
      const Values input{dtype, {9}, {gap, worst, worst, worst, gap, gap, gap, gap, gap}};
      const Spec spec{.op = op, .kernel = {3}, .missing = hole};
      ASSERT_THAT(oracle::indices(spec, input, DType::int64).cells, ElementsAre(1, 3, -1));
      for (const Pass pass : {Pass::forward, Pass::indices, Pass::backward}) {
        if (!is_supported(pass, op, dtype)) continue;
        EXPECT_TRUE(matches_oracle(Problem::dense(pass, spec, dtype, input.shape), input));
      }
    }
  }
}

}  // namespace
}  // namespace ndpool::test
