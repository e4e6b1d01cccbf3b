#include "cpu/lowering.hpp"

#include <cmath>

#include "core/dtype.hpp"
#include "cpu/lowering_quantization.hpp"
#include "cpu/lowering_valid_cells.hpp"
#include "cpu/passes/pass.hpp"
#include "cpu/select/selection.hpp"
#include "ops/op_table.hpp"
#include "ops/valid_cells.hpp"
#include "platform/float_scope.hpp"

namespace ndpool::cpu {
namespace {

Term with_fallback(Reduction fast, unsigned failure_flags, const Reduction& exact) {
  fast.failure_flags = failure_flags;
  return FloatScope::flags_work() ? Term{fast, exact} : Term{exact};
}

/// Each axis adds a chain of roundings.
bool float32_sums_suffice(const Axes& axes) {
  int64_t roundings = 0;
  for (const int64_t taps : axes.max_taps()) roundings += std::min<int64_t>(taps - 1, kMaxChain);
  return roundings <= kMaxRoundings;
}

/// The accumulator and the maps of sums in one float type.
struct Precision {
  DType type;
  Accumulator sum;
  MapKind to, from, to_magnitude, to_square, square_root, to_whole_power, root;
};

constexpr Precision kSingle{
    DType::float32,           Accumulator::add_f32,        MapKind::to_f32,
    MapKind::from_f32,        MapKind::to_magnitude_f32,   MapKind::to_square_f32,
    MapKind::square_root_f32, MapKind::to_whole_power_f32, MapKind::root_f32};
constexpr Precision kDouble{
    DType::float64,           Accumulator::add_f64,        MapKind::to_f64,
    MapKind::from_f64,        MapKind::to_magnitude_f64,   MapKind::to_square_f64,
    MapKind::square_root_f64, MapKind::to_whole_power_f64, MapKind::root_f64};

/// Area pooling has no other accumulators than these three sums.
Accumulator weighing_areas(Accumulator sum) {
  if (sum == Accumulator::add_f32) return Accumulator::area_f32;
  return sum == Accumulator::add_f64 ? Accumulator::area_f64 : Accumulator::area_f64_pair;
}

/// Makes the terms that read elements of one type and write those of another.
class Terms {
 public:
  Terms(const Operation& operation, DType input, DType output)
      : kernels_(operation.kernels),
        unpadded_(operation.axes),
        axes_(operation.axes.padded()),
        spec_(operation.spec),
        input_(input),
        output_(output),
        weighs_areas_(operation.weighs_areas) {}

  /// The output has the input's type, or for floats its wide type.
  [[nodiscard]] Term extreme() const {
    if (is_half(output_)) {
      Reduction ordered = reduction("int16 order", *kernels_.extreme(DType::int16, false),
                                    MapKind::to_order, MapKind::from_order);
      ordered.fused = kernels_.extreme(input_, is_min());
      return {ordered};
    }
    // An empty window's min is the byte 255, which must be stored as 1.
    const bool normalises = output_ == DType::boolean && is_min() && allows_empty_windows(spec_);
    const Reduction exact = reduction(name_of(output_), *kernels_.extreme(output_, is_min()),
                                      only_if(input_ != output_, MapKind::to_f32),
                                      only_if(normalises, MapKind::normalise));
    if (output_ != DType::float32) return {exact};
    Reduction fast = exact;
    fast.accumulator = &set(is_min() ? Accumulator::fast_min_f32 : Accumulator::fast_max_f32);
    fast.agrees_with_fallback = true;
    return with_fallback(fast, FloatScope::kInvalid, exact);
  }

  [[nodiscard]] Term argmax(DType index_type, bool has_same_strides) const {
    const bool is_narrow = bytes_of(input_) <= 4 && unpadded_.plane_cells() < 1 << kKeyIndexBits;
    const Reduction keyed = keys(index_type, is_narrow);
    const auto has_empty = [](const geometry::Windows& axis) { return axis.first_empty() >= 0; };
    if (input_ != DType::float32 || !is_narrow || !has_same_strides || !axes_.has_plain_plane() ||
        std::any_of(unpadded_.windows.begin(), unpadded_.windows.end(), has_empty)) {
      return {keyed};
    }
    Reduction direct = keyed;
    direct.name = name_of(input_);
    direct.fused = kernels_.argmax(is_min());
    direct.needs_fused = true;
    return with_fallback(direct, FloatScope::kInvalid, keyed);
  }

