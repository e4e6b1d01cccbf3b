#include "engine/given_problems.hpp"

#include <sstream>

#include "engine/generate.hpp"
#include "engine/guarded_run.hpp"
#include "oracle/bins.hpp"
#include "oracle/oracle.hpp"

namespace ndpool::test {
namespace {

using SegmentVector = std::vector<std::array<int64_t, 2>>;

/// Short and of any rank; long, for the tree; or with rows so wide that few are staged at a time.
Sketch draw_whole_axis(Random& random, int /*number*/, DType /*dtype*/) {
  Shape shape;
  int64_t axis = 2;
  switch (random.between(0, 5)) {
    case 0: shape = {1, random.pick({1, 1, 2, 3, 17}), random.between(60, 2600)}; break;
    case 1: shape = {1, random.between(100, 300), random.between(100, 330)}; break;
    case 2: shape = {random.between(1, 3), random.between(1, 70), random.between(1, 200)}; break;
    default:
      for (const int64_t rank = random.between(1, 5); shape.size() < rank;)
        shape.push_back(random.one_in(30) ? 0 : random.between(1, 7));
      axis = random.between(0, shape.size() - 1);
      shape[static_cast<int>(axis)] *= random.pick({1, 3, 20});
  }
  return {{.output_size = {1},
           .axes = {axis - (random.one_in(2) ? shape.size() : 0)},
           .allow_empty_windows = true},
          shape,
          random.among(kOrders)};
}

constexpr Family kWholeAxis{"segments", draw_whole_axis, 0, 3, 400'000};

/// They hold about `budget` positions in all, or fewer.
SegmentVector any_segments(Random& random, int64_t length, int64_t budget) {
  const int64_t kind = random.between(0, 3);
  const int64_t count = random.one_in(30) ? 0 : random.between(1, random.pick({3, 20, 20, 600}));
  const int64_t longest =
      random.between(0, random.one_in(2) ? length : 2 * length / (count + 1) + 1);
  SegmentVector segments;
  for (int64_t i = 0, end = random.between(0, length / 4); i < count && budget > 0; ++i) {
    int64_t start = end;  // Each follows the last, as offsets do.
    if (kind == 1) start = length * i / count;
    if (kind >= 2) start = random.between(0, length);
    end = std::min(start + (kind == 1 ? longest : random.between(0, longest)), length);
    segments.push_back({start, end});
    budget -= end - start + 1;
  }
  return segments;
}

Layout any_layout(Random& random, Order order, DType dtype, const Shape& shape, bool is_written) {
  const Layout dense = dense_layout(order, dtype, shape);
  return random.one_in(5) ? any_arrangement(random, dense, is_written) : dense;
}

/// The arrays that the two kinds of pooling of images have in common.
class ImageTrial : public GuardedRun {
 protected:
  explicit ImageTrial(Random& random)
      : GuardedRun(random.bits()),
        dtype_(random.one_in(2) ? DType::float32 : random.among(kFloatTypes)),
        order_(random.among(kOrders)) {}

  Layout noted(const char* name, const Layout& layout) {
    line_ << ' ' << name << '=' << name_of(layout.dtype()) << layout.shape()
          << layout.byte_strides();
    return layout;
  }

  oracle::Values add_input(const Layout& layout, bool may_be_special) {
    const Data data = may_be_special
                          ? random_.pick({Data::ties, Data::special, Data::unbeaten, Data::uniform})
                          : random_.pick({Data::uniform, Data::one_sign});
    return add_source(buffers_.input, layout, make_values(data, dtype_, layout.shape(), random_));
  }

  /// Returns the layouts of the values, and of the indices if it asks for them.
  std::pair<Layout, std::optional<Layout>> add_results(const oracle::BinResults& expected,
                                                       bool may_have_indices) {
    oracle::Values indices = expected.indices;
    const Order order = random_.one_in(4) ? random_.among(kOrders) : order_;
    const Layout output = noted("output", any_layout(random_, order, dtype_, indices.shape, true));
    buffers_.output = add_result("output", output, expected.values);
    if (!may_have_indices || random_.one_in(2)) return {output, std::nullopt};
    indices.dtype = random_.pick({DType::int32, DType::int64});
    const Layout layout =
        noted("indices", any_layout(random_, order, indices.dtype, indices.shape, true));
    buffers_.indices = add_result("indices", layout, oracle::Expected::exactly(indices));
    return {output, layout};
  }

  std::string report(const Plan& plan) {
    const std::string fault = run(plan);
    return fault.empty() ? "" : plan.describe() + line_.str() + "\n  " + fault;
  }

  DType dtype_;
  Order order_;
  std::ostringstream line_;
};

class RoiTrial : ImageTrial {
 public:
  explicit RoiTrial(Random& random) : ImageTrial(random) {}

  std::string fault(Random& random) {
    const auto length = [&] {
      return random.one_in(40) ? 0 : random.between(1, random.pick({4, 12, 30}));
    };
    const Shape shape{random.between(1, 3), random.pick({1, 2, 3, 5, 16, 19, 70}), length(),
                      length()};
    RoiSpec spec{static_cast<RoiMethod>(random.between(0, 2)),
                 {random.between(1, 5), random.between(1, 7)},
                 random.pick({1.0, 0.5, 0.3, -1.0})};
    const bool is_max = spec.method == RoiMethod::max;
    if (!is_max) spec.sampling_ratio = random.pick({-1, 0, 1, 2, 2, 3, 7});
    spec.aligned = !is_max && random.one_in(2);
    line_ << " method=" << static_cast<int>(spec.method) << " scale=" << spec.spatial_scale
          << " ratio=" << spec.sampling_ratio << " aligned=" << spec.aligned;

    const Layout input = noted("input", any_layout(random, order_, dtype_, shape, false));
    const oracle::Values x = add_input(input, is_max);
    const oracle::Values corners = any_boxes(random, spec, shape);
    // It is laid out as if it were written, since rows that overlap would name other images.
    const Layout boxes = noted(
        "boxes", any_layout(random, Order::channels_first, corners.dtype, corners.shape, true));
    const oracle::Values held = add_source(buffers_.boxes, boxes, corners);
    for (const oracle::Real corner : held.cells) line_ << ' ' << static_cast<double>(corner);
    if (spec.method == RoiMethod::bilinear_max || random.one_in(2)) {
      const auto [output, indices] = add_results(oracle::rois(spec, x, held, nullptr), is_max);
      return report(Plan::rois(spec, input, boxes, output, indices));
    }
    const Shape pooled = spec.output_layout(input, boxes).shape();
    const Layout grad_output =
        noted("grad_output", any_layout(random, order_, dtype_, pooled, false));
    const Layout grad_input = noted("grad_input", any_layout(random, order_, dtype_, shape, true));
    const oracle::Values grad = add_source(buffers_.grad_output, grad_output,
                                           make_values(Data::uniform, dtype_, pooled, random_));
    buffers_.grad_input =
        add_result("grad_input", grad_input, oracle::rois(spec, x, held, &grad).gradient);
    if (!is_max) buffers_.input = nullptr;
    return report(Plan::rois_backward(spec, input, boxes, grad_output, grad_input));
  }

 private:
  /// They may leave the image or be inside out, and be huge where the oracle can afford it.
  static oracle::Values any_boxes(Random& random, const RoiSpec& spec, const Shape& images) {
    const int64_t count = random.between(0, images[1] > 5 ? 4 : random.pick({3, 12, 12, 12, 140}));
    oracle::Values boxes{
        random.pick({DType::float32, DType::float64, DType::int32}), {count, 5}, {}};
    const bool may_be_huge = spec.method == RoiMethod::max || spec.sampling_ratio > 0;
    for (int64_t box = 0; box < count; ++box) {
      boxes.cells.push_back(random.between(0, images[0] - 1));
      for (int i = 0; i < 4; ++i) {
        const auto length = static_cast<double>(images[3 - i % 2]);
        double cells = (random.fraction() * 1.2 - (i < 2 ? 0.4 : -0.2)) * length;
        if (random.one_in(3)) cells = std::round(cells * 2) / 2;
        if (random.one_in(40))
          cells = std::ldexp(i < 2 ? -1 : 1, random.between(5, may_be_huge ? 29 : 8));
        boxes.cells.push_back(oracle::is_float(boxes.dtype)
                                  ? cells / spec.spatial_scale
                                  : std::round(cells / spec.spatial_scale));
      }
    }
    return boxes;
  }
};

class FractionalTrial : ImageTrial {
 public:
  explicit FractionalTrial(Random& random) : ImageTrial(random) {}

  std::string fault(Random& random) {
    const int64_t axes = random.between(1, 3);
    Shape shape{random.between(1, 2), random.pick({0, 1, 2, 3, 3, 19})};
    Shape pooled = shape;
    Dims kernel;
    for (int axis = 0; axis < axes; ++axis) {
      const int64_t most = axis + 1 == axes && shape[1] < 3 ? 600 / (axes * axes) : 14 / axes;
      kernel.push_back(random.between(1, 4));
      pooled.push_back(random.between(1, most));
      shape.push_back(kernel[axis] + pooled[axis + 2] - 1 + random.between(0, most));
    }
    line_ << " kernel=" << kernel;
    const Layout input = noted("input", any_layout(random, order_, dtype_, shape, false));
    oracle::Values places =
        oracle::Values::filled(random.among(kFloatTypes), {shape[0], shape[1], axes});
    for (oracle::Real& place : places.cells)
      place = random.pick({0.0, 1.0, random.fraction(), random.fraction()});
    const Layout samples =
        noted("samples", any_layout(random, order_, places.dtype, places.shape, true));
    const oracle::Values x = add_input(input, true);
    const auto [output, indices] = add_results(
        oracle::fractional_max(kernel, x, add_source(buffers_.samples, samples, places), pooled),
        true);
    return report(Plan::fractional_max(kernel, input, samples, output, indices));
  }
};

}  // namespace

Problem with_segments(Problem problem, const SegmentVector& segments) {
  const int64_t count = std::ssize(segments);
  Shape shape = problem.full.shape();
  shape[static_cast<int>(oracle::pooled_axes(problem.spec, shape.size())[0])] = count;
  problem.pooled = Layout::like(problem.full, problem.pooled.dtype(), shape);
  problem.indices = Layout::like(problem.full, problem.indices.dtype(), shape);
  const auto leaves_gap = [](const auto& a, const auto& b) { return a[1] != b[0]; };
  const bool are_offsets = std::ranges::adjacent_find(segments, leaves_gap) == segments.end();
  const Layout positions(DType::int64, {count + (are_offsets ? 1 : 0)});
  problem.bounds = {positions, are_offsets ? std::nullopt : std::optional(positions)};
  problem.segments = segments;
  return problem;
}

std::optional<Problem> draw_segment_problem(Pass pass, Random& random) {
  std::optional<Problem> whole = draw_problem(kWholeAxis, pass, random, 0);
  if (!whole || whole->spec.op == Op::area) return std::nullopt;
  Spec& spec = whole->spec;
  if (spec.divisor == Divisor::constant) spec.divisor = Divisor::kernel;
  if (spec.min_count > 2 && !random.one_in(4)) spec.min_count = random.between(2, 40);
  const int64_t length =
      whole->full.shape()[static_cast<int>(oracle::pooled_axes(spec, whole->full.rank())[0])];
  const int64_t row = std::max<int64_t>(whole->pooled.element_count(), 1);
  Problem problem = with_segments(*whole, any_segments(random, length, 60'000 / row));
  if (random.one_in(5))
    problem.pooled = any_arrangement(random, problem.pooled, pass != Pass::backward);
  if (random.one_in(5)) problem.indices = any_arrangement(random, problem.indices, true);
  const auto vary = [&](Layout& positions) {
    const DType dtype = random.pick({DType::int64, DType::int32, DType::uint16, DType::uint64});
    positions = any_layout(random, Order::channels_first, dtype, positions.shape(), true);
  };
  vary(problem.bounds.starts);
  if (problem.bounds.ends) vary(*problem.bounds.ends);
  return problem;
}

std::string fault_in_random_rois(Random& random) { return RoiTrial(random).fault(random); }

std::string fault_in_random_fractional_max(Random& random) {
  return FractionalTrial(random).fault(random);
}

}  // namespace ndpool::test
