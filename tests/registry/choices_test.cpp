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
       {"@stem_first.sse2", "@stem_first.avx2", "@stem_first.avx512"}},
      {"stem_last",
       Pass::forward,
       {.op = Op::max, .kernel = {3, 3}, .stride = 2, .padding = 1},
       DType::float32,
       {1, 64, 112, 112},
       kLast,
       {"@stem_last.sse2", "@stem_last.avx2", "@stem_last.avx512"}},
      {"halving",
       Pass::forward,
       {.op = Op::avg, .kernel = {2, 2}, .stride = 2},
       DType::float32,
       {1, 64, 224, 224},
       kFirst,
       {"@halving.sse2", "@halving.avx2", "@halving.avx512"}},
      {"narrow_planes",
       Pass::forward,
       {.op = Op::max, .kernel = {3, 3}, .stride = 2},
       DType::float32,
       {16, 256, 13, 13},
       kFirst,
       {"@narrow_planes.sse2", "@narrow_planes.avx2", "@narrow_planes.avx512"}},
      {"same_first",
       Pass::forward,
       {.op = Op::max, .kernel = {3, 3}, .stride = 1, .padding = 1},
       DType::float32,
       {1, 192, 28, 28},
       kFirst,
       {"@same_first.sse2", "@same_first.avx2", "@same_first.avx512"}},
      {"same_last",
       Pass::forward,
       {.op = Op::avg, .kernel = {3, 3}, .stride = 1, .padding = 1},
       DType::float32,
       {1, 64, 56, 56},
       kLast,
       {"@same_last.sse2", "@same_last.avx2", "@same_last.avx512"}},
      {"box_filter",
       Pass::forward,
       {.op = Op::avg, .kernel = {31, 31}, .stride = 1, .padding = 15},
       DType::float32,
       {1, 1, 512, 512},
       kFirst,
       {"@box_filter.sse2", "@box_filter.avx2", "@box_filter.avx512"}},
      {"rgb_halving",
       Pass::forward,
       {.op = Op::avg, .kernel = {2, 2}, .stride = 2},
       DType::uint8,
       {1, 3, 1080, 1920},
       kLast,
       {"@rgb_halving.sse2", "@rgb_halving.avx2", "@rgb_halving.avx512"}},
      {"global_first",
       Pass::forward,
       {.op = Op::avg, .output_size = 1},
       DType::float32,
       {1, 2048, 7, 7},
       kFirst,
       {"@global_first.sse2", "@global_first.avx2", "@global_first.avx512"}},
      {"global_last",
       Pass::forward,
       {.op = Op::avg, .output_size = 1},
       DType::float32,
       {1, 2048, 7, 7},
       kLast,
       {"@global_last.sse2", "@global_last.avx2", "@global_last.avx512"}},
      {"rolling_mean",
       Pass::forward,
       {.op = Op::avg, .kernel = 1001, .stride = 1},
       DType::float64,
       {1, 1, 1 << 22},
       kFirst,
       {"@rolling_mean.sse2", "@rolling_mean.avx2", "@rolling_mean.avx512"}},
      {"rolling_std",
       Pass::forward,
       {.op = Op::std, .kernel = 1001, .stride = 1},
       DType::float64,
       {1, 1, 1 << 22},
       kFirst,
       {"@rolling_std.sse2", "@rolling_std.avx2", "@rolling_std.avx512"}},
      {"indices_first",
       Pass::indices,
       {.op = Op::max, .kernel = {2, 2}, .stride = 2},
       DType::float32,
       {1, 64, 224, 224},
       kFirst,
       {"@indices_first.sse2", "@indices_first.avx2", "@indices_first.avx512"}},
      {"max_gradient_last",
       Pass::backward_from_indices,
       {.op = Op::max, .kernel = {3, 3}, .stride = 2, .padding = 1},
       DType::float32,
       {1, 64, 112, 112},
       kLast,
       {"@max_gradient_last.sse2", "@max_gradient_last.avx2", "@max_gradient_last.avx512"}},
      {"avg_gradient_first",
       Pass::backward,
       {.op = Op::avg, .kernel = {2, 2}, .stride = 2},
       DType::float32,
       {1, 128, 56, 56},
       kFirst,
       {"@avg_gradient_first.sse2", "@avg_gradient_first.avx2", "@avg_gradient_first.avx512"}},
      {"avg_gradient_last",
       Pass::backward,
       {.op = Op::avg, .kernel = {2, 2}, .stride = 2},
       DType::float32,
       {1, 128, 56, 56},
       kLast,
       {"@avg_gradient_last.sse2", "@avg_gradient_last.avx2", "@avg_gradient_last.avx512"}},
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