  [[nodiscard]] Term sum(bool averages) const {
    return is_float(input_) ? float_sum(axes_, averages) : Term{integer_sum(averages)};
  }

  /// The gradient of `sum`, to be run over the transposed windows.
  [[nodiscard]] Term sum_gradient(bool averages) const {
    // The gradient of segments merges the windows' weights as they are, and so has no fallback.
    if (axes_.given_axis() >= 0) return {sum_in(kDouble, false)};
    Term term = float_sum(axes_.transposed(), false);
    if (!averages) return term;
    for (Reduction& summed : term) {
      const Precision& precision = summed.load.dst.bytes == sizeof(float) ? kSingle : kDouble;
      // Cells that need no conversion must still go through a map, which divides them.
      if (summed.load.function == nullptr)
        summed.load.function = kernels_.map(precision.to, input_);
      summed.divisors.emplace(axes_, spec_, precision.type);
      summed.divides_on_load = true;
      // Fused kernels divide last, which is the same only where all windows have one divisor.
      if (!summed.divisors->is_uniform()) summed.fused = nullptr;
    }
    return term;
  }

  [[nodiscard]] Term lp() const {
    const Reduction scaled =
        reduction("scaled", set(Accumulator::add_scaled), MapKind::to_power, MapKind::power_root);
    // Higher powers of ordinary data leave the range of a float32 too often.
    constexpr double kMostPlainPower = 6;
    const double p = spec_.p;
    if (p != std::floor(p) || p > kMostPlainPower || !float32_sums_suffice(axes_)) return {scaled};
    const bool is_single =
        is_float(input_) && input_ != DType::float64 && output_ != DType::float64;
    const Precision& in = is_single ? kSingle : kDouble;
    const auto [load, store] = p == 1   ? std::pair{in.to_magnitude, in.from}
                               : p == 2 ? std::pair{in.to_square, in.square_root}
                                        : std::pair{in.to_whole_power, in.root};
    const Reduction plain = reduction(name_of(in.type), set(in.sum), load, store);
    return with_fallback(plain, FloatScope::kOverflow | FloatScope::kUnderflow, scaled);
  }

  [[nodiscard]] Term from_moments(MapKind statistic) const {
    return {reduction("moments", set(Accumulator::moments), MapKind::to_moments, statistic)};
  }

  /// The gradient of a smooth statistic of each window. `weigh` turns a window's accumulator and
  /// its gradient into a weight. A cell's gradient is `finish` of the cell and the sum of the
  /// weights of its windows.
  struct GradientSteps {
    std::string_view name;
    MapKind load;
    Accumulator statistic;
    MapKind weigh;
    Accumulator weights;
    MapKind finish;
  };

  [[nodiscard]] Program window_weights(const GradientSteps& steps) const {
    const KernelSet& statistic = set(steps.statistic);
    return {{{reduction(steps.name, statistic, steps.load, {})}},
            map(steps.weigh, DType::float64, format_of(statistic), format_of(set(steps.weights))),
            widen(output_)};
  }

  [[nodiscard]] Program cell_gradients(const GradientSteps& steps) const {
    const KernelSet& weights = set(steps.weights);
    return {{{reduction(steps.name, weights, {}, {})}},
            map(steps.finish, output_, format_of(weights), {bytes_of(output_)}),
            widen(input_)};
  }

  /// The sum of the weights. With `of_elements`, each is multiplied by its element first.
  /// Without an array of weights, each is 1.
  [[nodiscard]] Term weighted_sum(std::optional<DType> weights, bool of_elements) const {
    Reduction summed = reduction("float64", set(Accumulator::add_f64), {}, {});
    if (of_elements) {
      summed.load = widen(input_);
      if (weights)
        summed.weighing = {widen(*weights), of_doubles(MapKind::product, DType::float64)};
    } else if (weights) {
      summed.input = Input::weights;
      summed.load = widen(*weights);
    } else {  // Without constants, this map finds every element valid.
      summed.load = map(MapKind::valid_as_f64, unsigned_type(bytes_of(input_)), {bytes_of(input_)},
                        {sizeof(double)});
    }
    return {summed};
  }

