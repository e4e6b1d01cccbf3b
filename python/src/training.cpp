#include "training.hpp"

#include "arguments.hpp"
#include "array.hpp"
#include "attributes.hpp"
#include "core/fail.hpp"
#include "geometry/resolve.hpp"
#include "masks.hpp"
#include "ops/masks.hpp"
#include "ops/op_table.hpp"
#include "ops/valid_cells.hpp"
#include "plan/checks.hpp"
#include "plan/tap_number_plans.hpp"
#include "plans.hpp"
#include "porting/source.hpp"

namespace ndpool::python {
namespace {

using namespace nb::literals;

// What a compiler asks before there is an array.

DType element_type_of(std::string_view name, nb::handle dtype) {
  const std::optional<DType> type = to_dtype("dtype", dtype);
  if (!type) refuse_dtype(name, dtype);
  return *type;
}

PythonSpec spec_with_masks(const PythonSpec& self, nb::handle where_type, nb::handle weights_type) {
  MaskLayouts masks;
  if (!where_type.is_none()) masks.where = Layout(element_type_of("where", where_type), {});
  if (!weights_type.is_none()) masks.weights = Layout(element_type_of("weights", weights_type), {});
  return {with_masks(self.spec, types_of(masks)), self.index_type};
}

/// The same pooling of each sample along a new first axis, where a sample has `rank` axes. `None`
/// if no spec can say that.
nb::object with_batch_axis(const PythonSpec& self, int rank) {
  const Dims axes = geometry::pooled_axes(self.spec, rank);
  if (rank >= kMaxRank || (self.index_type && self.spec.index_base != IndexBase::plane))
    return nb::none();
  PythonSpec batched = self;
  batched.spec.axes = {};
  for (const std::int64_t axis : axes) batched.spec.axes.push_back(axis + 1);
  batched.spec.min_rank = Spec{}.min_rank;
  batched.spec.max_rank = Spec{}.max_rank;
  return nb::cast(batched);
}

nb::object name_of_result_type(const PythonSpec& self, nb::handle dtype) {
  return to_python(name_of(result_type(self.spec, element_type_of("x", dtype))));
}

const char* gradient_needs(const PythonSpec& self) {
  check_has_gradient(self.spec);
  if (info_of(self.spec.op).has_indices) return "argmax";
  return gradient_reads_input(self.spec) ? "input" : "nothing";
}

nb::object most_taps_in(const PythonSpec& self, nb::handle shape) {
  std::vector<TDim> input;
  for (const nb::handle entry : shape) input.push_back(to_size(entry));
  return from_attribute(porting::to_attribute(most_taps(self.spec, input)));
}

/// `torch.compile` can read a C-level attribute, and guard on it, but cannot trace a property.
void add_text_attribute(nb::class_<PythonSpec>& type) {
  static PyGetSetDef text{"_text", [](PyObject* self, void*) { return PyObject_Repr(self); },
                          nullptr, nullptr, nullptr};
  type.attr(text.name) =
      nb::steal(PyDescr_NewGetSet(reinterpret_cast<PyTypeObject*>(type.ptr()), &text));
}

// Tap numbers. The caller allocates every result.

/// Reads the input.
Problem::Prepared prepare_numbering(const Problem& problem) {
  const Layout& result = problem.result.value();
  return {TapNumberPlans::forward(problem.spec, problem.first, result, problem.indices.value(),
                                  problem.masks()),
          result};
}

/// Reads tap numbers and the output's gradient.
Problem::Prepared prepare_numbered_backward(const Problem& problem) {
  const Layout& result = problem.result.value();
  return {TapNumberPlans::backward(problem.spec, problem.first, problem.second.value(), result),
          result};
}

/// Reads tap numbers. The second layout has the shape of the pooling's input.
Problem::Prepared prepare_numbered_indices(const Problem& problem) {
  const Layout& result = problem.result.value();
  return {
      TapNumberPlans::indices(problem.spec, problem.second.value().shape(), problem.first, result),
      result};
}

void pool_with_tap_numbers(nb::handle x, const PythonSpec& spec, nb::handle out,
                           nb::handle tap_numbers, int threads, nb::handle where,
                           nb::handle weights) {
  const Array input = borrow_array("x", x, Access::read_untracked);
  const Array values = borrow_array("out", out, Access::write);
  const Array numbers = borrow_array("tap_numbers", tap_numbers, Access::write);
  const MaskArrays masks(where, weights);
  const auto ready = prepared({.prepare = prepare_numbering,
                               .spec = spec.spec,
                               .first = input.view.layout,
                               .mask_layouts = layouts_for_problem(masks),
                               .result = values.view.layout,
                               .indices = numbers.view.layout});
  run(ready->plan,
      {.input = input.view.data,
       .output = values.view.data,
       .indices = numbers.view.data,
       .where = masks.where_data(),
       .weights = masks.weights_data()},
      threads);
}

void pool_backward_from_tap_numbers(nb::handle grad_output, const PythonSpec& spec,
                                    nb::handle tap_numbers, nb::handle out, int threads) {
  const Array gradient = borrow_array("grad_output", grad_output, Access::read);
  const Array numbers = borrow_array("tap_numbers", tap_numbers, Access::read);
  const Array result = borrow_array("out", out, Access::write);
  const auto ready = prepared({.prepare = prepare_numbered_backward,
                               .spec = spec.spec,
                               .first = numbers.view.layout,
                               .second = gradient.view.layout,
                               .result = result.view.layout});
  run(ready->plan,
      {.saved_indices = numbers.view.data,
       .grad_output = gradient.view.data,
       .grad_input = result.view.data},
      threads);
}

void indices_from_tap_numbers(nb::handle shape, const PythonSpec& spec, nb::handle tap_numbers,
                              nb::handle out, int threads) {
  const Array numbers = borrow_array("tap_numbers", tap_numbers, Access::read);
  const Array result = borrow_array("out", out, Access::write);
  const auto ready = prepared({.prepare = prepare_numbered_indices,
                               .spec = spec.spec,
                               .first = numbers.view.layout,
                               .second = Layout(DType::uint8, to_shape("shape", shape)),
                               .result = result.view.layout});
  run(ready->plan, {.indices = result.view.data, .saved_indices = numbers.view.data}, threads);
}

/// A forward plan on the CPU that is given its arrays by address. Borrowing two tensors takes
/// longer than PyTorch's whole pooling of a small one.
class ForwardPlan {
 public:
  /// Strides count elements. `saved_type` is None, the type of indices, or uint8 for tap numbers;
  /// they have the strides of the result.
  ForwardPlan(const PythonSpec& self, nb::handle dtype, nb::handle shape, nb::handle strides,
              nb::handle result_strides, nb::handle saved_type)
      : plan_(make(
            self.spec,
            {element_type_of("x", dtype), to_shape("shape", shape), to_shape("strides", strides)},
            to_shape("result_strides", result_strides), saved_type)) {}

