#include "ndpool/tract.hpp"

#include <unordered_set>

#include "dialects/support.hpp"

namespace ndpool::tract {
namespace {

using test::are;
using test::cells_of;
using test::kInf;
using test::signal;
using Sizes = TVec<std::size_t>;
using Symbols = TVec<TDim>;
using Computed = ComputedPaddedDim<std::size_t>;

const PoolSpec kStem(DataFormat::NCHW, {3, 3}, PaddingSpec::Explicit({1, 1}, {1, 1}, false),
                     std::nullopt, Sizes{2, 2}, std::nullopt);

PoolSpec line(std::size_t kernel, std::size_t stride, const PaddingSpec& padding = {},
              std::size_t dilation = 1) {
  return {DataFormat::NCHW, {kernel}, padding, Sizes{dilation}, Sizes{stride}};
}

template <class Operator>
std::vector<double> pooled(const Operator& op, const std::vector<float>& values) {
  return cells_of(op.eval(signal(values)).at(0));
}

TEST(TractPoolSpec, PrintsAsRustDoes) {
  EXPECT_EQ(debug_string(PoolSpec()),
            "PoolSpec { data_format: NCHW, kernel_shape: [], padding: Valid, dilations: None, "
            "strides: None, output_channel_override: None }");
  EXPECT_EQ(debug_string({DataFormat::HWC, {2}, PaddingSpec::SameLower, Sizes{3}, Sizes{4}, 5}),
            "PoolSpec { data_format: HWC, kernel_shape: [2], padding: SameLower, "
            "dilations: Some([3]), strides: Some([4]), output_channel_override: Some(5) }");
  EXPECT_THAT(kStem.info(),
              testing::ElementsAre("Data format: NCHW",
                                   "Kernel shape:[3, 3] (strides:Some([2, 2]), "
                                   "padding:Explicit([1, 1], [1, 1], false), dilations:None)"));
}

TEST(TractPoolSpec, StridesAndDilationsAreFieldsAndMethods) {
  PoolSpec spec = kStem;
  EXPECT_EQ(spec.rank(), 2);
  EXPECT_TRUE(spec.dilations == std::nullopt);
  EXPECT_EQ(spec.dilations(), (Sizes{1, 1}));
  EXPECT_EQ(spec.dilation(1), 1);
  EXPECT_EQ(*spec.strides, (Sizes{2, 2}));
  EXPECT_TRUE(spec.strides && spec.strides->size() == 2 && !spec.dilations);

  spec.dilations = {4, 5};
  spec.strides = std::nullopt;
  EXPECT_EQ(spec.dilation(1), 5);
  EXPECT_REFUSED(spec.dilation(2), "geo_axis is 2");
  spec.kernel_shape.push_back(3);  // A copy answers for its own rank.
  EXPECT_EQ(spec.strides(), (Sizes{1, 1, 1}));
  EXPECT_EQ(kStem.strides(), (Sizes{2, 2}));
  EXPECT_EQ(kStem.stride(0), 2);
  const PoolSpec::OptionalSizes plain = spec.dilations;
  EXPECT_EQ(plain, (Sizes{4, 5}));
}

TEST(TractPoolSpec, EveryFieldCountsInEqualityAndHash) {
  std::vector<PoolSpec> specs(8, kStem);
  specs[1].data_format = DataFormat::NHWC;
  specs[2].kernel_shape[0] = 2;
  specs[3].padding.ceil_mode = true;
  specs[4].dilations = {1, 1};
  specs[5].strides = {2, 1};
  specs[6].output_channel_override = 8;
  EXPECT_EQ(std::count(specs.begin(), specs.end(), kStem), 2);
  EXPECT_EQ(std::unordered_set<PoolSpec>(specs.begin(), specs.end()).size(), 7);
}

TEST(TractPoolSpec, ComputesPaddingForEachVariant) {
  const auto computed = [](const PoolSpec& spec, std::size_t length) {
    return spec.computed_padding({length}).at(0);
  };
  const auto keeping = PaddingSpec::Explicit({1}, {1}, true);
  const auto dropping = PaddingSpec::ExplicitOnnxPool({1}, {1}, true);
  EXPECT_EQ(computed(line(2, 2), 5), (Computed{5, 2, 0, 0}));
  EXPECT_EQ(computed(line(2, 2, PaddingSpec::SameUpper), 5), (Computed{5, 3, 0, 1}));
  EXPECT_EQ(computed(line(2, 2, PaddingSpec::SameLower), 5), (Computed{5, 3, 1, 0}));
  EXPECT_EQ(computed(line(3, 1, PaddingSpec::SameUpper, 2), 5), (Computed{5, 5, 2, 2}));
  EXPECT_EQ(computed(line(1, 3, PaddingSpec::SameUpper), 6), (Computed{6, 2, 0, 0}));
  EXPECT_EQ(computed(line(2, 2, keeping), 5), (Computed{5, 4, 1, 1}));
  EXPECT_EQ(computed(line(2, 2, dropping), 5), (Computed{5, 3, 1, 1}));
  // No window fits.
  EXPECT_EQ(computed(line(9, 1), 2), (Computed{2, 0, 0, 0}));
  EXPECT_EQ(computed(line(9, 1, keeping), 2), (Computed{2, 1, 1, 1}));
  EXPECT_EQ(computed(line(9, 1, dropping), 2), (Computed{2, 1, 1, 1}));
}

/// Also checks `Same`'s numbers against its definition, as symbols and numbers share formulas.
void expect_symbolic_padding_holds(const PoolSpec& spec) {
  const auto symbolic = spec.computed_padding<TDim>({"T"}).at(0);
  const auto stride = static_cast<std::int64_t>(spec.stride(0));
  const auto span = static_cast<std::int64_t>((spec.kernel_shape[0] - 1) * spec.dilation(0) + 1);
  for (std::int64_t length = 1; length <= 20; ++length) {
    const Computed known = spec.computed_padding({static_cast<std::size_t>(length)}).at(0);
    const auto padding = static_cast<std::int64_t>(known.pad_before + known.pad_after);
    if (length + padding < span) continue;
    const auto at = [&](const TDim& size) {
      return static_cast<std::size_t>(size.eval({{"T", length}}).to_i64());
    };
    ASSERT_EQ((Computed{at(symbolic.deconvoluted), at(symbolic.convoluted), at(symbolic.pad_before),
                        at(symbolic.pad_after)}),
              known)
        << debug_string(spec) << " at " << length;
    if (spec.padding == PaddingSpec::SameUpper) {
      ASSERT_EQ(padding, std::max<std::int64_t>(0, (length - 1) / stride * stride + span - length));
    }
  }
}

TEST(TractPoolSpec, SymbolicPaddingEvaluatesToTheNumericOne) {
  std::vector<PaddingSpec> paddings{PaddingSpec::Valid, PaddingSpec::SameUpper,
                                    PaddingSpec::SameLower};
  for (const std::size_t after : {0, 1, 2, 5}) {
    for (const bool ceil_mode : {false, true}) {
      paddings.push_back(PaddingSpec::Explicit({1}, {after}, ceil_mode));
      paddings.push_back(PaddingSpec::ExplicitOnnxPool({1}, {after}, ceil_mode));
    }
  }
  for (const PaddingSpec& padding : paddings) {
    for (std::size_t kernel = 1; kernel <= 4; ++kernel) {
      for (std::size_t stride = 1; stride <= 5; ++stride) {
        expect_symbolic_padding_holds(line(kernel, stride, padding, 1));
        expect_symbolic_padding_holds(line(kernel, stride, padding, 2));
      }
    }
  }
}

TEST(TractPoolSpec, OutputShapeFollowsTheFormat) {
  PoolSpec spec = kStem;
  EXPECT_EQ(spec.output_shape({2, 3, 8, 10}),
            (DataShape{DataFormat::NCHW, {2, 3, 4, 5}, {60, 20, 5, 1}}));
  spec.output_channel_override = 7;
  EXPECT_EQ(spec.dispose_n_axis().output_shape({3, 8, 10}),
            (DataShape{DataFormat::CHW, {7, 4, 5}, {20, 5, 1}}));
  spec.data_format = DataFormat::NHWC;
  const DataShape last = spec.output_shape({2, 8, 10, 3});
  EXPECT_EQ(last, (DataShape{DataFormat::NHWC, {2, 4, 5, 7}, {140, 35, 7, 1}}));
  EXPECT_EQ(std::tuple(last.n(), last.c(), last.hw_dims()), std::tuple(2U, 7U, Sizes{4, 5}));
  const DataShape single = spec.dispose_n_axis().output_shape({8, 10, 3});
  EXPECT_EQ(single, (DataShape{DataFormat::HWC, {4, 5, 7}, {35, 7, 1}}));
  EXPECT_EQ(single.n(), std::nullopt);
  EXPECT_REFUSED(spec.dispose_n_axis().dispose_n_axis(), "HWC", "no N axis");
}

TEST(TractPoolSpec, FactsChainSymbolically) {
  const TypedFact input{DType::float16, {"N", 3, 224, "W"}};
  const auto facts = kStem.output_facts(kStem.output_facts({input, TypedFact{}}));
  EXPECT_EQ(facts, (TVec<TypedFact>{{DType::float16, {"N", 3, 56, "(W+3)/4"}}}));
  EXPECT_EQ(kStem.output_shape(input.shape).strides,
            (Symbols{"336*((W+1)/2)", "112*((W+1)/2)", "(W+1)/2", 1}));
}

TEST(TractPoolSpec, GeometryIsSymbolicUntilItMeetsAShape) {
  const PoolSpec spec(DataFormat::HWC, {2, 2}, PaddingSpec::Explicit({1, 0}, {0, 2}, false),
                      Sizes{1, 2});
  const PoolGeometry geometry = spec.compute_geo({"H", 5, 3});
  EXPECT_FALSE(spec.compute_geo({4, 5, 3}).is_concrete());
  ASSERT_NE(geometry.as_symbolic(), nullptr);
  EXPECT_EQ(geometry.as_symbolic()->pool_spec, spec);
  EXPECT_EQ(geometry.as_symbolic()->input_shape.shape, (Symbols{"H", 5, 3}));
  EXPECT_EQ(geometry.as_symbolic()->output_shape.shape, (Symbols{"H", 5, 3}));

  const ConcretePoolGeometry concrete = geometry.to_concrete({4, 5, 3});
  EXPECT_EQ(concrete.input_shape.strides, (Sizes{15, 3, 1}));
  EXPECT_EQ(concrete.output_shape.shape, (Sizes{4, 5, 3}));
  EXPECT_EQ(concrete.patch, (Patch{{1, 0}, {0, 2}, {4, 5}, {-15, -9, 0, 6}}));
  EXPECT_TRUE(PoolGeometry(concrete).is_concrete());
  EXPECT_EQ(PoolGeometry(concrete).to_concrete({4, 5, 3}), concrete);
}

TEST(TractPoolSpec, RefusalsNameTheField) {
  const PoolSpec unnamed(DataFormat::CHW, {2}, PaddingSpec::Kind{-1});
  EXPECT_REFUSED(unnamed.output_shape({1, 8}), "padding is -1");
  EXPECT_REFUSED(kStem.output_shape({3, 8, 8}), "rank 3", "NCHW", "rank 4");
  EXPECT_REFUSED(kStem.computed_padding({1, 3, 8, 8}), "input_hw");
  EXPECT_REFUSED(kStem.output_facts({}), "inputs is empty");
  EXPECT_REFUSED(kStem.output_shape({1, 1, SIZE_MAX, 1}), "overflows");
  EXPECT_REFUSED(kStem.output_shape<TDim>({1, 1, -4, "W"}), "-4");
  EXPECT_REFUSED(PoolSpec().output_shape({1, 1}), "kernel_shape is []");
  EXPECT_REFUSED(line(2, 0).computed_padding({4}), "strides[0] is 0");
  EXPECT_REFUSED(line(2, 1, PaddingSpec::Explicit({1, 1}, {1}, false)).computed_padding({4}),
                 "padding.before is [1,1]");
  EXPECT_REFUSED(line(std::size_t{1} << 40, 1).compute_geo({1, 1, "T"}).to_concrete({1, 1, 4}),
                 "kernel_shape");
}

TEST(TractOps, MaxPoolFollowsEachPadding) {
  const auto max = [](const PaddingSpec& padding) {
    return pooled(MaxPool{line(2, 2, padding)}, {1, 2, 3, 4, 5});
  };
  EXPECT_THAT(max(PaddingSpec::Valid), are({2, 4}));
  EXPECT_THAT(max(PaddingSpec::SameUpper), are({2, 4, 5}));
  EXPECT_THAT(max(PaddingSpec::SameLower), are({1, 3, 5}));
  EXPECT_THAT(max(PaddingSpec::Explicit({1}, {1}, true)), are({1, 3, 5, -kInf}));
  EXPECT_THAT(max(PaddingSpec::ExplicitOnnxPool({1}, {1}, true)), are({1, 3, 5}));
}

TEST(TractOps, IndicesCountWithinAPlaneInEveryFormat) {
  const std::vector<float> planar{1, 9, 2, 3, 1, 2, 9, 3};
  const std::vector<float> interleaved{1, 1, 9, 2, 2, 9, 3, 3};
  for (const auto& [format, input] :
       {std::pair(DataFormat::NCHW, test::floats({1, 2, 2, 2}, planar)),
        std::pair(DataFormat::CHW, test::floats({2, 2, 2}, planar)),
        std::pair(DataFormat::NHWC, test::floats({1, 2, 2, 2}, interleaved)),
        std::pair(DataFormat::HWC, test::floats({2, 2, 2}, interleaved))}) {
    const MaxPool op{{format, {2, 2}}, DType::int32};
    const TVec<Tensor> outputs = op.eval(input);
    EXPECT_THAT(cells_of(outputs.at(0)), are({9, 9}));
    EXPECT_THAT(cells_of(outputs.at(1)), are({1, 2}));
    const Symbols shape(outputs[1].shape().begin(), outputs[1].shape().end());
    EXPECT_EQ(op.output_facts({{DType::float32, Symbols(shape.size(), 2)}}).at(1).datum_type,
              outputs[1].dtype());
    EXPECT_EQ(
        op.output_facts({{DType::float32, {input.shape().begin(), input.shape().end()}}})[1].shape,
        shape);
  }
}

TEST(TractOps, SumPoolDividesByTheInputOrTheWholeKernel) {
  const PoolSpec spec = line(3, 2, PaddingSpec::Explicit({1}, {1}, true));
  EXPECT_THAT(pooled(SumPool{spec, false, true}, {1, 2, 3, 4}), are({1.5, 3, 4}));
  EXPECT_THAT(pooled(SumPool{spec, true, true}, {1, 2, 3, 4}), are({1, 3, 4.0 / 3}));
  EXPECT_THAT(pooled(SumPool{spec, true, false}, {1, 2, 3, 4}), are({3, 9, 4}));
  EXPECT_EQ(SumPool{spec}.output_facts({{DType::uint8, {1, 1, 4}}}),
            (TVec<TypedFact>{{DType::int64, {1, 1, 3}}}));
}

TEST(TractOps, AShortInputGivesOneWindowOrNone) {
  const PoolSpec dropping(DataFormat::CHW, {2}, PaddingSpec::ExplicitOnnxPool({0}, {0}, true));
  EXPECT_THAT(cells_of(SumPool{dropping}.eval(Tensor(DType::float32, {1, 0}))[0]), are({0}));
  const PoolSpec padded = line(6, 1, PaddingSpec::Explicit({1}, {0}, false));
  EXPECT_THAT(pooled(MaxPool{padded}, {2, 4}), are({4}));
  EXPECT_THAT(pooled(SumPool{padded, true, true}, {2, 4}), are({1}));
  EXPECT_THAT(pooled(SumPool{padded, false, true}, {2, 4}), are({3}));
  EXPECT_EQ(MaxPool{line(6, 1)}.eval(signal({2, 4})).at(0).shape(), (Shape{1, 1, 0}));
}

TEST(TractOps, RefusalsNameTheField) {
  PoolSpec convolution = line(2, 2);
  convolution.output_channel_override = 8;
  EXPECT_REFUSED(pooled(MaxPool{convolution}, {1, 2}), "output_channel_override is 8");
  EXPECT_REFUSED(pooled(MaxPool{line(2, 2), DType::float32}, {1, 2}), "with_index_outputs");
  EXPECT_REFUSED(pooled(SumPool{kStem}, {1, 2}), "rank 3", "rank 4");
}

}  // namespace
}  // namespace ndpool::tract
