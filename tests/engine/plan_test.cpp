// What Plan and the one-call functions accept and refuse.
#include <numeric>

#include "engine/expect.hpp"

namespace ndpool::test {
namespace {

using testing::ElementsAre;

Spec halving(Op op = Op::max) { return {.op = op, .kernel = {2}}; }
Layout floats(const Shape& shape) { return {DType::float32, shape}; }
Layout longs(const Shape& shape) { return {DType::int64, shape}; }

void run(const Plan& plan, const Buffers& buffers) {
  std::vector<std::byte> workspace(plan.workspace_size());
  plan.run(buffers, workspace);
}

TEST(Plan, RefusesAnArrayOfTheWrongShape) {
  const Layout full = floats({3, 8});
  const Layout half = floats({3, 4});
  const Layout wrong = floats({3, 5});
  const auto words = {"(3, 5)", "(3, 4)"};
  EXPECT_TRUE(refuses([&] { Plan::forward(halving(), full, wrong); }, words));
  EXPECT_TRUE(refuses([&] { Plan::forward(halving(), full, floats({12})); }, {"output", "(12)"}));
  EXPECT_TRUE(refuses([&] { Plan::forward(halving(), full, half, longs({3, 5})); }, words));
  EXPECT_TRUE(refuses([&] { Plan::backward(halving(), full, wrong, full); }, words));
  EXPECT_TRUE(
      refuses([&] { Plan::backward(halving(), full, half, wrong); }, {"grad_input", "(3, 5)"}));
  EXPECT_TRUE(refuses(
      [&] {
        Plan::backward_from_indices(halving(), longs({3, 5}), half, full);
      },
      words));
  EXPECT_TRUE(refuses([&] { Plan::unpool({1}, half, longs({3, 5}), full); }, words));
  EXPECT_TRUE(refuses([&] { Plan::unpool({1}, half, longs({3, 4}), floats({2, 8})); }, {"(2, 8)"}));
  EXPECT_TRUE(refuses([&] { Plan::unpool({2}, half, longs({3, 4}), full); }, {"axes", "2"}));
  EXPECT_TRUE(refuses([&] { Plan::unpool_backward({1}, longs({3, 4}), full, wrong); }, words));
}

TEST(Plan, RefusesAnArrayOfTheWrongType) {
  const Layout full = floats({8});
  const Layout half = floats({4});
  const Layout doubles(DType::float64, {4});
  const Layout bytes(DType::uint8, {4});
  EXPECT_TRUE(
      refuses([&] { Plan::forward(halving(), full, doubles); }, {"output", "float64", "float32"}));
  EXPECT_TRUE(refuses(
      [&] {
        Plan::forward(halving(Op::sum), {DType::uint8, {8}}, bytes);
      },
      {"uint8", "int64"}));
  EXPECT_TRUE(
      refuses([&] { Plan::forward(halving(), full, half, bytes); }, {"indices", "uint8", "int64"}));
  EXPECT_TRUE(
      refuses([&] { Plan::backward(halving(), full, doubles, full); }, {"grad_output", "float64"}));
  EXPECT_TRUE(refuses([&] { Plan::unpool({0}, half, doubles, full); }, {"indices", "float64"}));
  EXPECT_TRUE(
      refuses([&] { Plan::unpool({0}, doubles, longs({4}), full); }, {"float64", "float32"}));
}

TEST(Plan, GivesEachGradientTheTypeOfItsArray) {
  Spec spec = halving(Op::avg);
  spec.dtype = DType::float64;
  const Layout full = floats({8});
  const Layout doubles(DType::float64, {4});
  EXPECT_NO_THROW(Plan::backward(spec, full, doubles, full));
  EXPECT_TRUE(refuses([&] { Plan::forward(spec, full, floats({4})); }, {"output", "float64"}));
  EXPECT_TRUE(
      refuses([&] { Plan::backward(spec, full, floats({4}), full); }, {"grad_output", "float64"}));
  EXPECT_TRUE(refuses(
      [&] {
        Plan::backward(spec, full, doubles, {DType::float64, {8}});
      },
      {"grad_input", "float32"}));
  const Layout bytes(DType::uint8, {8});
  EXPECT_TRUE(refuses<TypeError>([&] { Plan::backward(spec, bytes, doubles, bytes); }, {"uint8"}));
}

TEST(Plan, RefusesWhatTheLibraryDoesNotOffer) {
  for (const DType dtype : kTypes) {
    const std::string name(name_of(dtype));
    for (const Pass pass :
         {Pass::forward, Pass::indices, Pass::backward, Pass::backward_from_indices}) {
      for (const Op op : kOps) {
        if (is_supported(pass, op, dtype)) continue;
        const Problem problem = Problem::dense(pass, halving(op), dtype, {8});
        const auto plan = [&] { return problem.plan(); };
        EXPECT_TRUE(is_supported(pass, op, DType::float32)
                        ? refuses<TypeError>(plan, {name.c_str()})
                        : refuses(plan, {}))
            << describe(problem);
      }
    }
  }
}

TEST(Plan, RefusesTheGradientOfTheModeByName) {
  EXPECT_TRUE(
      refuses([] { Plan::backward(halving(Op::mode), floats({8}), floats({4}), floats({8})); },
              {"mode", "gradient"}));
}

TEST(Plan, RefusesAResultThatOverlapsItself) {
  const Layout full = floats({3, 8});
  const Layout half = floats({3, 4});
  for (const Dims& strides : {Dims{0, 4}, Dims{16, 0}, Dims{12, 4}, Dims{64, 3}, Dims{-4, 4}}) {
    const Layout tangled = Layout::from_byte_strides(DType::float32, {3, 4}, strides);
    EXPECT_TRUE(refuses([&] { Plan::forward(halving(), full, tangled); }, {"output", "overlap"}))
        << strides;
  }
  const Layout indices(DType::int64, {3, 4}, {0, 1});
  const Layout grad_input(DType::float32, {3, 8}, {7, 1});
  EXPECT_TRUE(
      refuses([&] { Plan::forward(halving(), full, half, indices); }, {"indices", "overlap"}));
  EXPECT_TRUE(refuses([&] { Plan::backward(halving(), full, half, grad_input); },
                      {"grad_input", "overlap"}));
}

TEST(Run, RefusesBuffersThatOverlapAndWritesNothing) {
  std::array<float, 32> memory{};
  std::iota(memory.begin(), memory.end(), 0);
  const auto before = memory;
  float* const at = memory.data();
  const Plan plain = Plan::forward(halving(), floats({8}), floats({4}));
  const Plan indexed = Plan::forward(halving(), floats({8}), floats({4}), longs({4}));
  const Plan backward = Plan::backward(halving(), floats({8}), floats({4}), floats({8}));
  const auto overlap = [](const Plan& plan, const Buffers& buffers) {
    return refuses([&] { run(plan, buffers); }, {"overlap"});
  };
  EXPECT_TRUE(overlap(plain, {.input = at, .output = at}));
  EXPECT_TRUE(overlap(plain, {.input = at + 3, .output = at}));
  EXPECT_TRUE(overlap(plain, {.input = at, .output = reinterpret_cast<std::byte*>(at + 8) - 1}));
  EXPECT_TRUE(overlap(indexed, {.input = at, .output = at + 8, .indices = at + 10}));
  EXPECT_TRUE(overlap(indexed, {.input = at, .output = at + 20, .indices = at + 6}));
  EXPECT_TRUE(overlap(backward, {.input = at, .grad_output = at + 8, .grad_input = at}));
  EXPECT_TRUE(overlap(backward, {.input = at, .grad_output = at + 8, .grad_input = at + 11}));
  EXPECT_EQ(memory, before);
}

TEST(Run, AcceptsBuffersThatTouchOrInterleave) {
  std::array<float, 8> memory{1, 7, 5, 3, -1, -1};
  pool_into({memory.data(), {4}}, halving(), {&memory[4], {2}});
  EXPECT_THAT(memory, ElementsAre(1, 7, 5, 3, 7, 5, 0, 0));
  memory = {1, -1, 7, -1, 5, -1, 3, -1};
  pool_into({memory.data(), {4}, {2}}, halving(), {&memory[1], {2}, {4}});
  EXPECT_THAT(memory, ElementsAre(1, 7, 7, -1, 5, 5, 3, -1));
  // The left of each row is pooled into its right.
  memory = {1, 7, -1, -1, 5, 3, -1, -1};
  pool_into({memory.data(), {2, 2}, {4, 1}}, halving(), {&memory[3], {2, 1}, {4, 1}});
  EXPECT_THAT(memory, ElementsAre(1, 7, -1, 7, 5, 3, -1, 5));
}

TEST(Run, AcceptsSourcesThatOverlapEachOther) {
  const std::array<float, 4> cells{1, 7, 5, 3};
  EXPECT_THAT(cells_of(pool_backward({cells.data(), {4}}, {&cells[1], {2}}, halving())),
              ElementsAre(0, 7, 5, 0));
}

TEST(Run, NamesANullBuffer) {
  std::array<float, 16> memory{};
  float* const at = memory.data();
  const Plan indexed = Plan::forward(halving(), floats({4}), floats({2}), longs({2}));
  const Plan backward = Plan::backward(halving(), floats({4}), floats({2}), floats({4}));
  EXPECT_TRUE(refuses([&] { run(indexed, {.output = at, .indices = at + 4}); }, {"input", "null"}));
  EXPECT_TRUE(refuses([&] { run(indexed, {.input = at, .indices = at + 4}); }, {"output", "null"}));
  EXPECT_TRUE(refuses([&] { run(indexed, {.input = at, .output = at + 4}); }, {"indices", "null"}));
  EXPECT_TRUE(refuses([&] { run(backward, {.grad_output = at, .grad_input = at + 4}); },
                      {"input", "null"}));
  EXPECT_TRUE(refuses([&] { run(backward, {.input = at, .grad_input = at + 4}); },
                      {"grad_output", "null"}));
}

TEST(Run, RefusesASavedIndexOutOfRangeAndWritesNothing) {
  const std::vector<float> values(4'000, 1);
  std::vector<float> result(8'000, 9);
  const Buffers arrays{.input = values.data(),
                       .output = result.data(),
                       .grad_output = values.data(),
                       .grad_input = result.data()};
  const Layout full = floats({1'000, 8});
  const Layout half = floats({1'000, 4});
  const Layout saved = longs({1'000, 4});
  for (const Plan& plan : {Plan::backward_from_indices(halving(), saved, half, full),
                           Plan::unpool({1}, half, saved, full)}) {
    for (const int64_t bad :
         {int64_t{8}, int64_t{-2}, (int64_t{1} << 32) + 1, std::numeric_limits<int64_t>::min()}) {
      std::vector<int64_t> indices(4'000, 7);
      indices.back() = bad;
      Buffers buffers = arrays;
      buffers.saved_indices = indices.data();
      EXPECT_TRUE(refuses([&] { run(plan, buffers); }, {"ind", std::to_string(bad).c_str()}));
      ASSERT_EQ(std::ranges::count(result, 9), std::ssize(result));
    }
  }
  const std::array<std::int32_t, 2> indices{0, 4};
  EXPECT_TRUE(refuses(
      [&] {
        max_unpool_backward({values.data(), {4}}, {indices.data(), {2}}, {0});
      },
      {"ind", "4"}));
}

TEST(Functions, ReturnArraysInTheMemoryOrderOfTheirFirstArgument) {
  const Layout full = Layout::channels_last(DType::float32, {2, 3, 4, 6});
  const Spec spec{.kernel = 2};
  Tensor input(full);
  copy(random_tensor(DType::float32, full.shape()), input);
  const auto [values, indices] = pool_with_indices(input, spec, DType::int32);
  const Layout half = Layout::channels_last(DType::float32, {2, 3, 2, 3});
  EXPECT_EQ(values.layout(), half);
  EXPECT_EQ(indices.layout(), Layout::channels_last(DType::int32, half.shape()));
  EXPECT_EQ(pool(input, spec).layout(), half);
  EXPECT_EQ(pool_backward(input, values, spec).layout(), full);
  EXPECT_EQ(pool_backward_from_indices(values, indices, full.shape(), spec).layout(), full);
  EXPECT_EQ(max_unpool(values, indices, {4, 6}).layout(), full);
  EXPECT_EQ(max_unpool_backward(input, indices).layout(), half);
}

TEST(Functions, UnpoolWritesTheLastDuplicateAndItAloneGetsTheGradient) {
  const std::array<float, 4> values{5, 6, 7, 8};
  const std::array<int64_t, 4> saved{2, -1, 0, 2};
  const ConstView indices(saved.data(), {4});
  EXPECT_THAT(cells_of(max_unpool({values.data(), {4}}, indices, {3})), ElementsAre(7, 0, 8));
  EXPECT_THAT(cells_of(max_unpool_backward({values.data(), {3}}, indices, {0})),
              ElementsAre(0, 0, 5, 7));
}

}  // namespace
}  // namespace ndpool::test
