// Holds each method of the quantile and the mode to the oracle, which sorts every window. The
// planner is told which method to favour, so each is tested beyond the windows that it is best for.
#include <gtest/gtest.h>

#include "cpu/select/network.hpp"
#include "engine/check.hpp"
#include "engine/generate.hpp"
#include "engine/settings.hpp"
#include "oracle/oracle.hpp"
#include "registry/watched_kernels.hpp"

namespace ndpool::test {
namespace {

constexpr std::array<std::string_view, 5> kSelectionMethods{"network", "transposed network",
                                                            "pivot", "sliding", "per window"};

/// Returns whether the method took the problem.
bool check_selection(const Problem& problem, std::string_view method) {
  cpu::Machine machine = watched_machine();
  machine.favoured_selection = method;
  const cpu::ScopedMachine scope(machine);
  EXPECT_EQ(fault_in(problem), "") << method;
  return problem.plan().describe().find(concat(": ", method)) != std::string::npos;
}

/// Windows of up to a few hundred taps on one to three axes, with any statistic and any edges.
Problem draw_selection(Random& random, DType dtype) {
  Spec spec{.op = random.pick({Op::median, Op::quantile, Op::quantile, Op::mode}),
            .allow_empty_windows = true};
  if (dtype == DType::boolean) spec.op = Op::mode;
  choose_quantile(random, spec);
  if (spec.op != Op::mode && random.one_in(5))
    spec.dtype = random.pick({DType::float32, DType::float64});

  const int rank = random.pick({1, 2, 2, 3});
  const int64_t longest = std::array{120, 11, 4}[rank - 1];
  Shape shape{random.pick({1, 1, 2}), random.pick({1, 1, 1, 3, rank == 1 ? 37 : 2})};
  Dims kernel, stride, dilation, padding, outputs;
  int64_t taps = 1;
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t size = random.between(1, random.one_in(2) ? longest : 4);
    kernel.push_back(size);
    stride.push_back(random.pick<int64_t>({1, 1, 1, 1, 2, 3, size}));
    dilation.push_back(random.pick({1, 1, 1, 1, 2, 3}));
    const int64_t span = (size - 1) * dilation[axis] + 1;
    padding.push_back(random.pick<int64_t>({0, span / 2, span / 2, span}));
    shape.push_back(span +
                    random.between(0, axis + 1 == rank && random.one_in(4) ? 300 / rank : 9));
    outputs.push_back(random.between(1, 9));
    taps *= size;
  }
  if (random.one_in(10)) {
    spec.output_size = outputs;
  } else {
    spec.kernel = kernel;
    spec.stride = stride;
    spec.dilation = dilation;
    spec.padding = Padding::sides(padding, padding);
    if (random.one_in(2)) choose_pad_modes(random, spec, shape.size());
  }
  if (random.one_in(3)) choose_valid_cells(random, spec, dtype, taps);
  Problem problem = Problem::dense(
      Pass::forward, spec, dtype, shape, random.among(kOrders),
      random.pick({Data::uniform, Data::ties, Data::ramp, Data::extreme, Data::special}));
  problem.holes = random.pick({Holes::few, Holes::many, Holes::runs});
  problem.seed = random.bits();
  if (random.one_in(8)) choose_masks(random, problem);
  return problem;
}

/// A network that sorts every list of zeros and ones sorts every list. The bits of `input` are
/// the keys of `length` slots.
template <class Key>
void check_zeros_and_ones(cpu::Instruction step, int length, unsigned input) {
  constexpr int kLanes = cpu::kSlotBytes / sizeof(Key);
  std::vector<Key> slots(2 * length * kLanes);
  std::vector<int64_t> taps;
  for (int i = 0; i < length; ++i) {
    std::fill_n(&slots[i * kLanes], kLanes, input >> i & 1);
    taps.push_back(i * cpu::kSlotBytes);
  }
  cpu::NetworkFrame frame{};
  frame.keys = frame.slots = reinterpret_cast<std::byte*>(slots.data());
  frame.taps = taps.data();
  step.a_step = step.b_step = cpu::kSlotBytes;
  step.out = length * cpu::kSlotBytes;
  step.run(step, frame);
  std::vector<Key> expected(length * kLanes, 1);
  std::fill_n(expected.begin(), (length - std::popcount(input)) * kLanes, 0);
  ASSERT_TRUE(std::equal(expected.begin(), expected.end(), &slots[length * kLanes]))
      << length << " keys of " << sizeof(Key) << " bytes, " << input;
}

template <class Key>
void check_short_lists() {
  const cpu::NetworkKernels& kernels =
      watched_machine().kernels->select->networks[std::countr_zero(sizeof(Key))];
  const auto ones_from = [](int first, int length) { return (1U << length) - (1U << first); };
  cpu::Instruction step{};
  for (int m = 1; m <= cpu::kMaxShortList; ++m) {
    step.run = kernels.sort[m - 1];
    for (unsigned input = 0; input < 1U << m; ++input) check_zeros_and_ones<Key>(step, m, input);
    step.b = m * cpu::kSlotBytes;
    for (int n = 1; n <= m; ++n) {
      step.run = kernels.merge[m - 1][n - 1];
      for (int i = 0; i <= m; ++i) {
        for (int j = 0; j <= n; ++j)
          check_zeros_and_ones<Key>(step, m + n, ones_from(i, m) | ones_from(j, n) << m);
      }
    }
  }
}

/// Squares of 3 and 5 have kernels of their own, and larger medians balance their holes.
void check_usual_filters() {
  for (const DType dtype : kTypes) {
    for (const int64_t side : {3, 5, 6}) {
      Spec spec{.op = Op::median, .kernel = {side, side}, .stride = 1, .padding = side / 2};
      if (dtype == DType::boolean) spec.dtype = DType::float32;
      Problem problem =
          Problem::dense(Pass::forward, spec, dtype, {1, 1, 10 + side, side == 6 ? 140 : 40},
                         Order::channels_first, Data::special);
      problem.spec.missing = 1;
      problem.holes = Holes::many;
      EXPECT_TRUE(check_selection(problem, "network"));
      problem.spec.op = Op::quantile;
      problem.spec.q = 0.2;
      EXPECT_TRUE(check_selection(problem, "network"));
      problem.spec = spec;
      problem.spec.pad_mode = PadMode::edge;
      problem.data = Data::uniform;
      EXPECT_TRUE(check_selection(problem, "network"));
      if (side != 3) continue;
      problem.data = Data::special;  // The fast path for floats must notice the NaNs.
      EXPECT_TRUE(check_selection(problem, "network"));
      problem.spec.op = Op::quantile;
      problem.spec.q = 0.3;
      problem.spec.pad_mode = {};
      problem.spec.dtype = DType::float64;
      problem.pooled = Layout(DType::float64, problem.pooled.shape());
      EXPECT_TRUE(check_selection(problem, "network"));
    }
  }
}

TEST(Selection, EveryMethodAndEveryCompiledKernelMatchesTheOracle) {
  check_short_lists<std::int8_t>();
  check_short_lists<std::int16_t>();
  check_short_lists<std::int32_t>();
  check_short_lists<int64_t>();

  const int rounds = std::max(scaled(10), 1);
  Random random(seed());
  for (const std::string_view method : kSelectionMethods) {
    for (const DType dtype : kTypes) {
      if (method == "pivot" && dtype == DType::boolean) continue;  // It takes no mode.
      int taken = 0;
      for (int round = 0; (round < rounds || taken < 2) && round < 100 + rounds && !HasFailure();
           ++round)
        taken += check_selection(draw_selection(random, dtype), method) ? 1 : 0;
      ASSERT_GT(taken, 0) << method << " never ran on " << name_of(dtype);
    }
  }
  check_usual_filters();
  // Its coordinates do not fit a byte.
  const Spec wide{.op = Op::median, .kernel = {2, 260}, .stride = 1, .padding = 1, .missing = 0};
  EXPECT_TRUE(
      check_selection(Problem::dense(Pass::forward, wide, DType::int8, {1, 1, 4, 263}), "pivot"));
  const Spec gradient{.op = Op::quantile, .kernel = 5, .stride = 1, .q = 0.3};
  check_selection(Problem::dense(Pass::backward, gradient, DType::float32, {1, 2, 30}), "");

  for (const Watched& kernel : watched_kernels())
    EXPECT_TRUE(!kernel.selects || kernel.calls > 0) << kernel.name << " never ran";
}

TEST(Selection, LargeWindowsMatchTheOracle) {
  const std::vector<std::pair<Spec, Shape>> layers{
      {{.kernel = 1001, .stride = 1, .padding = Padding::sides(40, 0)}, {1, 1, 1100}},
      // Counts of up to 255 fit a byte, and larger ones do not.
      {{.kernel = {15, 17}, .stride = 1, .padding = 2}, {1, 1, 20, 21}},
      {{.kernel = {16, 16}, .stride = 1, .padding = 2}, {1, 1, 20, 21}},
      // The ranks of these take three levels of bits.
      {{.kernel = {70, 70}, .stride = {4, 9}}, {1, 1, 78, 90}},
      // These are staged in pieces.
      {{.kernel = {2, 2}, .stride = 1, .dilation = 260}, {1, 1, 262, 263}},
      {{.output_size = 1}, {1, 1, 70'000}},
  };
  // Without a fill value, a median of bytes needs no such count.
  const Spec uncounted{.op = Op::median, .kernel = {17, 19}, .stride = 1, .padding = 9};
  EXPECT_TRUE(check_selection(
      Problem::dense(Pass::forward, uncounted, DType::uint8, {1, 1, 24, 25}), "network"));
  Random random(2);
  for (auto [spec, shape] : layers) {
    for (const std::string_view method : kSelectionMethods) {
      const bool is_huge = oracle::cell_count(shape) > 10'000;
      if (is_huge && method != "per window") continue;
      for (const Op op : {Op::median, Op::mode}) {
        spec.op = op;
        const DType dtype = random.pick({DType::uint8, DType::float32, DType::int64});
        const Data data = random.pick({Data::uniform, Data::ties, Data::scattered});
        check_selection(Problem::dense(Pass::forward, spec, dtype, shape, kOrders[0], data),
                        method);
      }
    }
  }
}

}  // namespace
}  // namespace ndpool::test
