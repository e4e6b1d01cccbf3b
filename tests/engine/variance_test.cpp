// Data on which sums of squares, or running sums that are subtracted from, lose a variance.
#include <cmath>

#include "engine/expect.hpp"
#include "oracle/oracle.hpp"

namespace ndpool::test {
namespace {

using oracle::Real;
using oracle::Values;
using testing::Each;

/// Small, long, wide and whole windows, which take different kernels.
std::vector<Spec> spread_windows() {
  return {{.kernel = 2},
          {.kernel = 3, .stride = 1, .padding = 1},
          {.kernel = {1, 25}, .stride = 1},
          {.kernel = {9, 11}, .stride = {1, 2}},
          {.output_size = 1}};
}

/// Holds var and std to the oracle, and for floats their gradients too.
void expect_accurate(const Values& input) {
  for (const Spec& window : spread_windows()) {
    for (const Op op : {Op::var, Op::std}) {
      for (const Order order : kOrders) {
        for (const Pass pass : {Pass::forward, Pass::backward}) {
          if (!is_supported(pass, op, input.dtype)) continue;
          EXPECT_TRUE(pools_well(with_op(op, window), input, order, pass));
        }
      }
    }
  }
}

/// Cells that lie from 0 to 15 steps above `base`.
Values steps_above(DType dtype, Real base, Real step) {
  Random random(1);
  Values input = Values::filled(dtype, {1, 2, 12, 45});
  for (Real& cell : input.cells) cell = base + step * random.between(0, 15);
  return input;
}

TEST(Variance, IsAccurateFarFromZero) {
  expect_accurate(steps_above(DType::float32, 1e6L, 0x1p-4L));
  expect_accurate(steps_above(DType::float32, -0x1p80L, 0x1p56L));
  expect_accurate(steps_above(DType::float64, 1e5L, 0.1L));
  expect_accurate(steps_above(DType::float64, -0x1p52L, 1));
}

// Converting these cells to float64 would make them all equal.
TEST(Variance, IsAccurateForTheLargestIntegers) {
  expect_accurate(steps_above(DType::int64, 0x1p63L - 16, 1));
  expect_accurate(steps_above(DType::int64, -0x1p63L, 1));
  expect_accurate(steps_above(DType::uint64, 0x1p63L - 8, 1));
  expect_accurate(steps_above(DType::uint64, 0x1p64L - 16, 1));
}

TEST(Variance, IsExactlyZeroForEqualCells) {
  for (const auto& [dtype, value] : {std::pair{DType::float64, 0.1L},
                                     {DType::float64, 1e308L},
                                     {DType::float64, -1e-320L},
                                     {DType::float32, 0.1L},
                                     {DType::float32, -3e38L},
                                     {DType::uint64, 0x1p64L - 1}}) {
    const Tensor input = tensor_of(Values::filled(dtype, {1, 2, 12, 45}, value));
    for (const Spec& window : spread_windows()) {
      for (const Op op : {Op::var, Op::std}) {
        const Spec spec = with_op(op, window);
        SCOPED_TRACE(testing::Message() << describe(spec) << " of " << value);
        const Tensor output = pool(input, spec);
        EXPECT_THAT(cells_of(output), Each(0));
        if (!oracle::is_float(dtype)) continue;
        EXPECT_THAT(cells_of(pool_backward(input, random_tensor(dtype, output.shape()), spec)),
                    Each(0));
      }
    }
  }
}

// The oracle's tolerance for a cell counts only the windows that hold it.
TEST(Variance, AnOutlierStaysWithinItsOwnWindows) {
  for (const auto& [dtype, outlier] : {std::pair{DType::float32, 1e18L},
                                       {DType::float64, 1e150L},
                                       {DType::float32, -oracle::kInfinity},
                                       {DType::float64, oracle::kNaN}}) {
    Values input = steps_above(dtype, 1, 0.1L);
    // A first cell, from which others might be measured, and one in the middle of a plane.
    for (const int cell : {0, 18 * 45 + 30}) input.cells[cell] = outlier;
    expect_accurate(input);
  }
}

TEST(Variance, NeedsMoreCellsThanDdof) {
  const Values input = steps_above(DType::float32, 0, 1);
  // The windows at the borders have from 0 to 9 cells.
  Spec spec{.kernel = 3, .stride = 1, .padding = 3, .allow_empty_windows = true};
  for (const int64_t ddof : {int64_t{0}, int64_t{1}, int64_t{6}, int64_t{9}, INT64_MAX}) {
    spec.ddof = ddof;
    for (const Op op : {Op::var, Op::std}) {
      for (const Pass pass : {Pass::forward, Pass::backward}) {
        EXPECT_TRUE(pools_well(with_op(op, spec), input, Order::channels_first, pass));
      }
    }
  }
}

// One long row at stride 1 has a pass of its own, which cuts it into blocks as long as a window.
TEST(Variance, RollsAlongALongRow) {
  Random random(1);
  for (const int64_t kernel : {2, 3, 7, 16, 33, 100, 257, 1'000}) {
    for (const Padding& padding :
         {Padding(0), Padding::sides(kernel - 1, 0), Padding::sides(kernel / 3, kernel - 1)}) {
      // The oracle's time follows the taps, so longer windows get shorter rows.
      const int64_t length = kernel + std::min<int64_t>(200'000 / kernel, 9'000);
      for (const Pass pass : {Pass::forward, Pass::backward}) {
        const Spec spec{.op = random.pick({Op::var, Op::std}),
                        .kernel = {kernel},
                        .stride = 1,
                        .padding = padding,
                        .ddof = random.between(0, 1)};
        const DType dtype = random.pick({DType::float64, DType::float32,
                                         pass == Pass::forward ? DType::int64 : DType::float16});
        Problem problem = Problem::dense(pass, spec, dtype, {length + random.between(0, 20)});
        problem.data = random.pick({Data::distant, Data::scattered, Data::special});
        problem.seed = random.bits();
        EXPECT_TRUE(matches_oracle(problem));
      }
    }
  }
}

/// Holds each rolling variance of `cells` to `exact(first)`, where the window starts at `first`.
template <class Exact>
void expect_rolling(const std::vector<double>& cells, int64_t kernel, int64_t stride, Exact exact) {
  const Tensor output = pool({cells.data(), {std::ssize(cells)}},
                             {.op = Op::var, .kernel = {kernel}, .stride = stride});
  int64_t first = 0;
  for (const double actual : output.values<double>()) {
    const double expected = exact(first);
    if (!(std::abs(actual - expected) <= 1e-9 * expected)) {
      FAIL() << "the window of " << kernel << " at " << first << " gives " << actual << ", not "
             << expected;
    }
    first += stride;
  }
}

// These have too many taps for the oracle, but their variances have closed forms.
TEST(Variance, HoldsForWindowsOfAMillionCells) {
  for (const int64_t kernel : {10, 2'000, 1'000'000}) {
    const auto n = static_cast<double>(kernel);
    const int64_t length = kernel + kernel / 4 + 100'000;
    std::vector<double> ramp(length);
    for (int64_t i = 0; i < length; ++i) ramp[i] = 1e9 + 0.375 * static_cast<double>(i);
    std::vector<double> spike(length, 0.1);
    const int64_t at = kernel / 8;
    spike[at] = 1e12;
    const double height = spike[at] - spike[0];
    for (const int64_t stride : {int64_t{1}, kernel}) {
      expect_rolling(ramp, kernel, stride,
                     [&](int64_t) { return 0.375 * 0.375 * (n * n - 1) / 12; });
      expect_rolling(spike, kernel, stride, [&](int64_t first) {
        return first <= at ? height * height * (n - 1) / (n * n) : 0;
      });
    }
  }
}

// These channels fill several vectors of moments, but are few for the count, which is in bools.
TEST(Variance, OfMaskedBytesInLargeWindowsKeepsItsChannelsTogether) {
  const Spec spec{
      .op = Op::var, .kernel = {13, 14}, .stride = {3, 2}, .padding = {6, 11}, .dilation = {1, 2}};
  for (const int64_t channels : {12, 16, 32}) {
    Problem problem = Problem::dense(Pass::forward, spec, DType::uint8, {1, channels, 25, 59},
                                     Order::channels_last);
    problem.masks.where = Layout(DType::boolean, problem.full.shape());
    EXPECT_TRUE(matches_oracle(problem));
  }
}

}  // namespace
}  // namespace ndpool::test
