#include "ndpool/functions.hpp"

#include <memory>

#include "geometry/resolve.hpp"
#include "ndpool/plan.hpp"
#include "ops/masks.hpp"

namespace ndpool {
namespace {

void run(const Plan& plan, Buffers buffers, const Executor& executor, const Masks& masks = {}) {
  if (masks.where) buffers.where = masks.where->data;
  if (masks.weights) buffers.weights = masks.weights->data;
  const std::size_t bytes = plan.workspace_size(executor.threads);
  const auto workspace = std::make_unique_for_overwrite<std::byte[]>(bytes);
  plan.run(buffers, {workspace.get(), bytes}, executor);
}

SegmentLayouts bound_layouts(const Segments& segments) {
  return {segments.starts.layout,
          segments.ends ? std::optional(segments.ends->layout) : std::nullopt};
}

Buffers with_segments(Buffers buffers, const Segments& segments) {
  buffers.starts = segments.starts.data;
  if (segments.ends) buffers.ends = segments.ends->data;
  return buffers;
}

/// With masks, windows may be empty.
Layout output_layout(const Spec& spec, const Layout& input, const Masks& masks) {
  return with_masks(spec, types_of(layouts_of(masks))).output_layout(input);
}

/// In the memory order of `model`. If their ranks differ, the plan will say so.
Tensor tensor_like(const Layout& model, const Shape& shape) {
  if (model.rank() != shape.size()) return {model.dtype(), shape};
  return Tensor(Layout::like(model, model.dtype(), shape));
}

/// `make_plan` takes the layout of the gradient, which has this shape.
template <class MakePlan>
Tensor gradient_at_indices(const ConstView& grad_output, const ConstView& indices,
                           const Shape& shape, const Executor& executor, MakePlan make_plan) {
  Tensor grad_input = tensor_like(grad_output.layout, shape);
  run(make_plan(grad_input.layout()),
      {.saved_indices = indices.data,
       .grad_output = grad_output.data,
       .grad_input = grad_input.data()},
      executor);
  return grad_input;
}

}  // namespace

Tensor pool(const ConstView& input, const Spec& spec, const Executor& executor,
            const Masks& masks) {
  Tensor output(output_layout(spec, input.layout, masks));
  pool_into(input, spec, output, executor, masks);
  return output;
}

void pool_into(const ConstView& input, const Spec& spec, const View& output,
               const Executor& executor, const Masks& masks) {
  run(Plan::forward(spec, input.layout, output.layout, Device{}, layouts_of(masks)),
      {.input = input.data, .output = output.data}, executor, masks);
}

ValuesAndIndices pool_with_indices(const ConstView& input, const Spec& spec, DType index_type,
                                   const Executor& executor, const Masks& masks) {
  Tensor values(output_layout(spec, input.layout, masks));
  Tensor indices(Layout::like(input.layout, index_type, values.shape()));
  run(Plan::forward(spec, input.layout, values.layout(), indices.layout(), Device{},
                    layouts_of(masks)),
      {.input = input.data, .output = values.data(), .indices = indices.data()}, executor, masks);
  return {std::move(values), std::move(indices)};
}

Tensor pool_backward(const ConstView& input, const ConstView& grad_output, const Spec& spec,
                     const Executor& executor, const Masks& masks) {
  Tensor grad_input(input.layout);
  run(Plan::backward(spec, input.layout, grad_output.layout, grad_input.layout(), Device{},
                     layouts_of(masks)),
      {.input = input.data, .grad_output = grad_output.data, .grad_input = grad_input.data()},
      executor, masks);
  return grad_input;
}

Tensor pool_backward_from_indices(const ConstView& grad_output, const ConstView& indices,
                                  const Shape& input_shape, const Spec& spec,
                                  const Executor& executor) {
  return gradient_at_indices(grad_output, indices, input_shape, executor, [&](const Layout& grad) {
    return Plan::backward_from_indices(spec, indices.layout, grad_output.layout, grad);
  });
}

Tensor max_unpool(const ConstView& values, const ConstView& indices, const PerAxis& output_size,
                  const Dims& axes, const Executor& executor) {
  const Spec sizes{.output_size = output_size, .axes = axes, .allow_empty_windows = true};
  Tensor output(sizes.output_layout(values.layout));
  run(Plan::unpool(geometry::pooled_axes(sizes, values.layout.rank()), values.layout,
                   indices.layout, output.layout()),
      {.input = values.data, .output = output.data(), .saved_indices = indices.data}, executor);
  return output;
}

Tensor max_unpool_backward(const ConstView& grad_output, const ConstView& indices, const Dims& axes,
                           const Executor& executor) {
  const Shape& shape = indices.layout.shape();
  return gradient_at_indices(grad_output, indices, shape, executor, [&](const Layout& grad) {
    return Plan::unpool_backward(axes, indices.layout, grad_output.layout, grad);
  });
}

Tensor segment_pool(const ConstView& input, const Spec& spec, const Segments& segments,
                    const Executor& executor, const Masks& masks) {
  const SegmentLayouts bounds = bound_layouts(segments);
  Tensor output(segment_output_layout(spec, input.layout, bounds));
  run(Plan::segments(spec, input.layout, bounds, output.layout(), {}, {}, layouts_of(masks)),
      with_segments({.input = input.data, .output = output.data()}, segments), executor, masks);
  return output;
}

Tensor segment_pool_backward(const ConstView& input, const ConstView& grad_output, const Spec& spec,
                             const Segments& segments, const Executor& executor,
                             const Masks& masks) {
  Tensor grad_input(input.layout);
  const Buffers buffers{
      .input = input.data, .grad_output = grad_output.data, .grad_input = grad_input.data()};
  run(Plan::segments_backward(spec, input.layout, bound_layouts(segments), grad_output.layout,
                              grad_input.layout(), {}, layouts_of(masks)),
      with_segments(buffers, segments), executor, masks);
  return grad_input;
}

Tensor roi_pool(const ConstView& input, const RoiSpec& spec, const ConstView& boxes,
                const Executor& executor) {
  Tensor output(spec.output_layout(input.layout, boxes.layout));
  run(Plan::rois(spec, input.layout, boxes.layout, output.layout()),
      {.input = input.data, .output = output.data(), .boxes = boxes.data}, executor);
  return output;
}

Tensor roi_pool_backward(const ConstView& input, const ConstView& grad_output, const RoiSpec& spec,
                         const ConstView& boxes, const Executor& executor) {
  Tensor grad_input(input.layout);
  run(Plan::rois_backward(spec, input.layout, boxes.layout, grad_output.layout,
                          grad_input.layout()),
      {.input = input.data,
       .grad_output = grad_output.data,
       .grad_input = grad_input.data(),
       .boxes = boxes.data},
      executor);
  return grad_input;
}

}  // namespace ndpool
