// Work for ThreadSanitizer, on std::thread, as it cannot see how OpenMP synchronises.
// NDPOOL_TEST_SCALE acts as in the engine's tests.
#include <atomic>
#include <deque>
#include <thread>

#include "engine/expect.hpp"
#include "engine/generate.hpp"
#include "engine/given_problems.hpp"
#include "engine/guarded.hpp"
#include "engine/mask_arrays.hpp"
#include "engine/settings.hpp"
#include "ndpool/ndpool.h"
#include "oracle/oracle.hpp"
#include "regions/regions.hpp"

namespace ndpool::test {
namespace {

constexpr int kThreads = 4;

/// Calls `work(i)` on a thread of its own for each i below `count`. They take turns, which the
/// sanitizer does not count as synchronisation. So the accesses on both sides of a border between
/// tasks are close in time, and it still remembers the first when it meets the second.
template <class Work>
void on_threads(int count, Work work) {
  std::atomic<int> turn{0};
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      while (turn.load(std::memory_order_relaxed) != index)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      work(index);
      turn.store(index + 1, std::memory_order_relaxed);
    });
  }
}

/// Sets `is_shared` once a run has used several threads.
Executor thread_per_task(bool& is_shared) {
  const auto parallel_for = [](void* flag, int count, Executor::Task task, void* job) {
    if (count > 1) *static_cast<bool*>(flag) = true;
    on_threads(count, [&](int index) { task(job, index); });
  };
  return {kThreads, parallel_for, &is_shared};
}

/// The arrays of a problem. Their contents matter little, except that indices must be valid.
class Arrays {
 public:
  explicit Arrays(const Problem& problem) : masks_(problem), buffers_(masks_.added_to({})) {
    const Pass pass = problem.pass;
    if (pass == Pass::forward || pass == Pass::indices) {
      buffers_.input = add(problem.full);
      buffers_.output = add(problem.pooled);
      if (pass == Pass::indices) buffers_.indices = add(problem.indices);
    } else if (pass == Pass::unpool) {
      buffers_.input = add(problem.pooled);
      buffers_.output = add(problem.full);
    } else if (pass == Pass::unpool_backward) {
      buffers_.grad_output = add(problem.full);
      buffers_.grad_input = add(problem.pooled);
    } else {
      if (pass == Pass::backward) buffers_.input = add(problem.full);
      buffers_.grad_output = add(problem.pooled);
      buffers_.grad_input = add(problem.grad_input);
    }
    if (pass == Pass::forward || pass == Pass::indices || pass == Pass::backward) return;
    add_saved_indices(problem);
  }

  [[nodiscard]] const Buffers& buffers() const { return buffers_; }

 private:
  void* add(const Layout& layout) {
    return arrays_.emplace_back(layout, Placement{}, std::byte{0x3C}).view().data;
  }

  /// Those of a forward pass, or else all the same, which is outside almost every window.
  void add_saved_indices(const Problem& problem) {
    const Layout& indices = problem.indices;
    void* saved =
        arrays_.emplace_back(indices, Placement{}, problem.valid_index_byte()).view().data;
    buffers_.saved_indices = saved;
    if (problem.seed % 4 == 0 || indices != Layout(indices.dtype(), indices.shape())) return;
    const Layout input(DType::float32, problem.full.shape());
    const Layout output(DType::float32, problem.pooled.shape());
    Spec spec = problem.spec;
    // The problem's own numbers may be too large for float32.
    if (spec.missing) spec.missing = 0;
    spec.fill_value.reset();
    spec.pad_value.reset();
    const Plan plan = Plan::forward(spec, input, output, indices);
    std::vector<std::byte> workspace(plan.workspace_size(1));
    plan.run({.input = add(input), .output = add(output), .indices = saved}, workspace,
             {.threads = 1});
  }

  MaskArrays masks_;
  Buffers buffers_;
  std::deque<GuardedArray> arrays_;
};

/// A problem of any family, with one or two axes stretched until it is worth several threads.
Sketch draw_stretched(Random& random, int number, DType dtype) {
  constexpr int64_t kBytes = 300'000;
  const Family& family = families()[random.bits() % families().size()];
  Sketch sketch = family.draw(random, number, dtype);
  const int last = sketch.shape.size() - 1;
  const std::array axes{random.between(0, last), random.between(0, last)};
  const auto bytes = [&] {
    return oracle::cell_count(sketch.shape) * static_cast<int64_t>(size_of(dtype));
  };
  for (std::size_t step = 0; bytes() > 0 && bytes() < kBytes; ++step) {
    int64_t& length = sketch.shape[static_cast<int>(axes.at(step % 2))];
    length += length / 8 + 1;
  }
  return sketch;
}

// This comes first, so that the threads also race to choose the instruction set.
TEST(Callers, MakePlansAndFailAtOnce) {
  on_threads(kThreads, [](int index) {
    set_num_threads(index + 1);
    const Tensor input = random_tensor(DType::float32, {1, 2, 9, 9});
    EXPECT_EQ(pool(input, {.op = Op::avg, .kernel = 3}).shape(), Shape({1, 2, 3, 3}));
    EXPECT_STREQ(ndpool_last_error(), "");
    EXPECT_EQ(ndpool_set_num_threads(-index), NDPOOL_ERROR_ARGUMENT);
  });
}

