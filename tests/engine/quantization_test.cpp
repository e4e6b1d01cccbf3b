// Quantised poolings at the ties and at the limits of each accumulator, which random data misses.
#include <cmath>
#include <numeric>

#include "engine/expect.hpp"
#include "oracle/oracle.hpp"

namespace ndpool::test {
namespace {

using oracle::Real;
using oracle::Values;
using testing::ElementsAre;

constexpr std::array kBytes{DType::int8, DType::uint8};
constexpr std::array kHalves{Quantization::Rounding::half_even, Quantization::Rounding::half_away};

std::vector<double> pool_bytes(const Spec& spec, const std::vector<Real>& cells) {
  return cells_of(pool(tensor_of({DType::uint8, {std::ssize(cells)}, cells}), spec));
}

/// A channel of `taps` cells for each of `sums`, which count from the type's lowest element.
Values with_sums(DType dtype, int64_t taps, const std::vector<int64_t>& sums) {
  Values values{dtype, {1, std::ssize(sums), taps}, {}};
  for (const int64_t sum : sums) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t above_lowest = (sum + tap) / taps;
      values.cells.push_back(oracle::lowest(dtype) + static_cast<Real>(above_lowest));
    }
  }
  return values;
}

/// The sums whose averages lie at and beside `steps` evenly spread halves, and the two extremes.
std::vector<int64_t> sums_near_halves(int64_t taps, int64_t steps) {
  std::vector<int64_t> sums{0, 255 * taps};
  for (int64_t whole = 254; whole >= 0; whole -= 255 / steps) {
    for (const int64_t beside : {-1, 0, 1})
      sums.push_back(std::max<int64_t>(whole * taps + taps / 2 + beside, 0));
  }
  return sums;
}

/// Calls `check(dtype, quantization)` with zero points at both ends and in the middle.
template <class Check>
void for_each_quantization(std::initializer_list<double> output_scales, Check check) {
  for (const DType dtype : kBytes) {
    for (const int64_t above_lowest : {0, 101, 255}) {
      const int64_t zero_point = static_cast<int64_t>(oracle::lowest(dtype)) + above_lowest;
      for (const auto rounding : kHalves) {
        for (const double output_scale : output_scales)
          check(dtype, Quantization{1, zero_point, output_scale, std::nullopt, rounding});
      }
    }
  }
}

TEST(Quantization, PaddingAndDefaultsAreRealZeros) {
  const Quantization given{.scale = 0.5, .zero_point = 128, .output_zero_point = 100};
  Spec spec{.op = Op::avg, .kernel = {3}, .padding = 1, .quantization = given};
  EXPECT_THAT(pool_bytes(spec, {131, 134, 140, 140}), ElementsAre(103, 108));
  spec.pad_mode = PadMode::constant;
  EXPECT_THAT(pool_bytes(spec, {131, 134, 140, 140}), ElementsAre(103, 108));
  spec.pad_value = 122;
  EXPECT_THAT(pool_bytes(spec, {131, 134, 140, 140}), ElementsAre(101, 106));
  const Spec sparse{
      .kernel = {2}, .rounding = Rounding::ceil, .min_count = 2, .quantization = given};
  EXPECT_THAT(pool_bytes(sparse, {131, 134, 140}), ElementsAre(106, 100));
}

TEST(Quantization, HalvesRoundBeforeTheZeroPointIsAdded) {
  Spec spec{.op = Op::avg, .kernel = {2}, .quantization = Quantization{.zero_point = 5}};
  const std::vector<Real> halves{2, 3, 3, 4, 4, 5, 5, 6, 6, 7};
  EXPECT_THAT(pool_bytes(spec, halves), ElementsAre(3, 3, 5, 5, 7));
  spec.quantization->rounding = Quantization::Rounding::half_away;
  EXPECT_THAT(pool_bytes(spec, halves), ElementsAre(2, 3, 4, 6, 7));
}

TEST(Quantization, EverySmallDivisorKeepsItsTies) {
  for (int64_t taps = 1; taps <= 130; taps += taps < 30 ? 1 : 14) {
    for_each_quantization({1}, [&](DType dtype, const Quantization& quantization) {
      const Spec spec{.op = Op::avg, .output_size = 1, .quantization = quantization};
      EXPECT_TRUE(pools_well(spec, with_sums(dtype, taps, sums_near_halves(taps, 85)),
                             Order::channels_last));
    });
  }
}

