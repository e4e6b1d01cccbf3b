// Spec, plan and run, against the oracle: every pass, whole or as a stream.
#include "engine/check.hpp"
#include "engine/generate.hpp"
#include "fuzz/targets.hpp"
#include "stream/stream_trial.hpp"

namespace ndpool::test {
namespace {

using Mode = Padding::Mode;

/// The windows of one axis. Its padding is mostly such that only a few of them fit.
struct Window {
  Window(Random& random, int64_t length)
      : kernel(any_size(random)),
        dilation(random.one_in(2) ? 1 : std::min(any_size(random), kLimit / kernel)),
        stride(random.pick<int64_t>({1, kernel, dilation, any_size(random), any_size(random)})) {
    const int64_t span = (kernel - 1) * dilation + 1;
    const auto near = [&](int64_t size) {
      return std::clamp<int64_t>(size + random.pick({0, 0, 0, 1, -1, -2, -7}), 0, kLimit);
    };
    before =
        near(random.pick<int64_t>({0, span - 1, span / 2, dilation, stride, any_size(random)}));
    const int64_t steps = std::min(random.between(0, 6), kLimit / stride);
    after = near(random.pick<int64_t>({0, before, span + steps * stride - length - before}));
  }

  int64_t kernel;
  int64_t dilation;
  int64_t stride;
  int64_t before;
  int64_t after;
};

/// Sliding windows with sizes up to the limit, on the last `axes` of `shape`.
Spec extreme_spec(Random& random, const Shape& shape, int axes) {
  Dims kernel;
  Dims stride;
  Dims dilation;
  Dims before;
  Dims after;
  for (int axis = shape.size() - axes; axis < shape.size(); ++axis) {
    const Window window(random, shape[axis]);
    kernel.push_back(window.kernel);
    stride.push_back(window.stride);
    dilation.push_back(window.dilation);
    before.push_back(window.before);
    after.push_back(window.after);
  }
  const auto mode = random.one_in(2) ? Mode::given : static_cast<Mode>(random.between(1, 5));
  const bool may_drop = mode != Mode::same_undilated && mode != Mode::keep_length;
  return {.kernel = kernel,
          .stride = stride,
          .padding = mode == Mode::given ? Padding::sides(before, after) : mode,
          .dilation = dilation,
          .rounding = may_drop ? static_cast<Rounding>(random.between(0, 3))
                               : random.pick({Rounding::floor, Rounding::ceil_keep}),
          .allow_empty_windows = !random.one_in(3)};
}

bool passes_the_limit(const std::optional<std::string>& refusal) {
  return refusal && refusal->find("2^60") != std::string::npos;
}

/// Whether the oracle can count the windows one by one.
bool has_few_windows(const Shape& output) {
  return std::all_of(output.begin(), output.end(), [](int64_t length) { return length <= 2000; });
}

Sketch draw_extremes(Random& random, int /*number*/, DType /*dtype*/) {
  while (true) {
    const int axes = random.pick({1, 1, 2, 2, 3});
    Shape shape{random.between(1, 2), random.pick({1, 1, 2, 3, 17, 70})};
    for (int i = 0; i < axes; ++i) {
      shape.push_back(random.one_in(30) ? 0
                                        : random.between(1, random.pick({3, 9, 40, 700 / axes})));
    }
    if (random.one_in(16)) shape[2] = random.between(1, 50'000);
    if (random.one_in(16)) shape[static_cast<int>(random.between(0, shape.size() - 1))] = 0;
    const Spec spec = random.one_in(8)
                          ? Spec{.output_size = random.between(1, 9), .allow_empty_windows = true}
                          : extreme_spec(random, shape, axes);
    Shape output;
    if (refusal_of([&] { output = spec.output_shape(shape); }) || !has_few_windows(output))
      continue;
    require(oracle::output_shape(spec, shape) == output, "the shape is right", describe(spec));
    return {spec, shape, random.among(kOrders)};
  }
}

constexpr Family kExtremes{"extremes", draw_extremes, 0, 4, 60'000};

/// For a crash, which leaves no other clue to the problem.
void announce(const Problem& problem) {
  static const bool is_wanted = std::getenv("NDPOOL_FUZZ_VERBOSE") != nullptr;
  if (is_wanted) std::fprintf(stderr, "%s\n", describe(problem).c_str());
}

/// What the library refuses on one axis, the oracle does too.
void check_refusal(Random& random) {
  const Shape shape{random.between(0, 70)};
  Spec spec = extreme_spec(random, shape, 1);
  if (random.one_in(3)) choose_pad_modes(random, spec, 1);
  Spec lenient = spec;
  lenient.allow_empty_windows = true;
  lenient.pad_mode = {};
  Shape output;
  if (passes_the_limit(refusal_of([&] { output = lenient.output_shape(shape); }))) return;
  if (!has_few_windows(output)) return;
  const bool is_refused =
      refusal_of([&] { static_cast<void>(spec.output_shape(shape)); }).has_value();
  require(is_refused == !oracle::output_shape(spec, shape), "the refusal is right", describe(spec));
}

/// Arrays too large to exist can still be planned for, quickly and without overflow.
void check_planning(Random& random) {
  Shape shape;
  for (const int64_t rank = random.between(1, 5); shape.size() < rank;) {
    shape.push_back(random.one_in(8) ? 0 : any_size(random));
  }
  Problem problem;
  problem.pass = random.among(kPasses);
  problem.spec = random.one_in(4)
                     ? Spec{.output_size = {any_size(random)}, .allow_empty_windows = true}
                     : extreme_spec(random, shape, random.between(1, shape.size()));
  problem.spec.op = random.among(kOps);
  problem.spec.blend = 0.5;
  const DType dtype = random.one_in(2) ? DType::float32 : random.among(kTypes);
  if (oracle::measures_spread(problem.spec.op) && random.one_in(2))
    problem.spec.ddof = any_size(random);
  if (random.one_in(6)) problem.spec.dtype = random.pick({DType::float32, DType::float64});
  if (!is_supported(problem.pass, problem.spec.op, dtype, problem.spec.dtype)) return;
  if (random.one_in(6)) choose_valid_cells(random, problem.spec, dtype, any_size(random));
  choose_quantile(random, problem.spec);
  choose_quantization(random, problem.spec, problem.pass, dtype);
  if (random.one_in(6)) choose_pad_modes(random, problem.spec, shape.size());
  const Order order = random.among(kOrders);
  if (refusal_of([&] {
        problem.full = problem.grad_input = dense_layout(order, dtype, shape);
        problem.pooled = problem.spec.output_layout(problem.full);
        problem.indices = dense_layout(order, DType::int64, problem.pooled.shape());
        if (takes_masks(problem.pass) && random.one_in(6)) {
          problem.masks.where = Layout(DType::boolean, {shape[shape.size() - 1]});
          if (problem.spec.op == Op::avg) problem.masks.weights = problem.full;
        }
      })) {
    return;
  }
  announce(problem);
  if (!is_selected(problem)) return;
  const auto refusal = refusal_of([&] { static_cast<void>(problem.plan().workspace_size(2)); });
  require(!refusal || passes_the_limit(refusal), "a valid problem has a plan", describe(problem));
}

void check_stream(const Problem& problem, int axis) {
  Trial trial(problem);
  std::string fault;
  // An endless stream may pass the limit where the array does not.
  const auto refusal = refusal_of([&] { fault = StreamTrial(trial, axis).fault(); });
  if (refusal && !passes_the_limit(refusal)) fault = *refusal;
  require(fault.empty(), "the stream along axis " + std::to_string(axis) + " is right: " + fault,
          describe(problem));
}

void check_run(Random& random, Family family) {
  family.max_taps = std::min(family.max_taps, kExtremes.max_taps);
  const Pass pass = random.pick({Pass::forward, Pass::forward, Pass::indices, Pass::backward,
                                 Pass::backward, random.among(kPasses)});
  auto problem = draw_problem(family, pass, random, static_cast<int>(random.between(0, 269)));
  if (!problem) return;
  if (random.one_in(8)) problem->spec.divisor = Divisor::input_if_symmetric;
  announce(*problem);
  if (!is_selected(*problem)) return;
  const int rank = problem->full.rank();
  if (pass <= Pass::indices && random.one_in(2)) {
    return check_stream(*problem, static_cast<int>(random.between(0, rank - 1)));
  }
  const int64_t cells = problem->full.element_count() + problem->pooled.element_count();
  require(std::cmp_less(problem->plan().workspace_size(1), (1 << 20) + 100 * cells),
          "the workspace follows the arrays", describe(*problem));
  const std::string fault = fault_in(*problem);
  require(fault.empty(), "the result is right", fault);
}

}  // namespace

void fuzz_pooling(Bytes bytes) {
  Random random(bytes);
  switch (random.between(0, 7)) {
    case 0: return check_refusal(random);
    case 1: return check_planning(random);
    case 2:
    case 3: return check_run(random, random.among(families()));
    default: return check_run(random, kExtremes);
  }
}

}  // namespace ndpool::test
