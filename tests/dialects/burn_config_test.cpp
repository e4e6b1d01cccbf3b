#include "dialects/support.hpp"
#include "ndpool/burn.hpp"

namespace ndpool::burn {
namespace {

using test::are;
using test::cells_of;
using test::kInf;
using test::printed;
using test::signal;
using Pair = Sizes<2>;

template <class C>
std::vector<double> pooled(const C& config, const std::vector<float>& values) {
  return cells_of(config.init().forward(signal(values)));
}

TEST(BurnConfig, HasTheDocumentedDefaults) {
  const MaxPool2dConfig config({3, 2});
  EXPECT_EQ(config.kernel_size, (Pair{3, 2}));
  EXPECT_EQ(config.strides, (Pair{3, 2}));
  EXPECT_EQ(config.padding, PaddingConfig2d::Valid);
  EXPECT_EQ(config.dilation, (Pair{1, 1}));
  EXPECT_EQ(config.release(), Release::v0_19);
  EXPECT_TRUE(AvgPool2dConfig({2, 2}).count_include_pad);
}

TEST(BurnConfig, TheDefaultStrideIsOneUpTo017) {
  EXPECT_THAT(pooled(MaxPool1dConfig(2), {1, 2, 3, 4}), are({2, 4}));
  EXPECT_THAT(pooled(MaxPool1dConfig(2, Release::v0_18), {1, 2, 3, 4}), are({2, 4}));
  EXPECT_THAT(pooled(MaxPool1dConfig(2, Release::v0_17), {1, 2, 3, 4}), are({2, 3, 4}));
  EXPECT_EQ(AvgPool2dConfig({3, 3}, Release::v0_16).strides, (Pair{1, 1}));
}

TEST(BurnConfig, BuildersReturnAChangedCopy) {
  const MaxPool2dConfig original({3, 3});
  const MaxPool2dConfig changed = original.with_strides({2, 1})
                                      .with_padding(PaddingConfig2d::Explicit(1, 0))
                                      .with_dilation({1, 2});
  EXPECT_EQ(debug_string(changed),
            "MaxPool2dConfig { kernel_size: [3, 3], strides: [2, 1], padding: Explicit(1, 0), "
            "dilation: [1, 2] }");
  EXPECT_EQ(original, MaxPool2dConfig({3, 3}));
  EXPECT_NE(original, original.with_strides({2, 1}));
  EXPECT_NE(original, original.with_padding(PaddingConfig2d::Same));
  EXPECT_NE(original, original.with_release(Release::v0_20));
  MaxPool2dConfig copy = original;
  copy = changed;
  EXPECT_EQ(copy, changed);
}

TEST(BurnConfig, NewerFieldsMoveItToTheirRelease) {
  const MaxPool2dConfig config({3, 3});
  const auto four_sided = PaddingConfig2d::Explicit(1, 1, 1, 1);
  EXPECT_EQ(config.with_ceil_mode(false).release(), Release::v0_20);
  EXPECT_EQ(config.with_padding(PaddingConfig2d::Explicit(1, 1)).release(), Release::v0_19);
  EXPECT_EQ(config.with_padding(four_sided).release(), Release::v0_21);
  EXPECT_EQ(config.with_padding(four_sided).with_ceil_mode(true).release(), Release::v0_21);

  MaxPool2dConfig assigned = config;
  assigned.ceil_mode = true;
  EXPECT_EQ(assigned, config.with_ceil_mode(true));
  EXPECT_REFUSED(assigned.with_release(Release::v0_19), "ceil_mode", "0.19", "0.20");
  assigned.padding = four_sided;
  EXPECT_EQ(assigned.release(), Release::v0_21);
  EXPECT_REFUSED(assigned.with_release(Release::v0_20), "padding", "0.20", "0.21");
}

TEST(BurnConfig, PrintsAsRustDoes) {
  const MaxPool2dConfig config({3, 3});
  EXPECT_EQ(debug_string(MaxPool2dConfig({3, 3}, Release::v0_17)),
            "MaxPool2dConfig { kernel_size: [3, 3], strides: [1, 1], padding: Valid, "
            "dilation: [1, 1] }");
  EXPECT_EQ(printed(config.init()),
            "MaxPool2d {kernel_size: [3, 3], stride: [3, 3], padding: Valid, dilation: [1, 1]}");
  EXPECT_EQ(printed(config.with_ceil_mode(false).init()),
            "MaxPool2d {kernel_size: [3, 3], stride: [3, 3], padding: Valid, dilation: [1, 1], "
            "ceil_mode: false}");
  const auto padded = AvgPool1dConfig(3).with_padding(PaddingConfig1d::Explicit(1));
  EXPECT_EQ(printed(padded.init()),
            "AvgPool1d {kernel_size: 3, stride: 3, padding: Explicit(1), count_include_pad: true}");
  EXPECT_THAT(debug_string(padded.with_release(Release::v0_21)),
              testing::HasSubstr("padding: Explicit(1, 1),"));
  EXPECT_EQ(printed(AdaptiveAvgPool1dConfig(3).init()), "AdaptiveAvgPool1d {output_size: 3}");
  EXPECT_EQ(printed(AdaptiveAvgPool1dConfig(3)), "{\n  \"output_size\": 3\n}");
}

TEST(BurnModule, SameChangedIn021) {
  const auto same = MaxPool1dConfig(3).with_stride(2).with_padding(PaddingConfig1d::Same);
  const auto newer = same.with_release(Release::v0_21);
  EXPECT_THAT(pooled(same, {1, 2, 3, 4, 5}), are({-kInf, 2, 4, 5, -kInf}));
  EXPECT_THAT(pooled(newer, {1, 2, 3, 4, 5}), are({2, 4, 5}));
  // Four cells need five of padding, and each side gets three.
  EXPECT_THAT(pooled(same, {1, 2, 3, 4}), are({-kInf, 2, 4, 4}));
  EXPECT_THAT(pooled(same.with_ceil_mode(true), {1, 2, 3, 4}), are({-kInf, 2, 4, 4, -kInf}));
  // Both pad for the kernel, not for its dilated span.
  EXPECT_THAT(pooled(same.with_dilation(2), {1, 2, 3, 4, 5}), are({2, 4, 4, 4}));
  EXPECT_THAT(pooled(newer.with_dilation(2), {1, 2, 3, 4, 5}), are({4, 4}));
  EXPECT_THAT(pooled(newer.with_stride(1).with_dilation(2), {1, 2, 3, 4, 5}), are({4, 5, 4}));
}

TEST(BurnModule, SameWithAnEvenKernelNeeds021) {
  const auto even = MaxPool2dConfig({3, 2}).with_padding(PaddingConfig2d::Same);
  EXPECT_REFUSED(even.init(), "Same padding with an even kernel size is not supported", "0.21");
  EXPECT_REFUSED(even.with_ceil_mode(false).init(), "0.20", "0.21");
  const auto line = MaxPool1dConfig(2, Release::v0_21).with_padding(PaddingConfig1d::Same);
  EXPECT_THAT(pooled(line, {1, 2, 3, 4, 5}), are({2, 4, 5}));
}

TEST(BurnModule, CeilModeKeepsTheLastWindow) {
  const auto one = PaddingConfig1d::Explicit(1);
  EXPECT_THAT(pooled(MaxPool1dConfig(2).with_padding(one).with_ceil_mode(true), {1, 2, 3, 4, 5}),
              are({1, 3, 5, -kInf}));
  const auto average = AvgPool1dConfig(3).with_stride(2).with_padding(one).with_ceil_mode(true);
  EXPECT_THAT(pooled(average, {1, 2, 3, 4}), are({1, 3, 2}));
  EXPECT_THAT(pooled(average.with_count_include_pad(false), {1, 2, 3, 4}), are({1.5, 3, 4}));
  // The gradient divides as the forward pass does.
  EXPECT_THAT(cells_of(average.init().backward(signal({1, 2, 3, 4}), signal({3, 3, 2}))),
              are({1, 2, 1, 2}));
}

TEST(BurnModule, EmptyWindowsGiveMinusInfinityOrZero) {
  const auto one = PaddingConfig1d::Explicit(1);
  const Spec max = MaxPool1dConfig(1).with_padding(one).init().spec();
  const auto [values, indices] = pool_with_indices(signal({1, 2}), max);
  EXPECT_THAT(cells_of(values), are({-kInf, 1, 2, -kInf}));
  EXPECT_THAT(cells_of(indices), are({-1, 0, 1, -1}));
  EXPECT_THAT(pooled(AvgPool1dConfig(1).with_padding(one).with_count_include_pad(false), {1, 2}),
              are({0, 1, 2, 0}));
}

TEST(BurnModule, UnevenPaddingAlwaysCounts) {
  const auto excluding = [](std::size_t kernel, std::size_t stride, PaddingConfig1d padding) {
    return AvgPool1dConfig(kernel, Release::v0_21)
        .with_stride(stride)
        .with_padding(padding)
        .with_count_include_pad(false);
  };
  EXPECT_THAT(pooled(excluding(2, 1, PaddingConfig1d::Same), {1, 2, 3, 4}),
              are({1.5, 2.5, 3.5, 2}));
  EXPECT_THAT(pooled(excluding(2, 2, PaddingConfig1d::Explicit(1, 0)), {2, 2, 2}), are({1, 2}));
  EXPECT_THAT(pooled(excluding(2, 2, PaddingConfig1d::Explicit(1, 1)), {2, 2}), are({2, 2}));
  // With a stride, whether Same is even depends on the length.
  const auto strided = excluding(3, 2, PaddingConfig1d::Same);
  EXPECT_THAT(pooled(strided, {3, 3, 3}), are({3, 3}));
  EXPECT_THAT(pooled(strided, {3, 3, 3, 3}), are({3, 2}));
  EXPECT_THAT(cells_of(strided.init().backward(signal({0, 0, 0}), signal({6, 6}))), are({3, 6, 3}));
  EXPECT_THAT(cells_of(strided.init().backward(signal({0, 0, 0, 0}), signal({6, 6}))),
              are({2, 2, 4, 2}));
  // One uneven axis is enough: the evenly padded height counts its padding too.
  const auto plane = AvgPool2dConfig({3, 2}, Release::v0_21)
                         .with_strides({1, 1})
                         .with_padding(PaddingConfig2d::Same)
                         .with_count_include_pad(false);
  EXPECT_THAT(cells_of(plane.init().forward(test::floats({1, 1, 1, 2}, {6, 6}))), are({2, 1}));
}

TEST(BurnModule, FourSidesAreTopLeftBottomRight) {
  const auto layer =
      MaxPool2dConfig({1, 1}).with_padding(PaddingConfig2d::Explicit(0, 1, 2, 0)).init();
  const Tensor output = layer.forward(test::floats({1, 1, 1, 1}, {7}));
  EXPECT_EQ(output.shape(), (Shape{1, 1, 3, 2}));
  EXPECT_THAT(cells_of(output), are({-kInf, 7, -kInf, -kInf, -kInf, -kInf}));
}

TEST(BurnModule, MaxAndAdaptiveRunBothWays) {
  const Tensor image = test::floats({1, 1, 2, 4}, {1, 9, 2, 2, 3, 4, 8, 5});
  const MaxPool2d max = MaxPool2dConfig({2, 2}).init();
  EXPECT_THAT(cells_of(max.forward(image)), are({9, 8}));
  EXPECT_THAT(cells_of(max.backward(image, test::floats({1, 1, 1, 2}, {10, 20}))),
              are({0, 10, 0, 0, 0, 0, 20, 0}));
  EXPECT_THAT(pooled(AdaptiveAvgPool1dConfig(3), {1, 2, 3, 4, 5}), are({1.5, 3, 4.5}));
  EXPECT_THAT(cells_of(AdaptiveAvgPool2dConfig({1, 2}).init().forward(image)), are({4.25, 4.25}));
  const Tensor volume = test::floats({1, 1, 2, 1, 2}, {1, 2, 3, 4});
  const AdaptiveAvgPool3d depthwise = AdaptiveAvgPool3dConfig({1, 1, 2}).init();
  EXPECT_THAT(cells_of(depthwise.forward(volume)), are({2, 3}));
  EXPECT_THAT(cells_of(depthwise.backward(volume, test::floats({1, 1, 1, 1, 2}, {2, 4}))),
              are({1, 2, 1, 2}));
}

TEST(BurnModule, RefusalsNameTheField) {
  EXPECT_REFUSED(MaxPool2dConfig({2, 2}).with_strides({1, 0}).init(), "strides[1] is 0");
  EXPECT_REFUSED(MaxPool1dConfig(0).init(), "kernel_size is 0");
  EXPECT_REFUSED(MaxPool1dConfig(2).with_dilation(SIZE_MAX).init(), "dilation", "2^60");
  EXPECT_REFUSED(MaxPool1dConfig(2).with_padding(PaddingConfig1d::Explicit(-1)).init(), "padding");
  EXPECT_REFUSED(AdaptiveAvgPool2dConfig({2, 0}).init(), "output_size[1] is 0");
  EXPECT_REFUSED(MaxPool2dConfig({1, 1}).init().forward(signal({1, 2})), "rank 3", "rank 4");
}

}  // namespace
}  // namespace ndpool::burn
