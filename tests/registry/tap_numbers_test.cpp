// The plans that save and read tap numbers, on the engine's random problems with indices.
#include <gtest/gtest.h>

#include "engine/generate.hpp"
#include "engine/guarded.hpp"
#include "engine/mask_arrays.hpp"
#include "engine/settings.hpp"
#include "oracle/oracle.hpp"
#include "oracle/windows.hpp"
#include "plan/tap_number_plans.hpp"

namespace ndpool::test {
namespace {

void run_guarded(const Plan& plan, const Buffers& buffers, int threads) {
  GuardedBytes workspace(plan.workspace_size(threads), {}, std::byte{0x7F});
  plan.run(buffers, workspace.bytes(), {.threads = threads});
}

/// An array of bytes with the strides, counted in elements, of `model`.
Layout bytes_like(const Layout& model) {
  Dims strides;
  for (const int64_t stride : model.byte_strides())
    strides.push_back(stride / static_cast<int64_t>(size_of(model.dtype())));
  const bool is_aligned = Layout(model.dtype(), model.shape(), strides) == model;
  return is_aligned ? Layout(DType::uint8, model.shape(), strides)
                    : Layout::like(model, DType::uint8, model.shape());
}

std::string fault_with_tap_numbers(const Problem& problem, Random& random) {
  const Spec& spec = problem.spec;
  const Shape& shape = problem.full.shape();
  const int threads = random.pick({1, 3});
  const auto array = [&](const Layout& layout) {
    return GuardedArray(layout, {.at_end = !random.one_in(3)}, std::byte{0xA5});
  };
  const MaskArrays masks(problem);
  const GuardedArray input = array(problem.full);
  const GuardedArray output = array(problem.pooled);
  const GuardedArray numbers = array(bytes_like(problem.indices));
  oracle::write(problem.make_input(random), input.view());
  const oracle::Values cells = oracle::read(input.view());
  run_guarded(TapNumberPlans::forward(spec, problem.full, problem.pooled, numbers.view().layout,
                                      problem.masks),
              masks.added_to({.input = input.view().data,
                              .output = output.view().data,
                              .indices = numbers.view().data}),
              threads);
  std::string fault =
      oracle::difference(oracle::forward(spec, cells, masks.values()), oracle::read(output.view()));
  if (!fault.empty()) return "output " + fault;

  const GuardedArray indices = array(problem.indices);
  run_guarded(TapNumberPlans::indices(spec, shape, numbers.view().layout, problem.indices),
              {.indices = indices.view().data, .saved_indices = numbers.view().data}, threads);
  const oracle::Values expected =
      oracle::indices(spec, cells, problem.indices.dtype(), masks.values());
  fault = oracle::difference(oracle::Expected::exactly(expected), oracle::read(indices.view()));
  if (!fault.empty()) return "indices " + fault;

  const DType dtype = problem.full.dtype();
  if (!is_supported(Pass::backward, spec.op, dtype)) return "";
  // The gradients' axes may lie in another order than those of the forward pass, and merge
  // otherwise.
  const auto either = [&](const Layout& model) {
    return random.one_in(4) ? Layout(dtype, model.shape())
                            : Layout::like(model, dtype, model.shape());
  };
  const GuardedArray grad_output =
      array(random.one_in(2) ? problem.pooled : either(problem.pooled));
  const GuardedArray grad_input = array(either(problem.full));
  oracle::write(make_values(Data::uniform, dtype, problem.pooled.shape(), random),
                grad_output.view());
  run_guarded(TapNumberPlans::backward(spec, numbers.view().layout, grad_output.view().layout,
                                       grad_input.view().layout),
              {.saved_indices = numbers.view().data,
               .grad_output = grad_output.view().data,
               .grad_input = grad_input.view().data},
              threads);
  fault = oracle::difference(
      oracle::backward_from_indices(oracle::pooled_axes(spec, shape.size()), expected,
                                    oracle::read(grad_output.view()), shape),
      oracle::read(grad_input.view()));
  return fault.empty() ? "" : "grad_input " + fault;
}

bool has_few_taps(const Problem& problem) {
  const Shape& shape = problem.full.shape();
  return most_taps(problem.spec, {shape.begin(), shape.end()}) <= kMostNumberedTaps;
}

TEST(TapNumbers, StandForTheOraclesIndicesAndGiveItsGradient) {
  int checked = 0;
  for (const Family& family : families()) {
    for (int number = 0; number < scaled(family.count * 0.2); ++number) {
      Problem problem = generate(family, Pass::indices, seed(), number);
      problem.spec.index_base = IndexBase::plane;
      if (!has_few_taps(problem)) continue;
      Random random(problem.seed);
      ASSERT_EQ(fault_with_tap_numbers(problem, random), "") << describe(problem);
      ++checked;
    }
  }
  EXPECT_GT(checked, scaled(500));
}

TEST(TapNumbers, ReachTheLargestWindowsAndPlanesOfManyTiles) {
  const std::pair<Spec, Shape> layers[]{
      {{.kernel = {15, 17}, .stride = 3, .padding = 7}, {1, 3, 40, 50}},
      {{.kernel = 255, .stride = 1}, {2, 17, 300}},
      {{.kernel = 2, .stride = 1, .axes = {0, 1, 2, 3, 4, 5, 6}}, {3, 3, 2, 3, 2, 3, 3}},
      {{.kernel = 3, .stride = 2, .padding = 1}, {1, 2, 300, 301}},
      {{.kernel = 3, .stride = 1, .padding = 1}, {1, 70, 40, 41}},
      {{.kernel = 3, .stride = 1, .padding = 1}, {1, 20, 1500}},
      {{.kernel = 3, .stride = 1, .padding = 2, .pad_mode = PadMode::wrap}, {1, 2, 150, 151}},
  };
  Random random(seed());
  for (const auto& [spec, shape] : layers) {
    for (const Order order : kOrders) {
      const Problem problem = Problem::dense(Pass::indices, spec, DType::float32, shape, order);
      EXPECT_EQ(fault_with_tap_numbers(problem, random), "") << describe(problem);
    }
  }
}

TEST(TapNumbers, AreGatheredAcrossChannelsInEveryTypeThatHasTheKernel) {
  Random random(seed());
  for (const DType dtype : {DType::float32, DType::float16, DType::bfloat16}) {
    for (const int64_t channels : {16, 37, 64, 131}) {
      const Problem problem = Problem::dense(
          Pass::indices, {.kernel = 3, .stride = 2, .padding = 1, .dilation = {1, 2}}, dtype,
          {2, channels, 9, 11}, Order::channels_last);
      const Layout numbers = bytes_like(problem.indices);
      EXPECT_NE(TapNumberPlans::backward(problem.spec, numbers, problem.pooled, problem.full)
                    .describe()
                    .find("gather by tap numbers"),
                std::string::npos);
      EXPECT_EQ(fault_with_tap_numbers(problem, random), "") << describe(problem);
    }
  }
}

TEST(TapNumbers, AreRefusedForLargerWindows) {
  const Layout input(DType::float32, {1, 1, 16, 16});
  EXPECT_THROW(TapNumberPlans::forward({.kernel = 16}, input, {DType::float32, {1, 1, 1, 1}},
                                       {DType::uint8, {1, 1, 1, 1}}),
               Error);
}

}  // namespace
}  // namespace ndpool::test
