#include "porting/counterexample.hpp"

#include <algorithm>
#include <cmath>

#include "dialects/dialects.hpp"
#include "ndpool/functions.hpp"

namespace ndpool::porting {
namespace {

/// Of any array on the way, and of the lengths tried on one axis.
constexpr int64_t kMostCells = 1 << 18;
constexpr int64_t kMostLengths = 24;
constexpr int64_t kSearchBudget = 4096;

int64_t cells_of(const Shape& shape) {
  int64_t cells = 1;
  for (const int64_t length : shape) cells = saturating_product(cells, length);
  return cells;
}

/// Throws `Error` if it would not be small.
const Shape& small(const Shape& shape) {
  if (cells_of(shape) > kMostCells) fail("the shape ", shape, " is too large for an example");
  return shape;
}

/// The box of `shape` that starts at `origin`.
View part_of(Tensor& whole, const Dims& origin, const Shape& shape) {
  const Dims& strides = whole.layout().byte_strides();
  auto* first = static_cast<char*>(whole.data());
  for (int axis = 0; axis < origin.size(); ++axis) first += origin[axis] * strides[axis];
  return {first, Layout::from_byte_strides(whole.dtype(), shape, strides)};
}

Tensor padded(const Tensor& x, dialects::Fields& arguments) {
  const Dims before = arguments.integers("before", 0, 0);
  const Dims after = arguments.integers("after", 0, 0);
  Shape shape = x.shape();
  for (int axis = 0; axis < shape.size(); ++axis) shape[axis] += before[axis] + after[axis];
  Tensor result(x.dtype(), small(shape));
  const auto values = result.values<double>();
  std::fill(values.begin(), values.end(), arguments.require("value").number());
  copy(x, part_of(result, before, x.shape()));
  return result;
}

Tensor cropped(Tensor& x, dialects::Fields& arguments) {
  const Dims start = arguments.integers("start", 0, 0);
  Shape shape;
  for (const dialects::Field& stop : arguments.require("stop").elements()) {
    const int axis = shape.size();
    shape.push_back(x.shape()[axis] - start[axis] +
                    (stop.is_null() ? 0 : stop.integer(-kMaxExtent)));
  }
  if (*std::min_element(shape.begin(), shape.end()) < 1) fail("the crop leaves nothing");
  return Tensor::copy_of(part_of(x, start, shape));
}

/// `x` with the axes that a transpose, a squeeze or an unsqueeze leaves.
Tensor rearranged(const Tensor& x, std::string_view name, const Dims& axes) {
  const auto is_listed = [&](int axis) { return std::count(axes.begin(), axes.end(), axis) > 0; };
  const int rank = x.shape().size() + (name == "unsqueeze" ? axes.size() : 0);
  Shape shape;
  Dims strides;
  for (int axis = 0, next = 0; axis < rank; ++axis) {
    const bool is_new = name == "unsqueeze" && is_listed(axis);
    const int from = name == "transpose" ? static_cast<int>(axes[axis]) : is_new ? 0 : next++;
    if (name == "squeeze" && is_listed(axis)) {
      if (x.shape()[axis] != 1) fail("axis ", axis, " cannot be squeezed");
      continue;
    }
    shape.push_back(is_new ? 1 : x.shape()[from]);
    strides.push_back(x.layout().byte_strides()[from]);
  }
  return Tensor::copy_of({x.data(), Layout::from_byte_strides(x.dtype(), shape, strides)});
}

Tensor pooled(const Tensor& x, const Spec& spec) {
  small(spec.output_shape(x.shape()));
  return Tensor::copy_of(Tensor(pool(x, spec)));
}

/// The input is positive, so `abs` does nothing.
Tensor run(const std::vector<Step>& steps, const Target& target, Tensor x) {
  for (const auto& [name, attributes] : steps) {
    dialects::Fields arguments(attributes);
    if (name == "pad") {
      x = padded(x, arguments);
    } else if (name == "crop") {
      x = cropped(x, arguments);
    } else if (name == "scale") {
      for (double& value : x.values<double>()) value *= arguments.require("factor").number();
    } else if (arguments.has("axes")) {
      x = rearranged(x, name, arguments.integers("axes", 0, 0));
    } else if (name != "abs") {
      x = pooled(x, Spec::from_dialect(target.dialect(), name, attributes, target.version()));
    }
  }
  return x;
}

bool differ(const Tensor& a, const Tensor& b) {
  const auto first = a.values<double>();
  const auto second = b.values<double>();
  const auto is_close = [](double u, double v) { return u == v || std::abs(u - v) < 1e-9; };
  return a.shape() != b.shape() ||
         !std::equal(first.begin(), first.end(), second.begin(), is_close);
}

/// Counting up reads best, but hides which inner cells a window reads.
enum class Pattern { rising, falling, alternating, scattered };

Tensor example_input(const Shape& shape, Pattern pattern) {
  Tensor input(DType::float64, shape);
  const int64_t cells = cells_of(shape);
  int64_t i = 0;
  for (double& value : input.values<double>()) {
    const std::array<int64_t, 4> choices{i + 1, cells - i, 1 + i % 2, 1 + (i * i * i + i / 3) % 97};
    value = static_cast<double>(choices[static_cast<int>(pattern)]);
    ++i;
  }
  return input;
}

/// With a batch and channels of 1, smallest first. The source's own lengths are among them;
/// with `keeps_known`, those that are known are in all.
std::vector<Shape> small_shapes(const Source& source, bool keeps_known) {
  std::vector<Axis> axes;
  Shape least = dialects::repeated(static_cast<int>(source.shape.size()), 1);
  Shape own = least;
  for (const int64_t position : source.axes) {
    Axis axis = Axis::of(source, static_cast<int>(axes.size()));
    own[static_cast<int>(position)] = axis.shortest();
    if (axis.lengths.is_known() && !keeps_known) axis.lengths = {};
    least[static_cast<int>(position)] = axis.shortest();
    axes.push_back(axis);
  }
  std::vector<Shape> shapes{own, least};
  for (int64_t more = 1; more < kMostLengths; ++more) {
    Shape all_longer = least;
    for (int position = 0; position < source.axes.size(); ++position) {
      const auto axis = static_cast<int>(source.axes[position]);
      all_longer[axis] += more * axes[position].lengths.step;
      // Adaptive windows only become uneven on an input that is longer than the output.
      for (const int64_t start : {int64_t{0}, axes[position].adaptive_outputs}) {
        const int64_t step = axes[position].lengths.step;
        if (step == 0) continue;
        shapes.push_back(least);
        shapes.back()[axis] = all_longer[axis] + start / step * step;
      }
    }
    shapes.push_back(all_longer);
  }
  std::erase_if(shapes, [](const Shape& shape) { return cells_of(shape) > kMostCells; });
  std::stable_sort(shapes.begin(), shapes.end(),
                   [](const Shape& a, const Shape& b) { return cells_of(a) < cells_of(b); });
  shapes.erase(std::unique(shapes.begin(), shapes.end()), shapes.end());
  // Each shape costs a search, which grows with the stride.
  int64_t stride = 1;
  for (const Axis& axis : axes) stride = std::max(stride, axis.rule.stride);
  shapes.resize(std::min<std::size_t>(shapes.size(), 4 + kSearchBudget / stride));
  return shapes;
}

std::optional<Counterexample> try_shape(Source source, const Target& target,
                                        const std::optional<Replacement>& nearest,
                                        const Shape& shape) {
  small(source.spec.output_shape(shape));
  // A replacement may rely on a length only if the user's may.
  const std::vector<TDim> lengths(shape.begin(), shape.end());
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (source.shape[axis].as_i64()) source.shape[axis] = lengths[axis];
  }
  const Attempt attempt =
      nearest ? Attempt{nearest, {}} : find_replacement(source, target, lengths);
  if (!nearest && attempt.obstacles.empty()) return std::nullopt;
  for (const Pattern pattern :
       {Pattern::rising, Pattern::falling, Pattern::alternating, Pattern::scattered}) {
    Counterexample example{example_input(shape, pattern), {}};
    example.expected = pooled(example.input, source.spec);
    if (source.drops_axes) example.expected = rearranged(example.expected, "squeeze", source.axes);
    if (!attempt.replacement) return example;
    example.nearest = attempt.replacement->steps;
    example.actual = run(example.nearest, target, example.input);
    if (differ(example.expected, example.actual)) return example;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Counterexample> find_counterexample(const Source& source, const Target& target,
                                                  const std::optional<Replacement>& nearest) {
  for (const Shape& shape : small_shapes(source, nearest.has_value())) {
    try {
      if (auto example = try_shape(source, target, nearest, shape)) return example;
    } catch (const Error&) {
      continue;  // The nearest layer does not fit this input, or its arrays are not small.
    }
  }
  return std::nullopt;
}

}  // namespace ndpool::porting
