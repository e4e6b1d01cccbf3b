// Random problems for the patch kernels. The engine's families seldom fill more than one tile, or
// have channels that can be read in packets.
#include "cuda/cases.hpp"

namespace ndpool::test {
namespace {

/// Mostly the constant stencils, with any padding. On three axes the outermost has any window.
Spec patch_windows(Random& random, int rank) {
  using Window = std::pair<int64_t, int64_t>;
  const auto any_window = [&] {
    return Window{random.between(1, 9), random.pick({1, 1, 1, 2, 3, 5})};
  };
  const bool is_fixed = !random.one_in(4);
  const auto fixed = random.pick<Window>({{2, 2}, {3, 2}, {3, 1}, {3, 1}, {5, 1}});
  Dims kernels, strides, before, after, dilations;
  for (int axis = 0; axis < rank; ++axis) {
    const bool is_free = !is_fixed || (axis < rank - 2 && random.one_in(2));
    const auto [kernel, stride] = is_free ? any_window() : fixed;
    const auto padding = [&, kernel = kernel] {
      return random.between(0, random.one_in(8) ? kernel + 3 : kernel / 2);
    };
    kernels.push_back(kernel);
    strides.push_back(stride);
    before.push_back(padding());
    after.push_back(padding());
    dilations.push_back(stride == 1 && random.one_in(8) ? random.between(2, 3) : 1);
  }
  return {.kernel = kernels,
          .stride = strides,
          .padding = Padding::sides(before, after),
          .dilation = dilations,
          .rounding =
              random.pick({Rounding::floor, Rounding::floor, Rounding::ceil, Rounding::ceil_keep}),
          .allow_empty_windows = true};
}

Sketch draw_packets(Random& random, int /*number*/, DType /*dtype*/) {
  const int rank = random.pick({1, 2, 2, 2, 2, 3});
  Shape shape{random.between(1, 3), random.pick({2, 4, 8, 16, 16, 32, 48, 128})};
  for (int axis = 0; axis < rank; ++axis) shape.push_back(random.between(1, 24 / rank));
  return {
      random.one_in(8) ? Spec{.output_size = random.between(1, 5)} : patch_windows(random, rank),
      shape, Order::channels_last};
}

/// One axis is long enough to be cut into tiles: the planes, the layers, the rows or the columns.
Sketch draw_tiles(Random& random, int /*number*/, DType dtype) {
  const int rank = random.pick({1, 2, 2, 2, 2, 3});
  const Order order = random.one_in(4) ? Order::channels_last : Order::channels_first;
  Shape shape{random.between(1, 2), random.between(1, 3)};
  for (int axis = 0; axis < rank; ++axis) shape.push_back(random.between(1, rank == 3 ? 9 : 20));
  const int64_t bytes = random.pick({500, 20'000, 50'000});
  const auto cells = bytes / static_cast<int64_t>(size_of(dtype));
  const auto long_axis =
      static_cast<int>(random.pick<int64_t>({0, random.between(2, rank + 1), rank + 1}));
  shape[long_axis] += cells * shape[long_axis] / oracle::cell_count(shape);
  return {
      random.one_in(8) ? Spec{.output_size = random.between(1, 30)} : patch_windows(random, rank),
      shape, order};
}

constexpr std::array kPatchFamilies{Family{"packets", draw_packets, 1'500, 5, 100'000},
                                    Family{"tiles", draw_tiles, 600, 4, 300'000}};

}  // namespace

std::span<const Family> patch_families() { return kPatchFamilies; }

}  // namespace ndpool::test
