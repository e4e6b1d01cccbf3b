#include "engine/families.hpp"

#include "engine/generate.hpp"

namespace ndpool::test {
namespace {

constexpr int64_t kNone = PerAxis::kNone;

Order any_order(Random& random) {
  return random.pick({Order::channels_first, Order::channels_last});
}

Rounding any_rounding(Random& random) {
  return random.pick({Rounding::floor, Rounding::floor, Rounding::ceil, Rounding::ceil_keep});
}

Padding::Mode any_automatic_padding(Random& random) {
  using Mode = Padding::Mode;
  return random.pick({Mode::same_upper, Mode::same_upper, Mode::same_lower, Mode::causal});
}

/// Channels-last arrays have a few channels, or enough to fill several vectors.
int64_t any_channels(Random& random, Order order) {
  if (order == Order::channels_first || random.one_in(3)) return random.between(1, 4);
  return random.one_in(2) ? random.between(5, 200) : random.pick({8, 16, 24, 32, 48, 64, 96, 128});
}

/// Batch, channels, and `rank` axes with lengths in [low, high].
Shape batch_of(Random& random, int64_t batch, int64_t channels, int rank, int64_t low,
               int64_t high) {
  Shape shape{batch, channels};
  for (int i = 0; i < rank; ++i) shape.push_back(random.between(low, high));
  return shape;
}

/// The windows of real networks, which have kernels of their own.
Spec common_window(Random& random) {
  const auto [kernel, stride] = random.pick<std::pair<int64_t, int64_t>>({{2, 2},
                                                                          {2, 2},
                                                                          {2, 2},
                                                                          {3, 2},
                                                                          {3, 2},
                                                                          {3, 2},
                                                                          {3, 1},
                                                                          {3, 1},
                                                                          {3, 1},
                                                                          {5, 1},
                                                                          {4, 2},
                                                                          {3, 3},
                                                                          {4, 4},
                                                                          {2, 1},
                                                                          {5, 2},
                                                                          {5, 3},
                                                                          {7, 1},
                                                                          {1, 2}});
  Spec spec{.kernel = kernel, .stride = stride};
  switch (random.between(0, 7)) {
    case 0: spec.padding = any_automatic_padding(random); break;
    case 1: spec.padding = Padding::sides(random.between(0, kernel / 2), kernel / 2); break;
    case 2:
    case 3: spec.padding = (kernel - 1) / 2; break;
    case 4: spec.padding = kernel / 2; break;
    default: break;
  }
  if (random.one_in(3))
    spec.rounding = random.pick({Rounding::ceil, Rounding::ceil, Rounding::ceil_keep});
  spec.allow_empty_windows = spec.rounding == Rounding::ceil_keep;
  return spec;
}

Spec adaptive_window(Random& random, const Shape& shape) {
  if (random.one_in(3)) return {.output_size = 1};
  Dims sizes;
  for (int axis = 2; axis < shape.size(); ++axis) {
    const int64_t length = shape[axis];
    sizes.push_back(
        random.pick<int64_t>({1, random.between(2, 7), random.between(1, length), (length + 1) / 2,
                              length, length + random.between(1, 9)}));
  }
  return {.output_size = sizes};
}

Spec common_or_adaptive_window(Random& random, const Shape& shape) {
  return random.one_in(4) ? adaptive_window(random, shape) : common_window(random);
}

/// Every length up to just past two of the widest vectors, and for bytes four.
int64_t swept_size(int number, DType dtype) {
  return 1 + number % (size_of(dtype) == 1 ? 270 : 135);
}

Sketch draw_every_width(Random& random, int number, DType dtype) {
  const int rank = random.pick({1, 2, 2, 2, 3});
  Shape shape = batch_of(random, 1, random.between(1, 2), rank - 1, 1, rank == 2 ? 9 : 5);
  shape.push_back(swept_size(number, dtype));
  return {common_or_adaptive_window(random, shape), shape};
}

Sketch draw_every_channel_count(Random& random, int number, DType dtype) {
  const int rank = random.pick({1, 2, 2, 2, 3});
  const Shape shape = batch_of(random, 1, swept_size(number, dtype), rank, 1, 12 / rank);
  return {common_or_adaptive_window(random, shape), shape, Order::channels_last};
}

Sketch draw_common_windows(Random& random, int /*number*/, DType /*dtype*/) {
  const Order order = any_order(random);
  const int64_t channels = any_channels(random, order);
  const int rank = random.pick({1, 2, 2, 2, 2, 3});
  Shape shape = batch_of(random, random.between(1, 2), channels, rank, 2, rank == 3 ? 7 : 14);
  if (channels <= 4)
    shape[rank + 1] = random.pick<int64_t>({14, 28, 32, 56, 64, 112, random.between(2, 300)});
  Spec spec = common_window(random);
  if (rank == 3 && random.one_in(3)) {
    // Video networks often leave time alone.
    const int64_t kernel = random.between(2, 3);
    spec = {
        .kernel = {1, kernel, kernel}, .stride = {1, 2, 2}, .padding = {0, kernel - 2, kernel - 2}};
  }
  return {spec, shape, order};
}

Sketch draw_adaptive(Random& random, int /*number*/, DType /*dtype*/) {
  const Order order = any_order(random);
  const int64_t channels = any_channels(random, order);
  const int rank = random.pick({1, 2, 2, 2, 3});
  const int64_t longest =
      (channels <= 4 ? std::array{600, 60, 14} : std::array{60, 14, 6}).at(rank - 1);
  const Shape shape = batch_of(random, random.between(1, 2), channels, rank, 1, longest);
  return {adaptive_window(random, shape), shape, order};
}

Sketch draw_small_planes(Random& random, int /*number*/, DType /*dtype*/) {
  const int64_t side = random.pick({1, 2, 3, 4, 5, 6, 7, 7, 8, 13, 14, 16});
  const Shape shape{random.between(1, 3), random.between(5, 2000 / side / side + 40), side,
                    random.one_in(4) ? random.between(1, 16) : side};
  return {random.one_in(2) ? adaptive_window(random, shape) : common_window(random), shape,
          random.one_in(5) ? Order::channels_last : Order::channels_first};
}

/// Stride 1, where rows and interleaved channels run on into each other.
Sketch draw_unit_strides(Random& random, int /*number*/, DType /*dtype*/) {
  const int64_t across = random.pick({2, 3, 3, 3, 5, 5});
  const int64_t down = random.one_in(3) ? random.between(1, 7) : across;
  const int64_t dilation = random.one_in(4) ? random.between(2, 3) : 1;
  const int64_t padding = random.one_in(4) ? 1 : across / 2 * dilation;
  const Shape shape{random.between(1, 3), random.between(1, 4), random.between(1, 45),
                    random.between(1, random.pick({9, 40, 300}))};
  return {{.kernel = {down, across},
           .stride = 1,
           .padding = {random.one_in(4) ? random.between(0, down - 1) : down / 2, padding},
           .dilation = {1, dilation}},
          shape,
          random.one_in(3) ? Order::channels_last : Order::channels_first};
}

/// A window of at least 9 taps on most axes; `shape` grows until several of them fit.
Spec large_window(Random& random, Shape& shape, int64_t largest) {
  Dims kernel;
  Dims stride;
  Dims dilation;
  Dims padding;
  for (int axis = 2; axis < shape.size(); ++axis) {
    const int64_t taps = random.one_in(6) ? random.between(1, 3)
                                          : random.between(9, random.one_in(2) ? 17 : largest);
    const int64_t gap = random.one_in(7) ? random.between(2, 3) : 1;
    kernel.push_back(taps);
    dilation.push_back(gap);
    stride.push_back(random.pick<int64_t>({1, 1, 1, 1, 2, 3, taps, random.between(1, taps + 3)}));
    padding.push_back(random.pick<int64_t>({0, taps / 2, taps / 2, random.between(0, taps)}));
    shape[axis] += random.between(0, (random.one_in(3) ? 4 : 2) * taps * gap);
  }
  return {.kernel = kernel,
          .stride = stride,
          .padding =
              random.one_in(5) ? any_automatic_padding(random) : Padding::sides(padding, padding),
          .dilation = dilation,
          .rounding = any_rounding(random),
          .allow_empty_windows = random.one_in(2)};
}

Sketch draw_large_windows(Random& random, int /*number*/, DType /*dtype*/) {
  const Order order = any_order(random);
  const int rank = random.pick({1, 1, 2, 2, 2, 2, 3});
  Shape shape = batch_of(random, 1, any_channels(random, order), rank, 1, 20);
  const int64_t largest = rank == 1 ? 300 : rank == 2 ? random.pick({40, 40, 300}) : 17;
  const Spec spec = large_window(random, shape, largest);
  return {spec, shape, order};
}

Sketch draw_long_signals(Random& random, int /*number*/, DType /*dtype*/) {
  Shape shape = batch_of(random, 1, random.pick({1, 1, 1, 2}), 1, 5'000, 150'000);
  const Spec spec = random.one_in(2) ? large_window(random, shape, 300)
                                     : common_or_adaptive_window(random, shape);
  return {spec, shape, any_order(random)};
}

Sketch draw_many_tiles(Random& random, int /*number*/, DType /*dtype*/) {
  Shape shape = random.pick<Shape>({{1, 1, 500, 500},
                                    {1, 3, 290, 290},
                                    {2, 32, 56, 56},
                                    {1, 200, 33, 33},
                                    {8, 600, 7, 7},
                                    {1, 1, 5, 40'000},
                                    {1, 2, 30'000, 3},
                                    {1, 9'000, 5, 5},
                                    {1, 4, 16, 56, 56},
                                    {1, 1, 60, 60, 60},
                                    {2, 64, 2'000},
                                    {1, 2, 18, 18, 18, 18}});
  for (int axis = 1; axis < shape.size(); ++axis) shape[axis] += random.between(0, shape[axis] / 6);
  const Spec spec = shape.size() == 4 && random.one_in(4)
                        ? large_window(random, shape, 20)
                        : common_or_adaptive_window(random, shape);
  return {spec, shape, any_order(random)};
}

/// The lists of a `Spec`, built one axis at a time.
struct Lists {
  Dims kernel;
  Dims stride;
  Dims dilation;
  Dims before;
  Dims after;
  Dims output_size;

  void add_sliding(Random& random) {
    const int64_t taps = random.pick({1, 2, 2, 3, 3, 4, 5, 6, 7, 8});
    kernel.push_back(taps);
    stride.push_back(random.pick<int64_t>({1, 1, 2, 2, 3, taps, random.between(1, 9)}));
    dilation.push_back(random.pick({1, 1, 1, 1, 2, 3, 5}));
    for (Dims* side : {&before, &after}) {
      side->push_back(random.one_in(3) ? 0
                                       : random.between(0, random.one_in(4) ? taps + 3 : taps - 1));
    }
    output_size.push_back(kNone);
  }

  void add_adaptive(int64_t size) {
    kernel.push_back(kNone);
    stride.push_back(1);
    dilation.push_back(1);
    before.push_back(0);
    after.push_back(0);
    output_size.push_back(size);
  }
};

Spec any_windows(Random& random, const Shape& shape, const Dims& axes) {
  const bool is_mixed = random.one_in(5);
  const bool is_adaptive = !is_mixed && random.one_in(6);
  Lists lists;
  bool slides = false;
  for (const int64_t axis : axes) {
    if (is_adaptive || (is_mixed && random.one_in(2))) {
      const int64_t size = random.between(1, shape[static_cast<int>(axis)] + 3);
      lists.add_adaptive(random.pick<int64_t>({kNone, 1, size, size, size}));
    } else {
      lists.add_sliding(random);
      slides = true;
    }
  }
  if (!slides) return {.output_size = lists.output_size, .allow_empty_windows = random.one_in(2)};
  Spec spec{.kernel = lists.kernel,
            .padding = Padding::sides(lists.before, lists.after),
            .rounding = any_rounding(random),
            .allow_empty_windows = random.one_in(2)};
  if (!random.one_in(6)) spec.stride = lists.stride;
  if (!random.one_in(3)) spec.dilation = lists.dilation;
  if (random.one_in(4)) spec.padding = any_automatic_padding(random);
  if (is_mixed) spec.output_size = lists.output_size;
  return spec;
}

/// Tiny axes lost in their padding, so that whole tiles and passes have nothing to read.
Sketch draw_empty_windows(Random& random, int /*number*/, DType /*dtype*/) {
  const Order order = any_order(random);
  const auto rank = static_cast<int>(random.between(1, 5));
  Dims kernel;
  Dims stride;
  Dims before;
  Dims after;
  for (int i = 0; i < rank; ++i) {
    kernel.push_back(random.between(1, 4));
    stride.push_back(random.between(1, 5));
    before.push_back(random.between(0, 5));
    after.push_back(random.pick({0, 0, 1, 5}));
  }
  const Spec spec{.kernel = kernel,
                  .stride = stride,
                  .padding = Padding::sides(before, after),
                  .dilation = random.between(1, 2),
                  .rounding = any_rounding(random),
                  .allow_empty_windows = true};
  return {spec, batch_of(random, 2, random.pick({1, 3, 20}), rank, 1, 3), order};
}

/// Any problem with one or more axes of length 0, pooled or not.
Sketch draw_empty_axes(Random& random, int number, DType dtype) {
  const auto draw = random.pick({draw_anything, draw_anything, draw_adaptive, draw_common_windows,
                                 draw_large_windows, draw_empty_windows});
  Sketch sketch = draw(random, number, dtype);
  for (int count = random.pick({1, 1, 1, 2, 3}); count > 0; --count) {
    sketch.shape[static_cast<int>(random.between(0, sketch.shape.size() - 1))] = 0;
  }
  sketch.spec.allow_empty_windows = true;
  return sketch;
}

/// Rows that overlap, with windows far apart along them, so that a few outputs fill a cache.
Sketch draw_long_strides(Random& random, int /*number*/, DType /*dtype*/) {
  const int64_t channels = random.pick({1, 3, 16, 130, 420, 1100});
  const int64_t stride = random.between(4, 8 << random.between(0, 10));
  const int64_t width = std::min(random.between(1, 4) * stride + 3, 20'000 / channels);
  return {{.kernel = {random.between(2, 3), random.between(1, 3)}, .stride = {1, stride}},
          {1, channels, random.between(3, 6), width},
          random.one_in(4) ? Order::channels_first : Order::channels_last};
}

constexpr std::array kFamilies{
    Family{"every_width", draw_every_width, 2700, 10, 40'000},
    Family{"every_channel_count", draw_every_channel_count, 1080, 10, 40'000},
    Family{"common_windows", draw_common_windows, 1500, 8, 80'000},
    Family{"adaptive", draw_adaptive, 500, 5, 40'000},
    Family{"small_planes", draw_small_planes, 400, 8, 80'000},
    Family{"unit_strides", draw_unit_strides, 500, 8, 80'000},
    Family{"anything", draw_anything, 2500, 1, 30'000},
    Family{"empty_windows", draw_empty_windows, 600, 5, 30'000},
    Family{"empty_axes", draw_empty_axes, 1000, 3, 30'000},
    Family{"pad_modes", draw_pad_modes, 1000, 4, 40'000},
    Family{"long_strides", draw_long_strides, 60, 5, 100'000},
    Family{"large_windows", draw_large_windows, 300, 5, 1'000'000},
    Family{"long_signals", draw_long_signals, 30, 5, 4'000'000},
    Family{"many_tiles", draw_many_tiles, 40, 4, 12'000'000},
};

}  // namespace

std::span<const Family> families() { return kFamilies; }

Sketch draw_anything(Random& random, int /*number*/, DType /*dtype*/) {
  const int rank = random.pick({1, 2, 2, 3, 3, 4, 4, 4, 5, 5, 6, 7, 8});
  Shape shape;
  Dims axes;
  for (int axis = 0; axis < rank; ++axis) {
    shape.push_back(random.between(1, rank <= 4 ? 9 : 8 - rank / 2));
    axes.push_back(axis);
  }
  if (random.one_in(2))
    shape[static_cast<int>(random.between(0, rank - 1))] = random.between(10, 80);

  const int count = std::min(rank, random.pick({1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 8}));
  const bool names_axes = !random.one_in(3);
  if (names_axes) random.shuffle(axes);
  if (random.one_in(30)) shape[static_cast<int>(random.between(0, rank - 1))] = 0;
  axes = Dims(std::span(axes.end() - count, axes.end()));

  Spec spec = any_windows(random, shape, axes);
  if (names_axes) {
    for (const int64_t axis : axes) spec.axes.push_back(random.one_in(3) ? axis - rank : axis);
  }
  return {spec, shape, any_order(random)};
}

Sketch draw_pad_modes(Random& random, int /*number*/, DType /*dtype*/) {
  const Order order = any_order(random);
  const int rank = random.pick({1, 1, 2, 2, 2, 3});
  Shape shape{random.between(1, 2), any_channels(random, order)};
  Lists lists;
  for (int i = 0; i < rank; ++i) {
    shape.push_back(random.one_in(25) ? 0 : random.between(1, random.pick({2, 6, 120 / rank})));
    lists.add_sliding(random);
    if (random.one_in(4)) lists.kernel[i] = random.between(9, 60 / rank);
    for (Dims* side : {&lists.before, &lists.after})
      (*side)[i] =
          random.pick<int64_t>({(*side)[i], lists.kernel[i] / 2, random.between(0, 30 / rank)});
  }
  Spec spec{.kernel = lists.kernel,
            .stride = lists.stride,
            .padding = random.one_in(4) ? any_automatic_padding(random)
                                        : Padding::sides(lists.before, lists.after),
            .dilation = lists.dilation,
            .rounding = any_rounding(random),
            .allow_empty_windows = random.one_in(3)};
  choose_pad_modes(random, spec, shape.size());
  return {spec, shape, order};
}

}  // namespace ndpool::test
