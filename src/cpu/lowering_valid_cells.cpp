#include "cpu/lowering_valid_cells.hpp"

#include <cmath>

#include "core/dtype.hpp"
#include "cpu/passes/pass.hpp"
#include "ops/op_table.hpp"
#include "ops/valid_cells.hpp"
#include "platform/float_scope.hpp"

namespace ndpool::cpu {
namespace {

CellBits identity_of(const KernelSet& accumulator) {
  // With no stride the components overwrite each other, and their identities are all the same.
  CellBits bits{};
  fill_identity(accumulator, reinterpret_cast<std::byte*>(bits.data()), 1, 0);
  return bits;
}

class ValidCells {
 public:
  explicit ValidCells(const Operation& operation)
      : operation_(operation), missing_(missing_in(operation.spec, operation.input)) {}

  [[nodiscard]] bool skips_cells() const { return missing_ || operation_.masks.has_where; }

  /// Whether a window's count is known only when the program runs.
  [[nodiscard]] bool has_own_counts() const {
    return skips_cells() || operation_.axes.given_axis() >= 0;
  }

  /// Replaces the cells of this format that stand for skipped elements. With `are_tested`, the
  /// missing ones have been seen to.
  [[nodiscard]] std::optional<Mask> mask(CellFormat format, const CellBits& replacement,
                                         bool are_tested = false) const {
    const bool tests = missing_ && !are_tested;
    if (!tests && !operation_.masks.has_where) return std::nullopt;
    Mask made{std::nullopt, std::nullopt, keep(format, replacement)};
    if (tests) made.validity = test(MapKind::valid_as_bool, 1);
    if (operation_.masks.has_where) made.where = tests ? keep({1}, {}) : Map::copy({1});
    return made;
  }

  void apply_to(Loading& loading, const CellBits& replacement) const {
    // Where the elements are the cells, one map tests and replaces them.
    const bool tests_on_load = missing_ && loading.only_copies();
    if (tests_on_load) {
      loading.load = test(MapKind::replace_missing, loading.load.dst.bytes);
      loading.load.constants.replacement[0] = replacement[0];
    }
    loading.mask = mask(loading.load.dst, replacement, tests_on_load);
    set_padding(loading);
  }

  /// Skips cells, and has an average divide by counts of this type.
  void apply_to(Term& term, DType count_type) const {
    if (skips_cells())
      std::erase_if(term, [](const Reduction& reduction) { return reduction.needs_fused; });
    for (Reduction& reduction : term) {
      apply_to(reduction, identity_of(*reduction.accumulator));
      if (!has_own_counts()) continue;
      reduction = reduction.unfused();
      if (!reduction.divisors) continue;
      const DType type = reduction.divisors->type();
      const MapKind kind = type == DType::float32   ? MapKind::count_as_f32
                           : type == DType::float64 ? MapKind::count_as_f64
                                                    : MapKind::count_as_i64;
      reduction.divisors_from_counts =
          map(kind, count_type, {bytes_of(count_type)}, {bytes_of(type)});
      reduction.divisors.reset();
    }
  }

  /// The narrowest type in which the counts say enough, and are exact.
  [[nodiscard]] DType count_type(const Program& program) const {
    bool divides = false;
    bool has_wide_divisors = false;
    for (const Term& term : program.terms) {
      if (const auto& divisors = term.front().divisors; divisors && has_own_counts()) {
        divides = true;
        has_wide_divisors = divisors->type() != DType::float32;
      }
    }
    // Kernels for bytes gather strided windows several times more slowly than those for floats, so
    // only an op that uses them anyway counts in them.
    if (!divides && least_valid_cells(operation_.spec) == 1 && bytes_of(operation_.input) == 1)
      return DType::boolean;
    // The least count is compared in the same type, and any above this limit is never reached.
    constexpr int64_t kMostInFloat32 = 1 << 23;
    const bool is_large = volume(operation_.axes.padded().max_taps()) > kMostInFloat32;
    return has_wide_divisors || is_large ? DType::float64 : DType::float32;
  }

