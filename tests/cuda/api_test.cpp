// What a CUDA plan refuses, reports and asks of the driver. These run on the simulator.
#include <cmath>
#include <cstdlib>

#include "capi/support.hpp"
#include "cuda/device.hpp"
#include "cuda/offered.hpp"
#include "cuda/simulator.hpp"
#include "engine/expect.hpp"
#include "engine/random.hpp"
#include "geometry/plain_windows.hpp"
#include "ops/op_table.hpp"

namespace {
std::size_t allocations = 0;
}

void* operator new(std::size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return operator new(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace ndpool::test {
namespace {

class CudaPlan : public testing::Test {
 protected:
  CudaPlan() { simulator = {}; }

  [[nodiscard]] Plan plan(int device = 0) const {
    return Plan::forward(spec, input, spec.output_layout(input), Device::cuda(device));
  }

  NdpoolSimulator& simulator = *ndpool_simulator();
  // It takes two passes, and so a workspace.
  Spec spec{.kernel = 7, .stride = 1, .padding = 6, .dilation = 2};
  Layout input{DType::float32, {1, 2, 16, 16}};
  DeviceBytes source{4096};
  DeviceBytes result{4096};
  DeviceBytes workspace{4096};
  Buffers buffers{.input = source.data(), .output = result.data()};
};

// A device is opened once, so this comes before any other test that uses cuda:1.
TEST_F(CudaPlan, ReportsADeviceThatCannotStartAndTriesAgain) {
  simulator.init_status = 100;
  EXPECT_TRUE(refuses<DeviceError>([&] { (void)plan(1); }, {"starting", "100", "nvidia-smi"}));
  simulator.init_status = 0;
  simulator.load_status = 209;
  EXPECT_TRUE(refuses<DeviceError>([&] { (void)plan(1); }, {"cuda:1", "209", "ARCHITECTURES"}));
  simulator.load_status = 0;
  EXPECT_EQ(plan(1).describe(), "max: scan_max, scan_max [cuda:1]");
}

TEST_F(CudaPlan, RefusesADeviceThatDoesNotExist) {
  EXPECT_TRUE(refuses<DeviceError>([&] { (void)plan(2); }, {"cuda:2", "sees 2"}));
  EXPECT_TRUE(refuses([&] { (void)plan(-1); }, {"index is -1"}));
  const Device unknown{static_cast<Device::Kind>(7)};
  EXPECT_TRUE(refuses([&] { Plan::forward(spec, input, input, unknown); }, {"kind is 7"}));
}

TEST_F(CudaPlan, RefusesStridesThatSplitAnElement) {
  input = Layout::from_byte_strides(DType::float32, input.shape(), {0, 2000, 66, 4});
  EXPECT_TRUE(refuses([&] { (void)plan(); }, {"input has byte strides", "multiple of 4"}));
}

TEST_F(CudaPlan, RefusesByNameWhatOnlyTheCpuComputes) {
  for (const Op op : kOps) {
    spec.op = op;
    for (const Pass pass : kPasses) {
      if (cuda_offers(spec) || !is_supported(pass, op, input.dtype())) continue;
      const Problem problem = Problem::dense(pass, spec, input.dtype(), input.shape());
      const std::string name = "op is " + std::string(name_of(op));
      EXPECT_TRUE(refuses([&] { (void)problem.plan(Device::cuda()); }, {name.c_str(), "CUDA"}))
          << describe(problem);
    }
  }
}

TEST_F(CudaPlan, RefusesMasksThatTheDeviceCannotRead) {
  spec.op = Op::avg;
  const auto masked = [&](const MaskLayouts& masks) {
    return Plan::forward(spec, input, spec.output_layout(input), Device::cuda(), masks);
  };
  const Layout split = Layout::from_byte_strides(DType::float32, {16}, {6});
  EXPECT_TRUE(refuses([&] { masked({.weights = split}); }, {"weights has byte strides"}));

  const Plan made = masked({Layout(DType::boolean, {16}), Layout(DType::float32, {16})});
  const DeviceBytes mask(128), scratch(made.workspace_size());
  const std::vector<std::byte> host(128);
  const auto run = [&](const void* where, const void* weights) {
    buffers.where = where;
    buffers.weights = weights;
    made.run(buffers, scratch.bytes());
  };
  EXPECT_TRUE(refuses([&] { run(host.data(), mask.data()); }, {"where", "the CPU"}));
  EXPECT_TRUE(refuses([&] { run(mask.data(), host.data()); }, {"weights", "the CPU"}));
  EXPECT_TRUE(refuses([&] { run(mask.data(), mask.data() + 2); }, {"weights", "multiple of 4"}));
  EXPECT_EQ(simulator.launches, 0);
}

TEST_F(CudaPlan, NeedsNoWorkspaceForKeywordsOnSmallWindows) {
  const MaskLayouts masks{.where = Layout(DType::boolean, {512, 512})};
  for (const Op op : kCudaOps) {
    for (const auto& [kernel, stride] : {std::pair{3, 1}, {8, 1}, {2, 2}, {16, 16}}) {
      for (const Order order : kOrders) {
        spec = {.op = op, .kernel = kernel, .stride = stride, .padding = 1, .blend = 0.5};
        spec.missing = -9999;
        spec.pad_mode = PadMode::reflect;
        input = dense_layout(order, DType::float32, {16, 16, 512, 512});
        const Plan made =
            Plan::forward(spec, input, spec.output_layout(input), Device::cuda(), masks);
        EXPECT_EQ(made.workspace_size(), 0U) << describe(spec) << ' ' << made.describe();
      }
    }
  }
}

TEST_F(CudaPlan, NeedsNoWorkspaceToChangeTheResultsType) {
  spec = {.op = Op::avg, .kernel = 3, .stride = 1, .padding = 1};
  for (const DType dtype : kTypes) {
    for (const DType wanted : {DType::float32, DType::float64}) {
      if (dtype == wanted) continue;
      input = Layout(dtype, {16, 16, 512, 512});
      spec.dtype = wanted;
      EXPECT_EQ(plan().workspace_size(), 0U) << name_of(dtype) << ' ' << plan().describe();
    }
  }
  input = Layout(DType::uint8, input.shape());
  spec.dtype = DType::float32;
  EXPECT_THAT(plan().describe(), testing::HasSubstr("spaced_counted_total_uint8"));
}

TEST_F(CudaPlan, BoundsTheWorkspaceOfManyPlanes) {
  spec = {.op = Op::std, .kernel = 31, .stride = 1, .padding = 15};
  spec.missing = -9999;
  for (const Order order : kOrders) {
    input = dense_layout(order, DType::float32, {100, 8, 512, 512});
    for (const Plan& made : {plan(), Plan::backward(spec, input, input, input, Device::cuda())}) {
      EXPECT_LE(made.workspace_size(), 257U << 20) << made.describe();
      EXPECT_THAT(made.describe(), testing::HasSubstr("slabs"));
    }
  }
}

TEST_F(CudaPlan, ChoosesTheDirectKernelForCommonStatistics) {
  input = Layout(DType::float32, {8, 1'024, 1'024});
  for (const auto& [op, kernel] : {std::pair{Op::min, "spaced_counted_max_float32"},
                                   {Op::avg, "spaced_counted_total_float32"},
                                   {Op::std, "spaced_counted_moments_float32"}}) {
    spec = {.op = op, .kernel = {3, 3}, .stride = 1, .padding = 1};
    spec.missing = NAN;
    EXPECT_THAT(plan().describe(), testing::HasSubstr(kernel));
    spec.pad_mode = PadMode::reflect;
    EXPECT_THAT(plan().describe(), testing::HasSubstr(kernel + std::string(", fold_counted")));
  }
}

TEST_F(CudaPlan, SendsSavedIndicesToThePatchKernelsWhateverWasSkipped) {
  spec = {.kernel = 3, .stride = 2, .padding = 1};
  spec.missing = 0;
  const Problem problem = Problem::dense(Pass::backward, spec, DType::float32, {64, 64, 96, 96});
  EXPECT_THAT(problem.plan(Device::cuda()).describe(),
              testing::ContainsRegex("fold_counted_argmax_double, staged_route_k3s2"));
}

TEST_F(CudaPlan, RefusesBadBuffersBeforeAnyLaunch) {
  const auto refuses_run = [&](const Buffers& given, std::span<std::byte> scratch,
                               std::initializer_list<const char*> words) {
    return refuses([&] { plan().run(given, scratch); }, words);
  };
  std::vector<std::byte> host(4096);
  const DeviceBytes other(4096, 0, 1);
  EXPECT_TRUE(refuses_run({host.data(), result.data()}, workspace.bytes(), {"input", "the CPU"}));
  EXPECT_TRUE(refuses_run({source.data(), other.data()}, workspace.bytes(),
                          {"output", "cuda:1", "cuda:0"}));
  EXPECT_TRUE(refuses_run(buffers, host, {"workspace", "the CPU"}));
  EXPECT_TRUE(refuses_run(buffers, workspace.bytes().first(100), {"workspace has 100 bytes"}));
  EXPECT_TRUE(refuses_run({source.data(), result.data() + 2}, workspace.bytes(),
                          {"output", "multiple of 4"}));
  EXPECT_TRUE(refuses_run({source.data(), source.data()}, workspace.bytes(), {"overlaps"}));
  EXPECT_TRUE(refuses_run({source.data()}, workspace.bytes(), {"output is null"}));
  EXPECT_EQ(simulator.launches, 0);
}

TEST_F(CudaPlan, RefusesHostMemoryWhenTheDriverAnswersWithErrors) {
  std::vector<std::byte> host(4096);
  simulator.unknown_address_status = 201;
  // Beside an error, the answer about a capture is unspecified.
  simulator.capture_status = 906;
  simulator.is_capturing = 1;
  EXPECT_TRUE(
      refuses([&] { plan().run(buffers, host); }, {"workspace is in the memory of the CPU"}));
}

TEST_F(CudaPlan, TellsAForkedProcessWhatIsWrong) {
  const Plan made = plan();
  simulator.push_status = 3;
  EXPECT_TRUE(refuses<DeviceError>([&] { made.run(buffers, workspace.bytes()); }, {"forked"}));
  simulator.push_status = 0;
}

TEST_F(CudaPlan, ReportsAFailedLaunch) {
  simulator.launch_status = 400;
  EXPECT_TRUE(refuses<DeviceError>([&] { plan().run(buffers, workspace.bytes()); },
                                   {"launching scan_max", "400", "simulated failure", "stream"}));
}

TEST_F(CudaPlan, RunsOnItsDeviceAndTheCallersStreamWithoutAllocating) {
  const DeviceBytes memory(3 << 12, 0, 1);
  const Plan made = plan(1);
  int stream = 0;
  const std::size_t before = allocations;
  made.run({memory.data(), memory.data() + 4096}, memory.bytes().last(4096),
           {.cuda_stream = &stream});
  EXPECT_EQ(allocations, before);
  EXPECT_EQ(simulator.launches, 2);
  EXPECT_EQ(simulator.last_stream, &stream);
  EXPECT_EQ(simulator.last_device, 1);
}

TEST_F(CudaPlan, TakesItsDeviceAndStreamFromC) {
  const ndpool_plan_options options{sizeof options, NDPOOL_DEVICE_CUDA, 1, nullptr, nullptr};
  ndpool_plan* made = nullptr;
  const CProblem problem(Problem::dense(Pass::forward, spec, input.dtype(), input.shape()));
  ASSERT_EQ(problem.plan(&made, &options), NDPOOL_OK);
  const PlanHandle owner(made, ndpool_plan_destroy);
  const DeviceBytes memory(3 << 12, 0, 1);
  auto arrays = blank<ndpool_buffers>();
  arrays.input = memory.data();
  arrays.output = memory.data() + 4096;
  auto executor = blank<ndpool_executor>();
  executor.cuda_stream = &executor;
  EXPECT_EQ(ndpool_plan_run(made, &arrays, memory.data() + 8192, 4096, &executor), NDPOOL_OK);
  EXPECT_EQ(simulator.last_stream, &executor);
  EXPECT_EQ(simulator.last_device, 1);
}

TEST_F(CudaPlan, TakesKeywordsAndMasksFromC) {
  spec = {.op = Op::avg, .kernel = {3}, .stride = 1, .padding = 1};
  spec.missing = 9;
  spec.pad_mode = PadMode::wrap;
  spec.dtype = DType::float64;
  Problem problem = Problem::dense(Pass::forward, spec, DType::uint32, {4});
  problem.masks = {Layout(DType::boolean, {4}), Layout(DType::uint8, {4})};
  const ndpool_plan_options options{sizeof options, NDPOOL_DEVICE_CUDA, 0, nullptr, nullptr};
  ndpool_plan* made = nullptr;
  ASSERT_EQ(CProblem(problem).plan(&made, &options), NDPOOL_OK);
  const PlanHandle owner(made, ndpool_plan_destroy);

  const std::array<std::uint32_t, 4> cells{4'000'000'000, 9, 5, 8};
  const std::array<std::uint8_t, 8> where_and_weights{1, 1, 0, 1, 3, 1, 1, 1};
  const DeviceBytes masks(sizeof where_and_weights);
  source.write(0, cells.data(), sizeof cells);
  masks.write(0, where_and_weights.data(), sizeof where_and_weights);
  auto arrays = blank<ndpool_buffers>();
  arrays.input = source.data();
  arrays.output = result.data();
  arrays.where = masks.data();
  arrays.weights = masks.data() + 4;
  ASSERT_EQ(ndpool_plan_run(made, &arrays, nullptr, 0, nullptr), NDPOOL_OK);
  std::array<double, 4> means{};
  result.read(0, means.data(), sizeof means);
  EXPECT_THAT(means, testing::ElementsAre(3'000'000'002, 4'000'000'000, 8, 3'000'000'002));
}

TEST_F(CudaPlan, TakesMemoryThatAGraphHasYetToAllocate) {
  simulator.is_capturing = 1;
  std::vector<std::byte> unknown(4096);
  plan().run(buffers, unknown);
  EXPECT_EQ(simulator.launches, 2);
}

// The simulator checks each launch against CUDA's limits even when it does not run it.
TEST_F(CudaPlan, StaysWithinTheLimitsForHugeArrays) {
  simulator.is_capturing = 1;
  const auto far = [&](int64_t number) { return source.data() + (number << 44); };
  for (const Shape& shape : {Shape{1, 1, 90'000, 90'000}, Shape{4'000, 64, 112, 112},
                             Shape{1, 1, 9'000'000'000}, Shape{3, 3'000'000'000, 2}}) {
    for (const int64_t kernel : {2, 15, 1'001, 100'001}) {
      for (const Op op : kCudaOps) {
        spec = {.op = op,
                .kernel = kernel,
                .stride = 1,
                .padding = Padding::Mode::same_upper,
                .blend = 0.5};
        for (const Order order : kOrders) {
          input = dense_layout(order, DType::float16, shape);
          for (const Plan& made :
               {plan(), Plan::backward(spec, input, input, input, Device::cuda())}) {
            simulator.launches = 0;
            made.run({far(1), far(2), nullptr, nullptr, far(3), far(4)},
                     {far(5), made.workspace_size()});
            EXPECT_GT(simulator.launches, 0) << shape << ' ' << describe(spec);
          }
        }
      }
    }
  }
}

// A change to the estimates must not quietly move the common layers to a slower kernel.
TEST_F(CudaPlan, ChoosesThePatchKernelsForCommonLayers) {
  struct Layer {
    Spec spec;
    Shape shape;
    std::string kernel;
  };
  const Layer layers[] = {
      {{.kernel = 2}, {64, 96, 90, 120}, "max_k2s2"},
      {{.op = Op::min, .kernel = 3, .stride = 2, .padding = 1}, {64, 64, 75, 75}, "max_k3s2"},
      {{.op = Op::avg, .kernel = 3, .stride = 1, .padding = 1}, {64, 256, 17, 17}, "total_k3s1"},
      {{.kernel = 3, .stride = 1, .padding = 3, .dilation = 3}, {32, 64, 48, 48}, "max_k3s1"},
      {{.kernel = 5, .stride = 1, .padding = 2}, {64, 128, 40, 40}, "max_k5s1"},
      {{.kernel = 3, .stride = 1, .padding = 1}, {8, 64, 16, 24, 24}, "max_k3s1_3d"},
      {{.op = Op::avg, .kernel = 7, .stride = 1, .padding = 3}, {16, 32, 64, 64}, "total_wide"}};
  for (const Layer& layer : layers) {
    for (const DType dtype : {DType::float32, DType::float16, DType::bfloat16}) {
      for (const Order order : kOrders) {
        spec = layer.spec;
        input = dense_layout(order, dtype, layer.shape);
        const std::string access = order == Order::channels_last ? ": packed_" : ": staged_";
        EXPECT_THAT(plan().describe(),
                    testing::HasSubstr(access + layer.kernel + '_' + std::string(name_of(dtype))));
        EXPECT_EQ(plan().workspace_size(), 0U);
      }
    }
  }
}

TEST_F(CudaPlan, ChoosesThePatchKernelsForIndicesAndGradients) {
  for (const Order order : kOrders) {
    const auto kernels = [&](Pass pass, Op op) {
      const Spec window{.op = op, .kernel = 3, .stride = 2, .padding = 1};
      return Problem::dense(pass, window, DType::float32, {64, 64, 96, 96}, order)
          .plan(Device::cuda())
          .describe();
    };
    EXPECT_THAT(kernels(Pass::indices, Op::max), testing::HasSubstr("argmax_k3s2"));
    EXPECT_THAT(kernels(Pass::backward, Op::min),
                testing::ContainsRegex("argmax_k3s2.*route_k3s2"));
    EXPECT_THAT(kernels(Pass::backward, Op::avg), testing::HasSubstr("total_gradient_k3s2"));
  }
}

TEST_F(CudaPlan, LeavesLayersThatPatchesFitBadlyToTheDirectKernel) {
  // Too few tiles to occupy a device.
  spec = {.kernel = 3, .stride = 1, .padding = 1};
  input = Layout(DType::float32, {1, 64, 14, 14});
  EXPECT_THAT(plan().describe(), testing::HasSubstr("spaced_max_float32"));
  // Far more patches than results.
  spec = {.kernel = 3, .stride = 1, .padding = 20'000, .dilation = 20'000};
  input = Layout::channels_last(DType::float32, {1, 16, 33, 33});
  EXPECT_THAT(plan().describe(), testing::HasSubstr("packed_max_float32"));
}

TEST(Divider, IsExact) {
  Random random(1);
  const auto any = [&] { return static_cast<int64_t>(random.bits() >> random.between(2, 63)); };
  for (int i = 0; i < 20'000; ++i) {
    const int64_t divisor = std::max<int64_t>(any() + random.between(-1, 1), 1);
    const int64_t multiple = any() / divisor * divisor;
    for (const int64_t dividend : {multiple, multiple + divisor - 1, int64_t{INT32_MAX}}) {
      ASSERT_EQ(Divider(divisor).divide(dividend), dividend / divisor)
          << dividend << '/' << divisor;
    }
  }
}

}  // namespace
}  // namespace ndpool::test
