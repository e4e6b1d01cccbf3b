// The Python tests compare every op and type. These put the cascade's buffers under the sanitizers.
#include "regions/pyramid.hpp"

#include <gtest/gtest.h>

#include <cstring>

#include "core/fail.hpp"
#include "engine/random.hpp"
#include "engine/settings.hpp"
#include "ndpool/functions.hpp"

namespace ndpool::test {
namespace {

std::span<std::byte> bytes_of_tensor(Tensor& tensor) {
  return {static_cast<std::byte*>(tensor.data()),
          static_cast<std::size_t>(tensor.layout().element_count()) * size_of(tensor.dtype())};
}

TEST(Pyramid, EachLevelHasTheBitsOfPoolingDirectly) {
  for (int number = 0; number < 120; ++number) {
    Random random(seed() + number);
    const int64_t rank = random.between(1, 3);
    Shape shape;
    Spec first{.op = random.pick({Op::max, Op::avg, Op::avg, Op::sum})};
    Dims factors;
    for (int64_t axis = 0; axis < rank; ++axis) {
      shape.push_back(random.between(1, rank == 1 ? 60'000 : rank == 2 ? 330 : 45));
      first.axes.push_back(axis);
      factors.push_back(random.pick({1, 2, 2, 2, 3}));
    }
    first.kernel = factors;
    if (random.one_in(3)) first.missing = 0;
    Tensor input(random.pick({DType::uint8, DType::int16, DType::uint16, DType::int64}), shape);
    if (input.dtype() == DType::uint8 && first.op != Op::sum && number % 2 == 0)
      first.quantization = {.zero_point = 3, .output_scale = 0.5, .output_zero_point = 0};
    for (std::byte& each : bytes_of_tensor(input))
      each = static_cast<std::byte>(random.one_in(2) ? random.bits() : 0);

    const std::vector<Spec> specs = regions::pyramid_specs(first, random.between(1, 8), shape);
    SCOPED_TRACE(concat("number ", number, ": ", shape, " by ", factors));
    std::vector<Tensor> levels;
    levels.reserve(specs.size());
    for (const Spec& spec : specs) levels.emplace_back(spec.output_layout(input.layout()));
    regions::pool_pyramid(input, first, std::vector<View>(levels.begin(), levels.end()), {}, {});
    for (std::size_t level = 0; level < specs.size(); ++level) {
      Tensor expected = pool(input, specs[level]);
      const std::span<std::byte> actual = bytes_of_tensor(levels[level]);
      ASSERT_EQ(std::memcmp(actual.data(), expected.data(), actual.size()), 0) << "level " << level;
    }
  }
}

}  // namespace
}  // namespace ndpool::test
