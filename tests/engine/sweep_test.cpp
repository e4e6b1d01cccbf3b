// Problems too important to leave to chance.
#include "engine/expect.hpp"
#include "oracle/oracle.hpp"

namespace ndpool::test {
namespace {

using oracle::Expected;
using oracle::Values;

/// Max, average and indices of the commonest windows, at every size around the vector widths.
void sweep(const std::vector<Spec>& windows, Order order) {
  for (const DType dtype :
       {DType::float32, DType::bfloat16, DType::float16, DType::uint8, DType::int8}) {
    for (int64_t size = 1; size <= (size_of(dtype) == 1 ? 260 : 132); ++size) {
      const Shape shape =
          order == Order::channels_first ? Shape{1, 1, 4 + size % 3, size} : Shape{1, size, 3, 4};
      for (const Spec& window : windows) {
        if (!oracle::output_shape(window, shape)) continue;
        for (const auto& [pass, op, data] : {std::tuple{Pass::forward, Op::max, Data::uniform},
                                             {Pass::forward, Op::avg, Data::uniform},
                                             {Pass::indices, Op::max, Data::special}}) {
          Problem problem = Problem::dense(pass, with_op(op, window), dtype, shape, order, data);
          problem.seed = size;
          ASSERT_TRUE(matches_oracle(problem));
        }
      }
    }
  }
}

TEST(Sweep, EveryWidth) {
  sweep({{.kernel = 2},
         {.kernel = 3, .stride = 2, .padding = 1},
         {.kernel = 3, .stride = 1, .padding = 1}},
        Order::channels_first);
}

TEST(Sweep, EveryChannelCount) {
  sweep({{.kernel = 3, .stride = 2, .padding = 1}}, Order::channels_last);
}

TEST(Sweep, EveryWindowLengthAlongARow) {
  for (int64_t kernel = 2; kernel <= 82; ++kernel) {
    for (const int64_t before : {int64_t{0}, kernel / 2, kernel - 1}) {
      for (const Op op : {Op::max, Op::min, Op::avg}) {
        const Spec spec{.op = op, .kernel = kernel, .stride = 1, .padding = before};
        Problem problem =
            Problem::dense(Pass::forward, spec, DType::float32, {1, 2, 150 + kernel * 7 % 16});
        problem.seed = kernel;
        ASSERT_TRUE(matches_oracle(problem));
      }
    }
  }
}

/// Square stride-1 windows with too many taps to visit, so the oracle takes one axis at a time.
class LargePlane : public testing::TestWithParam<Order> {
 protected:
  [[nodiscard]] Spec window(Op op, const Dims& axes) const {
    return {.op = op, .kernel = kernel, .stride = 1, .padding = kernel / 3, .axes = axes};
  }

  [[nodiscard]] Tensor make_input(Data data) const {
    Tensor input(dense_layout(GetParam(), DType::float32, shape));
    copy(random_tensor(DType::float32, shape, data), input);
    return input;
  }

  bool is_planar = GetParam() == Order::channels_first;
  int64_t kernel = is_planar ? 101 : 31;
  Shape shape = is_planar ? Shape{1, 1, 450, 700} : Shape{1, 19, 110, 150};
};

TEST_P(LargePlane, Average) {
  const Tensor input = make_input(Data::one_sign);
  const Values rows = oracle::forward(window(Op::avg, {3}), oracle::read(input)).exact;
  EXPECT_EQ(oracle::difference(oracle::forward(window(Op::avg, {2}), rows),
                               oracle::read(pool(input, window(Op::avg, {2, 3})))),
            "");
}

TEST_P(LargePlane, MaxAndIndices) {
  const Tensor input = make_input(Data::uniform);
  const Values cells = oracle::read(input);
  const Values rows = oracle::forward(window(Op::max, {3}), cells).exact;
  const Values columns = oracle::indices(window(Op::max, {3}), cells, DType::int64);
  const Expected peaks = oracle::forward(window(Op::max, {2}), rows);
  Values indices = oracle::indices(window(Op::max, {2}), rows, DType::int64);
  const int64_t width = indices.shape[3];
  for (int64_t cell = 0; cell < std::ssize(indices.cells); ++cell) {
    const int64_t plane = cell / width / indices.shape[2];
    const auto row = static_cast<int64_t>(indices.cells[cell]);
    indices.cells[cell] =
        row * shape[3] + columns.cells[(plane * shape[2] + row) * width + cell % width];
  }

  const Spec spec = window(Op::max, {2, 3});
  const ValuesAndIndices actual = pool_with_indices(input, spec);
  EXPECT_EQ(oracle::difference(peaks, oracle::read(pool(input, spec))), "");
  EXPECT_EQ(oracle::difference(peaks, oracle::read(actual.values)), "");
  EXPECT_EQ(oracle::difference(Expected::exactly(indices), oracle::read(actual.indices)), "");
}

INSTANTIATE_TEST_SUITE_P(Engine, LargePlane, testing::ValuesIn(kOrders), [](const auto& test) {
  return test.param == Order::channels_first ? "channels_first" : "channels_last";
});

}  // namespace
}  // namespace ndpool::test
