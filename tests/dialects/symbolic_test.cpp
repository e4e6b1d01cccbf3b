#include "ndpool/symbolic.hpp"

#include <random>
#include <unordered_set>

#include "dialects/support.hpp"

namespace ndpool {
namespace {

using Mode = Padding::Mode;
using std::int64_t;

int64_t floored(int64_t a, int64_t b) { return (a - ((a % b) + b) % b) / b; }

class Symbolic : public testing::Test {
 protected:
  int64_t pick(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(bits_() % (high - low + 1));
  }

  /// A random expression in A and B, and its value for `a` and `b` by plain arithmetic.
  std::pair<TDim, int64_t> expression(int depth, int64_t a, int64_t b) {
    if (depth == 0) {
      const int64_t constant = pick(-6, 6);
      return std::array<std::pair<TDim, int64_t>, 3>{
          {{"A", a}, {"B", b}, {constant, constant}}}[pick(0, 2)];
    }
    const auto [left, x] = expression(depth - 1, a, b);
    const auto [right, y] = expression(static_cast<int>(pick(0, depth - 1)), a, b);
    const int64_t d = pick(1, 6);
    switch (pick(0, 5)) {
      case 0: return {left + right, x + y};
      case 1: return {left - right, x - y};
      case 2: return {left * right, x * y};
      case 3: return {left / d, floored(x, d)};
      case 4: return {left.div_ceil(d), -floored(-x, d)};
      default: return {left % d, x - floored(x, d) * d};
    }
  }

  Spec layer() {
    Spec spec{.kernel = {pick(1, 5)},
              .stride = pick(1, 6),
              .dilation = pick(1, 3),
              .rounding = static_cast<Rounding>(pick(0, 3)),
              .allow_empty_windows = true};
    spec.padding = pick(0, 1) == 0 ? Padding::sides(pick(0, 6), pick(0, 6))
                                   : Padding(static_cast<Mode>(pick(1, 5)));
    if (spec.padding.mode >= Mode::same_undilated) {
      spec.rounding = pick(0, 1) == 0 ? Rounding::floor : Rounding::ceil_keep;
    }
    return spec;
  }

