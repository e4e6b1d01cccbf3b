// Dims, Layout, Tensor and copy.
#include <numeric>
#include <utility>

#include "engine/expect.hpp"

namespace ndpool::test {
namespace {

using testing::ElementsAre;

TEST(DType, HasNumPysNamesAndSizes) {
  std::string text;
  for (const DType dtype : kTypes)
    text.append(name_of(dtype)).append(":" + std::to_string(size_of(dtype)) + " ");
  EXPECT_EQ(text,
            "float32:4 float64:8 float16:2 bfloat16:2 int8:1 uint8:1 int16:2 uint16:2 int32:4 "
            "int64:8 bool:1 uint32:4 uint64:8 ");
  EXPECT_EQ(dtype_of<const std::uint16_t>(), DType::uint16);
  EXPECT_EQ(dtype_of<long long>(), DType::int64);
  EXPECT_EQ(dtype_of<unsigned>(), DType::uint32);
  EXPECT_EQ(dtype_of<unsigned long long>(), DType::uint64);
  EXPECT_TRUE(refuses([] { Layout(DType{99}, {2}); }, {"99"}));
}

TEST(Dims, HoldsAtMostEightAxes) {
  Dims dims{1, 2, 3, 4, 5, 6, 7, 8};
  std::ostringstream text;
  text << dims;
  EXPECT_EQ(text.str(), "(1, 2, 3, 4, 5, 6, 7, 8)");
  EXPECT_TRUE(refuses([&] { dims.push_back(9); }, {"8"}));
  EXPECT_TRUE(refuses([] { Dims({1, 2, 3, 4, 5, 6, 7, 8, 9}); }, {"9", "8"}));
  EXPECT_NE(Dims({1, 0}), Dims({1}));
}

TEST(Layout, CountsStridesInBytes) {
  const Shape shape{2, 3, 4, 5};
  EXPECT_EQ(Layout(DType::float32, shape).byte_strides(), Dims({240, 80, 20, 4}));
  EXPECT_EQ(Layout::channels_last(DType::int16, shape).byte_strides(), Dims({120, 2, 30, 6}));
  EXPECT_EQ(Layout(DType::float64, {2, 3}, {-1, 0}).byte_strides(), Dims({-8, 0}));
  EXPECT_EQ(Layout(DType::float32, shape).element_count(), 120);
  EXPECT_EQ(Layout(DType::float32, {}).element_count(), 1);
}

TEST(Layout, CanFollowTheMemoryOrderOfASlicedAndReversedModel) {
  const Layout model(DType::float32, {4, 5, 6}, {2, -200, 10});
  EXPECT_EQ(Layout::like(model, DType::uint8, {2, 3, 7}).byte_strides(), Dims({1, 14, 2}));
  EXPECT_TRUE(refuses([&] { Layout::like(model, DType::uint8, {2, 3}); }, {"(2, 3)", "rank"}));
}

TEST(Layout, RefusesImpossibleArrays) {
  constexpr int64_t kHuge = int64_t{1} << 61;
  EXPECT_TRUE(refuses([] { Layout(DType::float32, {2, -3}); }, {"shape", "-3"}));
  EXPECT_TRUE(refuses([] { Layout(DType::float32, {2, 3}, {1}); }, {"strides", "(2, 3)"}));
  EXPECT_TRUE(refuses([] { Layout(DType::float32, {kHuge}); }, {"shape"}));
  EXPECT_TRUE(refuses([] { Layout(DType::uint8, {kHuge, 0, kHuge}); }, {"shape"}));
  EXPECT_TRUE(refuses([] { Layout(DType::float64, {2}, {kHuge}); }, {"stride"}));
  EXPECT_TRUE(refuses([] { Layout(DType::uint8, {9}, {-kHuge}); }, {"stride"}));
}

TEST(Tensor, IsAlignedAndTyped) {
  Tensor tensor(DType::int16, {3, 5});
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(tensor.data()) % 64, 0U);
  EXPECT_EQ(tensor.values<std::int16_t>().size(), 15U);
  EXPECT_TRUE(
      refuses<TypeError>([&] { static_cast<void>(tensor.values<float>()); }, {"int16", "float32"}));
  EXPECT_EQ(Tensor().shape(), Shape{0});
  EXPECT_TRUE(Tensor().values<float>().empty());
}

TEST(Tensor, CopiesDeeplyAndMovesCheaply) {
  Tensor original = tensor_of({DType::float32, {3}, {1, 2, 3}});
  const Tensor constructed = original;
  Tensor assigned;
  assigned = original;
  original.values<float>()[0] = 9;
  EXPECT_THAT(cells_of(constructed), ElementsAre(1, 2, 3));
  EXPECT_THAT(cells_of(assigned), ElementsAre(1, 2, 3));
  const void* memory = original.data();
  EXPECT_EQ(Tensor(std::move(original)).data(), memory);
}

TEST(Tensor, TakesOnlyTheMemoryOrderOfAModel) {
  EXPECT_EQ(Tensor(Layout(DType::float32, {2, 3}, {-2, 10})).layout(),
            Layout(DType::float32, {2, 3}, {1, 2}));
}

TEST(Copy, FollowsAnyStrides) {
  const std::array<float, 6> cells{0, 1, 2, 3, 4, 5};
  const Tensor transposed = Tensor::copy_of({cells.data(), {3, 2}, {1, 3}});
  EXPECT_THAT(transposed.values<float>(), ElementsAre(0, 3, 1, 4, 2, 5));
  const Tensor repeated = Tensor::copy_of({&cells[5], {2, 3}, {0, -2}});
  EXPECT_THAT(repeated.values<float>(), ElementsAre(5, 3, 1, 5, 3, 1));
  std::array<float, 6> spaced{};
  copy({&cells[1], {3}}, {&spaced[5], {3}, {-2}});
  EXPECT_THAT(spaced, ElementsAre(0, 3, 0, 2, 0, 1));
}

TEST(Copy, RefusesAMismatchOrAnOverlap) {
  std::array<float, 8> cells{};
  std::iota(cells.begin(), cells.end(), 0);
  std::array<double, 4> wide{};
  const ConstView source(cells.data(), {4});
  EXPECT_TRUE(refuses([&] { copy(source, {&cells[4], {2, 2}}); }, {"(4)", "(2, 2)"}));
  EXPECT_TRUE(refuses([&] { copy(source, {wide.data(), {4}}); }, {"float32", "float64"}));
  EXPECT_TRUE(refuses([&] { copy(source, {&cells[3], {4}}); }, {"overlap"}));
  EXPECT_TRUE(refuses([&] { copy(source, {&cells[4], {4}, {0}}); }, {"overlap"}));
  EXPECT_TRUE(
      refuses([&] { copy(source, View(nullptr, source.layout)); }, {"destination is null"}));
  EXPECT_THAT(cells, ElementsAre(0, 1, 2, 3, 4, 5, 6, 7));
}

/// A few cells with small byte strides of either sign, so that overlaps of every kind are common.
Layout tangled_layout(Random& random, const Shape& shape) {
  Dims strides;
  for (int axis = 0; axis < shape.size(); ++axis) strides.push_back(random.between(-24, 24));
  return Layout::from_byte_strides(DType::int16, shape, strides);
}

TEST(Copy, RefusesExactlyTheArraysThatShareAByte) {
  Random random(1);
  std::array<std::byte, 1024> memory{};
  int accepted = 0;
  for (int trial = 0; trial < 5'000; ++trial) {
    const Shape shape{random.between(1, 2), random.between(1, 3), random.between(1, 3)};
    const Layout from = tangled_layout(random, shape);
    const Layout to = tangled_layout(random, shape);
    const int64_t gap = random.between(-40, 40);
    std::array<bool, memory.size()> used{};
    for (const int64_t offset : oracle::element_offsets(from))
      used[512 + offset] = used[513 + offset] = true;
    bool shares = false;
    for (const int64_t offset : oracle::element_offsets(to)) {
      for (const int64_t byte : {512, 513})
        shares |= std::exchange(used[byte + gap + offset], true);
    }
    const bool refused = refuses(
        [&] {
          copy({&memory[512], from}, {&memory[512 + gap], to});
        },
        {"overlap"});
    ASSERT_EQ(refused, shares) << shape << " from " << from.byte_strides() << " to "
                               << to.byte_strides() << " gap " << gap;
    if (!refused) ++accepted;
  }
  EXPECT_GT(accepted, 500);
}

}  // namespace
}  // namespace ndpool::test