  // NOLINTBEGIN(*-int-to-ptr)
  void operator()(std::uintptr_t x, std::uintptr_t out, std::uintptr_t saved, int threads) const {
    run(plan_,
        {.input = reinterpret_cast<const void*>(x),
         .output = reinterpret_cast<void*>(out),
         .indices = reinterpret_cast<void*>(saved)},
        threads);
  }
  // NOLINTEND(*-int-to-ptr)

 private:
  static Plan make(const Spec& spec, const Layout& input, const Dims& strides,
                   nb::handle saved_type) {
    const Shape shape = spec.output_shape(input.shape());
    const Layout output(result_type(spec, input.dtype()), shape, strides);
    if (saved_type.is_none()) return Plan::forward(spec, input, output);
    const Layout saved(element_type_of("saved", saved_type), shape, strides);
    return saved.dtype() == DType::uint8 ? TapNumberPlans::forward(spec, input, output, saved)
                                         : Plan::forward(spec, input, output, saved);
  }

  Plan plan_;
};

}  // namespace

void bind_training(nb::module_& module, nb::class_<PythonSpec>& spec_type) {
  add_text_attribute(spec_type);
  module.def("with_masks", spec_with_masks, "spec"_a, "where_type"_a.none(),
             "weights_type"_a.none());
  module.def("with_batch_axis", with_batch_axis, "spec"_a, "rank"_a);
  module.def("result_type", name_of_result_type, "spec"_a, "dtype"_a);
  module.def("gradient_needs", gradient_needs, "spec"_a);
  module.def("most_taps", most_taps_in, "spec"_a, "shape"_a);
  module.attr("most_numbered_taps") = kMostNumberedTaps;
  module.def("pool_with_tap_numbers", pool_with_tap_numbers, "x"_a, "spec"_a, "out"_a,
             "tap_numbers"_a, "threads"_a = 0, "where"_a = nb::none(), "weights"_a = nb::none());
  module.def("pool_backward_from_tap_numbers", pool_backward_from_tap_numbers, "grad_output"_a,
             "spec"_a, "tap_numbers"_a, "out"_a, "threads"_a = 0);
  module.def("indices_from_tap_numbers", indices_from_tap_numbers, "shape"_a, "spec"_a,
             "tap_numbers"_a, "out"_a, "threads"_a = 0);
  nb::class_<ForwardPlan>(module, "ForwardPlan")
      .def(
          nb::init<const PythonSpec&, nb::handle, nb::handle, nb::handle, nb::handle, nb::handle>(),
          "spec"_a, "dtype"_a, "shape"_a, "strides"_a, "result_strides"_a, "saved_type"_a.none())
      .def("__call__", &ForwardPlan::operator());
}

}  // namespace ndpool::python