TEST(Quantization, TiesSurviveAtTheLimitOfEachAccumulator) {
  for (const int64_t taps : {128, 129, 256, 257, 16'382, 16'383, 16'384, 16'386}) {
    for_each_quantization({1}, [&](DType dtype, const Quantization& quantization) {
      const Spec spec{.op = Op::avg, .output_size = 1, .quantization = quantization};
      EXPECT_TRUE(pools_well(spec, with_sums(dtype, taps, sums_near_halves(taps, 1))));
    });
  }
}

TEST(Quantization, EveryElementIsRequantizedByMaxAndMin) {
  std::vector<int64_t> all(256);
  std::iota(all.begin(), all.end(), 0);
  for_each_quantization({0x1p-40, 0.25, 2, 8, 512, 0.3},
                        [&](DType dtype, const Quantization& quantization) {
                          for (const Op op : {Op::max, Op::min}) {
                            const Spec spec{.op = op, .kernel = 1, .quantization = quantization};
                            EXPECT_TRUE(pools_well(spec, with_sums(dtype, 1, all)));
                          }
                        });
}

// Such ratios put results next to halves, where the oracle would accept either side.
TEST(Quantization, EveryRouteGivesTheSameBits) {
  for (const int64_t taps : {6, 9, 14, 49}) {
    std::vector<int64_t> sums(255 * taps + 1);
    std::iota(sums.begin(), sums.end(), 0);
    const Tensor x = tensor_of(with_sums(DType::uint8, taps, sums));
    Tensor last(Layout::channels_last(DType::uint8, x.shape()));
    copy(x, last);
    for (const double output_scale : {1 / 1.5, 1 / 3.5, 0.2, 0.3, 1.2, 0.7123}) {
      for (const auto rounding : kHalves) {
        Spec spec{.op = Op::avg,
                  .output_size = 1,
                  .quantization = Quantization{1, 101, output_scale, 128, rounding}};
        const std::vector<double> multiplied = cells_of(pool(last, spec));
        EXPECT_EQ(cells_of(pool(x, spec)), multiplied) << describe(spec);
        // A count of valid cells is no uniform divisor, so these sums are divided.
        const Tensor all = tensor_of(Values::filled(DType::boolean, {1}, 1));
        EXPECT_EQ(cells_of(pool(x, spec, {}, {.where = all})), multiplied) << describe(spec);
      }
    }
  }
}

TEST(Quantization, RefusalsNameTheirCause) {
  const auto invalid = [](const Quantization& given, Op op = Op::avg) {
    return [=] { Spec{.op = op, .kernel = 2, .quantization = given}.validate(); };
  };
  EXPECT_TRUE(refuses(invalid({.scale = 0}), {"scale is 0", "above 0"}));
  EXPECT_TRUE(refuses(invalid({.scale = NAN}), {"scale is nan"}));
  EXPECT_TRUE(refuses(invalid({.output_scale = HUGE_VAL}), {"output_scale is inf"}));
  EXPECT_TRUE(refuses(invalid({.zero_point = 256}), {"zero_point is 256"}));
  EXPECT_TRUE(refuses(invalid({.rounding = Quantization::Rounding{2}}), {"rounding is 2"}));
  EXPECT_TRUE(refuses(invalid({}, Op::sum), {"quantization", "sum", "avg, max and min"}));

  Spec spec{.kernel = {2}, .quantization = Quantization{.output_zero_point = -1}};
  const auto typed = [&](DType dtype) {
    return [&, dtype] { static_cast<void>(spec.output_layout({dtype, {4}})); };
  };
  EXPECT_TRUE(refuses(typed(DType::uint8), {"output_zero_point is -1", "0 to 255"}));
  EXPECT_TRUE(refuses<TypeError>(typed(DType::int16), {"quantization", "int16"}));
  const Layout full(DType::float32, {4});
  const Layout pooled(DType::float32, {2});
  EXPECT_TRUE(
      refuses([&] { Plan::backward(spec, full, pooled, full); }, {"quantization", "gradient"}));
  EXPECT_TRUE(refuses(
      [&] {
        Plan::backward_from_indices(spec, {DType::int64, {2}}, pooled, full);
      },
      {"quantization", "gradient"}));
  spec.op = Op::avg;
  spec.dtype = DType::float32;
  EXPECT_TRUE(refuses(typed(DType::int8), {"dtype is float32", "quantization"}));
}

}  // namespace
}  // namespace ndpool::test
