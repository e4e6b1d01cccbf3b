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
  const std::vector<float> row_areas(112, 1.0F);
  const ConstView areas(row_areas.data(), {112, 1});
  const Tensor means = pool(x, global, Executor{}, {.weights = areas});  // (2, 64, 1, 1)
  const std::array<std::int32_t, 3> offsets{0, 10, 112};
  const Spec whole_rows{.op = Op::avg, .output_size = 1, .axes = {3}};
  const Tensor parts =
      segment_pool(x, whole_rows, {.starts = {offsets.data(), {3}}});  // (2, 64, 112, 2)

  const std::array<float, 5> box{1, 16, 16, 200, 120};  // The image's number, x1, y1, x2, y2.
  const RoiSpec align{.method = RoiMethod::bilinear_avg, .output_size = 7, .spatial_scale = 0.25};
  const Tensor bins = roi_pool(x, align, {box.data(), {1, 5}});  // (1, 64, 7, 7)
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
