// The C functions for windows that are given as data.
#include <gmock/gmock.h>

#include "capi/support.hpp"

namespace ndpool::test {
namespace {

using testing::ElementsAre;

class GivenWindowsInC : public testing::Test {
 protected:
  void TearDown() override { ndpool_plan_destroy(plan_); }

  const ndpool_layout* layout(const Shape& shape, DType dtype = DType::float32) {
    return &layouts_.emplace_back(to_c(Layout(dtype, shape)));
  }

  /// Runs the plan on `kCells`, with gradients of `kGradients`.
  ndpool_status run(ndpool_buffers buffers) {
    buffers.struct_size = sizeof buffers;
    buffers.input = kCells.data();
    buffers.grad_output = kGradients.data();
    buffers.output = buffers.grad_input = result_.data();
    buffers.indices = indices_.data();
    std::size_t bytes = 0;
    EXPECT_EQ(ndpool_plan_workspace_size(plan_, 0, &bytes), NDPOOL_OK) << ndpool_last_error();
    std::vector<std::byte> workspace(bytes);
    return ndpool_plan_run(plan_, &buffers, workspace.data(), bytes, nullptr);
  }

  static constexpr std::array<float, 4> kCells{1, 5, 2, 4};
  static constexpr std::array<float, 2> kGradients{10, 20};
  ndpool_plan* plan_ = nullptr;
  std::array<float, 4> result_{};
  std::array<std::int32_t, 2> indices_{};

 private:
  std::deque<ndpool_layout> layouts_;
};

TEST_F(GivenWindowsInC, SegmentsWithIndices) {
  const ndpool_spec spec = to_c({.output_size = 1, .axes = {0}}, 1);
  const ndpool_layout* const pair = layout({2}, DType::int32);
  ndpool_plan_segments(&spec, layout({4}), pair, pair, layout({2}), pair, nullptr, &plan_);
  std::array<std::int32_t, 4> bounds{0, 2, 3, 4};
  auto buffers = blank<ndpool_buffers>();
  buffers.starts = bounds.data();
  buffers.ends = &bounds[2];
  ASSERT_EQ(run(buffers), NDPOOL_OK);
  EXPECT_THAT(result_, ElementsAre(5, 4, 0, 0));
  EXPECT_THAT(indices_, ElementsAre(1, 3));
  bounds[3] = 5;
  EXPECT_EQ(run(buffers), NDPOOL_ERROR_ARGUMENT);
  EXPECT_THAT(ndpool_last_error(), testing::HasSubstr("ends[1] is 5"));
  buffers.ends = nullptr;
  EXPECT_EQ(run(buffers), NDPOOL_ERROR_ARGUMENT);
  EXPECT_THAT(ndpool_last_error(), testing::HasSubstr("ends is null"));
}

TEST_F(GivenWindowsInC, TheGradientOfSegmentsGivenAsOffsets) {
  const ndpool_spec spec = to_c({.op = Op::avg, .output_size = 1, .axes = {0}}, 1);
  ndpool_plan_segments_backward(&spec, layout({4}), layout({3}, DType::uint8), nullptr, layout({2}),
                                layout({4}), nullptr, &plan_);
  const std::array<std::uint8_t, 3> offsets{1, 2, 4};
  auto buffers = blank<ndpool_buffers>();
  buffers.starts = offsets.data();
  ASSERT_EQ(run(buffers), NDPOOL_OK);
  EXPECT_THAT(result_, ElementsAre(0, 10, 10, 10));
}

TEST_F(GivenWindowsInC, RoisAndTheirGradient) {
  auto spec = blank<ndpool_roi_spec>();
  spec.method = NDPOOL_ROI_BILINEAR_AVG;
  spec.aligned = 1;
  spec.output_size[0] = 1;
  spec.output_size[1] = 2;
  const std::array<float, 5> box{0, 0, 0, 4, 1};
  auto buffers = blank<ndpool_buffers>();
  buffers.boxes = box.data();
  const ndpool_layout* const image = layout({1, 1, 1, 4});
  ndpool_plan_rois(&spec, image, layout({1, 5}), layout({1, 1, 1, 2}), nullptr, nullptr, &plan_);
  ASSERT_EQ(run(buffers), NDPOOL_OK);
  EXPECT_THAT(result_, ElementsAre(3, 3, 0, 0));
  ndpool_plan_destroy(plan_);
  ndpool_plan_rois_backward(&spec, image, layout({1, 5}), layout({1, 1, 1, 2}), image, nullptr,
                            &plan_);
  ASSERT_EQ(run(buffers), NDPOOL_OK);
  EXPECT_THAT(result_, ElementsAre(5, 5, 10, 10));
}

TEST_F(GivenWindowsInC, FractionalMax) {
  const int64_t kernel = 2;
  ndpool_plan_fractional_max(1, &kernel, layout({1, 1, 4}), layout({1, 1, 1}), layout({1, 1, 2}),
                             layout({1, 1, 2}, DType::int32), nullptr, &plan_);
  const float sample = 0.5;
  auto buffers = blank<ndpool_buffers>();
  buffers.samples = &sample;
  ASSERT_EQ(run(buffers), NDPOOL_OK);
  EXPECT_THAT(result_, ElementsAre(5, 4, 0, 0));
  EXPECT_THAT(indices_, ElementsAre(1, 3));
}

}  // namespace
}  // namespace ndpool::test
