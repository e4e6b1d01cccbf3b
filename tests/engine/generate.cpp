#include "engine/generate.hpp"

#include <cmath>

#include "oracle/oracle.hpp"

namespace ndpool::test {
namespace {

DType any_type(Random& random) {
  if (random.one_in(4)) return random.among(kTypes);
  return random.pick({DType::float32, DType::float32, DType::float32, DType::bfloat16,
                      DType::float16, DType::uint8, DType::int8});
}

Op any_op(Random& random) {
  return random.pick({Op::max, Op::max, Op::max, Op::max, Op::min, Op::min, Op::avg, Op::avg,
                      Op::avg, Op::avg, Op::sum, Op::lp, Op::blend, Op::var, Op::std, Op::quantile,
                      Op::median, Op::mode});
}

bool ranks_cells(Op op) { return oracle::is_quantile(op) || op == Op::mode; }

/// Networks have the narrow types. Those who want a statistic or another result type have any.
DType any_type_for(Random& random, Op op, std::optional<DType> result) {
  if (result || (oracle::measures_spread(op) && random.one_in(3))) return random.among(kTypes);
  if (ranks_cells(op) && random.one_in(2)) return random.among(kTypes);
  if (oracle::measures_spread(op)) return random.pick({DType::float32, DType::float64});
  return any_type(random);
}

std::optional<DType> any_result_type(Random& random, Op op) {
  if (!takes_result_type(op) || !random.one_in(6)) return std::nullopt;
  return random.pick({DType::float32, DType::float64});
}

void choose_parameters(Random& random, Spec& spec) {
  if (spec.op == Op::lp) spec.p = random.pick({2.0, 2.0, 2.0, 1.0, 1.0, 3.0, 0.5, 1.5, 7.25});
  if (spec.op == Op::blend) spec.blend = random.pick({0.0, 1.0, 0.25, 0.3, 0.5, 0.9});
  if (oracle::measures_spread(spec.op)) spec.ddof = random.pick({0, 0, 0, 1, 1, 1, 2, 5});
  choose_quantile(random, spec);
  if (spec.op != Op::avg && spec.op != Op::blend) return;
  spec.divisor = random.pick({Divisor::padded, Divisor::padded, Divisor::padded, Divisor::input,
                              Divisor::input, Divisor::kernel, Divisor::constant});
  if (spec.divisor == Divisor::constant) {
    spec.divisor_value = random.pick<int64_t>({1, 2, 3, 4, 6, 7, -1, -2, -5, 1000, 3'000'000'000});
  }
}

/// A number that the type holds: common in the data, at an end of its range, or in need of
/// rounding.
Scalar any_scalar(Random& random, DType dtype) {
  using oracle::Real;
  const Real low = oracle::lowest(dtype);
  const Real high = oracle::highest(dtype);
  if (oracle::is_float(dtype)) {
    if (random.one_in(4)) return random.pick({0, 1, -2, -9999});
    return random.pick<double>({NAN, 0.0, -0.0, 0.1, 1e-60, HUGE_VAL, -HUGE_VAL,
                                static_cast<double>(low), static_cast<double>(high)});
  }
  const Real value =
      std::clamp(random.pick<Real>({0, 1, -1, low, low + 1, high - 1, high}), low, high);
  if (std::abs(value) < 0x1p53L && random.one_in(4)) return static_cast<double>(value);
  if (value < 0) return static_cast<int64_t>(value);
  return static_cast<std::uint64_t>(value);
}

/// Whether the rules settle the result for such data.
bool is_specified(Data data, const Problem& problem) {
  const Pass pass = problem.pass;
  const Op op = problem.spec.op;
  const DType dtype = problem.full.dtype();
  if (!oracle::is_float(dtype) || op == Op::max || op == Op::min || ranks_cells(op)) return true;
  if (oracle::measures_spread(op) || problem.masks.weights || op == Op::area) {
    // The squares of the largest float64 numbers overflow, and so do their products with weights.
    return dtype != DType::float64 || (data != Data::extreme && data != Data::unbeaten);
  }
  if (pass == Pass::backward) {
    return op != Op::lp || (data != Data::special && data != Data::unbeaten);
  }
  if (op == Op::lp || dtype == DType::float16) return true;
  // Partial sums never overflow in an average, nor in a float64 sum.
  if (data == Data::extreme) return op == Op::avg || (op == Op::sum && dtype == DType::float64);
  return data != Data::unbeaten;
}

Data any_data(Random& random, const Problem& problem) {
  const Op op = problem.spec.op;
  if (oracle::measures_spread(op) && random.one_in(5)) return Data::distant;
  // Where no value repeats, the mode is only the min.
  if (op == Op::mode && random.one_in(2)) return random.pick({Data::ties, Data::special});
  while (true) {
    const Data data = random.pick({Data::uniform, Data::uniform, Data::uniform, Data::ties,
                                   Data::ties, Data::one_sign, Data::ramp, Data::scattered,
                                   Data::extreme, Data::unbeaten, Data::special, Data::special});
    if (is_specified(data, problem)) return data;
  }
}

/// Any constant that leaves the result settled. It may well be the `missing` one.
void choose_pad_value(Random& random, Problem& problem) {
  Spec& spec = problem.spec;
  const auto constant = static_cast<int64_t>(PadMode::constant);
  if (std::ranges::count(spec.pad_mode.codes().values(), constant) == 0 || random.one_in(5)) return;
  const DType dtype = problem.full.dtype();
  const bool is_missing = oracle::missing_value(spec, dtype) && random.one_in(3);
  const Scalar scalar = is_missing ? *spec.missing : any_scalar(random, dtype);
  const oracle::Real value = oracle::real_of(scalar);
  const Data kind = !std::isfinite(value)                       ? Data::special
                    : std::abs(value) == oracle::highest(dtype) ? Data::extreme
                                                                : Data::uniform;
  if (is_specified(kind, problem)) spec.pad_value = scalar;
}

/// The axes from the outermost in memory to the innermost.
Dims memory_order(Order order, int rank) {
  Dims axes;
  for (int axis = 0; axis < rank; ++axis) axes.push_back(axis);
  if (order == Order::channels_last) {
    for (int i = 1; i + 1 < rank; ++i) std::swap(axes[i], axes[i + 1]);
  }
  return axes;
}

/// Like `model`, but permuted, sliced, reversed, unaligned or, if it is only read, broadcast.
Layout rearranged(Random& random, const Layout& model, Dims order, bool is_written) {
  if (random.one_in(4)) random.shuffle(order);
  const bool sliced = random.one_in(2);
  const bool reversed = random.one_in(3);
  const bool unaligned = random.one_in(6);
  const bool broadcast = !is_written && random.one_in(5);
  const auto size = static_cast<int64_t>(size_of(model.dtype()));
  Dims strides = model.shape();
  int64_t pitch = size;
  int steps_left = 2;
  for (int i = order.size() - 1; i >= 0; --i) {
    const auto axis = static_cast<int>(order[i]);
    if (sliced && random.one_in(4) && steps_left-- > 0) pitch *= random.between(2, 3);
    if (sliced && random.one_in(2)) pitch += size * random.between(1, 3);
    if (unaligned && random.one_in(2)) pitch += random.pick({1, 3});
    strides[axis] = reversed && random.one_in(2) ? -pitch : pitch;
    if (broadcast && random.one_in(3)) {
      // Either one cell repeated, or slices that overlap.
      strides[axis] = unaligned ? 0 : size * random.between(0, 1);
    } else {
      pitch *= std::max<int64_t>(model.shape()[axis], 1);
    }
    // The stride of an axis of length 1 must not matter.
    if (model.shape()[axis] == 1 && random.one_in(3)) strides[axis] = random.pick({0, 7, -4096});
  }
  return Layout::from_byte_strides(model.dtype(), model.shape(), strides);
}

void rearrange_arrays(Random& random, Order order, Problem& problem) {
  const Pass pass = problem.pass;
  Dims axes = memory_order(order, problem.full.rank());
  if (random.one_in(3)) random.shuffle(axes);
  const auto rearrange = [&](Layout& layout, bool is_written) {
    if (!random.one_in(4)) layout = rearranged(random, layout, axes, is_written);
  };
  rearrange(problem.full, pass == Pass::unpool);
  rearrange(problem.pooled,
            pass == Pass::forward || pass == Pass::indices || pass == Pass::unpool_backward);
  rearrange(problem.indices, pass == Pass::indices);
  rearrange(problem.grad_input, true);
}

/// A mask that may lack the input's first axes, and have length 1 on others.
Layout any_mask(Random& random, DType dtype, const Layout& input) {
  const bool broadcasts = random.one_in(2);
  const auto first = static_cast<int>(broadcasts ? random.between(0, input.rank()) : 0);
  Shape shape;
  for (int axis = random.one_in(2) ? first : 0; axis < input.rank(); ++axis)
    shape.push_back(broadcasts && random.one_in(3) ? 1 : input.shape()[axis]);
  const bool has_all_axes = shape.size() == input.rank();
  const Layout dense =
      has_all_axes && !random.one_in(4) ? Layout::like(input, dtype, shape) : Layout(dtype, shape);
  if (!random.one_in(3)) return dense;
  return any_arrangement(random, dense, false);
}

Holes any_holes(Random& random) {
  return random.pick({Holes::none, Holes::few, Holes::few, Holes::many, Holes::many, Holes::many,
                      Holes::most, Holes::runs, Holes::runs, Holes::all});
}

/// How many additions the oracle could do in the time that one tap takes.
int cost_of_a_tap(const Spec& spec, Pass pass) {
  if (spec.op == Op::lp && spec.p != 2) return 16;
  if (ranks_cells(spec.op)) return 4;
  return oracle::measures_spread(spec.op) && pass == Pass::backward ? 4 : 1;
}

/// The cells of the input once it has been padded by the spec's modes, as far as windows reach.
double padded_cells(const Sketch& sketch, const Shape& output) {
  const Spec& spec = sketch.spec;
  auto cells = static_cast<double>(oracle::cell_count(sketch.shape));
  const Dims axes = oracle::pooled_axes(spec, sketch.shape.size());
  for (int i = 0; i < axes.size(); ++i) {
    const auto axis = static_cast<int>(axes[i]);
    const int64_t kernel = spec.kernel.get(i, 0);
    if (spec.pad_mode.get(i) == PadMode::none || kernel == 0 || sketch.shape[axis] == 0) continue;
    const double reach = static_cast<double>(output[axis] - 1) * spec.stride.get(i, kernel) +
                         static_cast<double>(kernel - 1) * spec.dilation.get(i, 1);
    cells *= std::max(reach / sketch.shape[axis], 1.0);
  }
  return cells;
}

bool is_affordable(const Sketch& sketch, Pass pass, int64_t max_taps) {
  const auto output = oracle::output_shape(sketch.spec, sketch.shape);
  if (!output) return false;
  // With a pad mode the engine's time may follow the padding, however few of its cells are taps.
  if (padded_cells(sketch, *output) > 20.0 * max_taps) return false;
  return oracle::tap_count(sketch.spec, sketch.shape) <=
             max_taps / cost_of_a_tap(sketch.spec, pass) &&
         std::max(oracle::cell_count(*output), oracle::cell_count(sketch.shape)) <=
             std::min<int64_t>(max_taps, 600'000);
}

std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  return (hash ^ value) * 0x100000001B3 + (hash >> 29);
}

}  // namespace

void choose_valid_cells(Random& random, Spec& spec, DType dtype, int64_t taps) {
  if (!random.one_in(5)) {
    const bool skips_nan = random.one_in(oracle::is_float(dtype) ? 2 : 10);
    spec.missing = skips_nan ? Scalar(NAN) : any_scalar(random, dtype);
  }
  if (spec.missing ? random.one_in(2) : !random.one_in(8)) {
    spec.min_count =
        random.one_in(30)
            ? INT64_MAX
            : random.pick<int64_t>({0, 0, 1, 2, 2, taps / 2, taps, random.between(0, taps + 1)});
  }
  const DType result = oracle::output_type(spec, dtype);
  const bool counts = oracle::counts_valid_cells(spec);
  if (!counts || !oracle::scalars_fit(spec, dtype, result) || random.one_in(2))
    spec.fill_value = any_scalar(random, result);
  if (!counts) return;
  if (spec.divisor == Divisor::constant) spec.divisor = Divisor::kernel;
  if (random.one_in(2)) spec.allow_empty_windows = false;
}

void choose_quantile(Random& random, Spec& spec) {
  if (spec.op == Op::quantile) {
    spec.q = random.one_in(4) ? random.fraction()
                              : random.pick({0.0, 1.0, 0.5, 0.25, 0.75, 0.1, 0.9, 1.0 / 3, 0.99});
  }
  if (oracle::is_quantile(spec.op) && random.one_in(2))
    spec.method = static_cast<QuantileMethod>(random.between(1, 4));
}

void choose_pad_modes(Random& random, Spec& spec, int rank) {
  const auto any_mode = [&] {
    return random.pick({PadMode::constant, PadMode::constant, PadMode::edge, PadMode::reflect,
                        PadMode::symmetric, PadMode::wrap});
  };
  spec.pad_mode = any_mode();
  if (random.one_in(2)) return;
  std::vector<PadMode> modes(oracle::pooled_axes(spec, rank).size());
  for (PadMode& mode : modes) mode = random.one_in(4) ? PadMode::none : any_mode();
  spec.pad_mode = PadModes(modes);
}

void choose_quantization(Random& random, Spec& spec, Pass pass, DType dtype) {
  const bool is_extreme = spec.op == Op::max || spec.op == Op::min;
  if ((dtype != DType::int8 && dtype != DType::uint8) || (spec.op != Op::avg && !is_extreme) ||
      spec.dtype || (pass != Pass::forward && pass != Pass::indices) ||
      !random.one_in(is_extreme ? 4 : 2)) {
    return;
  }
  const auto any_zero_point = [&] {
    const int64_t offset =
        random.pick<int64_t>({0, 128, 255, random.between(0, 255), random.between(120, 136)});
    return static_cast<int64_t>(oracle::lowest(dtype)) + offset;
  };
  Quantization& made = spec.quantization.emplace();
  made.scale = random.pick({1.0, 0.1, 0.0235, 3e-7});
  made.zero_point = any_zero_point();
  if (random.one_in(2)) made.rounding = Quantization::Rounding::half_away;
  if (random.one_in(2)) made.output_zero_point = any_zero_point();
  if (random.one_in(3)) return;
  // Powers of two make ties, and the extremes test the limits of the float types.
  made.output_scale =
      made.scale *
      (random.one_in(8)
           ? random.pick({0x1p-30, 0x1p-12, 0x1p9, 1e-290, 1e290})
           : random.pick({0.125, 0.5, 1.0, 2.0, 4.0, 1.5, 0.1 + 2 * random.fraction()}));
}

void choose_masks(Random& random, Problem& problem) {
  Spec& spec = problem.spec;
  const bool weighs = (spec.op == Op::avg || spec.op == Op::area) && !random.one_in(3);
  if (!weighs || random.one_in(3)) {
    problem.masks.where = any_mask(random, DType::boolean, problem.full);
    problem.skipped = any_holes(random);
  }
  if (weighs) {
    const DType dtype = random.one_in(2) ? random.among(kFloatTypes) : random.among(kTypes);
    problem.masks.weights = any_mask(random, dtype, problem.full);
    // The rules do not say what a NaN becomes in an integer result.
    const bool holds_nan = oracle::is_float(oracle::output_type(spec, problem.full.dtype()));
    problem.weighting = random.pick({Weighting::counts, Weighting::positive, Weighting::any_sign,
                                     holds_nan ? Weighting::with_nans : Weighting::positive});
  }
  if (spec.divisor == Divisor::constant) spec.divisor = Divisor::kernel;
  if (random.one_in(2)) spec.allow_empty_windows = false;
}

Layout any_arrangement(Random& random, const Layout& dense, bool is_written) {
  return rearranged(random, dense, memory_order(random.among(kOrders), dense.rank()), is_written);
}

std::optional<Problem> draw_problem(const Family& family, Pass pass, Random& random, int number) {
  const Op op = any_op(random);
  const std::optional<DType> result = any_result_type(random, op);
  const DType dtype = any_type_for(random, op, result);
  if (!is_supported(pass, op, dtype, result)) return std::nullopt;
  Sketch sketch = family.draw(random, number, dtype);
  const bool is_area = op == Op::avg && !sketch.spec.kernel.is_set() && random.one_in(2);
  sketch.spec.op = is_area ? Op::area : op;
  sketch.spec.dtype = result;
  choose_parameters(random, sketch.spec);
  if (random.one_in(6)) choose_pad_modes(random, sketch.spec, sketch.shape.size());
  if (!is_affordable(sketch, pass, family.max_taps)) return std::nullopt;

  Problem problem = Problem::dense(pass, sketch.spec, dtype, sketch.shape, sketch.order);
  if (random.one_in(3)) {
    problem.indices = dense_layout(sketch.order, DType::int32, problem.indices.shape());
  }
  if (random.one_in(family.strided_one_in)) rearrange_arrays(random, sketch.order, problem);
  problem.seed = random.bits();
  if (takes_masks(pass) && random.one_in(7)) choose_masks(random, problem);
  problem.data = any_data(random, problem);
  if (random.one_in(problem.has_masks() ? 2 : 6)) {
    const int64_t windows = std::max<int64_t>(problem.pooled.element_count(), 1);
    choose_valid_cells(random, problem.spec, dtype,
                       oracle::tap_count(sketch.spec, sketch.shape) / windows);
  }
  if (problem.spec.missing) problem.holes = any_holes(random);
  choose_pad_value(random, problem);
  choose_quantization(random, problem.spec, pass, dtype);
  return problem;
}

Problem generate(const Family& family, Pass pass, std::uint64_t seed, int number) {
  std::uint64_t hash = mix(mix(mix(0xCBF29CE484222325, seed), static_cast<int>(pass)), number);
  for (const char letter : std::string_view(family.name)) hash = mix(hash, letter);
  Random random(hash);
  while (true) {
    if (const auto problem = draw_problem(family, pass, random, number)) return *problem;
  }
}

}  // namespace ndpool::test
