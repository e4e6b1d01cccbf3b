// What the C interface refuses, how it says so, and how its structs grow.
#include <gmock/gmock.h>

#include <cmath>
#include <cstring>
#include <functional>
#include <thread>

#include "capi/refused.hpp"
#include "capi/support.hpp"

namespace ndpool::test {
namespace {

using testing::HasSubstr;

// A newer caller's struct may only end in zeros, and padding would hold anything.
static_assert(std::has_unique_object_representations_v<ndpool_layout>);
static_assert(std::has_unique_object_representations_v<ndpool_buffers>);
static_assert(std::has_unique_object_representations_v<ndpool_executor>);
static_assert(std::has_unique_object_representations_v<ndpool_plan_options>);
static_assert(std::has_unique_object_representations_v<ndpool_stream_options>);
static_assert(std::has_unique_object_representations_v<ndpool_masks>);
static_assert(std::has_unique_object_representations_v<ndpool_layer>);
static_assert(sizeof(ndpool_spec) == offsetof(ndpool_spec, quantization) + 5 * sizeof(int64_t));
static_assert(offsetof(ndpool_spec, quantization) == offsetof(ndpool_spec, q) + sizeof(double));
static_assert(offsetof(ndpool_spec, q) == offsetof(ndpool_spec, has_q) + sizeof(int32_t));
static_assert(offsetof(ndpool_spec, missing) ==
              offsetof(ndpool_spec, dtype) + sizeof(ndpool_dtype));
static_assert(sizeof(ndpool_scalar) == 4 * sizeof(int64_t));

/// Valid arguments for a 2x2 max of a 4x4 image, for each test to spoil.
class CArguments : public testing::Test {
 protected:
  ndpool_status make_plan(const ndpool_plan_options* options = nullptr) {
    auto* made = reinterpret_cast<ndpool_plan*>(this);
    const ndpool_status status =
        ndpool_plan_forward(&spec, &input, &output, nullptr, options, &made);
    EXPECT_EQ(made == nullptr, status != NDPOOL_OK);
    plan.reset(made);
    return status;
  }
  /// Plans with one change, and takes it back.
  ndpool_status plan_after(const std::function<void()>& change) {
    const auto saved = std::tuple(spec, input, output);
    change();
    const ndpool_status status = make_plan();
    std::tie(spec, input, output) = saved;
    return status;
  }
  ndpool_status run(const ndpool_executor* executor = nullptr) {
    return ndpool_plan_run(plan.get(), &buffers, workspace.data(), workspace.size(), executor);
  }

