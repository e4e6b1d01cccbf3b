// What a Spec says without any array: shapes, layouts and refusals.
#include <cmath>

#include "engine/expect.hpp"
#include "oracle/oracle.hpp"

namespace ndpool::test {
namespace {

using Mode = Padding::Mode;
constexpr int64_t kNone = PerAxis::kNone;
constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();

testing::AssertionResult is_invalid(const Spec& spec, std::initializer_list<const char*> words) {
  return refuses([&] { spec.validate(); }, words);
}

testing::AssertionResult does_not_fit(const Spec& spec, const Shape& shape,
                                      std::initializer_list<const char*> words) {
  return refuses([&] { static_cast<void>(spec.output_shape(shape)); }, words);
}

TEST(Spec, ChoosesAxesFromTheFormOfItsKernel) {
  const Shape shape{4, 6, 8, 10};
  EXPECT_EQ(Spec{.kernel = 2}.output_shape(shape), Shape({4, 6, 4, 5}));
  EXPECT_EQ(Spec{.kernel = {2}}.output_shape(shape), Shape({4, 6, 8, 5}));
  EXPECT_EQ((Spec{.kernel = {3, 4, 5}}.output_shape(shape)), Shape({4, 2, 2, 2}));
  EXPECT_EQ((Spec{.kernel = {5, 2}, .axes = {-1, 0}}.output_shape(shape)), Shape({2, 6, 8, 2}));
  EXPECT_EQ(Spec{.output_size = 1}.output_shape(shape), Shape({4, 6, 1, 1}));
  EXPECT_EQ(
      (Spec{.kernel = {2, kNone, kNone}, .output_size = {kNone, kNone, 11}}.output_shape(shape)),
      Shape({4, 3, 8, 11}));
}

TEST(Spec, RoundsThreeWays) {
  const auto length = [](int64_t cells, Rounding rounding) {
    const Spec spec{.kernel = {2}, .padding = 1, .rounding = rounding, .allow_empty_windows = true};
    return spec.output_shape({cells})[0];
  };
  EXPECT_EQ(length(5, Rounding::floor), 3);
  EXPECT_EQ(length(5, Rounding::ceil), 3);
  EXPECT_EQ(length(5, Rounding::ceil_keep), 4);
  EXPECT_EQ((Spec{.kernel = {2}, .rounding = Rounding::ceil}.output_shape({5})), Shape{3});
  EXPECT_EQ((Spec{.kernel = {4}, .rounding = Rounding::ceil}.output_shape({3})), Shape{1});
}

TEST(Spec, KeepsTheInputsMemoryOrderAndWidensIntegerSums) {
  const Layout input = Layout::channels_last(DType::uint8, {2, 3, 8, 8});
  EXPECT_EQ(Spec{.kernel = 2}.output_layout(input),
            Layout::channels_last(DType::uint8, {2, 3, 4, 4}));
  EXPECT_EQ((Spec{.op = Op::sum, .kernel = 2}.output_layout(input)),
            Layout::channels_last(DType::int64, {2, 3, 4, 4}));
}

TEST(Spec, NamesABadSizeAndItsValue) {
  EXPECT_TRUE(is_invalid({.kernel = 0}, {"kernel", "0"}));
  EXPECT_TRUE(is_invalid({.kernel = {3, -7}}, {"kernel", "-7"}));
  EXPECT_TRUE(is_invalid({.kernel = 2, .stride = 0}, {"stride", "0"}));
  EXPECT_TRUE(is_invalid({.kernel = 2, .stride = -4}, {"stride", "-4"}));
  EXPECT_TRUE(is_invalid({.kernel = 2, .padding = -3}, {"padding", "-3"}));
  EXPECT_TRUE(is_invalid({.kernel = 2, .padding = Padding::sides(0, -5)}, {"padding", "-5"}));
  EXPECT_TRUE(is_invalid({.kernel = 2, .dilation = 0}, {"dilation", "0"}));
  EXPECT_TRUE(is_invalid({.output_size = 0}, {"output_size", "0"}));
  EXPECT_TRUE(is_invalid({.output_size = {2, -6}}, {"output_size", "-6"}));
}

TEST(Spec, NamesABadParameter) {
  for (const double p : {0.0, -1.0, HUGE_VAL, std::nan("")}) {
    EXPECT_TRUE(is_invalid({.op = Op::lp, .kernel = 2, .p = p}, {"p "})) << p;
  }
  for (const double blend : {-0.01, 1.01, std::nan("")}) {
    EXPECT_TRUE(is_invalid({.op = Op::blend, .kernel = 2, .blend = blend}, {"blend"})) << blend;
  }
  EXPECT_TRUE(
      is_invalid({.op = Op::avg, .kernel = 2, .divisor = Divisor::constant, .divisor_value = 0},
                 {"divisor", "0"}));
}

TEST(Spec, TakesDdofOnlyForVarianceAndDeviation) {
  for (const Op op : kOps) {
    const Spec spec{.op = op, .kernel = 2, .ddof = 3};
    if (op == Op::var || op == Op::std) {
      EXPECT_NO_THROW(spec.validate());
      EXPECT_TRUE(is_invalid({.op = op, .kernel = 2, .ddof = -1}, {"ddof", "-1"}));
    } else {
      EXPECT_TRUE(is_invalid(spec, {"ddof", "3"})) << describe(spec);
    }
  }
}

TEST(Spec, TakesQAndMethodOnlyWhereTheyApply) {
  for (const double q : {-0.01, 1.01, std::nan("")})
    EXPECT_TRUE(is_invalid({.op = Op::quantile, .kernel = 2, .q = q}, {"q is", "0 to 1"})) << q;
  EXPECT_TRUE(is_invalid({.op = Op::median, .kernel = 2, .q = 0.25}, {"q is 0.25", "median"}));
  EXPECT_TRUE(is_invalid({.op = Op::mode, .kernel = 2, .method = QuantileMethod::lower},
                         {"method is lower", "mode"}));
  EXPECT_TRUE(
      is_invalid({.op = Op::median, .kernel = 2, .method = QuantileMethod{5}}, {"method is 5"}));
}

TEST(Spec, RefusesBadPadModes) {
  EXPECT_TRUE(is_invalid({.kernel = 2, .pad_mode = PadMode{6}}, {"pad_mode is 6"}));
  EXPECT_TRUE(is_invalid({.kernel = {2, 2}, .pad_mode = {PadMode::edge}},
                         {"pad_mode is (edge)", "2 axes"}));
  EXPECT_TRUE(is_invalid({.kernel = 2, .pad_mode = PadMode::edge, .pad_value = 1},
                         {"pad_value is 1", "edge"}));
  const Spec empty{
      .kernel = {2}, .padding = 1, .allow_empty_windows = true, .pad_mode = PadMode::reflect};
  EXPECT_TRUE(refuses(
      [&] {
        return empty.output_shape({3, 0});
      },
      {"reflect", "axis 1", "length 0"}));
}

TEST(Spec, RefusesAPadValueThatTheInputCannotHold) {
  for (const auto& [dtype, value] : {std::pair<DType, Scalar>{DType::uint8, -1},
                                     {DType::int8, 128},
                                     {DType::int32, 0.5},
                                     {DType::int64, NAN},
                                     {DType::int64, UINT64_MAX},
                                     {DType::boolean, 2},
                                     {DType::float16, 1e5}}) {
    const Layout input(dtype, {4});
    const Spec spec{.kernel = {2}, .padding = 1, .pad_mode = PadMode::constant, .pad_value = value};
    EXPECT_TRUE(refuses([&] { return spec.output_layout(input); },
                        {"pad_value is", std::string(name_of(dtype)).c_str()}));
  }
}

TEST(Spec, TakesOnlyAWideFloatAsTheResultType) {
  for (const Op op : kOps) {
    for (const DType result : kTypes) {
      const Spec spec{.op = op, .kernel = {2}, .dtype = result};
      if (takes_result_type(op) && (result == DType::float32 || result == DType::float64)) {
        for (const DType dtype : kTypes)
          EXPECT_EQ(spec.output_layout({dtype, {4}}).dtype(), result);
      } else {
        EXPECT_TRUE(is_invalid(spec, {"dtype", std::string(name_of(result)).c_str()}))
            << describe(spec);
      }
    }
  }
}

TEST(Scalar, IsEqualByKindAndBitsButForNaN) {
  EXPECT_TRUE(Scalar(NAN) == Scalar(-std::nan("7")));
  EXPECT_FALSE(Scalar(NAN) == Scalar(HUGE_VAL));
  EXPECT_FALSE(Scalar(0.0) == Scalar(-0.0));
  EXPECT_TRUE(Scalar(0.5F) == Scalar(0.5));
  EXPECT_TRUE(Scalar(std::uint64_t{1}) == Scalar(std::int8_t{1}));
  EXPECT_TRUE(Scalar(true) == Scalar(1));
  EXPECT_FALSE(Scalar(1) == Scalar(1.0));
  EXPECT_FALSE(Scalar(-1) == Scalar(UINT64_MAX));
  EXPECT_FALSE(Scalar(kLargest) == Scalar(kLargest - 1));
  EXPECT_TRUE((Spec{.kernel = 2, .missing = NAN} == Spec{.kernel = 2, .missing = NAN}));
  EXPECT_FALSE((Spec{.kernel = 2, .missing = 0} == Spec{.kernel = 2}));
}

TEST(Spec, RefusesANegativeLeastCountAndADivisorBesideValidCells) {
  EXPECT_TRUE(is_invalid({.kernel = 2, .min_count = -1}, {"min_count", "-1"}));
  for (const Op op : {Op::avg, Op::blend}) {
    Spec spec{.op = op, .kernel = 2, .divisor = Divisor::constant, .divisor_value = 3};
    spec.fill_value = 0;
    EXPECT_NO_THROW(spec.validate());
    spec.min_count = 0;
    EXPECT_TRUE(is_invalid(spec, {"divisor_override", "min_count"}));
    spec.missing = 0;
    EXPECT_TRUE(is_invalid(spec, {"divisor_override", "missing"}));
  }
}

TEST(Spec, TakesJustTheScalarsThatTheTypesHold) {
  std::vector<Scalar> scalars{NAN, 0.5, 65519.9, 65520, kLargest, -kLargest - 1, UINT64_MAX};
  for (const double real : {HUGE_VAL, 0.0, 0x1p63, 0x1p64, 0x1.fefffp127, 0x1.ffp127,
                            0x1.fffffefp127, 0x1.ffffffp127, 1e308}) {
    scalars.insert(scalars.end(), {real, -real});
  }
  for (const int bits : {0, 1, 7, 8, 15, 16, 31, 32}) {
    const int64_t power = int64_t{1} << bits;
    scalars.insert(scalars.end(), {power - 1, power, -power, -power - 1});
  }
  const auto check = [](const Spec& spec, DType dtype, const char* field) {
    const auto lay_out = [&] { static_cast<void>(spec.output_layout({dtype, {4}})); };
    const bool fits = oracle::scalars_fit(spec, dtype, oracle::output_type(spec, dtype));
    if (fits) {
      EXPECT_NO_THROW(lay_out()) << name_of(dtype) << ' ' << describe(spec);
    } else {
      EXPECT_TRUE(refuses(lay_out, {field, "cannot hold"}))
          << name_of(dtype) << ' ' << describe(spec);
    }
  };
  for (const DType dtype : kTypes) {
    for (const Scalar& scalar : scalars) {
      check({.kernel = {2}, .missing = scalar}, dtype, "missing");
      check({.op = Op::sum, .kernel = {2}, .dtype = DType::float32, .missing = scalar}, dtype,
            "missing");
      for (const Op op : {Op::max, Op::sum, Op::var})
        check({.op = op, .kernel = {2}, .min_count = 1, .fill_value = scalar}, dtype, "fill_value");
    }
  }
}

TEST(Spec, MakesALinearGradientReadTheInputToCountItsValidCells) {
  const Tensor grad_output = random_tensor(DType::float32, {2});
  Tensor grad_input(DType::float32, {4});
  for (const Spec& spec : {Spec{.op = Op::sum, .kernel = {2}, .missing = 0},
                           Spec{.op = Op::avg, .kernel = {2}, .min_count = 2}}) {
    const Plan plan = Problem::dense(Pass::backward, spec, DType::float32, {4}).plan();
    std::vector<std::byte> workspace(plan.workspace_size(1));
    const Buffers buffers{.grad_output = grad_output.data(), .grad_input = grad_input.data()};
    EXPECT_TRUE(refuses([&] { plan.run(buffers, workspace, {.threads = 1}); }, {"input is null"}));
  }
}

TEST(Spec, RefusesValuesOutsideItsEnums) {
  EXPECT_TRUE(is_invalid({.op = Op::avg, .kernel = 2, .dtype = DType{17}}, {"dtype", "17"}));
  EXPECT_TRUE(is_invalid({.op = Op{17}, .kernel = 2}, {"op", "17"}));
  EXPECT_TRUE(is_invalid({.kernel = 2, .padding = Mode{17}}, {"padding", "17"}));
  EXPECT_TRUE(is_invalid({.kernel = 2, .rounding = Rounding{17}}, {"rounding", "17"}));
  EXPECT_TRUE(is_invalid({.op = Op::avg, .kernel = 2, .divisor = Divisor{17}}, {"divisor", "17"}));
}

TEST(Spec, RefusesFieldsThatDisagree) {
  EXPECT_TRUE(is_invalid({}, {"kernel", "output_size"}));
  EXPECT_TRUE(is_invalid({.kernel = 2, .output_size = 3}, {"kernel", "output_size"}));
  EXPECT_TRUE(is_invalid({.kernel = {2, 2}, .stride = {1, 1, 1}}, {"stride", "(1, 1, 1)", "2"}));
  EXPECT_TRUE(is_invalid({.kernel = {2, 2}, .padding = {1, 1, 1}}, {"padding", "(1, 1, 1)", "2"}));
  EXPECT_TRUE(is_invalid({.kernel = {2, 2}, .axes = {0, 1, 2}}, {"axes", "3", "2"}));
}

TEST(Spec, RefusesAxesThatTheInputLacks) {
  EXPECT_TRUE(does_not_fit({.kernel = 2}, {8, 8}, {"kernel", "axes"}));
  EXPECT_TRUE(does_not_fit({.kernel = {2, 2, 2}}, {8, 8}, {"kernel", "(2, 2, 2)", "2 axes"}));
  EXPECT_TRUE(does_not_fit({.kernel = 2, .axes = {5}}, {8, 8}, {"axes", "5"}));
  EXPECT_TRUE(does_not_fit({.kernel = 2, .axes = {-3}}, {8, 8}, {"axes", "-3"}));
  EXPECT_TRUE(does_not_fit({.kernel = 2, .axes = {1, -1}}, {8, 8}, {"axes", "1"}));
  EXPECT_TRUE(does_not_fit({.kernel = {2}}, {}, {}));
  EXPECT_TRUE(does_not_fit({.kernel = {2}}, {-4, 8}, {"-4"}));
}

TEST(Spec, GivesTheAxisPaddedLengthAndSpanWhenNoWindowFits) {
  EXPECT_TRUE(does_not_fit({.kernel = {7}, .padding = 2, .dilation = 6}, {1, 1, 1, 11},
                           {"axis 3", "15", "37"}));
  EXPECT_TRUE(does_not_fit({.kernel = {2}}, {3, 0}, {"axis 1"}));
  EXPECT_TRUE(does_not_fit({.output_size = {1}}, {3, 0}, {"axis 1"}));
}

TEST(Spec, RefusesEmptyWindowsUnlessAllowed) {
  for (Spec spec : {Spec{.kernel = {2}, .stride = 1, .padding = Padding::sides(2, 0)},
                    Spec{.kernel = {2}, .stride = 1, .padding = Padding::sides(0, 2)},
                    Spec{.kernel = {2}, .stride = 1, .padding = 4, .dilation = 4},
                    Spec{.kernel = {1}, .stride = 3, .rounding = Rounding::ceil_keep}}) {
    EXPECT_TRUE(does_not_fit(spec, {3}, {"axis 0", "window"})) << describe(spec);
    spec.allow_empty_windows = true;
    EXPECT_EQ(spec.output_shape({3}).size(), 1);
  }
}

TEST(Spec, RefusesSizesThatOverflow) {
  for (Spec spec : {Spec{.kernel = {kLargest}, .padding = Mode::causal},
                    Spec{.kernel = {3}, .padding = Mode::same_upper, .dilation = kLargest},
                    Spec{.kernel = {int64_t{1} << 33}, .dilation = int64_t{1} << 33},
                    Spec{.kernel = {2}, .padding = kLargest},
                    Spec{.kernel = {1, 1}, .padding = int64_t{1} << 40},
                    Spec{.output_size = {kLargest, kLargest}}}) {
    spec.allow_empty_windows = true;
    EXPECT_THROW(static_cast<void>(spec.output_layout({DType::float32, {8, 8}})), Error)
        << describe(spec);
  }
}

TEST(Spec, RefusesTypesThatAnOpDoesNotTake) {
  for (const Op op : kOps) {
    for (const DType dtype : kTypes) {
      const auto layout = [&] { return Spec{.op = op, .kernel = {2}}.output_layout({dtype, {4}}); };
      if (is_supported(Pass::forward, op, dtype)) {
        EXPECT_EQ(layout().shape(), Shape{2});
      } else {
        EXPECT_TRUE(refuses<TypeError>(layout, {std::string(name_of(dtype)).c_str()}));
      }
    }
  }
}

}  // namespace
}  // namespace ndpool::test
