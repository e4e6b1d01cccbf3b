// The plans whose windows are data: what they ask of their arguments, and their factories.
#include <cmath>

#include "cpu/given/jobs.hpp"
#include "geometry/roi.hpp"
#include "ops/masks.hpp"
#include "ops/op_table.hpp"
#include "ops/valid_cells.hpp"
#include "plan/checks.hpp"
#include "plan/plan_impl.hpp"

namespace ndpool {
namespace {

constexpr Role kStarts{"starts", address_of<&Buffers::starts>, nullptr, nullptr, false};
constexpr Role kEnds{"ends", address_of<&Buffers::ends>, nullptr, nullptr, false};
constexpr Role kBoxes{"boxes", address_of<&Buffers::boxes>, nullptr, nullptr, false};
constexpr Role kSamples{"samples", address_of<&Buffers::samples>, nullptr, nullptr, false};

void check_is_cpu(Device device, std::string_view pooling) {
  check_device(device);
  if (device.kind != Device::Kind::cpu)
    fail("the arrays are on a GPU, but ", pooling, " has no CUDA kernels; pool on the CPU");
}

void check_positions(std::string_view name, const Layout& positions) {
  if (is_float(positions.dtype()) || positions.dtype() == DType::boolean) {
    fail<TypeError>(name, " has type ", name_of(positions.dtype()), "; give positions as integers");
  }
  if (positions.rank() != 1)
    fail(name, " has shape ", positions.shape(), "; it must have one axis");
}

int64_t count_of(const SegmentLayouts& segments) {
  check_positions("starts", segments.starts);
  const int64_t starts = segments.starts.shape()[0];
  if (!segments.ends) {
    if (starts == 0)
      fail("starts is empty; without ends, give one more offset than there are segments");
    return starts - 1;
  }
  check_positions("ends", *segments.ends);
  if (segments.ends->shape()[0] != starts) {
    fail("ends has ", segments.ends->shape()[0], " entries but starts has ", starts,
         "; give one of each for every segment");
  }
  return starts;
}

/// A pooling of segments, with its arguments checked.
struct SegmentPooling {
  SegmentPooling(const Spec& given, const Layout& input, const SegmentLayouts& segments,
                 const MaskLayouts& masks)
      : spec(simplified(with_masks(given, types_of(masks)))),
        reads_input(gradient_reads_input(spec)) {
    if (spec.axes.size() != 1 || spec.output_size.get(0, 0) != 1) {
      fail("axes is ", spec.axes, ", and output_size is ", spec.output_size.values(),
           "; for segments, give their one axis and an output_size of 1");
    }
    if (info_of(spec.op).weighs_areas) fail("op is area, but segments hold whole cells; use avg");
    if (info_of(spec.op).divides && spec.divisor == Divisor::constant) {
      fail("divisor_override is ", spec.divisor_value,
           ", but the average of a segment divides by its cells; leave it out");
    }
    if (!spec.min_count) spec.min_count = 1;  // Any segment may be empty.
    geometry = geometry::resolve(spec, input.shape());
    const auto axis = static_cast<int>(geometry::pooled_axes(spec, input.rank())[0]);
    geometry.windows[axis] = geometry::Windows::given(input.shape()[axis], count_of(segments));
    result = Layout::like(input, result_type(with_masks(given, types_of(masks)), input.dtype()),
                          geometry.output_shape());
  }