  ndpool_spec spec = to_c(Spec{.kernel = {2, 2}}, 2);
  ndpool_layout input = to_c(Layout(DType::float32, {4, 4}));
  ndpool_layout output = to_c(Layout(DType::float32, {2, 2}));
  std::vector<float> x = std::vector<float>(16, 1);
  std::vector<float> y = std::vector<float>(4, -1);
  ndpool_buffers buffers{sizeof buffers, x.data(), y.data(), nullptr, nullptr, nullptr, nullptr,
                         nullptr,        nullptr,  nullptr,  nullptr, nullptr, nullptr};
  std::vector<std::byte> workspace = std::vector<std::byte>(1 << 20);
  PlanHandle plan{nullptr, ndpool_plan_destroy};
};

TEST_F(CArguments, BadSpecs) {
  EXPECT_TRUE(refused(plan_after([&] { spec.axis_count = 0; }), "spec.axis_count is 0"));
  EXPECT_TRUE(refused(plan_after([&] { spec.axis_count = 9; }), "spec.axis_count is 9"));
  EXPECT_TRUE(refused(plan_after([&] { spec.axis_count = 1; }), "but spec.axis_count is 1"));
  EXPECT_TRUE(refused(plan_after([&] { spec.padding_after[7] = 1; }), "spec.padding_after is"));
  EXPECT_TRUE(refused(plan_after([&] { spec.axes[1] = 0; }), "axes is (0, 0)"));
  EXPECT_TRUE(refused(plan_after([&] { spec.kernel[1] = 0; }), "kernel is (2, 0)"));
  EXPECT_TRUE(refused(plan_after([&] { spec.kernel[1] = INT64_MIN; }), "kernel is (2, -"));
  EXPECT_TRUE(refused(plan_after([&] { spec.stride[0] = 2; }), "stride is (2, 0)"));
  EXPECT_TRUE(refused(plan_after([&] { spec.dilation[1] = 1; }), "dilation is (0, 1)"));
  EXPECT_TRUE(refused(plan_after([&] { spec.output_size[0] = 2; }), "only one of them"));
  EXPECT_TRUE(refused(plan_after([&] { spec.op = 99; }), "op is 99"));
  EXPECT_TRUE(refused(plan_after([&] { spec.padding = -1; }), "padding mode is -1"));
  EXPECT_TRUE(refused(plan_after([&] { spec.rounding = 4; }), "rounding is 4"));
  EXPECT_TRUE(refused(plan_after([&] { spec.divisor = 5; }), "divisor is 5"));
  EXPECT_TRUE(refused(plan_after([&] { spec.index_base = 3; }), "index_base is 3"));
  spec.p = -1;
  EXPECT_TRUE(refused(plan_after([&] { spec.op = NDPOOL_OP_LP; }), "p is -1"));
  EXPECT_EQ(make_plan(), NDPOOL_OK);
}

TEST_F(CArguments, BadDegreesOfFreedomAndResultTypes) {
  EXPECT_TRUE(refused(plan_after([&] { spec.ddof = 1; }), "ddof is 1"));
  EXPECT_TRUE(refused(plan_after([&] { spec.has_dtype = 1; }), "dtype is float32"));
  spec.op = NDPOOL_OP_VAR;
  EXPECT_TRUE(refused(plan_after([&] { spec.ddof = -1; }), "ddof is -1"));
  EXPECT_TRUE(refused(plan_after([&] { spec.dtype = NDPOOL_FLOAT64; }), "spec.has_dtype is 0"));
  spec.has_dtype = 1;
  EXPECT_TRUE(refused(plan_after([&] { spec.dtype = 99; }), "spec.dtype is 99", NDPOOL_ERROR_TYPE));
  EXPECT_TRUE(
      refused(plan_after([&] { spec.dtype = NDPOOL_INT32; }), "dtype is int32", NDPOOL_ERROR_TYPE));
  EXPECT_EQ(plan_after([&] { spec.ddof = INT64_MAX; }), NDPOOL_OK);
}

// NDPOOL_FLOAT32 is zero, so only the flag tells it from a type that was left out.
TEST_F(CArguments, AResultTypeOfZeroNeedsItsFlag) {
  spec.op = NDPOOL_OP_VAR;
  input.dtype = NDPOOL_UINT32;
  ASSERT_EQ(ndpool_output_layout(&spec, &input, &output, nullptr), NDPOOL_OK);
  EXPECT_EQ(output.dtype, NDPOOL_FLOAT64);
  spec.has_dtype = 1;
  ASSERT_EQ(ndpool_output_layout(&spec, &input, &output, nullptr), NDPOOL_OK);
  EXPECT_EQ(output.dtype, NDPOOL_FLOAT32);
}

TEST_F(CArguments, BadScalars) {
  for (const auto& field : {std::pair{&spec.missing, "spec.missing.kind is "},
                            {&spec.fill_value, "spec.fill_value.kind is "}}) {
    const auto plan_with = [&](const ndpool_scalar& scalar) {
      return plan_after([&] { *field.first = scalar; });
    };
    for (const ndpool_scalar& bad : {ndpool_scalar{-1, 0, 0, 0},
                                     {4, 0, 0, 0},
                                     {NDPOOL_SCALAR_UNSET, NAN, 0, 0},
                                     {NDPOOL_SCALAR_REAL, 0, 1, 0},
                                     {NDPOOL_SCALAR_SIGNED, 0, 0, 1},
                                     {NDPOOL_SCALAR_UNSIGNED, 1, 0, 0}}) {
      EXPECT_TRUE(refused(plan_with(bad), field.second + std::to_string(bad.kind)));
    }
    EXPECT_TRUE(refused(plan_with({NDPOOL_SCALAR_REAL, 1e39, 0, 0}), "float32 cannot hold"));
    EXPECT_EQ(plan_with({NDPOOL_SCALAR_UNSIGNED, 0, 0, 1}), NDPOOL_OK);
  }
}

TEST_F(CArguments, ALeastCountNeedsItsFlag) {
  EXPECT_TRUE(refused(plan_after([&] { spec.min_count = 2; }), "spec.has_min_count is 0"));
  spec.op = NDPOOL_OP_SUM;
  spec.missing = {NDPOOL_SCALAR_SIGNED, 0, 1, 0};
  for (const int flag : {0, 1}) {
    spec.has_min_count = flag;
    ASSERT_EQ(make_plan(), NDPOOL_OK);
    ASSERT_EQ(run(), NDPOOL_OK);
    // Every cell is missing, so the sums are filled unless the least count is 0.
    EXPECT_THAT(y, testing::Each(1 - flag));
  }
  EXPECT_TRUE(refused(plan_after([&] { spec.min_count = -1; }), "min_count is -1"));
}

// The least quantile is 0, so only the flag tells it from one that was left out.
TEST_F(CArguments, AQuantileNeedsItsFlag) {
  spec.op = NDPOOL_OP_QUANTILE;
  EXPECT_TRUE(refused(plan_after([&] { spec.q = 0.25; }), "spec.has_q is 0"));
  x[0] = -3;
  for (const int flag : {0, 1}) {
    spec.has_q = flag;
    ASSERT_EQ(make_plan(), NDPOOL_OK);
    ASSERT_EQ(run(), NDPOOL_OK);
    EXPECT_EQ(y[0], flag == 0 ? 1 : -3);
  }
  EXPECT_TRUE(refused(plan_after([&] { spec.q = 50; }), "q is 50"));
  EXPECT_TRUE(refused(plan_after([&] { spec.method = 5; }), "method is 5"));
  EXPECT_TRUE(refused(plan_after([&] { spec.op = NDPOOL_OP_MEDIAN; }), "q is 0"));
}

TEST_F(CArguments, AQuantizationNeedsItsScaleAndItsFlag) {
  input.dtype = output.dtype = NDPOOL_UINT8;
  ndpool_quantization& given = spec.quantization;
  EXPECT_TRUE(refused(plan_after([&] { given.zero_point = 3; }), "scale is 0"));
  EXPECT_TRUE(
      refused(plan_after([&] { given.rounding = NDPOOL_QUANTIZATION_HALF_AWAY; }), "scale is 0"));
  given.scale = 0.5;
  EXPECT_EQ(make_plan(), NDPOOL_OK);
  EXPECT_TRUE(refused(plan_after([&] { given.output_zero_point = 3; }), "has_output_zero_point"));
  EXPECT_TRUE(refused(plan_after([&] { given.rounding = 2; }), "rounding is 2"));
  EXPECT_TRUE(refused(plan_after([&] { given.zero_point = -1; }), "zero_point is -1"));
  EXPECT_TRUE(refused(plan_after([&] { input.dtype = NDPOOL_FLOAT32; }), "quantization",
                      NDPOOL_ERROR_TYPE));
}

TEST_F(CArguments, BadPadModes) {
  for (const int64_t code : {int64_t{-1}, int64_t{6}, (int64_t{1} << 32) + NDPOOL_PAD_EDGE}) {
    EXPECT_TRUE(refused(plan_after([&] { spec.pad_mode[1] = code; }),
                        "spec.pad_mode is (0, " + std::to_string(code)));
  }
  EXPECT_TRUE(refused(plan_after([&] { spec.pad_mode[2] = NDPOOL_PAD_EDGE; }), "axis_count is 2"));
  EXPECT_TRUE(refused(plan_after([&] { spec.pad_value.real = 1; }), "spec.pad_value.kind is 0"));
  spec.pad_value.kind = NDPOOL_SCALAR_REAL;
  EXPECT_TRUE(refused(make_plan(), "set pad_mode to constant"));
  spec.pad_mode[0] = NDPOOL_PAD_CONSTANT;
  EXPECT_EQ(make_plan(), NDPOOL_OK);
}

TEST_F(CArguments, BadMasksOfPlans) {
  ndpool_layout mask = to_c(Layout(DType::uint8, {4}));
  auto options = blank<ndpool_plan_options>();
  options.weights = &mask;
  EXPECT_TRUE(refused(make_plan(&options), "max pooling takes none"));
  std::swap(options.where, options.weights);
  EXPECT_TRUE(refused(make_plan(&options), "where has type uint8", NDPOOL_ERROR_TYPE));
  mask.dtype = NDPOOL_BOOL;
  for (const Pass pass : kPasses) {
    if (takes_masks(pass)) continue;
    const CProblem problem(Problem::dense(pass, {.kernel = {2, 2}}, DType::float32, {4, 4}));
    ndpool_plan* made = nullptr;
    EXPECT_TRUE(refused(problem.plan(&made, &options), "options.where is set")) << name_of(pass);
  }
  ASSERT_EQ(make_plan(&options), NDPOOL_OK);
  EXPECT_TRUE(refused(run(), "where is null"));
  EXPECT_THAT(y, testing::Each(-1));
  mask.struct_size = 0;
  EXPECT_TRUE(refused(make_plan(&options), "options.where.struct_size is 0"));
}

TEST_F(CArguments, BadMasksOfStreams) {
  ndpool_stream* stream = nullptr;
  auto options = blank<ndpool_stream_options>();
  const auto create = [&] { return ndpool_stream_create(&spec, &input, 0, &options, &stream); };
  options.weights_type = 99;
  EXPECT_TRUE(refused(create(), "options.has_weights is 0"));
  options.has_weights = 1;
  EXPECT_TRUE(refused(create(), "options.weights_type is 99", NDPOOL_ERROR_TYPE));
  options = blank<ndpool_stream_options>();
  options.has_where = 1;
  ASSERT_EQ(create(), NDPOOL_OK);
  const StreamHandle owner(stream, ndpool_stream_destroy);

  int64_t count = -1;
  const auto push = [&](const ndpool_masks* masks) {
    return ndpool_stream_push_masked(stream, x.data(), &input, masks, y.data(), &output, nullptr,
                                     nullptr, &count);
  };
  const std::array columns{true, true, false, false};
  const ndpool_layout row = to_c(Layout(DType::boolean, {4}));
  ndpool_masks masks{};
  EXPECT_TRUE(refused(push(nullptr), "where"));
  EXPECT_TRUE(refused(push(&masks), "masks.struct_size is 0"));
  masks.struct_size = sizeof masks;
  masks.where = columns.data();
  EXPECT_TRUE(refused(push(&masks), "masks.where_layout is NULL"));
  masks.where = nullptr;
  masks.where_layout = &row;
  EXPECT_TRUE(refused(push(&masks), "where is null"));
  EXPECT_THAT(y, testing::Each(-1));
  masks.where = columns.data();
  ASSERT_EQ(push(&masks), NDPOOL_OK);
  EXPECT_THAT(y, testing::ElementsAre(1, testing::IsNan(), 1, testing::IsNan()));
}

TEST_F(CArguments, BadLayouts) {
  EXPECT_TRUE(refused(plan_after([&] { input.rank = -1; }), "input.rank is -1"));
  EXPECT_TRUE(refused(plan_after([&] { input.rank = INT64_MAX; }), "from 0 to 8"));
  EXPECT_TRUE(refused(plan_after([&] { output.rank = 0; }), "output.shape is (2, 2, 0,"));
  EXPECT_TRUE(refused(plan_after([&] { input.order = 4; }), "input.order is 4"));
  EXPECT_TRUE(refused(plan_after([&] { input.strides[0] = 4; }), "NDPOOL_ELEMENT_STRIDES"));
  EXPECT_TRUE(refused(plan_after([&] { output.shape[0] = -2; }), "output: shape is (-2, 2)"));
  EXPECT_TRUE(refused(plan_after([&] { input.shape[0] = INT64_MAX; }), "input: the size of"));
  EXPECT_TRUE(refused(plan_after([&] { output.shape[0] = 3; }), "it must be (2, 2)"));
  EXPECT_TRUE(refused(plan_after([&] { output.order = NDPOOL_BYTE_STRIDES; }), "overlaps itself"));
  EXPECT_TRUE(
      refused(plan_after([&] { input.dtype = 99; }), "input.dtype is 99", NDPOOL_ERROR_TYPE));
  spec.op = NDPOOL_OP_LP;
  EXPECT_TRUE(refused(plan_after([&] { input.dtype = NDPOOL_INT8; }), "int8", NDPOOL_ERROR_TYPE));
}

TEST_F(CArguments, NullsAroundPlans) {
  ndpool_plan* made = nullptr;
  std::size_t bytes = 0;
  const ndpool_layout* const in = &input;
  const ndpool_layout* const out = &output;
  EXPECT_TRUE(refused(ndpool_output_layout(nullptr, in, &output, nullptr), "spec is NULL"));
  EXPECT_TRUE(refused(ndpool_output_layout(&spec, nullptr, &output, nullptr), "input is NULL"));
  EXPECT_TRUE(refused(ndpool_output_layout(&spec, in, nullptr, nullptr), "output is NULL"));
  EXPECT_TRUE(refused(ndpool_plan_forward(&spec, in, out, nullptr, nullptr, nullptr), "plan is"));
  EXPECT_TRUE(
      refused(ndpool_plan_backward(&spec, in, out, nullptr, nullptr, &made), "grad_input is NULL"));
  EXPECT_TRUE(refused(ndpool_plan_backward_from_indices(&spec, nullptr, out, in, nullptr, &made),
                      "saved_indices is NULL"));
  EXPECT_TRUE(
      refused(ndpool_plan_unpool(2, nullptr, out, out, in, nullptr, &made), "axes is NULL"));
  EXPECT_TRUE(refused(ndpool_plan_unpool_backward(-1, spec.axes, out, in, out, nullptr, &made),
                      "axis_count is -1"));
  EXPECT_TRUE(refused(ndpool_plan_workspace_size(nullptr, 1, &bytes), "plan is NULL"));
  EXPECT_TRUE(refused(run(), "plan is NULL"));
  EXPECT_STREQ(ndpool_plan_describe(nullptr), "");
  ndpool_plan_destroy(nullptr);
}

TEST_F(CArguments, BadRunsWriteNothing) {
  ASSERT_EQ(make_plan(), NDPOOL_OK);
  std::size_t bytes = 0;
  EXPECT_TRUE(refused(ndpool_plan_workspace_size(plan.get(), 1, nullptr), "bytes is NULL"));
  EXPECT_TRUE(refused(ndpool_plan_workspace_size(plan.get(), -1, &bytes), "-1"));
  EXPECT_TRUE(refused(ndpool_plan_workspace_size(plan.get(), 1LL << 32, &bytes), "4294967296"));
  EXPECT_TRUE(refused(ndpool_set_num_threads(0), "thread count is 0"));
  EXPECT_TRUE(refused(ndpool_set_num_threads((1LL << 32) + 1), "4294967297"));
  EXPECT_TRUE(
      refused(ndpool_plan_run(plan.get(), nullptr, nullptr, 0, nullptr), "buffers is NULL"));
  EXPECT_TRUE(
      refused(ndpool_plan_run(plan.get(), &buffers, nullptr, 64, nullptr), "workspace is NULL"));
  EXPECT_TRUE(refused(ndpool_plan_run(plan.get(), &buffers, workspace.data(), SIZE_MAX, nullptr),
                      "workspace_bytes is"));
  auto executor = blank<ndpool_executor>();
  executor.threads = -3;
  EXPECT_TRUE(refused(run(&executor), "-3"));
  buffers.input = nullptr;
  EXPECT_TRUE(refused(run(), "input is null"));
  buffers.input = y.data();
  EXPECT_TRUE(refused(run(), "overlaps"));
  EXPECT_THAT(y, testing::Each(-1));
  buffers.input = x.data();
  EXPECT_EQ(run(), NDPOOL_OK);
  EXPECT_THAT(y, testing::Each(1));
}

TEST_F(CArguments, BadStreamCallsChangeNothing) {
  ndpool_stream* stream = nullptr;
  auto options = blank<ndpool_stream_options>();
  EXPECT_TRUE(refused(ndpool_stream_create(&spec, &input, 0, nullptr, nullptr), "stream is NULL"));
  EXPECT_TRUE(refused(ndpool_stream_create(&spec, &input, 2, nullptr, &stream), "axis is 2"));
  options.length = -1;
  EXPECT_TRUE(refused(ndpool_stream_create(&spec, &input, 0, &options, &stream), "-1"));
  options.length = 0;
  options.index_type = (1LL << 32) + NDPOOL_INT32;
  EXPECT_TRUE(refused(ndpool_stream_create(&spec, &input, 0, &options, &stream),
                      "options.index_type is", NDPOOL_ERROR_TYPE));

  int64_t count = -1;
  const auto push = [&](void* indices, int64_t* result) {
    return ndpool_stream_push(stream, x.data(), &input, y.data(), &output, indices, nullptr,
                              result);
  };
  EXPECT_TRUE(refused(push(nullptr, &count), "stream is NULL"));
  EXPECT_TRUE(refused(ndpool_stream_reset(stream), "stream is NULL"));
  EXPECT_TRUE(refused(ndpool_stream_latency(stream, &count), "stream is NULL"));
  ndpool_stream_destroy(nullptr);

  ASSERT_EQ(ndpool_stream_create(&spec, &input, 0, nullptr, &stream), NDPOOL_OK);
  const StreamHandle owner(stream, ndpool_stream_destroy);
  EXPECT_TRUE(refused(push(nullptr, nullptr), "count is NULL"));
  EXPECT_TRUE(refused(push(workspace.data(), &count), "indices_layout is NULL"));
  EXPECT_TRUE(refused(ndpool_stream_flush(stream, y.data(), &output, nullptr, nullptr, nullptr),
                      "count is NULL"));
  EXPECT_TRUE(refused(ndpool_stream_outputs_for(stream, -1, &count), "frames is -1"));
  EXPECT_EQ(count, -1);
  EXPECT_THAT(y, testing::Each(-1));
  EXPECT_EQ(push(nullptr, &count), NDPOOL_OK);
  EXPECT_EQ(count, 2);
}

TEST_F(CArguments, EveryFactoryTakesTheDevice) {
  auto options = blank<ndpool_plan_options>();
  options.device = 2;
  EXPECT_TRUE(refused(make_plan(&options), "is 2"));
  options.device = NDPOOL_DEVICE_CUDA;
  options.device_index = 1000;
  for (const Pass pass : kPasses) {
    const CProblem problem(Problem::dense(pass, {.kernel = {2, 2}}, DType::float32, {4, 4}));
    ndpool_plan* made = nullptr;
    EXPECT_TRUE(refused(problem.plan(&made, &options), "CUDA", NDPOOL_ERROR_DEVICE))
        << name_of(pass);
  }
}

TEST_F(CArguments, SizeTagsMustBeSet) {
  EXPECT_TRUE(refused(plan_after([&] { spec.struct_size = 0; }), "spec.struct_size is 0"));
  EXPECT_TRUE(refused(plan_after([&] { input.struct_size = sizeof(void*); }), "input.struct_size"));
  EXPECT_TRUE(refused(plan_after([&] { --output.struct_size; }), "output.struct_size"));
  EXPECT_TRUE(refused(plan_after([&] { spec.struct_size = SIZE_MAX; }), "spec.struct_size"));
  const ndpool_plan_options options{};
  EXPECT_TRUE(refused(make_plan(&options), "options.struct_size is 0"));
  ASSERT_EQ(make_plan(), NDPOOL_OK);
  const ndpool_executor executor{};
  EXPECT_TRUE(refused(run(&executor), "executor.struct_size is 0"));
  buffers.struct_size = 0;
  EXPECT_TRUE(refused(run(), "buffers.struct_size is 0"));
  ndpool_layout result{};
  EXPECT_TRUE(refused(ndpool_output_layout(&spec, &input, &result, nullptr), "output.struct_size"));
}

TEST_F(CArguments, ASpecOfTheFirstReleaseEndsBeforeDdof) {
  spec.op = NDPOOL_OP_VAR;
  spec.struct_size = offsetof(ndpool_spec, ddof);
  // Whatever lies past the shorter struct is not the library's to read.
  spec.ddof = -1;
  spec.has_dtype = 1;
  spec.dtype = NDPOOL_INT8;
  spec.missing.kind = spec.min_count = -1;
  x[0] = 5;
  ASSERT_EQ(make_plan(), NDPOOL_OK);
  ASSERT_EQ(run(), NDPOOL_OK);
  EXPECT_THAT(y, testing::ElementsAre(3, 0, 0, 0));
  --spec.struct_size;
  EXPECT_TRUE(refused(make_plan(), "spec.struct_size"));
}

TEST_F(CArguments, OptionsAndBuffersOfTheFirstReleaseEndBeforeTheMasks) {
  auto options = blank<ndpool_plan_options>();
  options.struct_size = offsetof(ndpool_plan_options, where);
  options.where = options.weights = &input;
  ASSERT_EQ(make_plan(&options), NDPOOL_OK);
  buffers.struct_size = offsetof(ndpool_buffers, where);
  EXPECT_EQ(run(), NDPOOL_OK);

  auto stream_options = blank<ndpool_stream_options>();
  stream_options.struct_size = offsetof(ndpool_stream_options, has_where);
  stream_options.has_weights = 1;
  ndpool_stream* stream = nullptr;
  EXPECT_EQ(ndpool_stream_create(&spec, &input, 0, &stream_options, &stream), NDPOOL_OK);
  ndpool_stream_destroy(stream);
}

/// A struct as a later release might have it.
template <class Struct>
struct Grown {
  explicit Grown(const Struct& known) : today(known) { today.struct_size = sizeof *this; }
  Struct today;
  int64_t added = 0;
};

TEST_F(CArguments, LaterStructsWorkUntilTheyUseTheirNewFields) {
  Grown later_spec(spec);
  Grown later_input(input);
  Grown later_output(blank<ndpool_layout>());
  const auto ask = [&] {
    return ndpool_output_layout(&later_spec.today, &later_input.today, &later_output.today,
                                nullptr);
  };
  later_output.added = 5;
  ASSERT_EQ(ask(), NDPOOL_OK);
  EXPECT_EQ(later_output.today.struct_size, sizeof later_output);
  EXPECT_EQ(later_output.today.shape[1], 2);
  EXPECT_EQ(later_output.added, 0);
  later_spec.added = 1;
  EXPECT_TRUE(refused(ask(), "spec sets a field past", NDPOOL_ERROR_VERSION));

  Grown options(blank<ndpool_plan_options>());
  ASSERT_EQ(make_plan(&options.today), NDPOOL_OK);
  Grown executor(blank<ndpool_executor>());
  EXPECT_EQ(run(&executor.today), NDPOOL_OK);
  executor.added = 1;
  EXPECT_TRUE(refused(run(&executor.today), "executor sets", NDPOOL_ERROR_VERSION));
}

TEST_F(CArguments, EachThreadHasItsOwnMessage) {
  ASSERT_TRUE(refused(ndpool_stream_reset(nullptr), "stream is NULL"));
  std::thread([] {
    EXPECT_STREQ(ndpool_last_error(), "");
    EXPECT_TRUE(refused(ndpool_set_num_threads(0), "thread count"));
  }).join();
  EXPECT_EQ(make_plan(), NDPOOL_OK);
  EXPECT_THAT(ndpool_last_error(), HasSubstr("stream is NULL"));
}

TEST(CExecutor, ExceptionsFromTheHostBecomeAStatus) {
  const Problem problem =
      Problem::dense(Pass::forward, {.kernel = 2}, DType::float32, {2, 16, 100, 100});
  const PlanHandle plan = CProblem(problem).plan();
  const Arrays arrays(problem);
  const ndpool_buffers buffers = arrays.c_buffers();
  std::vector<std::byte> workspace(problem.plan().workspace_size(2));
  const auto run_on = [&](ndpool_parallel_for parallel_for) {
    auto executor = blank<ndpool_executor>();
    executor.threads = 2;
    executor.parallel_for = parallel_for;
    return ndpool_plan_run(plan.get(), &buffers, workspace.data(), workspace.size(), &executor);
  };
  EXPECT_TRUE(refused(run_on([](void*, int, ndpool_task, void*) { throw 1; }), "unknown type",
                      NDPOOL_ERROR_OTHER));
  EXPECT_TRUE(refused(run_on([](void*, int, ndpool_task, void*) {
                        throw std::range_error(std::string(5000, 'x'));
                      }),
                      "xxx", NDPOOL_ERROR_OTHER));
  EXPECT_LT(std::strlen(ndpool_last_error()), 5000);
}

}  // namespace
}  // namespace ndpool::test
