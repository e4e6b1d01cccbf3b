#undef NDEBUG

#include <ndpool/ndpool.hpp>
#include <thread>
#include <vector>

int main(void) {
  using namespace ndpool;
  const std::vector<float> pixels(2 * 64 * 112 * 112);
  const ConstView x(pixels.data(), {2, 64, 112, 112});
  Tensor y = pool(x, {.op = Op::max, .kernel = 3, .stride = 2, .padding = 1});  // (2, 64, 56, 56)
  Spec stem{
      .op = Op::max, .kernel = 3, .stride = 2, .padding = 1};  // every axis after the first two
  Spec nhwc{.op = Op::avg, .kernel = {2, 2}, .axes = {1, 2}};
  Spec same{.op = Op::avg,
            .kernel = {5},
            .stride = 1,  // the last axis
            .padding = Padding::Mode::same_upper,
            .divisor = Divisor::input};
  Spec uneven{.kernel = {3, 3}, .padding = Padding::sides({0, 1}, {2, 1})};
  Spec global{.op = Op::avg, .output_size = 1};
  const Plan plan = Plan::forward(stem, x.layout, y.layout());
  std::vector<std::byte> workspace(plan.workspace_size());
  plan.run({.input = x.data, .output = y.data()}, workspace);
  const Executor executor{
      .threads = 8,
      .parallel_for = [](void* /*context*/, int count, Executor::Task task, void* job) {
        std::vector<std::jthread> threads;  // A real host would hand the tasks to its pool.
        for (int i = 0; i < count; ++i) threads.emplace_back(task, job, i);
      }};
  workspace.resize(plan.workspace_size(executor.threads));
  plan.run({.input = x.data, .output = y.data()}, workspace, executor);
  return 0;
}
