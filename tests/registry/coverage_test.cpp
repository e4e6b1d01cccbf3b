// Runs every compiled kernel against the oracle. The planner is told which algorithm to favour, so
// a kernel is tested even where its cost would never have it chosen.
#include <gtest/gtest.h>

#include <map>
#include <numeric>

#include "cpu/kernel_set.hpp"
#include "engine/check.hpp"
#include "oracle/oracle.hpp"
#include "registry/watched_kernels.hpp"

namespace ndpool::test {
namespace {

using cpu::Algorithm;
using cpu::MapKind;

/// What is computed, apart from the windows. It decides which set of kernels runs.
struct Variant {
  Pass pass;
  Spec spec;
  DType dtype;
  /// Whether the input makes the fast path fail, with NaN or with sums that overflow.
  bool falls_back = false;
  DType index_type = DType::int64;
  /// Whether it has weights, of the input's type.
  bool is_weighted = false;
};

struct Layer {
  Spec windows;
  Shape shape;
  Order order;
};

void add_variants(Pass pass, Spec spec, DType dtype, std::vector<Variant>& all) {
  if (!is_supported(pass, spec.op, dtype, spec.dtype)) return;
  if (spec.quantization && dtype != DType::int8 && dtype != DType::uint8) return;
  all.push_back({pass, spec, dtype});
  if (pass == Pass::indices) all.push_back({pass, spec, dtype, false, DType::int32});
  if (spec.op == Op::avg && !spec.missing && spec.divisor != Divisor::constant)
    all.push_back({pass, spec, dtype, false, DType::int64, true});
  const bool has_fallback = spec.op == Op::max || spec.op == Op::min || spec.op == Op::avg;
  const bool is_forward = pass == Pass::forward || pass == Pass::indices;
  if (is_forward && oracle::is_float(dtype) && has_fallback && !spec.dtype)
    all.push_back({pass, spec, dtype, true});
}

std::vector<Variant> all_variants() {
  std::vector<Spec> specs;
  for (const Op op : kOps) {
    for (const double p : {1.0, 2.0, 2.5, 3.0}) {
      if (op != Op::lp && p != 2) continue;
      specs.push_back({.op = op, .p = p, .blend = 0.5});
      if (!takes_result_type(op)) continue;
      for (const DType result : {DType::float32, DType::float64})
        specs.push_back({.op = op, .p = p, .dtype = result});
    }
  }
  specs.push_back({.op = Op::min, .allow_empty_windows = true});
  // With so large a divisor, fused kernels sum bytes as floats.
  specs.push_back({.op = Op::avg, .divisor = Divisor::constant, .divisor_value = 200});
  for (const Op op : kOps) specs.push_back({.op = op, .blend = 0.5, .missing = 1, .min_count = 2});
  // A least count of 1 needs only to know whether any cell is valid.
  specs.push_back({.op = Op::max, .missing = 1, .min_count = 1});
  specs.push_back({.op = Op::avg, .dtype = DType::float64, .missing = 1, .min_count = 1});
  for (const Op op : {Op::max, Op::min, Op::avg}) specs.push_back({.op = op, .missing = NAN});
  // Quantised kernels sum floats where divisors vary, and where no multiplier keeps the ties, as
  // for a divisor of 14. The last divisor needs doubles.
  const Quantization halving{.zero_point = 5, .output_scale = 2, .output_zero_point = 9};
  for (const Op op : {Op::max, Op::avg}) specs.push_back({.op = op, .quantization = halving});
  specs.push_back({.op = Op::avg, .quantization = Quantization{.zero_point = 5}});
  specs.push_back({.op = Op::avg, .divisor = Divisor::input, .quantization = halving});
  for (const int64_t divisor : {14, 1 << 15}) {
    specs.push_back(
        {.op = Op::avg,
         .divisor = Divisor::constant,
         .divisor_value = divisor,
         .quantization = Quantization{
             .scale = divisor > 14 ? 4096.0 : 1.0, .zero_point = 5, .output_scale = 1}});
  }
  std::vector<Variant> all;
  for (const Pass pass :
       {Pass::forward, Pass::indices, Pass::backward, Pass::backward_from_indices}) {
    for (const Spec& spec : specs) {
      for (const DType dtype : kTypes) add_variants(pass, spec, dtype, all);
    }
  }
  return all;
}

/// A small layer that a kernel of this algorithm and pattern accepts.
Layer layer_for(Algorithm algorithm, const cpu::Pattern& pattern) {
  const int64_t taps = pattern.taps != 0 ? +pattern.taps : 5;
  const auto across = [](const Spec& windows) {
    return Layer{windows, {1, 70, 60}, Order::channels_last};
  };
  const auto along = [](const Spec& windows, int64_t length = 300) {
    return Layer{windows, {1, 19, length}, Order::channels_first};
  };
  const Spec square{.kernel = {taps, taps}, .stride = +pattern.stride, .padding = +pattern.before};
  switch (algorithm) {
    case Algorithm::fold: return across({.kernel = taps, .stride = 2, .padding = taps / 2});
    case Algorithm::long_fold:
    case Algorithm::long_fold_argmax:
      return Layer{{.kernel = 43, .stride = 1, .padding = 3}, {1, 19, 85}, Order::channels_last};
    case Algorithm::scan:
    case Algorithm::short_scan:
    case Algorithm::carry: return across({.kernel = taps, .stride = 1, .padding = 1});
    case Algorithm::repeat: return across({.output_size = 1});
    case Algorithm::area_fold: return across({.output_size = 23});
    case Algorithm::disjoint: return across({.kernel = 3});
    case Algorithm::carry_gradient: return {square, {1, 70, 9, 11}, Order::channels_last};
    case Algorithm::sweep:
      return {{.kernel = taps, .stride = 1, .padding = 1}, {2, 2, 200}, Order::channels_last};
    case Algorithm::rows:
      return along({.kernel = taps,
                    .stride = +pattern.stride,
                    .padding = Padding::sides(+pattern.before, 0),
                    .dilation = +pattern.dilation});
    case Algorithm::runs:
    case Algorithm::short_runs: return along({.output_size = 1}, 61);
    case Algorithm::row_scan: return along({.kernel = 70, .stride = 1, .padding = 4});
    case Algorithm::doubling:
    case Algorithm::slide:
    case Algorithm::rolling:
    case Algorithm::transposed: return along({.kernel = 11, .stride = 1, .padding = 4});
    case Algorithm::strips:
    case Algorithm::strips_argmax:
    case Algorithm::strips_gradient:
    case Algorithm::flat: break;
  }
  return {square, {1, 3, 10, 38}, Order::channels_first};
}

/// Whether the lanes of the sums depend on the size of the window.
bool has_narrow_sums(const Variant& variant) {
  return variant.spec.op == Op::avg && variant.pass == Pass::forward && size_of(variant.dtype) <= 2;
}

/// A layer of one pooled axis, with another outside it that is pooled whole.
Layer with_long_axis(Layer layer) {
  constexpr int64_t kLength = 65;
  Spec& windows = layer.windows;
  layer.shape = {1, std::min<int64_t>(layer.shape[1], 19), kLength, layer.shape[2]};
  if (!windows.kernel.is_set()) return layer;
  windows.stride = {1, windows.stride.get(0, windows.kernel.get(0, 1))};
  windows.dilation = {1, windows.dilation.get(0, 1)};
  windows.kernel = {kLength, windows.kernel.get(0, 1)};
  windows.padding =
      Padding::sides({0, windows.padding.before.get(0, 0)}, {0, windows.padding.after.get(0, 0)});
  return layer;
}

void check(const Variant& variant, const Layer& layer, Algorithm favoured) {
  Spec spec = variant.spec;
  spec.kernel = layer.windows.kernel;
  spec.stride = layer.windows.stride;
  spec.padding = layer.windows.padding;
  spec.dilation = layer.windows.dilation;
  spec.output_size = layer.windows.output_size;
  Problem problem = Problem::dense(variant.pass, spec, variant.dtype, layer.shape, layer.order);
  problem.indices = dense_layout(layer.order, variant.index_type, problem.indices.shape());
  if (variant.is_weighted) problem.masks.weights = problem.full;

  Random random(1);
  oracle::Values input = make_values(Data::uniform, variant.dtype, layer.shape, random);
  for (std::size_t i = 0; i < input.cells.size() && variant.falls_back; ++i) {
    if (spec.op == Op::avg || spec.op == Op::area) {
      input.cells[i] = oracle::highest(variant.dtype) * (0.75 + input.cells[i] / 32);
    } else if (i % 97 == 0) {
      input.cells[i] = oracle::kNaN;
    }
  }
  // Only floats can hold a NaN.
  const bool has_holes = spec.missing && (oracle::is_float(variant.dtype) ||
                                          !std::isnan(oracle::real_of(*spec.missing)));
  for (std::size_t i = 0; i < input.cells.size() && has_holes; ++i) {
    if (i % 5 > 2) input.cells[i] = oracle::real_of(*spec.missing);
  }
  cpu::Machine machine = watched_machine();
  machine.favoured = favoured;
  const cpu::ScopedMachine scope(machine);
  EXPECT_EQ(fault_in(problem, input), "");
}

/// Converts 1, 0, 1, ... with one map and back with another, which must give the same.
void check_round_trip(MapKind to, DType from_type, MapKind back, DType back_type,
                      double period = 2) {
  constexpr int64_t kCells = 19;
  oracle::Values values = oracle::Values::filled(from_type, {kCells});
  for (int64_t i = 0; i < kCells; ++i) values.cells[i] = std::fmod(i + 1, period);
  const Tensor source = tensor_of(values);
  Tensor cells(DType::uint8, {kCells * cpu::kMaxCellBytes});
  Tensor result(back_type, {kCells});
  const auto apply = [](MapKind kind, DType dtype, const void* src, void* dst) {
    cpu::MapArgs args{};
    args.src = static_cast<const std::byte*>(src);
    args.dst = static_cast<std::byte*>(dst);
    args.rows.count = 1;
    args.cells = kCells;
    watched_machine().kernels->map(kind, dtype)(args);
  };
  apply(to, from_type, source.data(), cells.data());
  apply(back, back_type, cells.data(), result.data());
  EXPECT_EQ(oracle::read(result).cells, values.cells)
      << name_of(from_type) << " to " << name_of(back_type);
}

/// Narrow types reach these maps only in windows or planes of millions or billions of cells.
void check_maps_of_huge_windows() {
  // The period is so long that no count is 0, which as a divisor would become 1.
  check_round_trip(MapKind::count_as_f32, DType::float64, MapKind::from_f32, DType::float32, 100);
  for (const DType dtype : kTypes) {
    const bool is_bool = dtype == DType::boolean;
    const double period = is_bool ? 2 : 17;
    check_round_trip(MapKind::to_wide_key, dtype, MapKind::wide_key_value, dtype, period);
    if (size_of(dtype) <= 2)
      check_round_trip(MapKind::to_key, dtype, MapKind::key_value, dtype, period);
    if (oracle::is_float(dtype)) {
      check_round_trip(MapKind::to_pair, DType::float64, MapKind::from_pair, dtype, period);
      continue;
    }
    check_round_trip(MapKind::to_i128, dtype, MapKind::from_i128, is_bool ? DType::int64 : dtype,
                     period);
    if (size_of(dtype) < 8 && !is_bool)
      check_round_trip(MapKind::to_f64, dtype, MapKind::from_f64, dtype, period);
  }
}

TEST(Registry, EveryCompiledKernelMatchesTheOracle) {
  const std::vector<Watched>& kernels = watched_kernels();
  const auto calls_by_set = [&] {
    std::map<const cpu::KernelSet*, long> calls;
    for (const Watched& kernel : kernels) calls[kernel.set] += kernel.calls;
    return calls;
  };

  // A first round runs the maps, and finds which variants reach each set.
  std::map<const cpu::KernelSet*, std::vector<Variant>> reaching;
  for (const Variant& variant : all_variants()) {
    const auto before = calls_by_set();
    check(variant, {{.kernel = 3, .stride = 2}, {1, 19, 7}, Order::channels_last}, Algorithm::fold);
    if (variant.spec.op == Op::avg) {  // No scan is fused, so this takes the separate maps.
      check(variant, {{.kernel = 3, .stride = 1}, {1, 19, 7}, Order::channels_last},
            Algorithm::scan);
    }
    if (has_narrow_sums(variant)) {
      // Sums this long no longer fit the narrowest lanes.
      check(variant, {{.kernel = 300, .stride = 1}, {1, 19, 303}, Order::channels_last},
            Algorithm::scan);
    }
    for (const auto& [set, calls] : calls_by_set()) {
      if (calls > before.at(set)) reaching[set].push_back(variant);
    }
  }
  for (const DType dtype : {DType::float32, DType::float64}) {
    const Variant area{Pass::forward, {.op = Op::area}, dtype, /*falls_back=*/true};
    const auto before = calls_by_set();
    check(area, layer_for(Algorithm::area_fold, {}), Algorithm::area_fold);
    for (const auto& [set, calls] : calls_by_set()) {
      if (calls > before.at(set)) reaching[set].push_back(area);
    }
  }
  check_maps_of_huge_windows();
  // Where padding holds cells, a gradient goes by way of float64.
  check({Pass::backward, {.op = Op::lp, .pad_mode = PadMode::edge}, DType::float32},
        layer_for(Algorithm::fold, {}), Algorithm::fold);

  for (const Watched& kernel : kernels) {
    if (kernel.selects) continue;  // See selection_test.cpp.
    if (kernel.algorithm == Algorithm::slide && kernel.set != nullptr &&
        kernel.set->kernels[0].algorithm == Algorithm::area_fold) {
      continue;  // See the next test.
    }
    // Each pooling kernel gets a layer of its own, even if it has already run as part of another.
    const long earlier = kernel.set != nullptr ? kernel.calls : 0;
    const bool is_gradient = kernel.algorithm == Algorithm::repeat ||
                             kernel.algorithm == Algorithm::disjoint ||
                             kernel.algorithm == Algorithm::strips_gradient;
    for (const Variant& variant : reaching[kernel.set]) {
      if (kernel.set == nullptr || kernel.calls > earlier) break;
      if (is_gradient && variant.pass == Pass::forward) continue;
      const Layer layer = layer_for(kernel.algorithm, kernel.pattern);
      check(variant, layer, kernel.algorithm);
      if (kernel.calls == earlier && has_narrow_sums(variant) && layer.shape.size() == 3)
        check(variant, with_long_axis(layer), kernel.algorithm);
    }
    EXPECT_GT(kernel.calls, earlier) << kernel.name << " never ran";
  }
  EXPECT_GT(kernels.size(), 300U);
}

/// An area's `slide` only merges the pieces of a window, which it must do as the plain sum does.
template <class Real>
void check_merges_as(cpu::Accumulator area, cpu::Accumulator sum) {
  constexpr int64_t kCells = 19;
  const auto merged = [](cpu::Accumulator accumulator) {
    // There is room for both operands, and for two components of each.
    std::array<Real, 4 * kCells> cells{};
    std::iota(cells.begin(), cells.end(), Real{1});
    auto* first = reinterpret_cast<std::byte*>(cells.data());
    cpu::merge_cells(*watched_machine().kernels->accumulator(accumulator), first,
                     first + sizeof cells / 2, first, kCells, kCells * sizeof(Real));
    return cells;
  };
  EXPECT_EQ(merged(area), merged(sum));
}

TEST(Registry, AreasMergeTheirPiecesAsSumsDo) {
  using cpu::Accumulator;
  check_merges_as<float>(Accumulator::area_f32, Accumulator::add_f32);
  check_merges_as<double>(Accumulator::area_f64, Accumulator::add_f64);
  check_merges_as<double>(Accumulator::area_f64_pair, Accumulator::add_f64_pair);
}

// These two algorithms have no kernels of their own.
TEST(Registry, RollingAndTransposedPassesMatchTheOracle) {
  const auto check_taken = [](const Variant& variant, const Layer& layer, Algorithm algorithm,
                              const char* name) {
    check(variant, layer, algorithm);
    cpu::Machine machine = watched_machine();
    machine.favoured = algorithm;
    const cpu::ScopedMachine scope(machine);
    Spec spec = layer.windows;
    spec.op = variant.spec.op;
    const std::string plan =
        Problem::dense(variant.pass, spec, variant.dtype, layer.shape).plan().describe();
    EXPECT_NE(plan.find(name), std::string::npos) << plan;
  };
  for (const DType dtype : kTypes) {
    check_taken({Pass::forward, {.op = Op::max}, dtype}, layer_for(Algorithm::transposed, {}),
                Algorithm::transposed, "transposed");
    check_taken({Pass::forward, {.op = Op::std}, dtype}, layer_for(Algorithm::rolling, {}),
                Algorithm::rolling, "rolling");
  }
  for (const int64_t taps : {2, 3, 15, 16, 17, 33, 100}) {
    for (const Pass pass : {Pass::forward, Pass::backward}) {
      for (const Padding& padding :
           {Padding(0), Padding::sides(taps - 1, 0), Padding::sides(1, taps - 1)}) {
        const Layer layer{{.kernel = taps, .stride = 1, .padding = padding},
                          {1, 2, 19 * taps + 301},
                          Order::channels_first};
        check_taken({pass, {.op = Op::var}, DType::float64}, layer, Algorithm::rolling, "rolling");
      }
    }
  }
}

}  // namespace
}  // namespace ndpool::test
