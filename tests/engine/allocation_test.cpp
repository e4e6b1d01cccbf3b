// A program of its own, because it replaces the global allocator.
#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <cstdlib>
#include <new>

#include "engine/generate.hpp"
#include "engine/given_problems.hpp"
#include "engine/guarded.hpp"
#include "engine/mask_arrays.hpp"

namespace {

std::atomic<long> allocations;

void* allocate(std::size_t size, std::size_t alignment) {
  ++allocations;
  void* memory = nullptr;
  if (posix_memalign(&memory, std::max(alignment, sizeof(void*)), size + 1) != 0) std::abort();
  return memory;
}

}  // namespace

// The other forms call these. A sanitizer's do not, so one that plain `delete` frees is here too.
void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  return allocate(size, alignof(std::max_align_t));
}
void* operator new(std::size_t size) { return allocate(size, alignof(std::max_align_t)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return allocate(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }

namespace ndpool::test {
namespace {

long allocations_in_run(const Problem& problem, int threads) {
  const GuardedArray full(problem.full, {}, std::byte{0});
  const GuardedArray pooled(problem.pooled, {}, std::byte{0});
  const GuardedArray indices(problem.indices, {}, problem.valid_index_byte());
  const GuardedArray grad_input(problem.grad_input, {}, std::byte{0});
  const bool unpools = problem.pass == Pass::unpool || problem.pass == Pass::unpool_backward;
  void* input = (unpools ? pooled : full).view().data;
  void* output = (unpools ? full : pooled).view().data;
  const Buffers buffers{.input = input,
                        .output = output,
                        .indices = indices.view().data,
                        .saved_indices = indices.view().data,
                        .grad_output = output,
                        .grad_input = unpools ? input : grad_input.view().data};
  const MaskArrays masks(problem);
  const Plan plan = problem.plan();
  std::vector<std::byte> workspace(plan.workspace_size(threads));
  const long before = allocations;
  plan.run(masks.added_to(buffers), workspace, {.threads = threads});
  return allocations - before;
}

/// The run that first needs a thread starts it, and that allocates.
class StartedThreads : public testing::Environment {
  void SetUp() override {
    const std::vector<float> zeros(1 << 24);
    std::ignore = pool({zeros.data(), {256, 256, 256}}, {.kernel = {2, 2}},
                       {.threads = std::max(get_num_threads(), 2)});
  }
};
[[maybe_unused]] const auto* const kStarted = testing::AddGlobalTestEnvironment(new StartedThreads);

TEST(Allocation, IsCountedInsideTheLibrary) {
  const long before = allocations;
  const Tensor tensor(DType::float32, {3});
  EXPECT_GT(allocations, before);
}

TEST(Allocation, NeverHappensInARun) {
  for (const Family& family : families()) {
    for (const Pass pass : kPasses) {
      for (int number = 0; number < 2 + family.count / 50; ++number) {
        const Problem problem = generate(family, pass, 1, number);
        ASSERT_EQ(allocations_in_run(problem, 1 + number % 2), 0) << describe(problem);
      }
    }
  }
}

TEST(Allocation, NeverHappensInARunOverSegments) {
  Random random(1);
  for (int number = 0; number < 200; ++number) {
    if (const auto problem = draw_segment_problem(kPasses[number % 3], random)) {
      ASSERT_EQ(allocations_in_run(*problem, 1 + number % 2), 0) << describe(*problem);
    }
  }
}

TEST(Allocation, NeverHappensInARunOverImages) {
  const Layout images(DType::float32, {1, 8, 6, 6});
  const Layout bins(DType::float32, {1, 8, 2, 2});
  const Layout boxes(DType::float32, {1, 5});
  const std::vector<float> zeros(images.element_count());
  std::vector<float> result(zeros.size());
  const RoiSpec max{.output_size = 2};
  for (const Plan& plan :
       {Plan::rois(max, images, boxes, bins), Plan::rois_backward(max, images, boxes, bins, images),
        Plan::fractional_max(2, images, {DType::float32, {1, 8, 2}}, bins)}) {
    std::vector<std::byte> workspace(plan.workspace_size());
    const long before = allocations;
    plan.run({.input = zeros.data(),
              .output = result.data(),
              .grad_output = zeros.data(),
              .grad_input = result.data(),
              .boxes = zeros.data(),
              .samples = zeros.data()},
             workspace);
    EXPECT_EQ(allocations, before) << plan.describe();
  }
}

TEST(Allocation, NeverHappensInAPush) {
  constexpr std::array kColumns{true, false, true};
  const Tensor zeros = Tensor::copy_of({std::vector<float>(9000).data(), {3000, 3}});
  for (const Op op : kOps) {
    for (const int64_t kernel : {1, 2, 3, 4, 5, 500, 501, 502}) {
      Spec spec{.op = op, .kernel = kernel, .stride = 1, .axes = {0}, .blend = 0.5};
      if (op == Op::sum || op == Op::std) spec.dtype = DType::float64;
      if (kernel == 4 || kernel == 501) spec.missing = NAN;
      const auto index_type = op == Op::min ? std::optional(DType::int64) : std::nullopt;
      if (kernel == 5 || kernel == 502) {
        spec.padding = kernel / 2;
        spec.pad_mode = kernel == 5 ? PadMode::constant : PadMode::reflect;
      }
      Masks masks;
      if (kernel == 2 || kernel == 502) masks.where = ConstView(kColumns.data(), {3});
      if (masks.where && op == Op::avg) masks.weights = masks.where;
      const MaskTypes types{masks.where.has_value(),
                            masks.weights ? std::optional(DType::boolean) : std::nullopt};
      Stream stream(spec, zeros.layout(), 0, {.index_type = index_type, .masks = types});
      Tensor values(stream.output_layout(stream.max_outputs(3000)));
      Tensor indices(DType::int64, values.shape());
      const long before = allocations;
      for (const int64_t frames : {0, 1, 3000, 1, 1, 7, 3000, 600, 1}) {
        stream.push({zeros.values<float>().data(), {frames, 3}}, values,
                    index_type ? View(indices) : View(), masks);
      }
      stream.reset();
      ASSERT_EQ(allocations, before) << describe(spec);
    }
  }
}

}  // namespace
}  // namespace ndpool::test
