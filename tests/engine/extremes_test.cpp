// Sizes far from the ordinary, in the spec or in the array.
#include "engine/expect.hpp"
#include "engine/guarded.hpp"
#include "oracle/oracle.hpp"

namespace ndpool::test {
namespace {

constexpr std::size_t kMegabyte = 1 << 20;

/// Calls `use` with each supported pass and op.
void for_each_problem(const Spec& window, DType dtype, const Shape& shape,
                      const std::function<void(const Problem&)>& use) {
  for (const Pass pass : kPasses) {
    for (const Op op : kOps) {
      if (!is_supported(pass, op, dtype)) continue;
      Spec spec = with_op(op, window);
      spec.blend = 0.25;
      for (const Order order : kOrders) use(Problem::dense(pass, spec, dtype, shape, order));
    }
  }
}

std::vector<Spec> huge_windows(int64_t huge) {
  using Mode = Padding::Mode;
  std::vector<Spec> specs{
      {.kernel = {huge}, .stride = 1, .padding = Mode::same_upper},
      {.kernel = {huge}, .stride = 2, .padding = Mode::same_lower, .divisor = Divisor::input},
      {.kernel = {huge}, .stride = 1, .padding = Mode::causal, .divisor = Divisor::kernel},
      {.kernel = {huge}, .stride = 1, .padding = huge / 2, .divisor = Divisor::input},
      {.kernel = {huge}, .rounding = Rounding::ceil},
      {.kernel = {huge, 2}, .stride = 1, .padding = Mode::same_upper, .divisor = Divisor::input},
      {.kernel = {huge / 3}, .stride = 1, .padding = Mode::causal, .dilation = 3},
      {.kernel = 2, .stride = huge},
      {.kernel = 2, .stride = huge, .rounding = Rounding::ceil_keep, .allow_empty_windows = true},
      {.kernel = 2, .stride = huge, .padding = huge, .allow_empty_windows = true},
      {.kernel = 3, .stride = 1, .padding = huge, .dilation = huge},
      {.kernel = 2, .stride = 1, .padding = Mode::causal, .dilation = huge},
      {.kernel = 1, .dilation = huge},
  };
  // The product of the kernels must fit in 64 bits.
  if (huge < 3'000'000'000) specs.push_back({.kernel = huge, .stride = 1, .padding = Mode::causal});
  return specs;
}

// Work or memory in proportion to these numbers would never finish.
TEST(Extremes, HugeWindowsOnATinyInputCostLittle) {
  for (const int64_t huge : {int64_t{1'000'000'000}, int64_t{1} << 32, int64_t{1} << 56}) {
    for (const Spec& window : huge_windows(huge)) {
      for (const DType dtype : {DType::float32, DType::uint8}) {
        for_each_problem(window, dtype, {1, 3, 5, 6}, [](const Problem& problem) {
          if (HasFailure()) return;
          ASSERT_LE(problem.plan().workspace_size(1), kMegabyte) << describe(problem);
          EXPECT_TRUE(matches_oracle(problem));
        });
      }
    }
  }
}

TEST(Extremes, AdaptiveWindowsOnAnEmptyAxisAreEmpty) {
  for (const int64_t outputs : {1, 3}) {
    const Spec window{.output_size = outputs, .allow_empty_windows = true};
    for (const Shape& shape : {Shape{2, 4, 0}, Shape{1, 4, 0, 5}, Shape{1, 4, 5, 0}}) {
      for_each_problem(window, DType::float32, shape,
                       [](const Problem& problem) { EXPECT_TRUE(matches_oracle(problem)); });
    }
  }
}

TEST(Extremes, WorkspaceIsSmallBesideAHundredMegabyteInput) {
  const Spec windows[] = {{.kernel = 2},
                          {.kernel = 3, .stride = 2, .padding = 1},
                          {.kernel = 3, .stride = 1, .padding = 2, .dilation = 2},
                          {.kernel = 15, .stride = 1, .padding = 7},
                          {.output_size = 1},
                          {.output_size = 7}};
  const Shape shapes[] = {{1, 1, 5'000, 5'000},  {32, 64, 112, 112},   {1, 1, 25'000'000},
                          {1, 1, 16, 1'600'000}, {1, 100'000, 16, 16}, {1, 1, 290, 290, 290}};
  for (const Shape& shape : shapes) {
    for (const Spec& window : windows) {
      for (const Op op : kOps) {
        // A variance's accumulator is four float64 numbers, where a sum's is one. A quantile's
        // gradient has two indices and two float64 shares for each window.
        const std::size_t most = (oracle::is_quantile(op)       ? 64
                                  : oracle::measures_spread(op) ? 32
                                                                : 8) *
                                 kMegabyte;
        Problem problem;
        problem.spec = with_op(op, window);
        problem.spec.blend = 0.25;
        for (const Order order : kOrders) {
          problem.full = problem.grad_input = dense_layout(order, DType::float32, shape);
          problem.pooled = problem.spec.output_layout(problem.full);
          problem.indices = dense_layout(order, DType::int64, problem.pooled.shape());
          // A quantile and a mode hold a whole window: its keys twice over, and their indices.
          const bool holds_window = oracle::is_quantile(op) || op == Op::mode;
          const int64_t cells = problem.full.element_count() / problem.pooled.element_count();
          const std::size_t window_bytes = holds_window ? 16 * cells : 0;
          for (const Pass pass : {Pass::forward, Pass::indices, Pass::backward}) {
            if (!is_supported(pass, op, DType::float32)) continue;
            problem.pass = pass;
            ASSERT_LE(problem.plan().workspace_size(1), most + window_bytes) << describe(problem);
          }
        }
      }
    }
  }
}

TEST(Extremes, MasksAndPadModesCopyNoArray) {
  for (const Shape& shape : {Shape{1, 1, 5'000, 5'000}, {32, 64, 112, 112}, {1, 1, 25'000'000}}) {
    for (const Op op : kOps) {
      for (const Pass pass : {Pass::forward, Pass::indices, Pass::backward}) {
        if (!is_supported(pass, op, DType::float32)) continue;
        Problem problem;
        problem.pass = pass;
        problem.spec = {.op = op, .kernel = 15, .stride = 1, .padding = 7, .blend = 0.25};
        problem.full = problem.pooled = problem.grad_input = Layout(DType::float32, shape);
        problem.indices = Layout(DType::int64, shape);
        problem.masks.where = Layout(DType::boolean, shape);
        if (op == Op::avg) problem.masks.weights = problem.full;
        for (const PadMode mode : {PadMode::none, PadMode::reflect, PadMode::wrap}) {
          problem.spec.pad_mode = mode;
          ASSERT_LE(problem.plan().workspace_size(1), 16 * kMegabyte) << describe(problem);
        }
      }
    }
  }
}

TEST(Extremes, AnEmptyBatchNeedsNoMemory) {
  for (const Shape& shape : {Shape{0, 2, 4, 6}, Shape{3, 0, 4, 6}}) {
    for_each_problem({.kernel = 2}, DType::float32, shape, [](const Problem& problem) {
      EXPECT_TRUE(matches_oracle(problem));
      std::vector<std::byte> workspace(problem.plan().workspace_size(1));
      EXPECT_NO_THROW(problem.plan().run({}, workspace)) << describe(problem);
    });
  }
}

// Not even one output's worth of a row fits the first-level cache.
TEST(Extremes, ALongStrideCrossesManyChannels) {
  EXPECT_TRUE(
      matches_oracle(Problem::dense(Pass::forward, {.kernel = {3, 2}, .stride = {1, 8}},
                                    DType::float32, {1, 420, 4, 18}, Order::channels_last)));
}

TEST(Extremes, AGradientIsScatteredToPixelsInReverse) {
  Problem problem = Problem::dense(Pass::backward_from_indices, {.kernel = {7}, .stride = 1},
                                   DType::float32, {1, 5, 30}, Order::channels_last);
  problem.grad_input = Layout(DType::float32, {1, 5, 30}, {0, 1, -5});
  EXPECT_TRUE(matches_oracle(problem));
}

TEST(Extremes, AllEightAxesCanBePooled) {
  const Shape shape{2, 3, 2, 3, 2, 2, 3, 4};
  for (const Spec& window : {Spec{.kernel = {2, 2, 2, 2, 2, 2, 2, 3}, .stride = 1},
                             Spec{.output_size = {1, 2, 3, 1, 2, 1, 2, 3}}}) {
    for_each_problem(window, DType::float32, shape,
                     [](const Problem& problem) { EXPECT_TRUE(matches_oracle(problem)); });
  }
}

// Single precision gets these bounds wrong.
TEST(Extremes, AdaptiveBoundsAreExactForLongAxes) {
  for (const auto& [length, size] : {std::pair{4'098, 4'097}, {70'001, 69'997}, {3, 50'000}}) {
    for (const Pass pass : {Pass::indices, Pass::backward}) {
      const Spec spec{.op = pass == Pass::indices ? Op::max : Op::avg, .output_size = {size}};
      EXPECT_TRUE(matches_oracle(Problem::dense(pass, spec, DType::float32, {length})));
    }
  }
}

TEST(Extremes, IndicesPassThirtyTwoBits) {
  // A zero stride makes a plane of five billion cells out of one.
  const float cell = 7;
  const ConstView input(&cell, {5, 1'000'000'000}, {0, 0});
  const Spec spec{.kernel = {1, 2}, .stride = {4, 999'999'998}};
  EXPECT_THAT(cells_of(pool_with_indices(input, spec).indices),
              testing::ElementsAre(0, 999'999'998, 4'000'000'000, 4'999'999'998));
  EXPECT_TRUE(refuses([&] { pool_with_indices(input, spec, DType::int32); }, {"int32", "int64"}));
}

constexpr int64_t kPast32Bits = (int64_t{1} << 32) + 64;

TEST(Extremes, PlanesAndRowsLieMoreThanThirtyTwoBitsApart) {
  const UntouchedBytes memory(3 * (kPast32Bits + kMegabyte));
  const Tensor input = random_tensor(DType::float32, {3, 4, 3, 40});
  const auto far_apart = [&](const Tensor& dense, int axis, int slot) {
    Dims strides = dense.layout().byte_strides();
    strides[axis] = kPast32Bits;
    const View view(static_cast<void*>(&memory.bytes()[slot * kMegabyte]),
                    Layout::from_byte_strides(dense.dtype(), dense.shape(), strides));
    copy(dense, view);
    return view;
  };
  for (const int axis : {0, 2}) {
    for (const Spec& window :
         {Spec{.kernel = 3, .stride = 1, .padding = 1}, Spec{.kernel = 2},
          Spec{.kernel = 3, .stride = 2, .padding = 1},
          Spec{.kernel = 31, .stride = 1, .padding = 15}, Spec{.output_size = 1}}) {
      for (const Op op : {Op::max, Op::avg}) {
        const Spec spec = with_op(op, window);
        SCOPED_TRACE(describe(spec) + " on axis " + std::to_string(axis));
        const Tensor grad = random_tensor(DType::float32, spec.output_shape(input.shape()));
        const View x = far_apart(input, axis, 0);
        const View y = far_apart(grad, axis, 1);
        const View dx = far_apart(input, axis, 2);
        const Plan backward = Plan::backward(spec, x.layout, y.layout, dx.layout);
        std::vector<std::byte> workspace(backward.workspace_size());
        backward.run({.input = x.data, .grad_output = y.data, .grad_input = dx.data}, workspace);
        pool_into(x, spec, y);
        const oracle::Values values = oracle::read(input);
        EXPECT_EQ(oracle::difference(oracle::forward(spec, values), oracle::read(y)), "");
        EXPECT_EQ(oracle::difference(oracle::backward(spec, values, oracle::read(grad)),
                                     oracle::read(dx)),
                  "");
      }
    }
  }
}

TEST(Extremes, CellsPastThirtyTwoBitsAreReadAndNamed) {
  const UntouchedBytes memory(kPast32Bits + 3);
  memory.bytes()[1] = std::byte{5};
  memory.bytes()[kPast32Bits + 2] = std::byte{9};
  const ConstView input(memory.bytes().data(), Layout(DType::uint8, {kPast32Bits + 3}));
  const auto [values, indices] = pool_with_indices(input, {.kernel = {3}, .stride = kPast32Bits});
  EXPECT_THAT(cells_of(values), testing::ElementsAre(5, 9));
  EXPECT_THAT(cells_of(indices), testing::ElementsAre(1, kPast32Bits + 2));
  const Spec dilated{.op = Op::sum, .kernel = {2}, .stride = 1, .dilation = kPast32Bits};
  EXPECT_THAT(cells_of(pool(input, dilated)), testing::ElementsAre(0, 5, 9));
}

// Converting or copying all that a window spans would never finish.
TEST(Extremes, AHugeDilationOnAHugeInputCostsOnlyItsTaps) {
  constexpr int64_t kFar = int64_t{1} << 50;
  const std::array<std::uint8_t, 4> row{1, 2, 3, 4};
  const ConstView input(row.data(), {kFar + 2, 4}, {0, 1});
  Spec spec{.op = Op::sum, .kernel = {2, 3}, .stride = 1, .dilation = {kFar, 1}};
  EXPECT_THAT(cells_of(pool(input, spec)), testing::ElementsAre(12, 18, 12, 18));
  spec.op = Op::max;
  EXPECT_THAT(cells_of(pool_with_indices(input, spec).indices), testing::ElementsAre(2, 3, 6, 7));
}

TEST(Extremes, SparseWindowsAreReducedInParts) {
  for (const Spec& window : {Spec{.kernel = {3}, .stride = 2, .dilation = 19'990},
                             Spec{.kernel = {3}, .stride = 7, .padding = 30, .dilation = 20'010}}) {
    for (const auto& [pass, op] : {std::pair{Pass::indices, Op::min}, {Pass::forward, Op::avg}}) {
      EXPECT_TRUE(
          matches_oracle(Problem::dense(pass, with_op(op, window), DType::float16, {40'000})));
    }
  }
}

TEST(Extremes, NothingBetweenTheRowsIsRead) {
  constexpr int64_t kRows = 6;
  const auto page = static_cast<int64_t>(page_size());
  GuardedBytes memory(2 * kRows * page, {.at_end = false}, std::byte{0});
  for (int64_t row = 0; row < kRows; ++row) memory.forbid_page(2 * row + 1);
  Random random(1);
  for (const DType dtype : {DType::float32, DType::bfloat16, DType::uint8}) {
    const auto size = static_cast<int64_t>(size_of(dtype));
    for (const int64_t width : {3, 7, 16, 31, 67}) {
      for (const int64_t start : {int64_t{0}, page - width * size}) {
        const View input(memory.bytes().data() + start,
                         Layout::from_byte_strides(dtype, {kRows, width}, {2 * page, size}));
        oracle::write(make_values(Data::uniform, dtype, {kRows, width}, random), input);
        for (const Spec& spec :
             {Spec{.kernel = {2, 2}}, Spec{.kernel = {3, 3}, .stride = 2, .padding = 1},
              Spec{.op = Op::avg, .kernel = {3, 3}, .stride = 1, .padding = 1},
              Spec{.kernel = {3}, .axes = {0}}, Spec{.op = Op::avg, .output_size = {1}}}) {
          EXPECT_EQ(oracle::difference(oracle::forward(spec, oracle::read(input)),
                                       oracle::read(pool(input, spec))),
                    "")
              << name_of(dtype) << " width " << width << ' ' << describe(spec);
        }
      }
    }
  }
}

}  // namespace
}  // namespace ndpool::test