  /// A map from float64, with a side operand of that type.
  [[nodiscard]] Map of_doubles(MapKind kind, DType result) const {
    return map(kind, result, {sizeof(double)}, {bytes_of(result)});
  }

  [[nodiscard]] Map widen(DType type) const {
    return map(MapKind::to_f64, type, {bytes_of(type)}, {sizeof(double)});
  }

  /// Weighs a max and an average, or their gradients, which are held in the wide type.
  [[nodiscard]] Map mix() const {
    return map(MapKind::mix, output_, {bytes_of(wide_type(output_))}, {bytes_of(output_)});
  }

 private:
  using OptionalMap = std::optional<MapKind>;

  static OptionalMap only_if(bool is_needed, MapKind kind) {
    return is_needed ? OptionalMap(kind) : std::nullopt;
  }

  [[nodiscard]] bool is_min() const { return spec_.op == Op::min; }
  [[nodiscard]] const KernelSet& set(Accumulator accumulator) const {
    return *kernels_.accumulator(weighs_areas_ ? weighing_areas(accumulator) : accumulator);
  }

  [[nodiscard]] Map map(MapKind kind, DType type, CellFormat src, CellFormat dst) const {
    return {find_map(kernels_, kind, type), src, dst, parameter_of(spec_), is_min()};
  }

  /// Without a map to load or to store, that side holds the accumulators themselves.
  [[nodiscard]] Reduction reduction(std::string_view name, const KernelSet& accumulator,
                                    OptionalMap load, OptionalMap store) const {
    const CellFormat cell = format_of(accumulator);
    Reduction made;
    made.name = name;
    made.load = load ? map(*load, input_, {bytes_of(input_)}, cell) : Map::copy(cell);
    made.accumulator = &accumulator;
    made.may_roll = accumulator.combine_cost > 0;
    made.store = store ? map(*store, output_, cell, {bytes_of(output_)}) : Map::copy(cell);
    return made;
  }

  /// The shortest keys that hold a rank and an index. Those of 64 bits do if `is_narrow`.
  [[nodiscard]] Reduction keys(DType index_type, bool is_narrow) const {
    const auto keys_of = [&](std::string_view name, const KernelSet& max, MapKind to, MapKind value,
                             MapKind index) {
      Reduction keyed = reduction(name, max, to, value);
      keyed.takes_indices = keyed.reads_index_table = true;
      keyed.store_indices = map(index, index_type, keyed.load.dst, {bytes_of(index_type)});
      keyed.store_indices->parameter = is_float(input_) ? 1 : 0;
      return keyed;
    };
    const int64_t spare_bits = 32 - 8 * bytes_of(input_);
    if (spare_bits > 0 && unpadded_.plane_cells() < int64_t{1} << spare_bits) {
      Reduction keyed =
          keys_of("short keys", *kernels_.extreme(DType::int32, /*is_min=*/false),
                  MapKind::to_short_key, MapKind::short_key_value, MapKind::short_key_index);
      if (keyed.store_indices) {
        keyed.store_indices->constants.mask = (std::uint64_t{1} << spare_bits) - 1;
        keyed.store_indices->constants.first = is_float(input_) ? 0x7fff0000 : 0x80000000;
      }
      return keyed;
    }
    return is_narrow ? keys_of("keys", set(Accumulator::max_key), MapKind::to_key,
                               MapKind::key_value, MapKind::key_index)
                     : keys_of("wide keys", set(Accumulator::max_wide_key), MapKind::to_wide_key,
                               MapKind::wide_key_value, MapKind::wide_key_index);
  }

  /// An average of 8-bit or 16-bit integers in lanes twice as wide.
  [[nodiscard]] Reduction narrow_average() const {
    const bool is_byte = bytes_of(input_) == 1;
    Reduction summed =
        is_byte ? reduction("int16", set(Accumulator::add_i16), MapKind::to_i16, MapKind::from_i16)
                : reduction("int32", set(Accumulator::add_i32), MapKind::to_i32, MapKind::from_i32);
    summed.divisors.emplace(axes_, spec_, is_byte ? DType::float32 : DType::float64);
    const auto taps = static_cast<double>(volume(axes_.max_taps()));
    summed.store.parameter = taps;
    if (!is_byte) return summed;
    const double divisor = summed.divisors->is_uniform() ? summed.divisors->of_first_window() : 0;
    if (divisor >= std::max(taps, 2.0) && divisor <= kMaxByteDivisor) {
      summed.fused =
          &set(input_ == DType::int8 ? Accumulator::mean_of_int8 : Accumulator::mean_of_uint8);
    } else {
      summed.fused = kernels_.fused_sum(input_);
      summed.fused_name = name_of(DType::float32);
    }
    return summed;
  }