class EveryPass : public testing::TestWithParam<Pass> {};

TEST_P(EveryPass, OnePlanServesManyCallers) {
  for (int number = 0; number < scaled(20); ++number) {
    const Problem problem = generate(families()[number % families().size()], GetParam(), 1, number);
    if (problem.full.element_count() > 20'000) continue;
    const Plan plan = problem.plan();
    on_threads(2, [&](int /*index*/) {
      std::vector<std::byte> workspace(plan.workspace_size(1));
      plan.run(Arrays(problem).buffers(), workspace, {.threads = 1});
      EXPECT_FALSE(plan.describe().empty());
    });
  }
}

TEST_P(EveryPass, TasksShareNothingThatTheyWrite) {
  constexpr Family kStretched{"stretched", draw_stretched, 0, 6, 1'500'000};
  const Pass pass = GetParam();
  const int wanted = scaled(pass <= Pass::backward ? 70 : 8);
  int shared = 0;
  for (int number = 0; shared < wanted; ++number) {
    ASSERT_LT(number, 50 * wanted) << "too few problems use several threads";
    const Problem problem = generate(kStretched, pass, 1, number);
    const Plan plan = problem.plan();
    if (plan.describe().find(" 1 tile") != std::string::npos) continue;
    // The sanitizer's report ends the program, so the last line names the problem.
    std::cout << describe(problem) << " [" << plan.describe() << "]\n" << std::flush;
    std::vector<std::byte> workspace(plan.workspace_size(kThreads));
    bool is_shared = false;
    plan.run(Arrays(problem).buffers(), workspace, thread_per_task(is_shared));
    shared += is_shared ? 1 : 0;
  }
}

INSTANTIATE_TEST_SUITE_P(Races, EveryPass, testing::ValuesIn(kPasses),
                         [](const auto& test) { return std::string(name_of(test.param)); });

TEST(Segments, TasksShareNothingThatTheyWrite) {
  constexpr int64_t kLength = 5000;
  std::vector<std::array<int64_t, 2>> rolling;
  for (int64_t start = 0; start < kLength; start += 20)
    rolling.push_back({start, std::min(start + 150, kLength)});
  for (const Op op : {Op::blend, Op::median}) {
    for (const Pass pass : {Pass::forward, Pass::backward}) {
      const Spec spec{.op = op, .output_size = {1}, .axes = {0}, .blend = 0.5};
      const Problem problem =
          with_segments(Problem::dense(pass, spec, DType::float32, {kLength, 20}), rolling);
      const Plan plan = problem.plan();
      std::vector<std::byte> workspace(plan.workspace_size(kThreads));
      bool is_shared = false;
      plan.run(Arrays(problem).buffers(), workspace, thread_per_task(is_shared));
      EXPECT_TRUE(is_shared) << describe(problem);
    }
  }
}

TEST(Rois, TasksShareNothingThatTheyWrite) {
  const Tensor images = random_tensor(DType::float32, {2, 70, 9, 9});
  std::vector<float> corners;
  for (int box = 0; box < 140; ++box)
    corners.insert(corners.end(), {box % 2 == 0 ? 0.0F : 1.0F, 1, 2, 7, 6});
  const ConstView boxes(corners.data(), {140, 5});
  for (const RoiMethod method : {RoiMethod::max, RoiMethod::bilinear_avg}) {
    std::array<bool, 2> is_shared{};
    const Tensor bins = roi_pool(images, {method, 2}, boxes, thread_per_task(is_shared[0]));
    roi_pool_backward(images, bins, {method, 2}, boxes, thread_per_task(is_shared[1]));
    EXPECT_THAT(is_shared, testing::Each(true));
  }
}

TEST(Regions, TasksShareNothingThatTheyWrite) {
  const Shape shape{1, 2, 201, 203};
  const Tensor input = random_tensor(DType::float32, shape);
  for (const Op op : {Op::max, Op::var, Op::median}) {
    const Spec spec{.op = op,
                    .kernel = 3,
                    .stride = 2,
                    .padding = 1,
                    .pad_mode = op == Op::var ? PadMode::none : PadMode::reflect};
    const auto index_type = op == Op::max ? std::optional(DType::int64) : std::nullopt;
    const regions::RegionPooling pooling(spec, DType::float32, shape, index_type);
    Tensor values(DType::float32, spec.output_shape(shape));
    Tensor indices(DType::int64, values.shape());
    bool is_shared = false;
    pooling.pool(input, {{0, 0, 0, 0}, values.shape()}, values, index_type ? View(indices) : View(),
                 thread_per_task(is_shared));
    EXPECT_TRUE(is_shared) << describe(spec);
  }
}

}  // namespace
}  // namespace ndpool::test