  [[nodiscard]] Term count(DType type) const {
    const Kernels& kernels = operation_.kernels;
    Reduction counting;
    counting.name = name_of(type);
    counting.counts_all_taps = !skips_cells();
    const bool is_single = type == DType::float32;
    MapKind kind = is_single ? MapKind::valid_as_f32 : MapKind::valid_as_f64;
    counting.accumulator =
        kernels.accumulator(is_single ? Accumulator::add_f32 : Accumulator::add_f64);
    if (type == DType::boolean) {
      kind = MapKind::valid_as_bool;
      counting.accumulator = kernels.extreme(type, /*is_min=*/false);
    }
    counting.store = Map::copy({bytes_of(type)});
    if (operation_.masks.has_where && !missing_) {
      // The valid cells are those of `where` itself, if its missing value is false.
      counting.input = Input::where;
      counting.load = map(kind, DType::uint8, {1}, counting.store.src);
      counting.load.constants = {~std::uint64_t{0}, 0, 1, {}, 0};
    } else {
      counting.load = test(kind, bytes_of(type));
      counting.mask = mask(counting.store.src, {}, /*are_tested=*/true);
    }
    return {counting};
  }

  /// A max or min that is still the identity has met no valid cell, unless a valid cell equals the
  /// identity. The load watches for that, so such a window can be filled without a count.
  [[nodiscard]] std::optional<Reduction> without_count(const Program& program,
                                                       const CellBits& fill) const {
    const Spec& spec = operation_.spec;
    const Reduction& plain = program.terms.front().front();
    const bool is_extreme = spec.op == Op::max || spec.op == Op::min;
    if (!is_extreme || !skips_cells() || least_valid_cells(spec) != 1 || program.epilogue ||
        plain.load.function != nullptr || plain.store.function != nullptr ||
        !FloatScope::flags_work()) {
      return std::nullopt;
    }
    const CellFormat cell = plain.load.dst;
    const std::uint64_t identity = identity_of(*plain.accumulator)[0];
    Reduction fast = plain.unfused();
    fast.load = test(MapKind::mark_missing, cell.bytes);
    fast.load.constants.replacement[0] = identity;
    // Valid zeros are so common that most tiles would be pooled twice.
    if (identity == 0 && (!missing_ || fast.load.constants.first != 0)) return std::nullopt;
    fast.mask = mask(cell, {identity}, /*are_tested=*/true);
    set_padding(fast);
    fast.store = map(MapKind::replace_missing, unsigned_type(cell.bytes), cell, cell);
    fast.store.constants = {~std::uint64_t{0}, identity, 1, {fill[0]}, 0};
    fast.failure_flags |= FloatScope::kInvalid;
    return fast;
  }

  /// Whether the kernels that skip NaN themselves skip the right cells, and fill the right windows.
  [[nodiscard]] bool skips_float32_nan(const Program& program) const {
    const Spec& spec = operation_.spec;
    const auto is_nan = [](const Scalar& scalar) { return std::isnan(to_double(scalar)); };
    return operation_.input == DType::float32 && !program.epilogue &&
           result_type(spec, operation_.input) == DType::float32 && missing_ && is_nan(*missing_) &&
           !is_nan(spec.pad_value.value_or(0)) && least_valid_cells(spec) == 1 &&
           !program.terms.front().back().store_indices;
  }

