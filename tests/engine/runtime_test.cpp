// Workspaces, threads and the facts of the build.
#if !defined(_WIN32)
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <thread>

#include "engine/expect.hpp"

namespace ndpool::test {
namespace {

/// A problem that is large enough for several threads, and needs a workspace.
class SharedPlan : public testing::Test {
 protected:
  Tensor result_with(std::size_t workspace_size, const Executor& executor) const {
    Tensor output(output_layout);
    std::vector<std::byte> workspace(workspace_size);
    plan.run({.input = input.data(), .output = output.data()}, workspace, executor);
    return output;
  }

  [[nodiscard]] bool is_right(const Tensor& output) const {
    return std::ranges::equal(output.values<float>(), expected.values<float>());
  }

  Spec spec{.op = Op::avg, .kernel = 21, .stride = 1};
  Tensor input = random_tensor(DType::float32, {2, 8, 200, 200});
  Layout output_layout = spec.output_layout(input.layout());
  Plan plan = Plan::forward(spec, input.layout(), output_layout);
  Tensor expected = pool(input, spec, {.threads = 1});
};

TEST_F(SharedPlan, RefusesAWorkspaceThatIsTooSmall) {
  ASSERT_GT(plan.workspace_size(1), 0U);
  EXPECT_TRUE(refuses([&] { result_with(plan.workspace_size(1) / 2, {}); },
                      {"workspace", std::to_string(plan.workspace_size(1)).c_str()}));
}

TEST_F(SharedPlan, RefusesAWorkspaceInsideAnArray) {
  Tensor output(output_layout);
  for (Tensor* array : {&input, &output}) {
    const auto workspace = std::as_writable_bytes(array->values<float>());
    ASSERT_GE(workspace.size(), plan.workspace_size(1));
    EXPECT_TRUE(
        refuses([&] { plan.run({.input = input.data(), .output = output.data()}, workspace); },
                {"workspace", "overlap"}));
  }
}

TEST_F(SharedPlan, UsesFewerThreadsInASmallerWorkspace) {
  EXPECT_TRUE(is_right(result_with(plan.workspace_size(1), {.threads = 8})));
  EXPECT_TRUE(is_right(result_with(plan.workspace_size(3), {.threads = 8})));
}

TEST_F(SharedPlan, HandsItsTasksToTheCallersScheduler) {
  const Executor::ParallelFor one_thread_each = [](void* tasks, int count, Executor::Task task,
                                                   void* job) {
    *static_cast<int*>(tasks) = count;
    std::vector<std::thread> threads;
    threads.reserve(count);
    for (int index = 0; index < count; ++index) threads.emplace_back(task, job, index);
    for (std::thread& thread : threads) thread.join();
  };
  int tasks = 0;
  EXPECT_TRUE(is_right(result_with(plan.workspace_size(4), {4, one_thread_each, &tasks})));
  EXPECT_THAT(tasks, testing::AllOf(testing::Ge(2), testing::Le(4)));
}

TEST_F(SharedPlan, RunsFromManyThreadsAtOnce) {
  std::array<int, 6> right{};
  std::vector<std::thread> threads;
  threads.reserve(right.size());
  for (int& count : right) {
    threads.emplace_back([this, &count] {
      for (const int team : {1, 2, 1, 3}) {
        if (is_right(result_with(plan.workspace_size(team), {.threads = team}))) ++count;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(right, testing::Each(4));
}

#ifdef _OPENMP
// One caller stays away, so a barrier or a loop that bound to the caller's team would show.
TEST_F(SharedPlan, RunsInsideAnOpenMpRegion) {
  int right = 0;
#pragma omp parallel for num_threads(3) schedule(static, 1) reduction(+ : right)
  for (int caller = 0; caller < 3; ++caller) {
    if (caller > 0 && is_right(result_with(plan.workspace_size(4), {.threads = 4}))) ++right;
  }
  EXPECT_EQ(right, 2);
}
#endif

#if !defined(_WIN32)
TEST_F(SharedPlan, RunsInAForkedChild) {
  ASSERT_TRUE(is_right(result_with(plan.workspace_size(2), {.threads = 2})));
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    // The parent's threads are gone, so the fault to catch is a hang.
    alarm(120);
    _exit(get_num_threads() == 1 && is_right(result_with(plan.workspace_size(2), {.threads = 2}))
              ? 0
              : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

#ifdef _OPENMP
TEST_F(SharedPlan, LeavesOpenMpUsableInAForkedChild) {
  ASSERT_TRUE(is_right(result_with(plan.workspace_size(2), {.threads = 2})));
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    alarm(30);
    int threads = 0;
#pragma omp parallel num_threads(2) reduction(+ : threads)
    ++threads;
    _exit(threads == 2 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(is_right(result_with(plan.workspace_size(2), {.threads = 2})));
}
#endif
#endif

TEST_F(SharedPlan, DescribesItselfInOneLine) {
  EXPECT_THAT(plan.describe(), testing::HasSubstr(build_info().isa));
  EXPECT_THAT(plan.describe(), testing::Not(testing::HasSubstr("\n")));
}

TEST(Runtime, KeepsAValidThreadCount) {
  const int original = get_num_threads();
  set_num_threads(3);
  EXPECT_TRUE(refuses([] { set_num_threads(0); }, {"0"}));
  EXPECT_TRUE(refuses([] { set_num_threads(4097); }, {"4097"}));
  EXPECT_EQ(get_num_threads(), 3);
  set_num_threads(original);
}

TEST(Runtime, UsesAnInstructionSetThatItLists) {
  const BuildInfo info = build_info();
  EXPECT_THAT(info.available_isas, testing::Contains(info.isa));
  EXPECT_EQ(info.version.find_first_not_of("0123456789."), std::string::npos);
  EXPECT_EQ(std::ranges::count(info.version, '.'), 2);
}

}  // namespace
}  // namespace ndpool::test
