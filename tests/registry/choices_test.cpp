// Pins the kernels that the planner gives the main kinds of layer. A change to the costs that moves
// one of them should be measured with `scripts/bench --alternatives` before it is accepted here.
#include <gtest/gtest.h>

#include "engine/problem.hpp"

namespace ndpool::test {
namespace {

constexpr std::array<std::string_view, 3> kPinnedIsas{"sse2", "avx2", "avx512"};
constexpr Order kFirst = Order::channels_first;
constexpr Order kLast = Order::channels_last;

struct Choice {
  const char* name;
  Pass pass;
  Spec spec;
  DType dtype;
  Shape shape;
  Order order;
  std::array<std::string_view, kPinnedIsas.size()> kernels;
};

std::vector<Choice> choices() {
  return {
      {"stem_first",
       Pass::forward,
       {.op = Op::max, .kernel = {3, 3}, .stride = 2, .padding = 1},
       DType::float32,
       {1, 64, 112, 112},
       kFirst,
       {"rows 3x3", "rows 3x3", "strips 3x3"}},
      {"stem_last",
       Pass::forward,
       {.op = Op::max, .kernel = {3, 3}, .stride = 2, .padding = 1},
       DType::float32,
       {1, 64, 112, 112},
       kLast,
       {"fold 3x3", "fold 3x3", "fold 3x3"}},
      {"halving",
       Pass::forward,
       {.op = Op::avg, .kernel = {2, 2}, .stride = 2},
       DType::float32,
       {1, 64, 224, 224},
       kFirst,
       {"rows 2x2", "rows 2x2", "rows 2x2"}},
      {"narrow_planes",
       Pass::forward,
       {.op = Op::max, .kernel = {3, 3}, .stride = 2},
       DType::float32,
       {16, 256, 13, 13},
       kFirst,
       {"rows 3x3", "strips 3x3", "strips 3x3"}},
      {"same_first",
       Pass::forward,
       {.op = Op::max, .kernel = {3, 3}, .stride = 1, .padding = 1},
       DType::float32,
       {1, 192, 28, 28},
       kFirst,
       {"flat 3x3", "flat 3x3", "strips 3x3"}},
      {"same_last",
       Pass::forward,
       {.op = Op::avg, .kernel = {3, 3}, .stride = 1, .padding = 1},
       DType::float32,
       {1, 64, 56, 56},
       kLast,
       {"carry 3x3", "carry 3x3", "carry 3x3"}},
      {"box_filter",
       Pass::forward,
       {.op = Op::avg, .kernel = {31, 31}, .stride = 1, .padding = 15},
       DType::float32,
       {1, 1, 512, 512},
       kFirst,
       {"scan 31, slide 31", "scan 31, doubling 31", "scan 31, doubling 31"}},
      {"rgb_halving",
       Pass::forward,
       {.op = Op::avg, .kernel = {2, 2}, .stride = 2},
       DType::uint8,
       {1, 3, 1080, 1920},
       kLast,
       {"fold 2x2", "sweep 2x2", "sweep 2x2"}},
      {"global_first",
       Pass::forward,
       {.op = Op::avg, .output_size = 1},
       DType::float32,
       {1, 2048, 7, 7},
       kFirst,
       {"short runs 49", "short runs 49", "short runs 49"}},
      {"global_last",
       Pass::forward,
       {.op = Op::avg, .output_size = 1},
       DType::float32,
       {1, 2048, 7, 7},
       kLast,
       {"long fold 49", "long fold 49", "long fold 49"}},
      {"rolling_mean",
       Pass::forward,
       {.op = Op::avg, .kernel = 1001, .stride = 1},
       DType::float64,
       {1, 1, 1 << 22},
       kFirst,
       {"slide 1001, store", "row scan 1001, store", "row scan 1001, store"}},
      {"rolling_std",
       Pass::forward,
       {.op = Op::std, .kernel = 1001, .stride = 1},
       DType::float64,
       {1, 1, 1 << 22},
       kFirst,
       {"rolling 1001", "rolling 1001", "rolling 1001"}},
      {"indices_first",
       Pass::indices,
       {.op = Op::max, .kernel = {2, 2}, .stride = 2},
       DType::float32,
       {1, 64, 224, 224},
       kFirst,
       {"load, fold 2x2, store", "strips argmax 2x2", "strips argmax 2x2"}},
      {"max_gradient_last",
       Pass::backward_from_indices,
       {.op = Op::max, .kernel = {3, 3}, .stride = 2, .padding = 1},
       DType::float32,
       {1, 64, 112, 112},
       kLast,
       {"gather by carry gradient 2x2", "gather by carry gradient 2x2",
        "gather by carry gradient 2x2"}},
      {"avg_gradient_first",
       Pass::backward,
       {.op = Op::avg, .kernel = {2, 2}, .stride = 2},
       DType::float32,
       {1, 128, 56, 56},
       kFirst,
       {"transposed (disjoint 1), disjoint 1", "strips gradient 1x1", "strips gradient 1x1"}},
      {"avg_gradient_last",
       Pass::backward,
       {.op = Op::avg, .kernel = {2, 2}, .stride = 2},
       DType::float32,
       {1, 128, 56, 56},
       kLast,
       {"disjoint 1x1", "disjoint 1x1", "disjoint 1x1"}},
  };
}

TEST(Registry, TheMainLayersKeepTheirKernels) {
  const std::string isa = build_info().isa;
  const auto column = std::ranges::find(kPinnedIsas, isa) - kPinnedIsas.begin();
  if (column == std::ssize(kPinnedIsas)) GTEST_SKIP() << "No choices were measured on " << isa;
  for (const Choice& choice : choices()) {
    // The oracle would take long to size these layers.
    const Layout input = dense_layout(choice.order, choice.dtype, choice.shape);
    const Layout output = choice.spec.output_layout(input);
    const Layout indices = Layout::like(output, DType::int64, output.shape());
    const std::string plan =
        Problem{choice.pass, choice.spec, input, output, indices, input}.plan().describe();
    const std::size_t begin = plan.find(": ") + 2;
    const std::size_t end = std::min(plan.find(" in "), plan.find(" ["));
    EXPECT_EQ(plan.substr(begin, end - begin), choice.kernels.at(column)) << choice.name;
  }
}

}  // namespace
}  // namespace ndpool::test