  Spec spec;
  /// Whether the gradient does.
  bool reads_input;
  geometry::Geometry geometry;
  Layout result;
};

void add_bounds(std::vector<PlanArray>& arrays, const SegmentLayouts& segments) {
  arrays.push_back({kStarts, segments.starts});
  if (segments.ends) arrays.push_back({kEnds, *segments.ends});
}

void check_images(const Layout& input, std::string_view pooling) {
  if (!is_float(input.dtype())) {
    fail<TypeError>(pooling, " does not take ", name_of(input.dtype()),
                    " input; convert it to a float type");
  }
}

/// Kernels hold an index in a lane of the size of a cell, which for all but float64 is 32 bits.
void check_plane_fits(const Layout& input, std::string_view pooling) {
  int64_t cells = 1;
  for (int axis = 2; axis < input.rank(); ++axis)
    cells = saturating_product(cells, input.shape()[axis]);
  if (cells > INT32_MAX) {
    fail("the input has shape ", input.shape(), ", but ", pooling,
         " takes planes of under 2^31 cells; cut it into smaller ones");
  }
}

std::string_view title_of(const RoiSpec& spec) {
  return spec.method == RoiMethod::max ? "roi_pool" : "roi_align";
}

void check_roi_spec(const RoiSpec& spec) {
  if (spec.method < RoiMethod::max || spec.method > RoiMethod::bilinear_max)
    fail("method is ", static_cast<int>(spec.method), "; use one of its named values");
  const Dims& sizes = spec.output_size.values();
  const auto is_valid = [](int64_t bins) { return bins >= 1 && bins <= geometry::kMaxRoiBins; };
  if (sizes.size() != (spec.output_size.is_scalar() ? 1 : 2) ||
      !std::ranges::all_of(sizes, is_valid)) {
    fail("output_size is ", sizes, "; give one number or two, from 1 to ", geometry::kMaxRoiBins);
  }
  if (!std::isfinite(spec.spatial_scale))
    fail("spatial_scale is ", spec.spatial_scale, "; it must be finite");
  if (spec.sampling_ratio > geometry::kMaxSamplingRatio) {
    fail("sampling_ratio is ", spec.sampling_ratio, "; it must be at most ",
         geometry::kMaxSamplingRatio, ", or -1 for about one sample in each cell");
  }
  if (spec.method == RoiMethod::max && (spec.sampling_ratio > 0 || spec.aligned)) {
    fail(spec.aligned ? "aligned" : "sampling_ratio",
         " is set, but the method is max, which takes no samples; leave it out");
  }
}

/// The kernel of each pooled axis.
Dims check_fractional_windows(const PerAxis& kernel, const Shape& input, const Shape& output) {
  const int pooled = input.size() - 2;
  if (pooled < 1 || pooled > 3) {
    fail("the input has shape ", input, "; give (N, C) followed by one to three pooled axes");
  }
  if (kernel.values().size() != (kernel.is_scalar() ? 1 : pooled)) {
    fail("kernel is ", kernel.values(), " but the input has ", pooled,
         " pooled axes; give an entry for each");
  }
  if (output.size() != input.size() || output[0] != input[0] || output[1] != input[1]) {
    fail("output has shape ", output,
         "; give it the rank and the first two lengths of the input's ", input);
  }
  Dims taps;
  for (int axis = 2; axis < input.size(); ++axis) {
    const int64_t own = kernel.get(axis - 2, 0);
    if (own < 1 || own > input[axis] || output[axis] < 1 || output[axis] > input[axis] - own + 1) {
      fail("axis ", axis, " has length ", input[axis], ", kernel ", own, " and ", output[axis],
           " outputs; each must be at least 1, and kernel + outputs - 1 at most the length");
    }
    taps.push_back(own);
  }
  return taps;
}

std::vector<PlanArray> forward_arrays(const Layout& input, const Layout& output,
                                      const std::optional<Layout>& indices) {
  std::vector<PlanArray> arrays{{kInput, input}, {kOutput, output}};
  if (!indices) return arrays;
  check_indices(*indices, output.shape());
  arrays.push_back({kIndices, *indices});
  return arrays;
}

/// `result` has the type and the shape of the forward pass's.
std::vector<PlanArray> backward_arrays(const Layout& input, const Layout& result,
                                       const Layout& grad_output, const Layout& grad_input,
                                       bool reads_input) {
  check_differentiable("input", input);
  check_array("grad_output", grad_output, result.dtype(), result.shape());
  check_array("grad_input", grad_input, input.dtype(), input.shape());
  std::vector<PlanArray> arrays{{kGradInput, grad_input}, {kGradOutput, grad_output}};
  if (reads_input) arrays.push_back({kInput, input});
  return arrays;
}

}  // namespace

Layout segment_output_layout(const Spec& spec, const Layout& input,
                             const SegmentLayouts& segments) {
  return SegmentPooling(spec, input, segments, {}).result;
}

Plan Plan::segments(const Spec& spec, const Layout& input, const SegmentLayouts& segments,
                    const Layout& output, const std::optional<Layout>& indices, Device device,
                    const MaskLayouts& masks) {
  check_is_cpu(device, "segment_pool");
  const SegmentPooling pooling(spec, input, segments, masks);
  check_array("output", output, pooling.result.dtype(), pooling.result.shape());
  std::vector<PlanArray> arrays = forward_arrays(input, output, indices);
  if (indices) {
    check_has_indices(spec);
    check_indices_fit(*indices, pooling.geometry);
  }
  add_bounds(arrays, segments);
  return Plan(std::make_shared<Impl>(
      concat("segment ", name_of(spec.op), indices ? " with indices" : ""), pooling.spec,
      pooling.geometry, arrays, indices ? cuda::Task::forward_with_indices : cuda::Task::forward,
      device, masks, [&](const cpu::Problem& problem) {
        return make_segment_forward(problem, segments, indices.has_value());
      }));
}

Plan Plan::segments_backward(const Spec& spec, const Layout& input, const SegmentLayouts& segments,
                             const Layout& grad_output, const Layout& grad_input, Device device,
                             const MaskLayouts& masks) {
  check_is_cpu(device, "segment_pool");
  const SegmentPooling pooling(spec, input, segments, masks);
  check_has_gradient(spec);
  std::vector<PlanArray> arrays =
      backward_arrays(input, pooling.result, grad_output, grad_input, pooling.reads_input);
  add_bounds(arrays, segments);
  return Plan(std::make_shared<Impl>(
      concat("segment ", name_of(spec.op), " backward"), pooling.spec, pooling.geometry, arrays,
      cuda::Task::backward, device, masks,
      [&](const cpu::Problem& problem) { return make_segment_backward(problem, segments); }));
}

Layout RoiSpec::output_layout(const Layout& input, const Layout& boxes) const {
  check_roi_spec(*this);
  if (input.rank() != 4)
    fail("the input has shape ", input.shape(), "; give images as (N, C, H, W)");
  check_images(input, title_of(*this));
  check_plane_fits(input, title_of(*this));
  if (boxes.rank() != 2 || boxes.shape()[1] != 5) {
    fail("boxes has shape ", boxes.shape(),
         "; it must be (K, 5), with an image's number, x1, y1, x2 and y2 in each row");
  }
  return Layout::like(
      input, input.dtype(),
      {boxes.shape()[0], input.shape()[1], output_size.get(0, 1), output_size.get(1, 1)});
}

Plan Plan::rois(const RoiSpec& spec, const Layout& input, const Layout& boxes, const Layout& output,
                const std::optional<Layout>& indices, Device device) {
  check_is_cpu(device, title_of(spec));
  check_is_built(spec.method == RoiMethod::max ? Op::max : Op::avg, input.dtype());
  check_array("output", output, input.dtype(), spec.output_layout(input, boxes).shape());
  if (indices && spec.method != RoiMethod::max)
    fail("indices are asked for, but roi_align has none; leave them out");
  std::vector<PlanArray> arrays = forward_arrays(input, output, indices);
  arrays.push_back({kBoxes, boxes});
  return Plan(std::make_shared<Impl>(title_of(spec), arrays, [&](const cpu::Problem& problem) {
    return make_roi_forward(problem, spec, boxes);
  }));
}

Plan Plan::rois_backward(const RoiSpec& spec, const Layout& input, const Layout& boxes,
                         const Layout& grad_output, const Layout& grad_input, Device device) {
  check_is_cpu(device, title_of(spec));
  check_is_built(spec.method == RoiMethod::max ? Op::max : Op::avg, input.dtype());
  if (spec.method == RoiMethod::bilinear_max)
    fail("method is bilinear_max, which has no gradient; train with another");
  std::vector<PlanArray> arrays =
      backward_arrays(input, spec.output_layout(input, boxes), grad_output, grad_input,
                      spec.method == RoiMethod::max);
  arrays.push_back({kBoxes, boxes});
  return Plan(std::make_shared<Impl>(
      concat(title_of(spec), " backward"), arrays,
      [&](const cpu::Problem& problem) { return make_roi_backward(problem, spec, boxes); }));
}

Plan Plan::fractional_max(const PerAxis& kernel, const Layout& input, const Layout& samples,
                          const Layout& output, const std::optional<Layout>& indices,
                          Device device) {
  constexpr std::string_view kTitle = "fractional max pooling";
  check_is_cpu(device, kTitle);
  check_is_built(Op::max, input.dtype());
  const Dims taps = check_fractional_windows(kernel, input.shape(), output.shape());
  check_images(input, kTitle);
  check_plane_fits(input, kTitle);
  check_array("output", output, input.dtype(), output.shape());
  if (!is_float(samples.dtype()))
    fail<TypeError>("samples has type ", name_of(samples.dtype()), "; give floats from 0 to 1");
  check_array("samples", samples, samples.dtype(),
              {input.shape()[0], input.shape()[1], taps.size()});
  std::vector<PlanArray> arrays = forward_arrays(input, output, indices);
  arrays.push_back({kSamples, samples});
  return Plan(std::make_shared<Impl>(kTitle, arrays, [&](const cpu::Problem& problem) {
    return make_fractional_max(problem, taps, samples);
  }));
}

}  // namespace ndpool