  /// A max or min that needs no count, since it gives NaN just where no cell is valid.
  [[nodiscard]] Reduction extreme_number(const CellBits& fill) const {
    const bool is_min = operation_.spec.op == Op::min;
    const CellFormat cell{sizeof(float)};
    Reduction made;
    made.name = "float32 numbers";
    made.accumulator = operation_.kernels.accumulator(is_min ? Accumulator::min_number_f32
                                                             : Accumulator::max_number_f32);
    made.load = made.store = Map::copy(cell);
    made.mask = mask(cell, identity_of(*made.accumulator), /*are_tested=*/true);
    set_padding(made);
    if (std::isnan(to_double(fill_value_in(operation_.spec, DType::float32)))) return made;
    made.store = test(MapKind::replace_missing, cell.bytes);
    made.store.constants.replacement[0] = fill[0];
    return made;
  }

  /// A fast path for an average, made from its first reduction once that skips cells.
  [[nodiscard]] std::optional<Reduction> mean_of_numbers(Reduction summed) const {
    if (operation_.masks.has_where || summed.failure_flags == 0 ||
        !std::isnan(to_double(fill_value_in(operation_.spec, DType::float32)))) {
      return std::nullopt;
    }
    summed.fused_name = "float32 numbers";
    summed.fused = operation_.kernels.accumulator(Accumulator::mean_of_numbers_f32);
    summed.needs_fused = true;
    return summed;
  }

  void apply_to(Program& program, CellFormat result, const CellBits& fill) const {
    const Op op = operation_.spec.op;
    const bool skips_nan = skips_float32_nan(program);
    if (skips_nan && (op == Op::max || op == Op::min)) {
      program.terms = {{extreme_number(fill)}};
      return;
    }
    const DType type = count_type(program);
    std::optional<Reduction> uncounted = without_count(program, fill);
    for (Term& term : program.terms) apply_to(term, type);
    if (skips_nan && op == Op::avg) uncounted = mean_of_numbers(program.terms.front().front());
    // A window without a valid cell has no weight, which a weighted average sees for itself.
    const int64_t needs_no_count = operation_.masks.weights || operation_.weighs_areas ? 1 : 0;
    if (!counts_valid_cells(operation_.spec) ||
        least_valid_cells(operation_.spec) <= needs_no_count)
      return;
    Counting counting{count(type), std::nullopt, keep(result, fill), std::nullopt, uncounted};
    if (type != DType::boolean) counting.has_enough = against_least(MapKind::has_enough, type, 1);
    if (const auto& indices = program.terms.front().back().store_indices)
      counting.fill_indices = keep(indices->dst, {~std::uint64_t{0}});
    program.counting = counting;
  }

  /// A map of counts of this type that compares them with the least count.
  [[nodiscard]] Map against_least(MapKind kind, DType type, int64_t result_bytes) const {
    Map compare = map(kind, type, {bytes_of(type)}, {result_bytes});
    compare.parameter = static_cast<double>(least_valid_cells(operation_.spec));
    return compare;
  }

  [[nodiscard]] Map map(MapKind kind, DType type, CellFormat src, CellFormat dst) const {
    return {find_map(operation_.kernels, kind, type), src, dst};
  }

 private:
  [[nodiscard]] std::uint64_t bits(const Scalar& scalar, DType type) const {
    return bits_of(operation_.kernels, scalar, type);
  }

  void set_padding(Loading& loading) const {
    const auto& weights = operation_.masks.weights;
    if (weights && loading.input == Input::weights) {
      loading.pad_bits = bits(1, *weights);
    } else if (const auto pad_value = pad_value_of(operation_.spec)) {
      loading.pad_bits = bits(*pad_value, operation_.input);
    }
  }

