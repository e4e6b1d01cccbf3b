#include "operations.hpp"

#include "arguments.hpp"
#include "array.hpp"
#include "core/fail.hpp"
#include "destination.hpp"
#include "geometry/resolve.hpp"
#include "masks.hpp"
#include "ops/masks.hpp"
#include "ops/valid_cells.hpp"
#include "plans.hpp"
#include "training.hpp"

namespace ndpool::python {
namespace {

using namespace nb::literals;
using Prepared = Problem::Prepared;

/// Reads the input.
Prepared prepare_forward(const Problem& problem) {
  const MaskLayouts masks = problem.masks();
  // A mask allows windows that hold no cell.
  const Layout dense = with_masks(problem.spec, types_of(masks)).output_layout(problem.first);
  const Layout result = result_layout(problem.result, dense);
  if (!problem.index_type)
    return {Plan::forward(problem.spec, problem.first, result, problem.device, masks), result};
  const Layout indices =
      problem.indices.value_or(Layout::like(problem.first, *problem.index_type, dense.shape()));
  return {Plan::forward(problem.spec, problem.first, result, indices, problem.device, masks),
          result, indices};
}

/// Reads the input, the output's gradient and perhaps saved indices.
Prepared prepare_backward(const Problem& problem) {
  const Layout& input = problem.first;
  const Layout& grad_output = problem.second.value();
  const Layout result =
      result_layout(problem.result, Layout::like(input, input.dtype(), input.shape()));
  const MaskLayouts masks = problem.masks();
  if (!problem.third)
    return {Plan::backward(problem.spec, input, grad_output, result, problem.device, masks),
            result};
  // Saved indices already pass over the cells that the masks skip.
  const Spec spec = with_masks(problem.spec, check_masks(problem.spec, masks, input.shape()));
  return {Plan::backward_from_indices(spec, *problem.third, grad_output, result, problem.device),
          result};
}

/// Reads values and indices. The spec is the adaptive pooling that has the result's shape.
Prepared prepare_unpool(const Problem& problem) {
  const Layout& values = problem.first;
  const Layout result = result_layout(problem.result, problem.spec.output_layout(values));
  const Dims axes = geometry::pooled_axes(problem.spec, values.rank());
  return {Plan::unpool(axes, values, problem.second.value(), result, problem.device), result};
}

/// Reads the output's gradient and indices. The spec only chooses the axes.
Prepared prepare_unpool_backward(const Problem& problem) {
  const Layout& grad_output = problem.first;
  const Layout& indices = problem.second.value();
  const Layout result =
      result_layout(problem.result, Layout::like(indices, grad_output.dtype(), indices.shape()));
  const Dims axes = geometry::pooled_axes(problem.spec, grad_output.rank());
  return {Plan::unpool_backward(axes, indices, grad_output, result, problem.device), result};
}

nb::object pool(nb::handle x, nb::handle spec_object, nb::handle out, int threads, nb::handle where,
                nb::handle weights) {
  const auto& [spec, index_type] = to_spec(spec_object);
  const Array input = borrow_on_any_device("x", x, Access::read_untracked);
  Results results(out, index_type.has_value());
  auto& [values, indices] = results;
  const MaskArrays masks(where, weights, borrow_on_any_device);
  const Operands operands{&input, &values.array(), &indices.array(), masks.where(),
                          masks.weights()};
  const auto ready = prepared({.prepare = prepare_forward,
                               .spec = spec,
                               .first = input.view.layout,
                               .mask_layouts = layouts_for_problem(masks),
                               .result = values.given_layout(),
                               .indices = indices.given_layout(),
                               .index_type = index_type,
                               .device = device_of(operands)});
  run_on(operands, {&values, &indices}, ready->plan,
         {.input = input.view.data,
          .output = values.data(input, ready->result),
          .indices = ready->indices ? indices.data(input, *ready->indices) : nullptr,
          .where = masks.where_data(),
          .weights = masks.weights_data()},
         threads);
  return index_type ? nb::make_tuple(values.result(), indices.result()) : values.result();
}

nb::object pool_backward(nb::handle x, nb::handle grad_output, nb::handle spec_object,
                         nb::handle indices, nb::handle out, int threads, nb::handle where,
                         nb::handle weights) {
  const Spec& spec = to_spec(spec_object).spec;
  const bool has_indices = !indices.is_none();
  const Array gradient = borrow_on_any_device("grad_output", grad_output, Access::read);
  const Array saved =
      has_indices ? borrow_on_any_device("indices", indices, Access::read) : Array{};
  Destination result("out", out);
  const MaskArrays masks(where, weights, borrow_on_any_device);
  const bool reads_input =
      !has_indices && gradient_reads_input(with_masks(spec, types_of(masks.layouts())));
  const Array input = input_of_gradient(x, gradient, reads_input, spec.dtype.has_value(), result);
  const Operands operands{&input,          &gradient,     &saved,
                          &result.array(), masks.where(), masks.weights()};
  const auto ready =
      prepared({.prepare = prepare_backward,
                .spec = spec,
                .first = input.view.layout,
                .second = gradient.view.layout,
                .third = has_indices ? std::optional(saved.view.layout) : std::nullopt,
                .mask_layouts = layouts_for_problem(masks),
                .result = result.given_layout(),
                .device = device_of(operands)});
  run_on(operands, {&result}, ready->plan,
         {.input = input.view.data,
          .saved_indices = saved.view.data,
          .grad_output = gradient.view.data,
          .grad_input = result.data(input, ready->result),
          .where = masks.where_data(),
          .weights = masks.weights_data()},
         threads);
  return result.result();
}

/// Unpooling and its gradient each read one array through indices and write another.
nb::object run_indexed(Prepared (*prepare)(const Problem&), const Array& source, nb::handle indices,
                       const PerAxis& output_size, nb::handle axes, nb::handle out, int threads) {
  const Array saved = borrow_on_any_device("indices", indices, Access::read);
  Destination result("out", out);
  const Operands operands{&source, &saved, &result.array()};
  const auto ready = prepared({.prepare = prepare,
                               .spec = {.output_size = output_size,
                                        .axes = to_per_axis("axes", axes).values(),
                                        .allow_empty_windows = true},
                               .first = source.view.layout,
                               .second = saved.view.layout,
                               .result = result.given_layout(),
                               .device = device_of(operands)});
  const void* read = source.view.data;
  void* written = result.data(source, ready->result);
  Buffers buffers = prepare == prepare_unpool ? Buffers{.input = read, .output = written}
                                              : Buffers{.grad_output = read, .grad_input = written};
  buffers.saved_indices = saved.view.data;
  run_on(operands, {&result}, ready->plan, buffers, threads);
  return result.result();
}

nb::object max_unpool(nb::handle values, nb::handle indices, nb::handle output_size,
                      nb::handle axes, nb::handle out, int threads) {
  if (output_size.is_none()) {
    fail<TypeError>("output_size is None; give the lengths that the pooled axes had");
  }
  return run_indexed(prepare_unpool, borrow_on_any_device("values", values, Access::read_untracked),
                     indices, to_sizes("output_size", output_size), axes, out, threads);
}

nb::object max_unpool_backward(nb::handle grad_output, nb::handle indices, nb::handle axes,
                               nb::handle out) {
  return run_indexed(prepare_unpool_backward,
                     borrow_on_any_device("grad_output", grad_output, Access::read), indices, 1,
                     axes, out, 0);
}

void check_mask_arguments(nb::handle spec, nb::handle shape, nb::handle where, nb::handle weights) {
  check_masks(to_spec(spec).spec, MaskArrays(where, weights).layouts(), to_shape("shape", shape));
}

nb::object describe(const PythonSpec& self, nb::handle x) {
  const Array input = borrow_on_any_device("x", x, Access::inspect);
  const Problem problem{.prepare = prepare_forward,
                        .spec = self.spec,
                        .first = input.view.layout,
                        .index_type = self.index_type,
                        .device = input.device};
  return to_python(prepared(problem)->plan.describe());
}

}  // namespace

void bind_operations(nb::module_& module, nb::class_<PythonSpec>& spec_type) {
  module.def("pool", pool, "x"_a.none(), "spec"_a.none(), "out"_a.none(), "threads"_a = 0,
             "where"_a = nb::none(), "weights"_a = nb::none());
  module.def("pool_backward", pool_backward, "x"_a.none(), "grad_output"_a.none(), "spec"_a.none(),
             "indices"_a.none(), "out"_a.none(), "threads"_a = 0, "where"_a = nb::none(),
             "weights"_a = nb::none());
  module.def("max_unpool", max_unpool, "values"_a.none(), "indices"_a.none(),
             "output_size"_a.none(), "axes"_a.none(), "out"_a.none(), "threads"_a = 0);
  module.def("max_unpool_backward", max_unpool_backward, "grad_output"_a.none(), "indices"_a.none(),
             "axes"_a.none(), "out"_a.none());
  module.def("check_masks", check_mask_arguments, "spec"_a.none(), "shape"_a, "where"_a.none(),
             "weights"_a.none());
  bind_training(module, spec_type);
  spec_type.def("describe", describe, "x"_a,
                "One line that names the kernels and the instruction set that `pool` uses for `x`."
                "\n\nIt is for people, and its form may change.");
}

}  // namespace ndpool::python
