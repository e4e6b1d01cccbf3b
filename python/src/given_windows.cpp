// These plans are not cached, since the number of windows seldom repeats.
#include "given_windows.hpp"

#include "arguments.hpp"
#include "destination.hpp"
#include "masks.hpp"
#include "ops/masks.hpp"
#include "ops/valid_cells.hpp"
#include "spec.hpp"

namespace ndpool::python {
namespace {

using namespace nb::literals;

constexpr std::array<std::string_view, 3> kRoiMethods{"max", "bilinear_avg", "bilinear_max"};

/// The arguments `starts` and `ends`.
struct SegmentArrays {
  SegmentArrays(nb::handle first, nb::handle second)
      : starts(borrow_on_any_device("starts", first, Access::read)),
        ends(second.is_none() ? Array{} : borrow_on_any_device("ends", second, Access::read)),
        layouts{starts.view.layout,
                second.is_none() ? std::nullopt : std::optional(ends.view.layout)} {}

  [[nodiscard]] Buffers added_to(Buffers buffers, const MaskArrays& masks) const {
    buffers.starts = starts.view.data;
    buffers.ends = ends.view.data;
    buffers.where = masks.where_data();
    buffers.weights = masks.weights_data();
    return buffers;
  }

  Array starts;
  Array ends;
  SegmentLayouts layouts;
};

Layout gradient_layout(const Destination& gradient, const Layout& input) {
  return result_layout(gradient.given_layout(), Layout::like(input, input.dtype(), input.shape()));
}

nb::object pool_segments(nb::handle starts, nb::handle ends, nb::handle x, const PythonSpec& self,
                         nb::handle out, int threads, nb::handle where, nb::handle weights) {
  const Array input = borrow_on_any_device("x", x, Access::read_untracked);
  const SegmentArrays segments(starts, ends);
  const MaskArrays masks(where, weights, borrow_on_any_device);
  Results results(out, self.index_type.has_value());
  auto& [values, indices] = results;
  const Operands operands{&input,           &segments.starts, &segments.ends, &values.array(),
                          &indices.array(), masks.where(),    masks.weights()};
  const Layout& layout = input.view.layout;
  const Layout result = result_layout(values.given_layout(),
                                      segment_output_layout(self.spec, layout, segments.layouts));
  std::optional<Layout> positions = indices.given_layout();
  if (self.index_type && !positions)
    positions = Layout::like(layout, *self.index_type, result.shape());
  const Plan plan = Plan::segments(self.spec, layout, segments.layouts, result, positions,
                                   device_of(operands), masks.layouts());
  const Buffers buffers{.input = input.view.data,
                        .output = values.data(input, result),
                        .indices = positions ? indices.data(input, *positions) : nullptr};
  run_on(operands, {&values, &indices}, plan, segments.added_to(buffers, masks), threads);
  return positions ? nb::make_tuple(values.result(), indices.result()) : values.result();
}

nb::object pool_segments_backward(nb::handle starts, nb::handle ends, nb::handle x,
                                  nb::handle grad_output, const PythonSpec& self, nb::handle out,
                                  int threads, nb::handle where, nb::handle weights) {
  const Array gradient = borrow_on_any_device("grad_output", grad_output, Access::read);
  const SegmentArrays segments(starts, ends);
  const MaskArrays masks(where, weights, borrow_on_any_device);
  Destination result("out", out);
  const bool reads_input = gradient_reads_input(with_masks(self.spec, types_of(masks.layouts())));
  const Array input =
      input_of_gradient(x, gradient, reads_input, self.spec.dtype.has_value(), result);
  const Operands operands{&input,          &gradient,     &segments.starts, &segments.ends,
                          &result.array(), masks.where(), masks.weights()};
  const Layout layout = gradient_layout(result, input.view.layout);
  const Plan plan =
      Plan::segments_backward(self.spec, input.view.layout, segments.layouts, gradient.view.layout,
                              layout, device_of(operands), masks.layouts());
  const Buffers buffers{.input = input.view.data,
                        .grad_output = gradient.view.data,
                        .grad_input = result.data(input, layout)};
  run_on(operands, {&result}, plan, segments.added_to(buffers, masks), threads);
  return result.result();
}

void construct_roi_spec(RoiSpec* self, nb::handle method, nb::handle output_size,
                        nb::handle spatial_scale, nb::handle sampling_ratio, nb::handle aligned) {
  new (self)
      RoiSpec{static_cast<RoiMethod>(to_choice("method", method, kRoiMethods)),
              to_per_axis("output_size", output_size), to_real("spatial_scale", spatial_scale),
              to_integer("sampling_ratio", sampling_ratio), to_flag("aligned", aligned)};
  // A model's faulty node is then refused when it is loaded, and not at its first run.
  static_cast<void>(self->output_layout({DType::float32, {1, 1, 1, 1}}, {DType::float32, {0, 5}}));
}

/// For a caller that makes the result itself, and so must know first that the shapes are sound.
void check_rois(const RoiSpec& spec, nb::handle x, nb::handle boxes) {
  static_cast<void>(
      spec.output_layout(borrow_on_any_device("x", x, Access::inspect).view.layout,
                         borrow_on_any_device("boxes", boxes, Access::inspect).view.layout));
}

/// It writes indices only if `out` is a pair.
nb::object pool_rois(const RoiSpec& spec, nb::handle x, nb::handle boxes, nb::handle out,
                     int threads) {
  const Array input = borrow_on_any_device("x", x, Access::read_untracked);
  const Array bounds = borrow_on_any_device("boxes", boxes, Access::read);
  Results results(out, spec.method == RoiMethod::max);
  auto& [values, indices] = results;
  const Operands operands{&input, &bounds, &values.array(), &indices.array()};
  const Layout result = result_layout(values.given_layout(),
                                      spec.output_layout(input.view.layout, bounds.view.layout));
  const Plan plan = Plan::rois(spec, input.view.layout, bounds.view.layout, result,
                               indices.given_layout(), device_of(operands));
  run_on(operands, {&values, &indices}, plan,
         {.input = input.view.data,
          .output = values.data(input, result),
          .indices = indices.array().view.data,
          .boxes = bounds.view.data},
         threads);
  return indices.given_layout() ? nb::make_tuple(values.result(), indices.result())
                                : values.result();
}

nb::object pool_rois_backward(const RoiSpec& spec, nb::handle x, nb::handle grad_output,
                              nb::handle boxes, nb::handle out, int threads) {
  const Array gradient = borrow_on_any_device("grad_output", grad_output, Access::read);
  const Array bounds = borrow_on_any_device("boxes", boxes, Access::read);
  Destination result("out", out);
  const Array input =
      input_of_gradient(x, gradient, spec.method == RoiMethod::max, /*may_differ=*/false, result);
  const Operands operands{&input, &gradient, &bounds, &result.array()};
  const Layout layout = gradient_layout(result, input.view.layout);
  const Plan plan = Plan::rois_backward(spec, input.view.layout, bounds.view.layout,
                                        gradient.view.layout, layout, device_of(operands));
  run_on(operands, {&result}, plan,
         {.input = input.view.data,
          .grad_output = gradient.view.data,
          .grad_input = result.data(input, layout),
          .boxes = bounds.view.data},
         threads);
  return result.result();
}

void pool_fractionally(nb::handle x, nb::handle kernel, nb::handle samples, nb::handle out,
                       nb::handle out_indices, int threads) {
  const Array input = borrow_on_any_device("x", x, Access::read_untracked);
  const Array places = borrow_on_any_device("samples", samples, Access::read);
  const Destination values("out", out);
  const Destination indices("indices", out_indices);
  const Operands operands{&input, &places, &values.array(), &indices.array()};
  const Plan plan =
      Plan::fractional_max(to_per_axis("kernel", kernel), input.view.layout, places.view.layout,
                           values.array().view.layout, indices.given_layout(), device_of(operands));
  run_on(operands, {&values, &indices}, plan,
         {.input = input.view.data,
          .output = values.array().view.data,
          .indices = indices.array().view.data,
          .samples = places.view.data},
         threads);
}

}  // namespace

void bind_given_windows(nb::module_& module) {
  module.def("segment_pool", pool_segments, "starts"_a.none(), "ends"_a.none(), "x"_a.none(),
             "spec"_a, "out"_a.none(), "threads"_a, "where"_a.none(), "weights"_a.none());
  module.def("segment_pool_backward", pool_segments_backward, "starts"_a.none(), "ends"_a.none(),
             "x"_a.none(), "grad_output"_a.none(), "spec"_a, "out"_a.none(), "threads"_a = 0,
             "where"_a = nb::none(), "weights"_a = nb::none());
  nb::class_<RoiSpec> type(module, "RoiSpec", nb::is_final());
  type.def("__init__", construct_roi_spec, "method"_a, "output_size"_a.none(),
           "spatial_scale"_a.none(), "sampling_ratio"_a.none() = -1, "aligned"_a.none() = false);
  type.def("check", check_rois, "x"_a, "boxes"_a);
  type.def("pool", pool_rois, "x"_a.none(), "boxes"_a.none(), "out"_a.none(), "threads"_a = 0);
  type.def("backward", pool_rois_backward, "x"_a.none(), "grad_output"_a.none(), "boxes"_a.none(),
           "out"_a.none(), "threads"_a = 0);
  module.def("fractional_max_pool", pool_fractionally, "x"_a, "kernel"_a, "samples"_a, "out"_a,
             "indices"_a.none(), "threads"_a);
}

}  // namespace ndpool::python