  /// A map that tests elements of the input. If none is missing, its test never holds.
  [[nodiscard]] Map test(MapKind kind, int64_t result_bytes) const {
    const DType input = operation_.input;
    const int64_t bytes = bytes_of(input);
    Map testing = map(kind, unsigned_type(bytes), {bytes}, {result_bytes});
    if (!missing_) return testing;
    MapConstants& constants = testing.constants;
    constants.mask = ~std::uint64_t{0};
    constants.first = bits(*missing_, input);
    constants.count = 1;
    const std::uint64_t magnitude = constants.mask >> (65 - 8 * bytes);
    if (input == DType::boolean && constants.first == 1) {
      constants.count = 255;  // Any byte but 0 is true.
    } else if (std::isnan(to_double(*missing_))) {
      const std::uint64_t infinity = bits(HUGE_VAL, input);
      constants = {magnitude, infinity + 1, magnitude - infinity, {}, 0};
    } else if (is_float(input) && (constants.first & magnitude) == 0) {
      constants = {magnitude, 0, 1, {}, 0};  // The two zeros are equal.
    }
    return testing;
  }

  [[nodiscard]] Map keep(CellFormat format, const CellBits& replacement) const {
    return keep_valid(operation_.kernels, format, replacement);
  }

  const Operation& operation_;
  std::optional<Scalar> missing_;
};

}  // namespace

std::uint64_t bits_of(const Kernels& kernels, const Scalar& scalar, DType type) {
  if (!is_float(type)) {
    const auto whole = [](auto number) { return static_cast<Int128>(number); };
    return static_cast<std::uint64_t>(std::visit(whole, scalar.value()));
  }
  const FloatScope scope;
  double real = to_double(scalar);
  // The map would round twice, by way of float32.
  if (is_half(type)) real = round_to_half(real, type);
  const auto cell = [](void* data) {
    return Block{static_cast<std::byte*>(data), {{}, filled(1)}};
  };
  std::uint64_t bits = 0;
  Map{find_map(kernels, MapKind::from_f64, type), {sizeof real}, {bytes_of(type)}}.apply(
      cell(&real), cell(&bits));
  return bits;
}

DType unsigned_type(int64_t bytes) {
  if (bytes <= 2) return bytes == 1 ? DType::uint8 : DType::uint16;
  return bytes == 4 ? DType::uint32 : DType::uint64;
}

Map keep_valid(const Kernels& kernels, CellFormat format, const CellBits& replacement) {
  const MapKind kind = format.bytes > 8 ? MapKind::keep_valid_pairs : MapKind::keep_valid;
  Map keeping{find_map(kernels, kind, unsigned_type(format.bytes)), format, format};
  std::copy(replacement.begin(), replacement.end(), keeping.constants.replacement);
  keeping.constants.components = format.components;
  return keeping;
}

bool skips_cells(const Operation& operation) { return ValidCells(operation).skips_cells(); }

void restrict_to_valid_cells(Loading& loading, const Operation& operation,
                             const CellBits& replacement) {
  ValidCells(operation).apply_to(loading, replacement);
}

void restrict_to_valid_cells(Program& program, const Operation& operation) {
  const Spec& spec = operation.spec;
  if (!counts_valid_cells(spec) && !pad_value_of(spec)) return;
  const DType result = result_type(spec, operation.input);
  ValidCells(operation).apply_to(program, {bytes_of(result)},
                                 {bits_of(operation.kernels, fill_value_in(spec, result), result)});
}

void restrict_to_valid_cells(Program& per_window, const Operation& operation,
                             const KernelSet& weights) {
  ValidCells(operation).apply_to(per_window, format_of(weights), identity_of(weights));
}

void zero_skipped_cells(Program& per_cell, const Operation& operation) {
  const CellFormat result =
      per_cell.epilogue ? per_cell.epilogue->dst : per_cell.terms.front().back().store.dst;
  per_cell.mask_result = ValidCells(operation).mask(result, {});
}

Program lower_linear_weights(const Operation& operation, DType result, bool averages) {
  const ValidCells cells(operation);
  constexpr DType kWide = DType::float64;
  return {{cells.count(kWide)},
          cells.against_least(averages ? MapKind::average_weight : MapKind::sum_weight, kWide,
                              bytes_of(kWide)),
          cells.map(MapKind::to_f64, result, {bytes_of(result)}, {bytes_of(kWide)})};
}

}  // namespace ndpool::cpu
