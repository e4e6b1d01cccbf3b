#include "cuda/cases.hpp"

#include <cmath>
#include <cstring>

#include "cuda/every_method.hpp"
#include "cuda/offered.hpp"
#include "cuda/schedule.hpp"
#include "oracle/oracle.hpp"

namespace ndpool::test {
namespace {

using oracle::Real;
using oracle::Values;

Spec with(Op op, Spec spec) {
  spec.op = op;
  spec.blend = 0.25;
  return spec;
}

/// `kernels` must be in the plan's description, so that a case keeps testing what it is for.
std::string fault_with(const Problem& problem, const char* kernels, const Values* input = nullptr) {
  const std::string chosen = problem.plan(kCuda.device).describe();
  if (chosen.find(kernels) == std::string::npos) {
    return describe(problem) + "\n  uses " + chosen + ", not " + kernels;
  }
  return fault_by_any_method(problem, "", input);
}

std::string fault_with(const Spec& spec, const Values& input, const char* kernels = "",
                       Pass pass = Pass::forward, Order order = Order::channels_first) {
  return fault_with(Problem::dense(pass, spec, input.dtype, input.shape, order), kernels, &input);
}

void for_each_task(const Spec& window, DType dtype, const Shape& shape,
                   const std::function<void(const Problem&)>& use) {
  for (const Pass pass : kPasses) {
    for (const Op op : kCudaOps) {
      if (!is_supported(pass, op, dtype)) continue;
      for (const Order order : kOrders)
        use(Problem::dense(pass, with(op, window), dtype, shape, order));
    }
  }
}

/// Each kind of kernel, with every op and type that it takes.
void every_kernel(const Report& report) {
  const std::pair<Spec, Shape> layers[] = {
      {{.kernel = 3, .stride = 2, .padding = 1, .divisor = Divisor::input}, {2, 16, 5, 6}},
      {{.kernel = 2}, {1, 16, 4, 5}},
      {{.kernel = 3, .stride = 1, .padding = 1, .divisor = Divisor::input}, {1, 16, 3, 4}},
      {{.kernel = 5, .stride = 1, .padding = 2}, {1, 16, 4, 5}},
      {{.kernel = 3, .stride = 1, .padding = 1}, {1, 8, 2, 3, 3}},
      {{.output_size = 1}, {2, 4, 7, 7}},
      {{.kernel = 7, .stride = 1, .padding = 3, .divisor = Divisor::input}, {1, 2, 9, 10}}};
  for (const auto& [window, shape] : layers) {
    for (const DType dtype : kTypes) {
      for_each_task(window, dtype, shape,
                    [&](const Problem& problem) { report(fault_with(problem, "")); });
    }
  }
}

/// Choices that only larger arrays lead to.
void large_arrays(const Report& report) {
  struct Case {
    Spec spec;
    Shape shape;
    Order order;
    const char* kernels;
    Pass pass = Pass::forward;
  };
  using enum Order;
  const Case cases[] = {
      // Tall strips, and channels cut into runs.
      {{.kernel = {3, 1}, .stride = 1, .padding = {1, 0}},
       {1, 1, 1'001, 1'050},
       channels_last,
       "spaced"},
      {{.kernel = 3, .stride = 1, .padding = 1}, {2, 192, 7, 5}, channels_last, "packed"},
      {{.kernel = 3, .stride = 1, .padding = 1},
       {1, 384, 4, 5},
       channels_last,
       "packed_argmax",
       Pass::indices},
      // Long windows, cut into parts along and across the innermost axis.
      {{.output_size = 2},
       {1, 1, 140'001},
       channels_first,
       "reduce_argmax, reduce_argmax",
       Pass::indices},
      {{.op = Op::avg, .output_size = 2},
       {1, 40, 2'401},
       channels_last,
       "reduce_total, reduce_total"},
      // Many tiles, and a window that shared memory cannot hold.
      {{.op = Op::avg, .kernel = 41, .stride = 1, .padding = 20},
       {1, 70, 500},
       channels_last,
       "scan"},
      {{.kernel = 2'500, .stride = 1, .padding = 10},
       {1, 1, 3'700},
       channels_first,
       "scan",
       Pass::indices},
      {{.op = Op::avg, .output_size = {600, 300}},
       {1, 1},
       channels_first,
       "reduce",
       Pass::backward},
      {{.output_size = {200, 300}}, {1, 1}, channels_first, "gather", Pass::backward}};
  for (const auto& [spec, shape, order, kernels, pass] : cases) {
    report(fault_with(Problem::dense(pass, spec, DType::float32, shape, order), kernels));
  }
}

// Work or memory in proportion to these numbers would never finish.
void huge_parameters(const Report& report) {
  using Mode = Padding::Mode;
  for (const int64_t huge : {int64_t{400'000'000}, int64_t{1} << 31, int64_t{1} << 56}) {
    for (const Spec& window : std::initializer_list<Spec>{
             {.kernel = {huge},
      .stride = 2,
      .padding = Mode::same_lower,
      .divisor = Divisor::input},
             {.kernel = {huge}, .stride = 1, .padding = Mode::causal, .divisor = Divisor::kernel},
             {.kernel = {huge / 3}, .stride = 2, .padding = Mode::causal, .dilation = 3},
             {.kernel = 2, .stride = huge, .padding = huge, .allow_empty_windows = true},
             {.kernel = 3, .stride = 2, .padding = huge, .dilation = huge}}) {
      for_each_task(window, DType::float32, {1, 2, 3, 9},
                    [&](const Problem& problem) { report(fault_with(problem, "")); });
    }
  }
}

/// Nor may the repair of a sum that is not finite visit the padding.
void huge_padding_around_infinity(const Report& report) {
  Values input = Values::filled(DType::float32, {1, 8, 6, 7}, 1);
  input.cells[20] = oracle::kInfinity;
  for (const Order order : kOrders) {
    const Spec spec{.op = Op::avg, .kernel = 200'000'001, .stride = 1, .padding = 100'000'000};
    report(fault_with(spec, input, "", Pass::forward, order));
  }
}

void odd_shapes(const Report& report) {
  const auto check = [&](const Problem& problem) { report(fault_with(problem, "")); };
  for_each_task({.kernel = 2}, DType::float32, {0, 2, 4, 6}, check);
  for_each_task({.kernel = 1}, DType::float32, {1, 1, 1}, check);
  for_each_task({.kernel = {2, 2, 2, 2, 2, 2, 2, 3}, .stride = 1}, DType::float32,
                {2, 3, 2, 3, 2, 2, 3, 4}, check);
  for (const Op op : kCudaOps) {
    const Spec nothing{
        .op = op, .kernel = 2, .padding = 2, .blend = 0.5, .allow_empty_windows = true};
    check(Problem::dense(Pass::forward, nothing, DType::float32, {1, 2, 0, 3}));
    check(Problem::dense(Pass::forward, nothing, DType::float32, {1, 2, 0, 3, 2, 2}));
  }
  // The products in these windows' bounds pass 32 bits.
  check(Problem::dense(Pass::indices, {.output_size = {49'997}}, DType::float32, {50'001}));
}

void long_sums(const Report& report) {
  // After the first cell, each is just under half a unit in the last place of a float sum.
  for (const auto& [spec, shape] : std::initializer_list<std::pair<Spec, Shape>>{
           {{.op = Op::avg, .output_size = 1}, {1, 1, 600'001}},
           {{.op = Op::avg, .kernel = 1'000, .stride = 1}, {1, 1, 1'400}},
           {{.op = Op::avg, .kernel = 300}, {1, 2, 300, 300}}}) {
    Values input = Values::filled(DType::float32, shape, 0.99L);
    input.cells[0] = 0x1p24L;
    report(fault_with(spec, input));
  }
  for (const DType dtype : kTypes) {
    if (dtype == DType::boolean) continue;
    const Values input = Values::filled(dtype, {1, 1, 270, 270}, oracle::highest(dtype));
    report(fault_with({.op = Op::avg, .output_size = 1}, input));
    report(fault_with({.op = Op::avg, .kernel = 3, .stride = 30}, input));
  }
}

void extreme_values(const Report& report) {
  Random random(1);
  constexpr DType kSingle = DType::float32;
  constexpr DType kDouble = DType::float64;
  for (const auto& [dtype, scale] :
       std::initializer_list<std::pair<DType, Real>>{{kSingle, 1e30L},
                                                     {kSingle, 1e-30L},
                                                     {kSingle, 1e-41L},
                                                     {kDouble, 1e300L},
                                                     {kDouble, 3e120L},
                                                     {kDouble, 1e-300L}}) {
    Values input = make_values(Data::uniform, dtype, {1, 1, 8, 17}, random);
    for (Real& cell : input.cells) cell *= scale;
    for (const int64_t kernel : {2, 7}) {
      const Spec window{.kernel = kernel, .stride = 1};
      for (const Op op : kCudaOps) {
        // As in NumPy, the squares of such float64 numbers overflow or underflow.
        const bool is_specified =
            !oracle::measures_spread(op) || dtype == kSingle || scale == 3e120L;
        if (is_specified) report(fault_with(with(op, window), input));
      }
      for (const double p : {0.1, 1.0, 2.0, 7.5, 1000.0}) {
        Spec norm = with(Op::lp, window);
        norm.p = p;
        for (const Pass pass : {Pass::forward, Pass::backward})
          report(fault_with(norm, input, "", pass));
      }
    }
  }
}

void rounding(const Report& report) {
  // Every bit pattern, next to its neighbour so that each average is a tie.
  std::vector<std::uint16_t> bits(1 << 16);
  for (std::size_t i = 0; i < bits.size(); ++i) bits[i] = static_cast<std::uint16_t>(i);
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    const Values input = oracle::read({bits.data(), Layout(dtype, {4, std::ssize(bits) / 4})});
    const Spec spec{.op = Op::avg, .kernel = {2}, .stride = 1};
    Problem problem = Problem::dense(Pass::forward, spec, dtype, input.shape);
    report(fault_with(problem, "", &input));
    report(fault_with(with(Op::min, spec), input, "", Pass::indices));
  }
  // A slow staircase, on which each window's sum is one more than the last.
  for (const DType dtype : {DType::uint8, DType::int8, DType::int16, DType::int64}) {
    for (const int64_t kernel : {2, 3, 6, 10, 14, 22, 28, 42}) {
      Values input = Values::filled(dtype, {256 * kernel});
      for (int64_t i = 0; i < 256 * kernel; ++i) {
        const int64_t stair = i / kernel;
        input.cells[i] = oracle::lowest(dtype) + stair;
      }
      report(fault_with({.op = Op::avg, .kernel = {kernel}, .stride = 1}, input));
    }
  }
}

/// Runs a dense problem on both devices, and compares the bytes of its indices or its result.
void compare_with_cpu(const Problem& problem, const Tensor& source, const Tensor& indices,
                      const Tensor& cpu_indices, const Report& report) {
  const auto bytes_of = [](const Tensor& tensor) {
    return std::span(static_cast<std::byte*>(const_cast<void*>(tensor.data())),
                     tensor.layout().element_count() * size_of(tensor.dtype()));
  };
  const bool is_pooled = problem.pass == Pass::indices || problem.pass == Pass::unpool_backward;
  const auto run = [&](Device device, const Tensor& used) {
    Tensor result(is_pooled ? problem.pooled : problem.full);
    void* index_data = bytes_of(used).data();
    const Buffers buffers{source.data(), result.data(), index_data,
                          index_data,    source.data(), result.data()};
    const Plan plan = problem.plan(device);
    std::vector<std::byte> workspace(plan.workspace_size());
    const std::vector<Storage> arrays{{source.data(), bytes_of(source)},
                                      {index_data, bytes_of(used)},
                                      {result.data(), bytes_of(result)}};
    if (device == Device{}) {
      plan.run(buffers, workspace);
    } else {
      kCuda.run(plan, buffers, arrays, workspace);
    }
    return oracle::read(problem.pass == Pass::indices ? used : result);
  };
  const std::string fault = oracle::difference(oracle::Expected::exactly(run({}, cpu_indices)),
                                               run(kCuda.device, indices));
  report(fault.empty() ? "" : describe(problem) + "\n  differs from the CPU " + fault);
}

Tensor tensor_in(const Layout& layout, const Values& values) {
  Tensor tensor(layout);
  oracle::write(values, tensor);
  return tensor;
}

void index_bases(const Report& report) {
  Random random(1);
  for (const IndexBase base : {IndexBase::tensor, IndexBase::tensor_column_major}) {
    for (const Dims& axes : {Dims{2, 3}, Dims{3, 0, 1}}) {
      for (const Order order : kOrders) {
        const Spec spec{.kernel = 2,
                        .padding = 2,
                        .axes = axes,
                        .allow_empty_windows = true,
                        .index_base = base};
        const Problem problem =
            Problem::dense(Pass::indices, spec, DType::float32, {2, 3, 5, 7}, order);
        const Values input = make_values(Data::ties, DType::float32, problem.full.shape(), random);
        compare_with_cpu(problem, tensor_in(problem.full, input), Tensor(problem.indices),
                         Tensor(problem.indices), report);
      }
    }
  }
}

/// The CPU refuses these. A device cannot, and treats them as -1.
void indices_out_of_range(const Report& report) {
  Random random(1);
  for (const Pass pass : {Pass::backward_from_indices, Pass::unpool, Pass::unpool_backward}) {
    const Problem problem = Problem::dense(pass, {.kernel = 2}, DType::float32, {1, 2, 4, 4});
    const Layout& read = pass == Pass::unpool_backward ? problem.full : problem.pooled;
    const Values wild{
        DType::int64, {1, 2, 2, 2}, {16, -2, 8, 0x1p32L + 10, 1, -0x1p63L, 0x1p62L, 15}};
    const Values tame{DType::int64, wild.shape, {-1, -1, 8, -1, 1, -1, -1, 15}};
    compare_with_cpu(problem,
                     tensor_of(make_values(Data::one_sign, DType::float32, read.shape(), random)),
                     tensor_of(wild), tensor_of(tame), report);
  }
}

/// Rows of bytes that lie more than 2^31 apart, in the input and in the output.
void far_offsets(const Report& report) {
  constexpr int64_t kPitch = (int64_t{1} << 31) + 64;
  constexpr int64_t kRows = 3;
  constexpr int64_t kWidth = 24;
  const DeviceBytes memory((kRows - 1) * kPitch + 2 * kWidth);
  Random random(1);
  const Tensor input = tensor_of(make_values(Data::uniform, DType::uint8, {kRows, kWidth}, random));
  for (int64_t row = 0; row < kRows; ++row) {
    memory.write(row * kPitch, input.values<std::uint8_t>().data() + row * kWidth, kWidth);
  }
  for (const Spec& spec : {Spec{.kernel = {3}, .stride = 2}, Spec{.kernel = {2, 2}, .stride = 1},
                           Spec{.kernel = {3, 9}, .stride = 1, .padding = {1, 4}}}) {
    Tensor output(spec.output_layout(input.layout()));
    const Plan plan =
        Plan::forward(spec, Layout(DType::uint8, input.shape(), {kPitch, 1}),
                      Layout(DType::uint8, output.shape(), {kPitch, 1}), kCuda.device);
    const DeviceBytes workspace(plan.workspace_size());
    plan.run({.input = memory.data(), .output = memory.data() + kWidth}, workspace.bytes());
    synchronise();
    const int64_t width = output.shape()[1];
    for (int64_t row = 0; row < output.shape()[0]; ++row) {
      memory.read(row * kPitch + kWidth, output.values<std::uint8_t>().data() + row * width, width);
    }
    report(oracle::difference(oracle::forward(spec, oracle::read(input)), oracle::read(output)));
  }

  // A zero stride makes a plane of five billion cells out of one.
  const Spec spec{.kernel = {1, 2}, .stride = {4, 999'999'998}};
  const Plan plan =
      Plan::forward(spec, Layout(DType::uint8, {5, 1'000'000'000}, {0, 0}),
                    Layout(DType::uint8, {2, 2}), Layout(DType::int64, {2, 2}), kCuda.device);
  const DeviceBytes workspace(plan.workspace_size());
  plan.run({.input = memory.data(), .output = memory.data() + 8, .indices = memory.data() + 16},
           workspace.bytes());
  synchronise();
  std::array<int64_t, 4> indices{};
  memory.read(16, indices.data(), sizeof indices);
  const bool is_right =
      indices == std::array<int64_t, 4>{0, 999'999'998, 4'000'000'000, 4'999'999'998};
  report(is_right ? "" : "indices past 2^32 are wrong");
}

/// Items of a batch that lie more than 2^31 elements apart, by every method.
void far_batches(const Report& report) {
  constexpr int64_t kStride = (int64_t{1} << 31) + 64;
  constexpr int64_t kItem = 16 * 6 * 7;
  const DeviceBytes memory(kStride + 2 * kItem);
  const Spec spec{.kernel = 3, .stride = 1, .padding = 1};
  Random random(1);
  for (const Order order : kOrders) {
    const Layout dense = dense_layout(order, DType::uint8, {2, 16, 6, 7});
    const Tensor input =
        tensor_in(dense, make_values(Data::uniform, DType::uint8, dense.shape(), random));
    Dims strides = dense.byte_strides();
    strides[0] = kStride;
    const Layout far(DType::uint8, dense.shape(), strides);
    const cuda::Problem problem{cuda::Task::forward, spec, geometry::resolve(spec, dense.shape()),
                                far, far};
    for (const cuda::Schedule& schedule : cuda::all_schedules_of(problem)) {
      const std::vector<std::byte> zeros(kItem);
      for (const int64_t item : {0, 1}) {
        memory.write(item * kStride, static_cast<const std::byte*>(input.data()) + item * kItem,
                     kItem);
        memory.write(item * kStride + kItem, zeros.data(), kItem);
      }
      const auto job = cuda::make_job(problem, schedule, 0);
      const DeviceBytes workspace(job->workspace_bytes());
      job->run({.input = memory.data(), .output = memory.data() + kItem}, workspace.bytes(),
               nullptr);
      synchronise();
      Tensor output(dense);
      for (const int64_t item : {0, 1}) {
        memory.read(item * kStride + kItem, static_cast<std::byte*>(output.data()) + item * kItem,
                    kItem);
      }
      const std::string fault =
          oracle::difference(oracle::forward(spec, oracle::read(input)), oracle::read(output));
      report(fault.empty() ? "" : job->describe() + ' ' + fault);
    }
  }
}

constexpr Group kGroups[] = {{"every_kernel", every_kernel},
                             {"large_arrays", large_arrays},
                             {"huge_parameters", huge_parameters},
                             {"huge_padding_around_infinity", huge_padding_around_infinity},
                             {"odd_shapes", odd_shapes},
                             {"long_sums", long_sums},
                             {"extreme_values", extreme_values},
                             {"rounding", rounding},
                             {"index_bases", index_bases},
                             {"indices_out_of_range", indices_out_of_range},
                             {"far_offsets", far_offsets},
                             {"far_batches", far_batches}};

}  // namespace

std::span<const Group> fixed_groups() { return kGroups; }

}  // namespace ndpool::test
