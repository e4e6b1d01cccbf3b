// Problems for `dtype`, valid cells, masks and pad modes that the random families would rarely or
// never draw.
#include <cfenv>
#include <cmath>

#include "cuda/cases.hpp"
#include "cuda/every_method.hpp"
#include "cuda/offered.hpp"
#include "oracle/oracle.hpp"

namespace ndpool::test {
namespace {

using oracle::Values;

constexpr std::array kModes{PadMode::constant, PadMode::edge, PadMode::reflect, PadMode::symmetric,
                            PadMode::wrap};

/// Calls `use` with each op in each pass that reads the input, if the library offers it.
void for_each_op(Spec spec, DType dtype, const Shape& shape,
                 const std::function<void(Problem)>& use) {
  spec.blend = 0.25;
  for (const Pass pass : {Pass::forward, Pass::indices, Pass::backward}) {
    for (const Op op : kCudaOps) {
      spec.op = op;
      if (is_supported(pass, op, dtype, spec.dtype)) use(Problem::dense(pass, spec, dtype, shape));
    }
  }
}

/// All of them at once, for every op and type, on windows that are scanned and that are reduced.
void every_keyword(const Report& report) {
  Spec sliding{.kernel = {3, 5}, .stride = {2, 1}, .padding = {1, 2}};
  sliding.missing = 1;
  sliding.min_count = 4;
  sliding.fill_value = 0;
  sliding.pad_mode = PadModes(std::vector{PadMode::constant, PadMode::reflect});
  sliding.pad_value = 1;
  for (const DType dtype : kTypes) {
    for (const auto result : {std::optional<DType>{}, std::optional{DType::float32}}) {
      sliding.dtype = result;
      for_each_op(sliding, dtype, {2, 4, 9}, [&](Problem problem) {
        problem.holes = Holes::few;
        problem.masks.where = Layout(DType::boolean, {4, 9});
        report(fault_by_any_method(problem, ""));
        if (problem.spec.op != Op::avg) return;
        problem.masks.weights = Layout(dtype, {4, 1});
        report(fault_by_any_method(problem, ""));
      });
    }
  }
}

/// Without masks or edges, which the direct kernel does not take.
void missing_alone(const Report& report) {
  Spec spec{.kernel = {3, 4}, .stride = {1, 2}, .padding = 1};
  for (const DType dtype : kTypes) {
    for (const auto& [least, widens] : {std::pair{0, false}, {7, false}, {7, true}}) {
      spec.missing = least == 0 && oracle::is_float(dtype) ? NAN : 0;
      spec.min_count = least;
      spec.dtype = widens ? std::optional(DType::float32) : std::nullopt;
      for_each_op(spec, dtype, {5, 6, 9}, [&](Problem problem) {
        problem.holes = spec.min_count == 0 ? Holes::most : Holes::many;
        report(fault_by_any_method(problem, ""));
      });
    }
  }
}

/// The direct kernel measures a variance from the first cell of a window, which may be far from
/// all the others, or not be finite.
void outlying_first_cells(const Report& report) {
  Random random(1);
  for (const oracle::Real first : {0.0L, -3e38L, oracle::kInfinity, oracle::kNaN}) {
    for (const int64_t kernel : {1, 2, 64}) {
      const Shape shape{kernel, 2 * kernel};
      Values input = make_values(Data::distant, DType::float32, shape, random);
      input.cells.front() = input.cells.back() = first;
      const Spec spec{.op = Op::std, .kernel = {kernel, kernel}};
      report(
          fault_by_any_method(Problem::dense(Pass::forward, spec, input.dtype, shape), "", &input));
    }
  }
}

/// Each mode where the padding is longer than its axis, and where its windows are dilated.
void long_edges(const Report& report) {
  for (const PadMode mode : kModes) {
    for (Spec spec : {Spec{.kernel = {9, 4}, .stride = {2, 1}, .padding = {8, 7}},
                      Spec{.kernel = {3, 2},
                      .stride = {1, 3},
                      .padding = {5, 4},
                      .dilation = {4, 2},
                      .rounding = Rounding::ceil_keep,
                      .allow_empty_windows = true}}) {
      spec.pad_mode = mode;
      for (const Shape& shape : {Shape{2, 3, 2}, Shape{1, 5}}) {
        for_each_op(spec, DType::float32, shape, [&](Problem problem) {
          problem.data = Data::ties;
          report(fault_by_any_method(problem, ""));
        });
      }
    }
  }
}

/// Nothing may take time or memory in proportion to padding that the windows skip.
void huge_edges(const Report& report) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  for (const PadMode mode : kModes) {
    Spec spec{.kernel = 2, .stride = kHuge, .padding = kHuge};
    spec.pad_mode = mode;
    for_each_op(spec, DType::float32, {1, 2, 3, 5}, [&](const Problem& problem) {
      // The method that the plan does not choose, passes, does work on all the padding.
      report(fault_on(kCuda, problem, ""));
    });
  }
}

/// The interior of a large array goes to the same kernel as without edges.
void large_edges(const Report& report) {
  for (const auto& [op, pass, kernels] : std::initializer_list<std::tuple<Op, Pass, const char*>>{
           {Op::avg, Pass::forward, "total_k3s1_float32, fold_counted_total_double, fold"},
           {Op::min, Pass::indices, "argmax_k3s1_float32, fold_counted_argmax_double, fold"}}) {
    Spec spec{.op = op, .kernel = 3, .stride = 1, .padding = 1};
    spec.pad_mode = PadMode::wrap;
    const Problem problem =
        Problem::dense(pass, spec, DType::float32, {1, 16, 128, 130}, Order::channels_last);
    const std::string chosen = problem.plan(kCuda.device).describe();
    report(chosen.find(kernels) == std::string::npos ? describe(problem) + "\n  uses " + chosen
                                                     : fault_on(kCuda, problem, ""));
  }
}

/// Windows that are cut into parts, and that shared memory cannot hold.
void long_counted_windows(const Report& report) {
  Spec parts{.op = Op::std, .output_size = {2}};
  parts.missing = NAN;
  Spec unstaged{.op = Op::var, .kernel = {1'300}, .stride = 1, .padding = 20};
  unstaged.pad_mode = PadMode::symmetric;
  for (const auto& [spec, length] : {std::pair{parts, 140'001}, std::pair{unstaged, 1'600}}) {
    for (const Pass pass : {Pass::forward, Pass::backward}) {
      Problem problem = Problem::dense(pass, spec, DType::float64, {length});
      problem.data = Data::distant;
      problem.holes = spec.missing ? Holes::runs : Holes::none;
      report(fault_by_any_method(problem, ""));
    }
  }
}

/// `missing`, `fill_value` and `pad_value` are rounded once and to nearest, in any rounding mode.
void rounded_scalars(const Report& report) {
  for (const DType dtype : kFloatTypes) {
    // Ties and near ties of each type, its subnormals, and a carry into the exponent.
    for (const double value : {0.1, -1 - 0x1p-11, 1 + 0x1p-11 + 0x1p-40, 1 + 0x3p-8, 1 + 0x1p-24,
                               0x3p-25, -0x3p-134, 0x1p-150, 2 - 0x1p-30, 65519.0}) {
      Spec spec{.kernel = {1}, .padding = 1};
      spec.missing = value;
      spec.pad_mode = PadMode::constant;
      spec.pad_value = -value;
      spec.fill_value = value / 2;
      Values input = Values::filled(dtype, {3}, 7);
      input.cells[1] = oracle::round_to(dtype, value);
      const Problem problem = Problem::dense(Pass::forward, spec, dtype, input.shape);
      const auto plan_upwards = [&](const Plan& /*plan*/, const Buffers& buffers,
                                    std::span<const Storage> arrays,
                                    std::span<std::byte> workspace) {
        std::fesetround(FE_UPWARD);
        const Plan plan = problem.plan(kCuda.device);
        std::fesetround(FE_TONEAREST);
        kCuda.run(plan, buffers, arrays, workspace);
      };
      report(fault_on({kCuda.device, plan_upwards}, problem, "", &input));
    }
  }
}

constexpr Group kKeywordGroups[] = {{"every_keyword", every_keyword},
                                    {"missing_alone", missing_alone},
                                    {"outlying_first_cells", outlying_first_cells},
                                    {"long_edges", long_edges},
                                    {"huge_edges", huge_edges},
                                    {"large_edges", large_edges},
                                    {"long_counted_windows", long_counted_windows},
                                    {"rounded_scalars", rounded_scalars}};

}  // namespace

std::span<const Group> keyword_groups() { return kKeywordGroups; }

}  // namespace ndpool::test
