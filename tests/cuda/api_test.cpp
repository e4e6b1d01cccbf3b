// What a CUDA plan refuses, reports and asks of the driver. These run on the simulator.
#include <cstdlib>

#include "capi/support.hpp"
#include "cuda/device.hpp"
#include "cuda/offered.hpp"
#include "cuda/simulator.hpp"
#include "engine/expect.hpp"
#include "engine/random.hpp"
#include "geometry/plain_windows.hpp"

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
  MaskLayouts masks;
  const auto expect_refusal = [&](DType dtype, const char* name) {
    for (const Pass pass : kPasses) {
      if (!is_supported(pass, spec.op, dtype, spec.dtype)) continue;
      Problem problem = Problem::dense(pass, spec, dtype, input.shape());
      problem.masks = masks;
      EXPECT_TRUE(refuses([&] { (void)problem.plan(Device::cuda()); }, {name, "CUDA"}))
          << describe(problem);
    }
  };
  expect_refusal(DType::uint32, "uint32");
  expect_refusal(DType::uint64, "uint64");
  spec.op = Op::var;
  expect_refusal(DType::float32, "var");
  spec.op = Op::std;
  expect_refusal(DType::float32, "std");
  spec.op = Op::quantile;
  expect_refusal(DType::float32, "quantile");
  spec.op = Op::median;
  expect_refusal(DType::float32, "median");
  spec.op = Op::mode;
  expect_refusal(DType::float32, "mode");
  spec.op = Op::avg;
  masks = {.weights = input};
  expect_refusal(DType::float32, "weights");
  masks = {.where = Layout(DType::boolean, {16})};
  expect_refusal(DType::float32, "where");
  masks = {};
  spec.dtype = DType::float64;
  expect_refusal(DType::float32, "dtype");
  spec.dtype.reset();
  // The refusal names the first of them that is set.
  spec.pad_mode = PadMode::reflect;
  expect_refusal(DType::float32, "pad_mode");
  spec.fill_value = 0;
  expect_refusal(DType::float32, "fill_value");
  spec.min_count = 1;
  expect_refusal(DType::float32, "min_count");
  spec.missing = 0;
  expect_refusal(DType::float32, "missing");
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
