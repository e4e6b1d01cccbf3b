// A program of its own, because it replaces malloc. That sees the C++ and OpenMP runtimes too.
#include <gtest/gtest.h>

#include <atomic>
#include <cerrno>
#include <climits>

#include "capi/support.hpp"
#include "ndpool/burn_ir.hpp"
#include "ndpool/symbolic.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_memalign(std::size_t alignment, std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* memory, std::size_t size);
void __libc_free(void* memory);
}

namespace {

std::atomic<long> requests;
std::atomic<long> live_blocks;
/// Requests with numbers in this range fail.
std::atomic<long> first_failure{LONG_MAX};
std::atomic<long> last_failure{LONG_MAX};

bool grants_request() {
  const long number = requests++;
  if (number >= first_failure && number <= last_failure) return false;
  ++live_blocks;
  return true;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {
void* memalign(std::size_t alignment, std::size_t size) noexcept {
  return grants_request() ? __libc_memalign(alignment, size) : nullptr;
}
void* malloc(std::size_t size) noexcept { return memalign(1, size); }
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return memalign(alignment, size);
}
int posix_memalign(void** memory, std::size_t alignment, std::size_t size) noexcept {
  *memory = memalign(alignment, size);
  return *memory == nullptr ? ENOMEM : 0;
}
void* calloc(std::size_t count, std::size_t size) noexcept {
  return grants_request() ? __libc_calloc(count, size) : nullptr;
}
void* realloc(void* memory, std::size_t size) noexcept {
  if (!grants_request()) return nullptr;
  if (memory != nullptr) --live_blocks;
  return __libc_realloc(memory, size);
}
void free(void* memory) noexcept {
  if (memory != nullptr) --live_blocks;
  __libc_free(memory);
}
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)

namespace ndpool::test {
namespace {

const Family kAnything{"anything", draw_anything, 8, 2, 20'000};

long requests_in_run(const Problem& problem, const ndpool_executor& executor) {
  const PlanHandle plan = CProblem(problem).plan();
  const Arrays arrays(problem);
  const ndpool_buffers buffers = arrays.c_buffers();
  std::size_t bytes = 0;
  EXPECT_EQ(ndpool_plan_workspace_size(plan.get(), executor.threads, &bytes), NDPOOL_OK);
  std::vector<std::byte> workspace(bytes);
  const long before = requests;
  const ndpool_status status =
      ndpool_plan_run(plan.get(), &buffers, workspace.data(), bytes, &executor);
  const long made = requests - before;
  EXPECT_EQ(status, NDPOOL_OK) << ndpool_last_error();
  return made;
}

TEST(CMemory, ARunAllocatesNothing) {
  int tasks = 0;
  for (const Family& family : families()) {
    for (const Pass pass : kPasses) {
      for (int number = 0; number < 4; ++number) {
        const Problem problem = generate_for_c(family, pass, 2, number);
        ASSERT_EQ(requests_in_run(problem, counting_executor(1 + number, &tasks)), 0)
            << describe(problem);
      }
    }
  }
  EXPECT_GT(tasks, 0);
}

TEST(CMemory, NorDoesOpenMpOnceItHasItsThreads) {
  auto executor = blank<ndpool_executor>();
  executor.threads = 2;
  for (const Pass pass : kPasses) {
    const Problem problem = Problem::dense(pass, {.kernel = 2}, DType::float32, {2, 16, 100, 100});
    if (pass == kPasses[0]) requests_in_run(problem, executor);
    EXPECT_EQ(requests_in_run(problem, executor), 0) << name_of(pass);
  }
}

/// Fails each of the allocations of `call` in turn: alone, and then with all that follow. `call`
/// frees what it makes, and gives `outcome` when it has memory.
template <class Call>
void expect_to_survive_failed_allocations(Call call, ndpool_status outcome = NDPOOL_OK) {
  ASSERT_EQ(call(), outcome) << ndpool_last_error();  // The first may set up statics.
  const long before = requests;
  call();
  const long needed = requests - before;
  long refusals = 0;
  for (long number = 0; number < needed; ++number) {
    for (const long run_length : {0L, 1L << 30}) {
      const long blocks = live_blocks;
      first_failure = requests + number;
      last_failure = first_failure + run_length;
      const ndpool_status status = call();
      first_failure = LONG_MAX;
      ASSERT_EQ(live_blocks, blocks) << "a leak after failing allocation " << number;
      if (status == outcome) continue;  // Sorting, for one, can do without.
      ASSERT_EQ(status, NDPOOL_ERROR_MEMORY) << ndpool_last_error();
      ++refusals;
    }
  }
  EXPECT_GT(refusals, 0);
}

TEST(CMemory, PlanningSurvivesAnyFailedAllocation) {
  for (const Pass pass : kPasses) {
    for (int number = 0; number < kAnything.count; ++number) {
      const Problem problem = generate_for_c(kAnything, pass, 3, number);
      SCOPED_TRACE(describe(problem));
      const CProblem arguments(problem);
      expect_to_survive_failed_allocations([&] {
        ndpool_plan* plan = nullptr;
        const ndpool_status status = arguments.plan(&plan);
        ndpool_plan_destroy(plan);
        return status;
      });
    }
  }
}

TEST(CMemory, SoDoesARefusal) {
  expect_to_survive_failed_allocations(
      [] {
        const ndpool_status status = ndpool_set_num_threads(-1);
        EXPECT_STREQ(ndpool_last_error(),
                     status == NDPOOL_ERROR_MEMORY
                         ? "out of memory"
                         : "the thread count is -1; give a count from 1 to 4096");
        return status;
      },
      NDPOOL_ERROR_ARGUMENT);
}

/// For C++ calls. `is_right` may throw only `std::bad_alloc`, and then `is_intact` must hold.
template <class IsRight, class IsIntact = bool (*)()>
void expect_right_or_bad_alloc(
    IsRight is_right, IsIntact is_intact = [] { return true; }) {
  expect_to_survive_failed_allocations([&] {
    try {
      return is_right() ? NDPOOL_OK : NDPOOL_ERROR_OTHER;
    } catch (const std::bad_alloc&) {
      first_failure = LONG_MAX;
      return is_intact() ? NDPOOL_ERROR_MEMORY : NDPOOL_ERROR_OTHER;
    }
  });
}

constexpr std::array<float, 4> kCells{1, 7, 5, 3};

bool holds(const Tensor& tensor, std::initializer_list<float> cells) {
  return std::ranges::equal(tensor.values<float>(), cells);
}

TEST(Memory, OneCallFunctionsSurviveAnyFailedAllocation) {
  const ConstView x(kCells.data(), {4});
  const Spec spec{.kernel = {2}};
  const ValuesAndIndices y = pool_with_indices(x, spec);
  expect_right_or_bad_alloc([&] {
    return holds(pool(x, spec), {7, 5}) && holds(pool_with_indices(x, spec).values, {7, 5}) &&
           holds(pool_backward(x, y.values, spec), {0, 7, 5, 0}) &&
           holds(pool_backward_from_indices(y.values, y.indices, {4}, spec), {0, 7, 5, 0}) &&
           holds(max_unpool(y.values, y.indices, {4}), {0, 7, 5, 0}) &&
           holds(max_unpool_backward(x, y.indices, {0}), {7, 5});
  });
}

// Text that was cut short would be a wrong name or a wrong size, rather than an error.
TEST(Memory, SoDoDialectsAndSymbolicSizes) {
  expect_right_or_bad_alloc([] {
    const Spec spec = Spec::from_dialect("burn", "MaxPool1dWithIndicesOpIr", {{"kernel_size", 2}});
    return symbolic_output_shape(spec, {1, 1, "frames_in_the_clip"})[2].to_string() ==
           "frames_in_the_clip/2";
  });
}

TEST(Memory, ABurnRunThatFailsChangesNoResult) {
  std::uint64_t last_id = 0;
  const auto new_id = [&] { return burn::TensorId{++last_id}; };
  const burn::TensorIr x{{0}, {1, 1, 4}};
  const std::vector<burn::OperationIr> ops{burn::AdaptiveAvgPool1dOpIr::create(x, 1, new_id),
                                           burn::AdaptiveAvgPool1dOpIr::create(x, 2, new_id)};
  burn::Runner runner;
  const auto start_again = [&] {
    first_failure = LONG_MAX;
    runner = {};
    runner.bind(x.id, ConstView(kCells.data(), x.shape, {0, 0, 0}));
    runner.run(std::span(ops).first(1));
    runner.bind(x.id, ConstView(kCells.data(), x.shape));
    return true;
  };
  start_again();
  expect_right_or_bad_alloc(
      [&] {
        runner.run(ops);
        return holds(runner.result({1}), {4}) && start_again();
      },
      [&] { return holds(runner.result({1}), {1}) && start_again(); });
}

class CStreamMemory : public testing::Test {
 protected:
  ndpool_status create(ndpool_stream** stream) {
    return ndpool_stream_create(&spec, &layout, 0, nullptr, stream);
  }
  ndpool_status push(ndpool_stream* stream) {
    return ndpool_stream_push(stream, x.data(), &layout, y.data(), &layout, nullptr, nullptr,
                              &count);
  }
  ndpool_status flush(ndpool_stream* stream) {
    return ndpool_stream_flush(stream, y.data(), &layout, nullptr, nullptr, &count);
  }

  ndpool_spec spec = to_c(Spec{.kernel = 21, .stride = 1, .padding = 10, .axes = {0}}, 2);
  ndpool_layout layout = to_c(Layout(DType::float32, {50, 2}));
  std::vector<float> x = std::vector<float>(100, 7);
  std::vector<float> y = std::vector<float>(100);
  int64_t count = 0;
};

TEST_F(CStreamMemory, APushAllocatesNothing) {
  ndpool_stream* stream = nullptr;
  ASSERT_EQ(create(&stream), NDPOOL_OK);
  const StreamHandle owner(stream, ndpool_stream_destroy);
  const long before = requests;
  for (int i = 0; i < 20; ++i) ASSERT_EQ(push(stream), NDPOOL_OK);
  ASSERT_EQ(ndpool_stream_reset(stream), NDPOOL_OK);
  EXPECT_EQ(requests, before);
}

TEST_F(CStreamMemory, CreationSurvivesAnyFailedAllocation) {
  expect_to_survive_failed_allocations([&] {
    ndpool_stream* stream = nullptr;
    const ndpool_status status = create(&stream);
    ndpool_stream_destroy(stream);
    return status;
  });
}

TEST_F(CStreamMemory, APushThatFailsToGrowCanBeRepeated) {
  spec = to_c(Spec{.op = Op::sum,
                   .kernel = 1'000'000'000,
                   .stride = 1,
                   .padding = Padding::Mode::causal,
                   .axes = {0}},
              2);
  expect_to_survive_failed_allocations([&] {
    ndpool_stream* stream = nullptr;
    ndpool_status status = create(&stream);
    if (status != NDPOOL_OK) return status;
    const StreamHandle owner(stream, ndpool_stream_destroy);
    push(stream);
    status = push(stream);
    first_failure = LONG_MAX;
    if (status != NDPOOL_OK) {
      EXPECT_EQ(y[99], 7 * 50);
      EXPECT_EQ(push(stream), NDPOOL_OK);
    }
    EXPECT_EQ(y[99], 7 * 100);
    return status;
  });
}

TEST_F(CStreamMemory, AFlushThatFailsCanBeRepeated) {
  ndpool_stream* stream = nullptr;
  ASSERT_EQ(create(&stream), NDPOOL_OK);
  const StreamHandle owner(stream, ndpool_stream_destroy);
  expect_to_survive_failed_allocations([&] {
    ndpool_stream_reset(stream);
    push(stream);
    std::fill(y.begin(), y.end(), 0);
    const ndpool_status status = flush(stream);
    first_failure = LONG_MAX;
    if (status != NDPOOL_OK) {
      EXPECT_EQ(y[0], 0);
      EXPECT_EQ(flush(stream), NDPOOL_OK);
    }
    EXPECT_EQ(count, 10);
    EXPECT_EQ(y[19], 7);
    return status;
  });
}

}  // namespace
}  // namespace ndpool::test
