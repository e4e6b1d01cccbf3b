#include "ndpool/tensorrt.hpp"

#include <unordered_set>

#include "dialects/support.hpp"

namespace ndpool::tensorrt {
namespace {

using test::are;
using test::cells_of;
using test::kInf;
using enum PoolingType;
using enum PaddingMode;

Tensor row(const std::vector<float>& values) {
  return test::floats({1, 1, 1, std::ssize(values)}, values);
}

PoolingLayer along_row(PoolingType type, int window, int pre, int post, PaddingMode mode) {
  PoolingLayer layer(type, {1, window});
  layer.setStrideNd({1, 2});
  layer.setPrePadding({0, pre});
  layer.setPostPadding({0, post});
  layer.setPaddingMode(mode);
  return layer;
}

TEST(TensorRtPoolingType, IsAnOrderedHashable32BitEnum) {
  static_assert(std::is_same_v<std::underlying_type_t<PoolingType>, std::int32_t>);
  static_assert(std::is_trivially_copyable_v<PoolingType>);
  static_assert(kMAX < kAVERAGE && std::is_gt(kMAX_AVERAGE_BLEND <=> kAVERAGE));
  static_assert(std::clamp(kMAX_AVERAGE_BLEND, kMAX, std::max(kMAX, kAVERAGE)) == kAVERAGE);
  EXPECT_EQ((std::unordered_set{kMAX, kAVERAGE, kMAX}.size()), 2);
  EXPECT_EQ(to_pooling_type(0), kMAX);
  EXPECT_EQ(to_pooling_type(1), kAVERAGE);
  EXPECT_EQ(debug_string(to_pooling_type(2)), "kMAX_AVERAGE_BLEND");
  EXPECT_EQ(debug_string(to_padding_mode(5)), "kCAFFE_ROUND_UP");
  EXPECT_REFUSED(to_pooling_type(3), "is 3", "kMAX");
  EXPECT_REFUSED(to_pooling_type(-1), "is -1");
  EXPECT_REFUSED(to_pooling_type(std::int64_t{1} << 32), "4294967296");
  EXPECT_REFUSED(to_padding_mode(6), "padding_mode is 6");
}

TEST(TensorRtPoolingType, CountsThePaddingWhereTheLayerDoesNot) {
  const Tensor input = row({2, 4});
  EXPECT_THAT(cells_of(pool(input, kAVERAGE, {1, 2}, {}, {0, 1})), are({1, 3, 2}));
  EXPECT_THAT(cells_of(pool(input, kMAX, {1, 2}, {1, 2}, {0, 1})), are({2, 4}));
  EXPECT_THAT(cells_of(pool(input, kMAX_AVERAGE_BLEND, {1, 2}, {}, {0, 1}, 0.25)),
              are({1.75, 3.75, 3.5}));
  PoolingLayer layer(kAVERAGE, {1, 2});
  layer.setPaddingNd({0, 1});
  EXPECT_THAT(cells_of(layer.forward(input)), are({2, 3, 4}));
}

TEST(TensorRtLayer, HasTensorRtsDefaultsAndAccessors) {
  PoolingLayer layer(kMAX, {2, 2});
  EXPECT_EQ(layer.getStrideNd(), (Dims{1, 1}));
  EXPECT_EQ(layer.getPostPadding(), (Dims{0, 0}));
  EXPECT_EQ(layer.getPaddingMode(), kEXPLICIT_ROUND_DOWN);
  EXPECT_EQ(layer.getBlendFactor(), 0);
  EXPECT_TRUE(layer.getAverageCountExcludesPadding());

  layer.setPoolingType(kAVERAGE);
  layer.setWindowSizeNd({2, 2, 2});
  layer.setPaddingNd({1, 1, 1});
  layer.setPrePadding({0, 1, 0});
  EXPECT_EQ(layer.getPoolingType(), kAVERAGE);
  EXPECT_EQ(layer.getWindowSizeNd(), (Dims{2, 2, 2}));
  EXPECT_EQ(layer.getPaddingNd(), (Dims{0, 1, 0}));
  EXPECT_EQ(layer.getPostPadding(), (Dims{1, 1, 1}));
  EXPECT_EQ(layer.spec().output_shape({1, 3, 4, 4, 4}), (Shape{1, 3, 4, 5, 4}));
}

TEST(TensorRtLayer, FollowsEachPaddingMode) {
  const auto max = [](int pre, int post, PaddingMode mode) {
    return cells_of(along_row(kMAX, 2, pre, post, mode).forward(row({1, 2, 3, 4, 5})));
  };
  EXPECT_THAT(max(1, 1, kEXPLICIT_ROUND_DOWN), are({1, 3, 5}));
  EXPECT_THAT(max(1, 1, kEXPLICIT_ROUND_UP), are({1, 3, 5, -kInf}));
  EXPECT_THAT(max(3, 3, kSAME_UPPER), are({2, 4, 5}));
  EXPECT_THAT(max(3, 3, kSAME_LOWER), are({1, 3, 5}));
  EXPECT_THAT(max(0, 9, kCAFFE_ROUND_DOWN), are({2, 4}));
  EXPECT_THAT(max(0, 9, kCAFFE_ROUND_UP), are({2, 4, 5}));
  EXPECT_THAT(max(1, 0, kCAFFE_ROUND_UP), are({1, 3, 5}));
  // Only padding as wide as the window lets rounding down leave a window to drop.
  EXPECT_THAT(max(3, 3, kEXPLICIT_ROUND_DOWN), are({-kInf, 1, 3, 5, -kInf}));
  EXPECT_THAT(max(3, 0, kCAFFE_ROUND_DOWN), are({-kInf, 1, 3, 5}));
}

TEST(TensorRtLayer, TheFlagGovernsAverageAndBlend) {
  const Tensor input = row({1, 2, 3, 4});
  PoolingLayer layer = along_row(kAVERAGE, 3, 1, 1, kEXPLICIT_ROUND_UP);
  layer.setBlendFactor(0.5);
  EXPECT_THAT(cells_of(layer.forward(input)), are({1.5, 3, 4}));
  layer.setPoolingType(kMAX_AVERAGE_BLEND);
  EXPECT_THAT(cells_of(layer.forward(input)), are({1.75, 3.5, 4}));
  layer.setAverageCountExcludesPadding(false);
  EXPECT_THAT(cells_of(layer.forward(input)), are({1.5, 3.5, 3}));
  layer.setPoolingType(kAVERAGE);
  EXPECT_THAT(cells_of(layer.forward(input)), are({1, 3, 2}));
}

TEST(TensorRtLayer, RefusalsNameTheField) {
  const Tensor input = row({1, 2});
  EXPECT_REFUSED(pool(input, kMAX, {1, 0}), "window_size[1] is 0");
  EXPECT_REFUSED(pool(input, kMAX, {1, 1}, {1}), "stride is [1]", "list of 2");
  EXPECT_REFUSED(pool(input, kMAX, {1, 1}, {}, {0, -1}), "pre_padding[1] is -1");
  EXPECT_REFUSED(pool(input, kMAX_AVERAGE_BLEND, {1, 1}, {}, {}, 1.5), "blend_factor is 1.5");
  EXPECT_REFUSED(pool(input, static_cast<PoolingType>(7), {1, 1}), "pooling type is 7");
  EXPECT_REFUSED(pool(test::floats({1, 2}, {1, 2}), kMAX, {1, 1}), "rank 2");
}

}  // namespace
}  // namespace ndpool::tensorrt