  [[nodiscard]] Reduction sum_in(const Precision& in, bool averages) const {
    Reduction summed = reduction(name_of(in.type), set(in.sum), only_if(input_ != in.type, in.to),
                                 only_if(output_ != in.type || averages, in.from));
    if (averages) {
      summed.divisors.emplace(axes_, spec_, in.type);
      summed.store.parameter = static_cast<double>(volume(axes_.max_taps()));
    }
    if (in.type == DType::float32 && output_ == input_ && !weighs_areas_)
      summed.fused = kernels_.fused_sum(input_);
    return summed;
  }

  [[nodiscard]] Term float_sum(const Axes& windows, bool averages) const {
    const Reduction in_double = sum_in(kDouble, averages);
    if (input_ == DType::float64) {
      Reduction in_pairs = reduction("float64 pairs", set(Accumulator::add_f64_pair),
                                     MapKind::to_pair, MapKind::from_pair);
      in_pairs.divisors = in_double.divisors;
      return with_fallback(in_double, FloatScope::kOverflow, in_pairs);
    }
    if (output_ == DType::float64 || !float32_sums_suffice(windows)) return {in_double};
    return with_fallback(sum_in(kSingle, averages), FloatScope::kOverflow, in_double);
  }

  /// Integers are summed in the smallest float that holds every sum with two bits to spare. Such a
  /// sum is exact, and its rounded quotient cannot land on a half that the true one misses.
  [[nodiscard]] Reduction integer_sum(bool averages) const {
    const int bits = input_ == DType::boolean ? 0 : static_cast<int>(bytes_of(input_)) * 8;
    const int64_t total_weight = weighs_areas_ ? spec_.divisor_value : volume(axes_.max_taps());
    const double largest_sum = std::ldexp(static_cast<double>(total_weight), bits);
    // Integer lanes are narrower than those floats for some averages.
    if (averages && output_ == input_ && !weighs_areas_ &&
        (bits == 8 ? largest_sum <= 0x1p16
                   : bits == 16 && largest_sum > 0x1p22 && largest_sum <= 0x1p31)) {
      return narrow_average();
    }
    // Empty windows make the largest sum 0, so the bits are tested too: wide integers have no map
    // to these floats.
    if (largest_sum <= 0x1p22 && bits <= 16 && output_ != DType::float64)
      return sum_in(kSingle, averages);
    if ((largest_sum <= 0x1p51 && bits <= 32) || weighs_areas_) return sum_in(kDouble, averages);
    Reduction exact =
        reduction("int128", set(Accumulator::add_i128), MapKind::to_i128, MapKind::from_i128);
    if (averages) exact.divisors.emplace(axes_, spec_, DType::int64);
    return exact;
  }

  /// `MapArgs::parameter`.
  static double parameter_of(const Spec& spec) {
    switch (info_of(spec.op).parameter) {
      case Parameter::none: break;
      // The limit keeps p * log2|x| finite. Long before it, Lp is the largest magnitude.
      case Parameter::p: return std::min(spec.p, 1e200);
      case Parameter::blend: return spec.blend;
      case Parameter::ddof: return static_cast<double>(spec.ddof);
      case Parameter::q: return spec.q;
    }
    return 0;
  }