 private:
  std::mt19937_64 bits_{1};
};

/// The output length by the frameworks' own formulas, with their clamps and branches.
int64_t length_by_the_book(const Spec& spec, int64_t length) {
  const int64_t kernel = spec.kernel.get(0, 0);
  const int64_t stride = spec.stride.get(0, 0);
  const int64_t span = (kernel - 1) * spec.dilation.get(0, 0) + 1;
  const int64_t strides_in = (length + stride - 1) / stride;
  int64_t before = spec.padding.before.get(0, 0);
  int64_t after = spec.padding.after.get(0, 0);
  switch (spec.padding.mode) {
    case Mode::given: break;
    case Mode::same_upper:
    case Mode::same_lower: return strides_in;
    case Mode::causal: before = span - 1; break;
    case Mode::same_undilated:
      after = std::max<int64_t>(0, (strides_in - 1) * stride + kernel - length);
      break;
    case Mode::keep_length: before = after = (stride * (length - 1) - length + kernel + 1) / 2;
  }
  const int64_t room = length + before + after - span;
  const bool up = spec.rounding == Rounding::ceil || spec.rounding == Rounding::ceil_keep;
  const bool drops = spec.rounding == Rounding::ceil || spec.rounding == Rounding::floor_drop;
  const int64_t outputs = 1 + (up ? -floored(-room, stride) : floored(room, stride));
  return drops && (outputs - 1) * stride >= length + before ? outputs - 1 : outputs;
}

TEST_F(Symbolic, Simplifies) {
  for (const auto& [text, simplest] :
       std::vector<std::pair<std::string, std::string>>{{"T + T - 2*T", "0"},
                                                        {"(N + 1) * (N - 1)", "N*N-1"},
                                                        {"(4*T + 7) / 2", "2*T+3"},
                                                        {"(2*T + 3) / 4", "(T+1)/2"},
                                                        {"((T + 1) // 2 + 1) // 2", "(T+3)/4"},
                                                        {"(T - 3) / 2 + 1", "(T+1)/2-1"},
                                                        {"-(T / 2) * N", "-N*(T/2)"},
                                                        {"(6*T + 5) % 3", "2"},
                                                        {"-7 / 2", "-4"}}) {
    EXPECT_EQ(test::printed(TDim::parse(text)), simplest) << text;
  }
}

TEST_F(Symbolic, ComparesAndHashes) {
  const TDim length = TDim::symbol("T");
  EXPECT_EQ(length * 2, length + length);
  EXPECT_NE(length, TDim("U"));
  EXPECT_LT(length / 2, (length + 2) / 2);
  EXPECT_EQ(length <=> TDim(3), std::partial_ordering::unordered);
  EXPECT_EQ((std::unordered_set<TDim>{"T+1", "1+T", "T"}.size()), 2);
}

TEST_F(Symbolic, EvaluatesInPart) {
  const TDim cells = "N * (T / 2)";
  EXPECT_EQ(cells.eval({{"T", 9}}), TDim("4*N"));
  EXPECT_EQ(cells.eval({{"T", "2*U + 1"}}), TDim("N*U"));
  EXPECT_EQ(cells.eval({{"T", 9}, {"N", 2}}).as_i64(), 8);
  EXPECT_EQ(cells.as_i64(), std::nullopt);
  EXPECT_REFUSED(cells.to_i64(), "N*(T/2)", "eval");
}

TEST_F(Symbolic, SimplifyingAndPrintingKeepTheValue) {
  for (int trial = 0; trial < 3000; ++trial) {
    const int64_t a = pick(-9, 9);
    const int64_t b = pick(-9, 9);
    const auto [size, value] = expression(4, a, b);
    ASSERT_EQ(size.eval({{"A", a}, {"B", b}}), value) << size << " at " << a << ", " << b;
    ASSERT_EQ(TDim::parse(size.to_string()), size);
  }
}

TEST_F(Symbolic, ChainsOfPoolsEvaluateToTheirNumericShapes) {
  int compared = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    std::vector<Spec> chain(pick(1, 3));
    std::vector<TDim> shape{"T"};
    for (Spec& spec : chain) shape = symbolic_output_shape(spec = layer(), shape);
    for (int64_t start = 1; start < 60; start += pick(1, 4)) {
      int64_t length = start;
      for (const Spec& spec : chain) {
        const int64_t before = std::exchange(length, length_by_the_book(spec, length));
        if (length < 1) break;
        ASSERT_EQ(spec.output_shape({before}), Shape{length}) << "trial " << trial;
      }
      if (length < 1) continue;
      ASSERT_EQ(shape[0].eval({{"T", start}}), length) << shape[0] << " at " << start;
      ++compared;
    }
  }
  EXPECT_GT(compared, 20000);
}

TEST_F(Symbolic, ShapesMixNumbersAndSymbols) {
  using Sizes = std::vector<TDim>;
  const Spec stem{.kernel = {3, 3}, .stride = 2, .padding = 1};
  const Sizes once = symbolic_output_shape(stem, {"N", 3, 224, "W"});
  EXPECT_EQ(symbolic_output_shape(stem, once), (Sizes{"N", 3, 56, "(W+3)/4"}));
  EXPECT_EQ(symbolic_output_shape({.output_size = 7}, {"N", "C", "H"}), (Sizes{"N", "C", 7}));
  EXPECT_REFUSED(symbolic_output_shape({.kernel = {3, 3}}, {"H", 2}), "no window fits on axis 1");
  EXPECT_REFUSED(symbolic_output_shape(stem, {"T"}), "kernel");
  EXPECT_REFUSED(symbolic_output_shape(stem, {-1, "H", "W"}), "-1", "negative");
}

TEST_F(Symbolic, RefusesWhatItCannotHold) {
  EXPECT_REFUSED(TDim::parse(""), "a number, or a name");
  EXPECT_REFUSED(TDim::parse("batch size"), "\"batch size\"", "character 7");
  EXPECT_REFUSED(TDim::parse("(T"), "closing bracket");
  EXPECT_REFUSED(TDim::parse("T / N"), "a positive number");
  EXPECT_REFUSED(TDim::parse("99999999999999999999"), "whole number");
  EXPECT_REFUSED(TDim::parse(std::string(1000, '(')), "nesting");
  EXPECT_REFUSED(TDim::parse(std::string(20000, 'T')), "shorter");
  EXPECT_REFUSED(TDim::symbol("2\x1b"), "2\\x1b");
  EXPECT_REFUSED(TDim("T") / 0, "divided by 0");
  EXPECT_REFUSED(TDim("T*T").eval({{"T", int64_t{1} << 40}}), "overflows");
  std::string product = "1";
  for (int i = 0; i < 40; ++i) product += "*(x" + std::to_string(i) + "+1)";
  EXPECT_REFUSED(TDim::parse(product), "longer than");
  EXPECT_REFUSED(TDim("T") / (int64_t{1} << 61), "divisor", "2^60");
}

TEST_F(Symbolic, TheLargestSizesThatArithmeticMakesCanBeReadBack) {
  TDim deep = "x";
  EXPECT_REFUSED(
      [&] {
        for (int i = 0; i < 100; ++i) deep = deep * "x" / 2;
      }(),
      "nests more than 64");
  EXPECT_EQ(TDim::parse((-deep).to_string()), -deep);

  TDim wide;
  const auto term = [](int i) { return TDim::symbol(std::string(99, 'x') + std::to_string(i)); };
  EXPECT_REFUSED(
      [&] {
        for (int i = 0; i < 200; ++i) wide = wide + term(i) * 1'000'000'000'000;
      }(),
      "longer than 16384");
  EXPECT_EQ(TDim::parse(wide.to_string()), wide);
}

}  // namespace
}  // namespace ndpool
