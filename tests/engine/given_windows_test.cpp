// Segments, regions of interest, fractional max and area pooling against the oracle.
#include "engine/expect.hpp"
#include "engine/given_problems.hpp"
#include "engine/settings.hpp"

namespace ndpool::test {
namespace {

/// `fault_of(random)` draws one problem and runs it.
void check_random_problems(int count, const std::function<std::string(Random&)>& fault_of) {
  const int only = std::stoi(setting("NDPOOL_TEST_PROBLEM", "-1"));
  for (int number = std::max(only, 0), end = only >= 0 ? only + 1 : scaled(count); number < end;
       ++number) {
    Random random(seed() << 32 | number);
    ASSERT_EQ(fault_of(random), "")
        << "NDPOOL_TEST_SEED=" << seed() << " NDPOOL_TEST_PROBLEM=" << number;
  }
}

TEST(GivenWindows, RandomSegmentsMatchTheOracle) {
  check_random_problems(1200, [](Random& random) {
    const Pass pass =
        random.pick({Pass::forward, Pass::forward, Pass::indices, Pass::backward, Pass::backward});
    std::optional<Problem> problem;
    while (!problem) problem = draw_segment_problem(pass, random);
    return is_selected(*problem) ? fault_in(*problem) : "";
  });
}

TEST(GivenWindows, RandomRoisMatchTheOracle) { check_random_problems(400, fault_in_random_rois); }

TEST(GivenWindows, RandomFractionalMaxMatchesTheOracle) {
  check_random_problems(150, fault_in_random_fractional_max);
}

Problem whole_axis(Pass pass, Op op, DType dtype, const Shape& shape) {
  return Problem::dense(pass, {.op = op, .output_size = {1}, .axes = {0}}, dtype, shape);
}

TEST(GivenWindows, SegmentsMayDifferInLengthByAMillion) {
  constexpr int64_t kLength = 1'100'000;
  for (const Op op : {Op::avg, Op::max}) {
    EXPECT_TRUE(
        matches_oracle(with_segments(whole_axis(Pass::forward, op, DType::float32, {kLength}),
                                     {{0, 1}, {1, 1}, {1, kLength - 2}, {kLength - 2, kLength}})));
  }
}

TEST(GivenWindows, ThreadsShareOneHugeSegment) {
  const Tensor x = random_tensor(DType::float32, {4096, 256});
  const std::array<int64_t, 2> offsets{0, 4096};
  int most_tasks = 0;
  const Executor counting{.threads = 4,
                          .parallel_for =
                              [](void* most, int count, Executor::Task task, void* job) {
                                *static_cast<int*>(most) =
                                    std::max(*static_cast<int*>(most), count);
                                for (int i = 0; i < count; ++i) task(job, i);
                              },
                          .context = &most_tasks};
  const Spec spec{.output_size = 1, .axes = {0}};
  EXPECT_EQ(cells_of(segment_pool(x, spec, {{offsets.data(), {2}}}, counting)),
            cells_of(pool(x, spec)));
  EXPECT_EQ(most_tasks, 4);
}

// At their total length, 10^11 cells, these would take minutes.
TEST(GivenWindows, OverlappingSegmentsDoNotCostTheirTotalLength) {
  constexpr int64_t kLength = 500'000;
  std::vector<int64_t> starts(kLength / 2);
  std::vector<int64_t> ends(starts.size());
  for (int64_t i = 0; i < kLength / 2; ++i) {
    starts[i] = i / 4;
    ends[i] = kLength - i / 4;
  }
  const Segments nested{{starts.data(), {kLength / 2}}, ConstView(ends.data(), {kLength / 2})};
  const double one = 1;
  const Spec sum{.op = Op::sum, .output_size = 1, .axes = {0}};
  const Tensor lengths = segment_pool({&one, {kLength}, {0}}, sum, nested);
  EXPECT_EQ(lengths.values<double>().back(), ends.back() - starts.back());
  const Tensor holders =
      segment_pool_backward({&one, {kLength}, {0}}, {&one, {kLength / 2}, {0}}, sum, nested);
  EXPECT_EQ(holders.values<double>()[2], 12);
  EXPECT_EQ(holders.values<double>()[kLength / 2], kLength / 2);
}

TEST(GivenWindows, APlanIsReusedAsItsBoxesChange) {
  const std::array<float, 4> image{1, 2, 3, 4};
  const Layout input(DType::float32, {1, 1, 2, 2});
  const Plan plan = Plan::rois({.output_size = 1}, input, {DType::float32, {1, 5}},
                               {DType::float32, {1, 1, 1, 1}});
  std::vector<std::byte> workspace(plan.workspace_size());
  float result = 0;
  const auto run = [&](const std::array<float, 5>& box) {
    plan.run({.input = image.data(), .output = &result, .boxes = box.data()}, workspace);
    return result;
  };
  EXPECT_EQ(run({0, 0, 0, 1, 0}), 2);
  EXPECT_TRUE(refuses([&] { run({1, 0, 0, 1, 1}); }, {"boxes[0, 0] is 1", "1 images"}));
  EXPECT_EQ(result, 2);
  EXPECT_EQ(run({0, 0, 0, 0, 1}), 3);
}

TEST(GivenWindows, AGpuIsRefusedByName) {
  const Layout images(DType::float32, {1, 1, 2, 2});
  const Device gpu = Device::cuda();
  EXPECT_TRUE(refuses(
      [&] {
        Plan::segments({.output_size = 1, .axes = {0}}, images, {{DType::int64, {2}}}, images, {},
                       gpu);
      },
      {"segment_pool", "CUDA"}));
  EXPECT_TRUE(refuses(
      [&] {
        Plan::rois({.output_size = 2}, images, {DType::float32, {1, 5}}, images, {}, gpu);
      },
      {"roi_pool", "CUDA"}));
  EXPECT_TRUE(refuses(
      [&] {
        Plan::fractional_max(1, images, {DType::float32, {1, 1, 2}}, images, {}, gpu);
      },
      {"fractional", "CUDA"}));
}

TEST(Area, LongWindowsAreCutIntoPiecesWithTheirOwnWeights) {
  const Spec spec{.op = Op::area, .output_size = {2}, .axes = {0}};
  Random random(1);
  for (const DType dtype : {DType::float16, DType::uint8, DType::int32}) {
    EXPECT_TRUE(pools_well(spec, make_values(Data::uniform, dtype, {20'001, 19}, random)));
  }
}

TEST(Area, OfAnEmptyAxisIsZeroInEveryType) {
  const Spec spec{
      .op = Op::area, .output_size = {5, 2}, .allow_empty_windows = true, .dtype = DType::float64};
  for (const DType dtype : kTypes)
    EXPECT_EQ(cells_of(pool(Tensor(dtype, {0, 3}), spec)), std::vector<double>(10))
        << name_of(dtype);
}

}  // namespace
}  // namespace ndpool::test