  const Kernels& kernels_;
  const Axes& unpadded_;
  Axes axes_;
  const Spec& spec_;
  DType input_;
  DType output_;
  bool weighs_areas_;
};

/// The gradient of a max or a min, and of the max within a blend.
Gradient scatter_to_argmax(const Operation& operation) {
  const DType index_type = operation.axes.plane_cells() <= INT32_MAX ? DType::int32 : DType::int64;
  return {.argmax = lower_argmax(operation, index_type, true), .index_type = index_type};
}

/// The type in which `Gradient::per_cell` gives a gradient that is to be stored as `output`.
DType per_cell_type(const Operation& operation, DType output) {
  return operation.axes.has_edges() ? DType::float64 : output;
}

Gradient summed_gradient(const Operation& operation, std::optional<Program> per_window,
                         Program per_cell, DType output) {
  zero_skipped_cells(per_cell, operation);
  Gradient gradient{.per_window = std::move(per_window), .per_cell = std::move(per_cell)};
  if (operation.axes.has_edges())
    gradient.store_total = Terms(operation, output, output).of_doubles(MapKind::from_f64, output);
  return gradient;
}

/// The gradient of a sum or an average, to be stored as `output`.
Gradient linear_gradient(const Operation& operation, bool averages, DType output) {
  const DType result = result_type(operation.spec, operation.input);
  const DType type = per_cell_type(operation, output);
  if (!counts_valid_cells(operation.spec)) {
    return summed_gradient(operation, std::nullopt,
                           {{Terms(operation, result, type).sum_gradient(averages)}}, output);
  }
  return summed_gradient(
      operation, lower_linear_weights(operation, result, averages),
      {{Terms(operation, DType::float64, type).sum_gradient(/*averages=*/false)}}, output);
}

Gradient smooth_gradient(const Operation& operation, const Terms::GradientSteps& steps) {
  const DType input = operation.input;
  Program per_window =
      Terms(operation, input, result_type(operation.spec, input)).window_weights(steps);
  restrict_to_valid_cells(per_window, operation, *operation.kernels.accumulator(steps.weights));
  return summed_gradient(
      operation, per_window,
      Terms(operation, input, per_cell_type(operation, input)).cell_gradients(steps), input);
}

/// Whether an average divides one float64 sum by another. Areas do where the divisor depends on
/// the cells, and for the widest integers, whose results only that division saturates.
bool is_weighted(const Operation& operation) {
  const bool is_wide_integer = !is_float(operation.input) && bytes_of(operation.input) == 8;
  return operation.masks.weights ||
         (operation.weighs_areas && (counts_valid_cells(operation.spec) || is_wide_integer));
}

Program weighted_average(const Operation& operation) {
  const std::optional<DType> weights = operation.masks.weights;
  const DType result = result_type(operation.spec, operation.input);
  const Terms terms(operation, operation.input, result);
  Map divide = terms.of_doubles(MapKind::weighted_mean, result);
  // Otherwise only an empty window has no weight, and its average is 0.
  if (counts_valid_cells(operation.spec)) {
    divide.constants.replacement[0] =
        bits_of(operation.kernels, fill_value_in(operation.spec, result), result);
  }
  return {{terms.weighted_sum(weights, /*of_elements=*/true),
           terms.weighted_sum(weights, /*of_elements=*/false)},
          divide};
}

/// A cell gets its weight times the sum, over its windows, of their gradient per unit of weight.
Gradient weighted_average_gradient(const Operation& operation) {
  const std::optional<DType> weights = operation.masks.weights;
  const DType input = operation.input;
  const DType type = per_cell_type(operation, input);
  const Terms terms(operation, input, DType::float64);
  Program per_window{{terms.weighted_sum(weights, /*of_elements=*/false)},
                     terms.of_doubles(MapKind::weighted_share, DType::float64),
                     terms.widen(result_type(operation.spec, input))};
  restrict_to_valid_cells(per_window, operation,
                          *operation.kernels.accumulator(Accumulator::add_f64));
  Program per_cell{{Terms(operation, DType::float64, weights ? DType::float64 : type)
                        .sum_gradient(/*averages=*/false)}};
  if (weights) {
    per_cell.epilogue = terms.of_doubles(MapKind::product, type);
    per_cell.load_second_input = terms.widen(*weights);
    per_cell.second_input = Input::weights;
  }
  return summed_gradient(operation, per_window, per_cell, input);
}

/// Area pooling is an average. Where a window cuts through cells, its sums weigh them in the units
/// of `geometry::AreaUnits`, and it divides by the window's volume in those units.
template <class Lower>
auto lower_as_average(const Operation& area, Lower lower) {
  Spec average = area.spec;
  average.op = Op::avg;
  average.divisor = Divisor::input;
  const auto& windows = area.axes.windows;
  const bool cuts_cells = std::ranges::any_of(windows, &geometry::Windows::is_adaptive);
  if (cuts_cells) {
    average.divisor = Divisor::constant;
    average.divisor_value = 1;
    for (const geometry::Windows& axis : windows) {
      average.divisor_value = saturating_product(average.divisor_value, axis.area_units().window);
    }
  }
  return lower({area.kernels, area.axes, average, area.input, area.masks, cuts_cells});
}

/// The program that takes every cell for valid, unless it is a selection, which is complete.
Program of_all_cells(const Operation& operation) {
  const DType input = operation.input;
  const Terms terms(operation, input, result_type(operation.spec, input));
  switch (operation.spec.op) {
    case Op::max:
    case Op::min: return {{terms.extreme()}};
    case Op::avg:
    case Op::area:
      if (is_weighted(operation)) return weighted_average(operation);
      return {{terms.sum(/*averages=*/true)}};
    case Op::sum: return {{terms.sum(/*averages=*/false)}};
    case Op::lp: return {{terms.lp()}};
    case Op::blend: {
      const Terms wide(operation, input, wide_type(input));
      return {{wide.extreme(), wide.sum(/*averages=*/true)}, terms.mix()};
    }
    case Op::var: return {{terms.from_moments(MapKind::variance)}};
    case Op::std: return {{terms.from_moments(MapKind::standard_deviation)}};
    case Op::quantile:
    case Op::median:
    case Op::mode: return {.terms = {}, .selection = lower_selection(operation)};
  }
  return {};
}

}  // namespace

DType wide_type(DType dtype) { return dtype == DType::float64 ? dtype : DType::float32; }

MapFn find_map(const Kernels& kernels, MapKind kind, DType type) {
  const MapFn function = kernels.map(kind, type);
  if (function == nullptr) {
    fail<std::logic_error>("map ", static_cast<int>(kind), " is not built for ", name_of(type),
                           "; this is a bug in ndpool");
  }
  return function;
}

Program lower_forward(const Operation& operation) {
  if (operation.spec.op == Op::area) return lower_as_average(operation, lower_forward);
  Program program = of_all_cells(operation);
  apply_quantization(program, operation);
  if (!program.selection) restrict_to_valid_cells(program, operation);
  return program;
}

Program lower_argmax(const Operation& operation, DType index_type, bool has_same_strides) {
  const Terms terms(operation, operation.input, operation.input);
  Program program{{terms.argmax(index_type, has_same_strides)}};
  apply_quantization(program, operation);
  restrict_to_valid_cells(program, operation);
  return program;
}

Gradient lower_backward(const Operation& operation) {
  const DType input = operation.input;
  const auto of_moments = [&](MapKind weigh) {
    return smooth_gradient(operation,
                           {"moments", MapKind::to_moments, Accumulator::moments, weigh,
                            Accumulator::weighted_deviations, MapKind::deviation_gradient});
  };
  switch (operation.spec.op) {
    case Op::max:
    case Op::min: return scatter_to_argmax(operation);
    case Op::area: return lower_as_average(operation, lower_backward);
    case Op::avg:
      if (is_weighted(operation)) return weighted_average_gradient(operation);
      return linear_gradient(operation, /*averages=*/true, input);
    case Op::sum: return linear_gradient(operation, /*averages=*/false, input);
    case Op::lp:
      if (operation.spec.p == 2 && input != DType::float64) {
        return smooth_gradient(
            operation, {"float64", MapKind::to_square_f64, Accumulator::add_f64,
                        MapKind::norm_weight, Accumulator::add_f64, MapKind::norm_gradient});
      }
      // With S a window's sum of |x|^p, its weight is g * S^(1/p - 1), and a cell's gradient is
      // sign(x) |x|^(p - 1) times the sum of its weights.
      return smooth_gradient(
          operation, {"scaled", MapKind::to_power, Accumulator::add_scaled, MapKind::power_weight,
                      Accumulator::add_scaled, MapKind::power_gradient});
    case Op::blend: {
      const Gradient of_max = scatter_to_argmax(operation);
      Gradient both = linear_gradient(operation, /*averages=*/true, wide_type(input));
      both.argmax = of_max.argmax;
      both.index_type = of_max.index_type;
      both.mix = Terms(operation, input, input).mix();
      return both;
    }
    case Op::var: return of_moments(MapKind::variance_weight);
    case Op::std: return of_moments(MapKind::standard_deviation_weight);
    case Op::quantile:
    case Op::median: return {.selection = lower_selection(operation)};
    case Op::mode: break;  // It has no gradient.
  }
  return {};
}

}  // namespace ndpool::cpu
