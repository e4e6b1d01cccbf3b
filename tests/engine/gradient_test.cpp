// Backward against forward, with no oracle between them.
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/expect.hpp"

namespace ndpool::test {
namespace {

const Shape& input_shape() {
  static const Shape shape{1, 2, 6, 7};
  return shape;
}

std::vector<Spec> windows() {
  constexpr int64_t kNone = PerAxis::kNone;
  return {{.kernel = 2},
          {.kernel = 3, .stride = 2, .padding = 1, .rounding = Rounding::ceil},
          {.kernel = {2, 3},
           .stride = 1,
           .padding = Padding::Mode::causal,
           .dilation = {2, 1},
           .divisor = Divisor::input},
          {.kernel = 3, .stride = 1, .divisor = Divisor::constant, .divisor_value = -5},
          {.output_size = 1},
          {.output_size = {4, 9}},
          {.kernel = {2, kNone}, .output_size = {kNone, 3}, .axes = {3, 1}}};
}

double dot(const ConstView& a, const ConstView& b) {
  const std::vector<double> left = cells_of(a);
  return std::inner_product(left.begin(), left.end(), cells_of(b).begin(), 0.0);
}

/// A window with too few cells for its variance is NaN whatever they hold, and is left out.
double loss(const Tensor& input, const Tensor& weights, const Spec& spec) {
  Tensor output = pool(input, spec);
  if (spec.ddof > 0) {
    std::ranges::replace_if(
        output.values<double>(), [](double y) { return std::isnan(y); }, 0.0);
  }
  return dot(output, weights);
}

void expect_finite_differences(Tensor& input, const Tensor& weights, const Spec& spec) {
  constexpr double kStep = 1e-6;
  std::vector<double> slopes;
  for (double& cell : input.values<double>()) {
    const double original = std::exchange(cell, cell + kStep);
    const double above = loss(input, weights, spec);
    cell = original - kStep;
    slopes.push_back((above - loss(input, weights, spec)) / (2 * kStep));
    cell = original;
  }
  EXPECT_THAT(cells_of(pool_backward(input, weights, spec)),
              testing::Pointwise(testing::DoubleNear(1e-5), slopes))
      << describe(spec);
}

TEST(Gradient, MatchesFiniteDifferences) {
  Tensor input = random_tensor(DType::float64, input_shape());
  for (Spec spec : windows()) {
    spec.blend = 0.3;
    const Tensor weights = random_tensor(DType::float64, spec.output_shape(input_shape()));
    for (const auto& [op, p] : {std::pair{Op::max, 2.0},
                                {Op::min, 2.0},
                                {Op::avg, 2.0},
                                {Op::sum, 2.0},
                                {Op::blend, 2.0},
                                {Op::lp, 0.7},
                                {Op::lp, 1.0},
                                {Op::lp, 2.0},
                                {Op::lp, 3.5}}) {
      spec.op = op;
      spec.p = p;
      expect_finite_differences(input, weights, spec);
    }
    for (const Op op : {Op::var, Op::std}) {
      for (const int64_t ddof : {0, 2}) {
        spec.op = op;
        spec.ddof = ddof;
        expect_finite_differences(input, weights, spec);
      }
    }
  }
}

// Scaling x scales a result alike, so <pool(x), g> = <x, backward(x, g)>. A variance scales as the
// square, which doubles the right side.
TEST(Gradient, IsTheAdjointOfForward) {
  const Tensor input = random_tensor(DType::float64, {2, 5, 23, 41});
  for (Spec spec : windows()) {
    spec.blend = 0.3;
    const Tensor grad = random_tensor(DType::float64, spec.output_shape(input.shape()));
    for (const Op op : kOps) {
      if (op == Op::mode) continue;
      spec.op = op;
      EXPECT_NEAR((op == Op::var ? 2 : 1) * dot(pool(input, spec), grad),
                  dot(input, pool_backward(input, grad, spec)), 1e-8)
          << describe(spec);
    }
  }
}

TEST(Gradient, FromSavedIndicesEqualsThatFromTheInput) {
  const Tensor input = random_tensor(DType::float32, input_shape(), Data::ties);
  for (const Spec& spec : windows()) {
    const Tensor indices = pool_with_indices(input, spec, DType::int32).indices;
    const Tensor grad = random_tensor(DType::float32, indices.shape(), Data::ties);
    EXPECT_EQ(cells_of(pool_backward_from_indices(grad, indices, input_shape(), spec)),
              cells_of(pool_backward(input, grad, spec)))
        << describe(spec);
  }
}

TEST(Gradient, OfUnpoolIsItsAdjoint) {
  const Tensor input = random_tensor(DType::float64, input_shape());
  const Tensor indices = pool_with_indices(input, {.kernel = 3, .stride = 1}).indices;
  const Tensor values = random_tensor(DType::float64, indices.shape());
  EXPECT_NEAR(dot(max_unpool(values, indices, {6, 7}), input),
              dot(values, max_unpool_backward(input, indices)), 1e-10);
}

}  // namespace
}  // namespace ndpool::test
