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
                      Op::avg, Op::avg, Op::sum, Op::lp, Op::blend, Op::var, Op::std});
}

/// Networks have the narrow types. Those who want a variance or another result type have any.
DType any_type_for(Random& random, Op op, std::optional<DType> result) {
  if (result || (oracle::measures_spread(op) && random.one_in(3))) return random.among(kTypes);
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
bool is_specified(Data data, Pass pass, Op op, DType dtype) {
  if (!oracle::is_float(dtype) || op == Op::max || op == Op::min) return true;
  if (oracle::measures_spread(op)) {
    // The squares of the largest float64 numbers overflow.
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

Data any_data(Random& random, Pass pass, Op op, DType dtype) {
  if (oracle::measures_spread(op) && random.one_in(5)) return Data::distant;
  while (true) {
    const Data data = random.pick({Data::uniform, Data::uniform, Data::uniform, Data::ties,
                                   Data::ties, Data::one_sign, Data::ramp, Data::scattered,
                                   Data::extreme, Data::unbeaten, Data::special, Data::special});
    if (is_specified(data, pass, op, dtype)) return data;
  }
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

/// How many additions the oracle could do in the time that one tap takes.
int cost_of_a_tap(const Spec& spec, Pass pass) {
  if (spec.op == Op::lp && spec.p != 2) return 16;
  return oracle::measures_spread(spec.op) && pass == Pass::backward ? 4 : 1;
}

bool is_affordable(const Sketch& sketch, Pass pass, int64_t max_taps) {
  const auto output = oracle::output_shape(sketch.spec, sketch.shape);
  if (!output) return false;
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

std::optional<Problem> draw_problem(const Family& family, Pass pass, Random& random, int number) {
  const Op op = any_op(random);
  const std::optional<DType> result = any_result_type(random, op);
  const DType dtype = any_type_for(random, op, result);
  if (!is_supported(pass, op, dtype, result)) return std::nullopt;
  Sketch sketch = family.draw(random, number, dtype);
  sketch.spec.op = op;
  sketch.spec.dtype = result;
  choose_parameters(random, sketch.spec);
  if (!is_affordable(sketch, pass, family.max_taps)) return std::nullopt;

  Problem problem = Problem::dense(pass, sketch.spec, dtype, sketch.shape, sketch.order,
                                   any_data(random, pass, op, dtype));
  if (random.one_in(3)) {
    problem.indices = dense_layout(sketch.order, DType::int32, problem.indices.shape());
  }
  if (random.one_in(family.strided_one_in)) rearrange_arrays(random, sketch.order, problem);
  problem.seed = random.bits();
  if (random.one_in(6)) {
    const int64_t windows = std::max<int64_t>(problem.pooled.element_count(), 1);
    choose_valid_cells(random, problem.spec, dtype,
                       oracle::tap_count(sketch.spec, sketch.shape) / windows);
  }
  if (problem.spec.missing) {
    problem.holes = random.pick({Holes::none, Holes::few, Holes::few, Holes::many, Holes::many,
                                 Holes::many, Holes::most, Holes::runs, Holes::runs, Holes::all});
  }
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
