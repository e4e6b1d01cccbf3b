#include "cpu/recipe.hpp"

#include <cfloat>
#include <cmath>

#include "core/dtype.hpp"
#include "cpu/float_scope.hpp"

namespace ndpool::cpu {
namespace {

/// Some emulators, Valgrind among them, never raise the flags.
bool flags_work() {
  static const bool work = [] {
    const FloatScope scope;
    FloatScope::clear(FloatScope::kInvalid | FloatScope::kOverflow | FloatScope::kUnderflow);
    volatile float huge = FLT_MAX;
    volatile float tiny = FLT_MIN;
    huge = huge + huge;
    tiny = tiny * tiny;
#if defined(__x86_64__)
    volatile float nan = NAN;
    nan = _mm_cvtss_f32(_mm_max_ps(_mm_set1_ps(nan), _mm_set1_ps(huge)));
    if (!FloatScope::raised(FloatScope::kInvalid)) return false;
#endif
    return FloatScope::raised(FloatScope::kOverflow) && FloatScope::raised(FloatScope::kUnderflow);
  }();
  return work;
}

Recipes quick_then_careful(Recipe quick, unsigned failure_flags, const Recipe& careful) {
  quick.failure_flags = failure_flags;
  return flags_work() ? Recipes{quick, careful} : Recipes{careful};
}

/// Each axis adds a chain of roundings.
bool float32_sums_suffice(const Axes& axes) {
  int64_t roundings = 0;
  for (const int64_t taps : axes.max_taps()) roundings += std::min<int64_t>(taps - 1, kMaxChain);
  return roundings <= kMaxRoundings;
}

Reducer exact_extreme(DType dtype, bool is_min) {
  switch (dtype) {
    case DType::float64: return is_min ? Reducer::min_f64 : Reducer::max_f64;
    case DType::int8: return is_min ? Reducer::min_i8 : Reducer::max_i8;
    case DType::uint8:
    case DType::boolean: return is_min ? Reducer::min_u8 : Reducer::max_u8;
    case DType::int16: return is_min ? Reducer::min_i16 : Reducer::max_i16;
    case DType::uint16: return is_min ? Reducer::min_u16 : Reducer::max_u16;
    case DType::int32: return is_min ? Reducer::min_i32 : Reducer::max_i32;
    case DType::int64: return is_min ? Reducer::min_i64 : Reducer::max_i64;
    default: return is_min ? Reducer::min_f32 : Reducer::max_f32;
  }
}

}  // namespace

DType wide_type(DType dtype) { return dtype == DType::float64 ? dtype : DType::float32; }

Cookbook::Cookbook(const Kernels& kernels, const Axes& axes, const Spec& spec, DType input)
    : kernels_(kernels), axes_(axes), spec_(spec), input_(input) {}

double Cookbook::power() const { return std::min(spec_.p, 1e200); }

Recipe Cookbook::recipe(std::string_view name, Reducer reducer, MapFn read, MapFn write,
                        DType output) const {
  Recipe recipe;
  recipe.name = name;
  recipe.reducer = kernels_.reducer(reducer);
  const int64_t cell = recipe.reducer->cell_bytes;
  const bool is_min = spec_.op == Op::min;
  recipe.read = {read, read != nullptr ? bytes_of(input_) : cell, cell, power(), is_min};
  recipe.write = {write, cell, write != nullptr ? bytes_of(output) : cell, power(), is_min};
  return recipe;
}

Recipes Cookbook::values(DType output) const {
  const Op op = spec_.op;
  if (op == Op::max || op == Op::min) return extreme(op == Op::min, output);
  return op == Op::lp ? lp() : sum_or_average(op == Op::avg, output);
}

Recipes Cookbook::extreme(bool is_min, DType output) const {
  if (is_half(output)) {
    Recipe ordered = recipe("int16 order", Reducer::max_i16, maps(input_).to_order,
                            maps(input_).from_order, output);
    ordered.fused = kernels_.fused(spec_.op, input_);
    return {ordered};
  }
  const MapFn read = is_half(input_) ? maps(input_).to_f32 : nullptr;
  Recipe exact = recipe(name_of(output), exact_extreme(output, is_min), read, nullptr, output);
  if (output == DType::boolean && is_min && spec_.allow_empty_windows) {
    exact.write.kernel = maps(output).normalise;  // The identity is 255, which is no bool.
  }
  if (output != DType::float32) return {exact};
  Recipe quick = exact;
  quick.reducer = kernels_.reducer(is_min ? Reducer::quick_min_f32 : Reducer::quick_max_f32);
  return quick_then_careful(quick, FloatScope::kInvalid, exact);
}

Recipes Cookbook::extreme_with_indices(DType index_type, bool lie_alike) const {
  const TypeMaps& values = maps(input_);
  const bool is_narrow = values.to_key != nullptr && axes_.plane_cells() <= int64_t{1}
                                                                                << kKeyIndexBits;
  Recipe keyed = is_narrow
                     ? recipe("keys", Reducer::max_key, values.to_key, values.key_value, input_)
                     : recipe("wide keys", Reducer::max_wide_key, values.to_wide_key,
                              values.wide_key_value, input_);
  keyed.write_indices =
      Map{is_narrow ? maps(index_type).key_index : maps(index_type).wide_key_index,
          keyed.reducer->cell_bytes, bytes_of(index_type), is_float(input_) ? 1.0 : 0.0};
  if (input_ != DType::float32 || !is_narrow || !lie_alike || !axes_.has_plain_plane())
    return {keyed};
  for (const geometry::Windows& windows : axes_.windows) {
    if (windows.first_empty() >= 0) return {keyed};
  }
  Recipe direct = keyed;
  direct.name = "float32";
  direct.fused = kernels_.winners(spec_.op == Op::min);
  direct.is_fused_or_skipped = true;
  return quick_then_careful(direct, FloatScope::kInvalid, keyed);
}

Recipe Cookbook::sum_in(DType sum, bool averages, DType output) const {
  const bool is_single = sum == DType::float32;
  Recipe summed = recipe(name_of(sum), is_single ? Reducer::add_f32 : Reducer::add_f64,
                         is_single ? maps(input_).to_f32 : maps(input_).to_f64,
                         is_single ? maps(output).from_f32 : maps(output).from_f64, output);
  if (input_ == sum) summed.read.kernel = nullptr;
  if (output == sum && !averages) summed.write.kernel = nullptr;
  if (averages) summed.divisors.emplace(axes_, spec_, sum);
  if (is_single && output == input_) summed.fused = kernels_.fused(Op::avg, input_);
  return summed;
}

Recipes Cookbook::float_sums(const Axes& windows, bool averages, DType output) const {
  const Recipe in_float64 = sum_in(DType::float64, averages, output);
  if (input_ == DType::float64) {
    Recipe in_pairs = recipe("float64 pairs", Reducer::add_f64_pair, maps(input_).to_pair,
                             maps(output).from_pair, output);
    in_pairs.divisors = in_float64.divisors;
    return quick_then_careful(in_float64, FloatScope::kOverflow, in_pairs);
  }
  if (!float32_sums_suffice(windows)) return {in_float64};
  return quick_then_careful(sum_in(DType::float32, averages, output), FloatScope::kOverflow,
                            in_float64);
}

// Integers are summed in the smallest float that holds every sum with two bits to spare. Such a sum
// is exact, and its rounded quotient cannot land on a half that the true one misses.
Recipe Cookbook::integer_sum(bool averages, DType output) const {
  const int bits = input_ == DType::boolean ? 0 : static_cast<int>(bytes_of(input_)) * 8;
  const double largest_sum = std::ldexp(static_cast<double>(volume(axes_.max_taps())), bits);
  if (largest_sum <= 0x1p22) return sum_in(DType::float32, averages, output);
  if (largest_sum <= 0x1p51) return sum_in(DType::float64, averages, output);
  Recipe exact =
      recipe("int128", Reducer::add_i128, maps(input_).to_i128, maps(output).from_i128, output);
  if (averages) exact.divisors.emplace(axes_, spec_, DType::int64);
  return exact;
}

Recipes Cookbook::sum_or_average(bool averages, DType output) const {
  return is_float(input_) ? float_sums(axes_, averages, output)
                          : Recipes{integer_sum(averages, output)};
}

Recipes Cookbook::spread(bool averages, DType output) const {
  Recipes recipes = float_sums(axes_.transposed(), false, output);
  if (!averages) return recipes;
  for (Recipe& summed : recipes) {
    const bool is_single = summed.read.dst_bytes == bytes_of(DType::float32);
    // Cells that need no conversion must still go through a map, which divides them.
    if (summed.read.kernel == nullptr)
      summed.read.kernel = is_single ? maps(input_).to_f32 : maps(input_).to_f64;
    summed.divisors.emplace(axes_, spec_, is_single ? DType::float32 : DType::float64);
    summed.divides_on_read = true;
    // Where all windows have one divisor, it may as well be applied last.
    if (!summed.divisors->is_uniform()) summed.fused = nullptr;
  }
  return recipes;
}

Recipes Cookbook::lp() const {
  const TypeMaps& own = maps(input_);
  const Recipe scaled = recipe("scaled", Reducer::add_scaled, own.to_power, own.power_root, input_);
  if ((spec_.p != 1 && spec_.p != 2) || !float32_sums_suffice(axes_)) return {scaled};
  const bool is_single = wide_type(input_) == DType::float32;
  const MapFn plain_write = is_single ? own.from_f32 : own.from_f64;
  const Recipe plain =
      recipe(name_of(wide_type(input_)), is_single ? Reducer::add_f32 : Reducer::add_f64,
             spec_.p == 1 ? own.to_magnitude : own.to_square,
             spec_.p == 1 ? plain_write : own.square_root, input_);
  return quick_then_careful(plain, FloatScope::kOverflow | FloatScope::kUnderflow, scaled);
}

Recipes Cookbook::power_sums() const {
  return {recipe("scaled", Reducer::add_scaled, maps(input_).to_power, nullptr, input_)};
}

Recipes Cookbook::scaled_sums() const {
  return {recipe("scaled", Reducer::add_scaled, nullptr, nullptr, input_)};
}

}  // namespace ndpool::cpu
