// The C interface gives the bits of the C++ one, which other tests hold to the oracle.
#include <gmock/gmock.h>

#include "capi/support.hpp"
#include "engine/expect.hpp"

namespace ndpool::test {
namespace {

template <class Enum>
constexpr bool agree(std::initializer_list<std::pair<int, Enum>> pairs) {
  return std::all_of(pairs.begin(), pairs.end(),
                     [](auto pair) { return pair.first == static_cast<int>(pair.second); });
}

// The library casts between the two sets of constants.
static_assert(agree<DType>({{NDPOOL_FLOAT32, DType::float32},
                            {NDPOOL_FLOAT64, DType::float64},
                            {NDPOOL_FLOAT16, DType::float16},
                            {NDPOOL_BFLOAT16, DType::bfloat16},
                            {NDPOOL_INT8, DType::int8},
                            {NDPOOL_UINT8, DType::uint8},
                            {NDPOOL_INT16, DType::int16},
                            {NDPOOL_UINT16, DType::uint16},
                            {NDPOOL_INT32, DType::int32},
                            {NDPOOL_INT64, DType::int64},
                            {NDPOOL_BOOL, DType::boolean},
                            {NDPOOL_UINT32, DType::uint32},
                            {NDPOOL_UINT64, DType::uint64}}));
static_assert(agree<Op>({{NDPOOL_OP_MAX, Op::max},
                         {NDPOOL_OP_MIN, Op::min},
                         {NDPOOL_OP_AVG, Op::avg},
                         {NDPOOL_OP_SUM, Op::sum},
                         {NDPOOL_OP_LP, Op::lp},
                         {NDPOOL_OP_BLEND, Op::blend},
                         {NDPOOL_OP_VAR, Op::var},
                         {NDPOOL_OP_STD, Op::std},
                         {NDPOOL_OP_QUANTILE, Op::quantile},
                         {NDPOOL_OP_MEDIAN, Op::median},
                         {NDPOOL_OP_MODE, Op::mode},
                         {NDPOOL_OP_AREA, Op::area}}));
static_assert(agree<RoiMethod>({{NDPOOL_ROI_MAX, RoiMethod::max},
                                {NDPOOL_ROI_BILINEAR_AVG, RoiMethod::bilinear_avg},
                                {NDPOOL_ROI_BILINEAR_MAX, RoiMethod::bilinear_max}}));
static_assert(agree<PadMode>({{NDPOOL_PAD_NONE, PadMode::none},
                              {NDPOOL_PAD_CONSTANT, PadMode::constant},
                              {NDPOOL_PAD_EDGE, PadMode::edge},
                              {NDPOOL_PAD_REFLECT, PadMode::reflect},
                              {NDPOOL_PAD_SYMMETRIC, PadMode::symmetric},
                              {NDPOOL_PAD_WRAP, PadMode::wrap}}));
static_assert(agree<QuantileMethod>({{NDPOOL_QUANTILE_LINEAR, QuantileMethod::linear},
                                     {NDPOOL_QUANTILE_LOWER, QuantileMethod::lower},
                                     {NDPOOL_QUANTILE_HIGHER, QuantileMethod::higher},
                                     {NDPOOL_QUANTILE_NEAREST, QuantileMethod::nearest},
                                     {NDPOOL_QUANTILE_MIDPOINT, QuantileMethod::midpoint}}));
static_assert(agree<Padding::Mode>({{NDPOOL_PADDING_GIVEN, Padding::Mode::given},
                                    {NDPOOL_PADDING_SAME_UPPER, Padding::Mode::same_upper},
                                    {NDPOOL_PADDING_SAME_LOWER, Padding::Mode::same_lower},
                                    {NDPOOL_PADDING_CAUSAL, Padding::Mode::causal},
                                    {NDPOOL_PADDING_SAME_UNDILATED, Padding::Mode::same_undilated},
                                    {NDPOOL_PADDING_KEEP_LENGTH, Padding::Mode::keep_length}}));
static_assert(agree<Rounding>({{NDPOOL_ROUNDING_FLOOR, Rounding::floor},
                               {NDPOOL_ROUNDING_CEIL, Rounding::ceil},
                               {NDPOOL_ROUNDING_CEIL_KEEP, Rounding::ceil_keep},
                               {NDPOOL_ROUNDING_FLOOR_DROP, Rounding::floor_drop}}));
static_assert(agree<Divisor>({{NDPOOL_DIVISOR_PADDED, Divisor::padded},
                              {NDPOOL_DIVISOR_INPUT, Divisor::input},
                              {NDPOOL_DIVISOR_KERNEL, Divisor::kernel},
                              {NDPOOL_DIVISOR_CONSTANT, Divisor::constant},
                              {NDPOOL_DIVISOR_INPUT_IF_SYMMETRIC, Divisor::input_if_symmetric}}));
static_assert(agree<IndexBase>({{NDPOOL_INDEX_PLANE, IndexBase::plane},
                                {NDPOOL_INDEX_TENSOR, IndexBase::tensor},
                                {NDPOOL_INDEX_TENSOR_COLUMN_MAJOR,
                                 IndexBase::tensor_column_major}}));
static_assert(agree<Device::Kind>({{NDPOOL_DEVICE_CPU, Device::Kind::cpu},
                                   {NDPOOL_DEVICE_CUDA, Device::Kind::cuda}}));

void expect_same_layout(const ndpool_layout& actual, std::size_t bytes, const Layout& expected) {
  const auto rank = static_cast<std::size_t>(actual.rank);
  EXPECT_EQ(actual.order, NDPOOL_ELEMENT_STRIDES);
  EXPECT_EQ(Layout(static_cast<DType>(actual.dtype), Dims(std::span(actual.shape, rank)),
                   Dims(std::span(actual.strides, rank))),
            expected);
  EXPECT_EQ(bytes, expected.element_count() * size_of(expected.dtype()));
}

void expect_same_result(const Problem& problem, const ndpool_executor* executor = nullptr) {
  SCOPED_TRACE(describe(problem));
  Arrays expected(problem);
  const Plan reference = problem.plan();
  const int threads = executor == nullptr ? 0 : static_cast<int>(executor->threads);
  std::vector<std::byte> workspace(reference.workspace_size(threads));
  reference.run(expected.buffers(), workspace);

  Arrays actual(problem);
  const PlanHandle plan = CProblem(problem).plan();
  const ndpool_buffers buffers = actual.c_buffers();
  std::size_t bytes = 0;
  ASSERT_EQ(ndpool_plan_workspace_size(plan.get(), threads, &bytes), NDPOOL_OK);
  ASSERT_EQ(bytes, workspace.size());
  ASSERT_EQ(ndpool_plan_run(plan.get(), &buffers, workspace.data(), bytes, executor), NDPOOL_OK)
      << ndpool_last_error();
  const std::vector<std::byte> got = actual.bytes();
  const std::vector<std::byte> wanted = expected.bytes();
  EXPECT_TRUE(std::ranges::equal(got, wanted));
  EXPECT_EQ(ndpool_plan_describe(plan.get()), reference.describe());
}

const Family kAnything{"anything", draw_anything, 300, 2, 20'000};

TEST(CPlan, MatchesCxxOnRandomProblems) {
  for (const Pass pass : kPasses) {
    for (int number = 0; number < kAnything.count; ++number) {
      Problem problem = generate_for_c(kAnything, pass, 1, number);
      if (pass == Pass::indices) problem.spec.index_base = static_cast<IndexBase>(number % 3);
      expect_same_result(problem);
    }
  }
}

TEST(CPlan, GivesTheOutputLayoutOfCxx) {
  for (int number = 0; number < kAnything.count; ++number) {
    Problem problem = generate_for_c(kAnything, Pass::forward, 2, number);
    // A spec does not know of the masks that would allow its empty windows.
    if (problem.has_masks()) problem.spec.allow_empty_windows = true;
    SCOPED_TRACE(describe(problem));
    const ndpool_spec spec = to_c(problem.spec, problem.full.rank());
    const ndpool_layout input = to_c(problem.full);
    auto output = blank<ndpool_layout>();
    std::size_t bytes = 0;
    ASSERT_EQ(ndpool_output_layout(&spec, &input, &output, &bytes), NDPOOL_OK);
    expect_same_layout(output, bytes, problem.spec.output_layout(problem.full));
  }
}

TEST(CPlan, TakesAnExponentOfZeroForTwo) {
  Problem problem =
      Problem::dense(Pass::forward, {.op = Op::lp, .kernel = {2}}, DType::float32, {2});
  problem.spec.p = 0;
  const PlanHandle plan = CProblem(problem).plan();
  const std::array x{3.0F, -4.0F};
  float y = 0;
  auto buffers = blank<ndpool_buffers>();
  buffers.input = x.data();
  buffers.output = &y;
  std::vector<std::byte> workspace(1 << 20);
  ASSERT_EQ(ndpool_plan_run(plan.get(), &buffers, workspace.data(), workspace.size(), nullptr),
            NDPOOL_OK);
  EXPECT_EQ(y, 5);
}

TEST(CPlan, RunsOnTheHostsThreads) {
  for (const Pass pass : kPasses) {
    int tasks = 0;
    const ndpool_executor executor = counting_executor(3, &tasks);
    expect_same_result(Problem::dense(pass, {.kernel = 2}, DType::float32, {2, 16, 100, 100}),
                       &executor);
    EXPECT_GE(tasks, 3) << name_of(pass);
    EXPECT_EQ(tasks % 3, 0) << name_of(pass);
  }
}

TEST(CRuntime, IsThatOfCxx) {
  const int before = get_num_threads();
  EXPECT_EQ(ndpool_set_num_threads(7), NDPOOL_OK);
  EXPECT_EQ(get_num_threads(), 7);
  set_num_threads(before);
  EXPECT_EQ(ndpool_get_num_threads(), before);
  EXPECT_EQ(ndpool_version(), build_info().version);
}

/// Pushes uneven chunks through both interfaces, twice over.
void expect_same_stream(const Spec& spec, const StreamOptions& options) {
  SCOPED_TRACE(describe(spec));
  const Tensor frames = random_tensor(DType::float32, {40, 3});
  Stream reference(spec, frames.layout(), 0, options);
  const ndpool_spec c_spec = to_c(spec, 2);
  ndpool_layout chunk = to_c(frames.layout());
  auto c_options = blank<ndpool_stream_options>();
  c_options.length = options.length.value_or(0);
  c_options.index_type = static_cast<int64_t>(options.index_type.value_or(DType{}));
  c_options.has_where = options.masks.has_where ? 1 : 0;
  c_options.has_weights = options.masks.weights ? 1 : 0;
  c_options.weights_type = static_cast<ndpool_dtype>(options.masks.weights.value_or(DType{}));
  ndpool_stream* stream = nullptr;
  ASSERT_EQ(ndpool_stream_create(&c_spec, &chunk, -2, &c_options, &stream), NDPOOL_OK);
  const StreamHandle owner(stream, ndpool_stream_destroy);

  int64_t count = -1;
  EXPECT_EQ(ndpool_stream_latency(stream, &count), NDPOOL_OK);
  EXPECT_EQ(count, reference.latency());
  EXPECT_EQ(ndpool_stream_max_outputs(stream, 30, &count), NDPOOL_OK);
  ASSERT_EQ(count, reference.max_outputs(30));
  auto room = blank<ndpool_layout>();
  std::size_t bytes = 0;
  ASSERT_EQ(ndpool_stream_output_layout(stream, count, &room, &bytes), NDPOOL_OK);
  expect_same_layout(room, bytes, reference.output_layout(count));
  ndpool_layout index_room = room;
  index_room.dtype = NDPOOL_INT32;

  std::vector<float> values(count * 3);
  std::vector<int32_t> indices(values.size());
  std::vector<float> wanted_values = values;
  std::vector<int32_t> wanted_indices = indices;
  const View to_values(wanted_values.data(), {count, 3});
  const View to_indices = options.index_type ? View(wanted_indices.data(), {count, 3}) : View();
  void* c_indices = options.index_type ? indices.data() : nullptr;
  const ndpool_layout* c_index_room = options.index_type ? &index_room : nullptr;

  const std::array columns{true, false, true};
  const Tensor weights = random_tensor(options.masks.weights.value_or(DType{}), {1, 3});
  const ndpool_layout where_layout = to_c(Layout(DType::boolean, {3}));
  const ndpool_layout weights_layout = to_c(weights.layout());
  Masks masks;
  auto c_masks = blank<ndpool_masks>();
  if (options.masks.has_where) {
    masks.where = ConstView(columns.data(), {3});
    c_masks.where = columns.data();
    c_masks.where_layout = &where_layout;
  }
  if (options.masks.weights) {
    masks.weights = weights;
    c_masks.weights = weights.data();
    c_masks.weights_layout = &weights_layout;
  }

  for (int round = 0; round < 2; ++round) {
    const float* next = frames.values<float>().data();
    for (const int64_t length : {1, 0, 30, 2, 7}) {
      chunk.shape[0] = length;
      EXPECT_EQ(ndpool_stream_outputs_for(stream, length, &count), NDPOOL_OK);
      EXPECT_EQ(count, reference.outputs_for(length));
      count = -1;
      ASSERT_EQ(masks.where || masks.weights
                    ? ndpool_stream_push_masked(stream, next, &chunk, &c_masks, values.data(),
                                                &room, c_indices, c_index_room, &count)
                    : ndpool_stream_push(stream, next, &chunk, values.data(), &room, c_indices,
                                         c_index_room, &count),
                NDPOOL_OK);
      EXPECT_EQ(count, reference.push({next, {length, 3}}, to_values, to_indices, masks));
      EXPECT_EQ(values, wanted_values);
      EXPECT_EQ(indices, wanted_indices);
      next += length * 3;
    }
    EXPECT_EQ(ndpool_stream_outputs_left(stream, &count), NDPOOL_OK);
    EXPECT_EQ(count, reference.outputs_left());
    count = -1;
    ASSERT_EQ(ndpool_stream_flush(stream, values.data(), &room, c_indices, c_index_room, &count),
              NDPOOL_OK);
    EXPECT_EQ(count, reference.flush(to_values, to_indices));
    EXPECT_EQ(values, wanted_values);
    EXPECT_EQ(indices, wanted_indices);
    EXPECT_EQ(ndpool_stream_reset(stream), NDPOOL_OK);
    reference.reset();
  }
}

TEST(CStream, MatchesCxx) {
  expect_same_stream({.op = Op::avg, .kernel = 5, .stride = 1, .padding = 2, .axes = {0}}, {});
  expect_same_stream({.op = Op::min, .kernel = 5, .stride = 2, .padding = 2, .axes = {0}},
                     {.index_type = DType::int32});
  expect_same_stream({.op = Op::std, .kernel = 5, .stride = 1, .axes = {0}, .ddof = 1}, {});
  expect_same_stream(
      {.op = Op::avg, .kernel = 5, .padding = 2, .axes = {0}, .min_count = 4, .fill_value = -7},
      {});
  expect_same_stream({.op = Op::avg, .output_size = 7, .axes = {0}}, {.length = 40});
  expect_same_stream({.op = Op::quantile,
                      .kernel = 5,
                      .stride = 1,
                      .padding = 2,
                      .axes = {0},
                      .pad_mode = PadMode::reflect,
                      .q = 0.3},
                     {});
  const Spec masked{.op = Op::avg,
                    .kernel = 5,
                    .padding = 2,
                    .axes = {0},
                    .fill_value = -7,
                    .pad_mode = PadMode::constant,
                    .pad_value = 9};
  expect_same_stream(masked, {.masks = {.has_where = true}});
  expect_same_stream(masked, {.masks = {.weights = DType::float32}});
  expect_same_stream(masked, {.masks = {.has_where = true, .weights = DType::uint8}});
}

}  // namespace
}  // namespace ndpool::test
