#include "destination.hpp"

#include "arguments.hpp"
#include "core/fail.hpp"
#include "cuda.hpp"
#include "plans.hpp"

namespace ndpool::python {

Layout result_layout(const std::optional<Layout>& given, const Layout& dense) {
  if (!given) return dense;
  if (given->shape() != dense.shape() || given->dtype() != dense.dtype()) {
    fail("out is ", name_of(given->dtype()), ' ', given->shape(), " but the result is ",
         name_of(dense.dtype()), ' ', dense.shape(), "; pass an array of that type and shape");
  }
  return *given;
}

Array input_of_gradient(nb::handle x, const Array& grad_output, bool reads_values, bool may_differ,
                        const Destination& gradient) {
  if (!PyTuple_Check(x.ptr())) return borrow_on_any_device("x", x, Access::read);
  if (reads_values) {
    fail<TypeError>(
        "x is ", shown(x), ", but this gradient depends on the input's values; ",
        "pass the input itself, or to pool_backward the saved indices of a max or a min");
  }
  const Layout& model = grad_output.view.layout;
  const DType dtype = (may_differ ? gradient.given_layout().value_or(model) : model).dtype();
  return {.object = grad_output.object,
          .view = {nullptr, Layout::like(model, dtype, to_shape("x", x))},
          .device = grad_output.device,
          .name = grad_output.name};
}

void run_on(Operands operands, std::initializer_list<const Destination*> destinations,
            const Plan& plan, const Buffers& buffers, int threads) {
  const auto note_written = [&] {
    for (const Destination* destination : destinations) destination->note_written();
  };
  try {
    if ((*operands.begin())->device != Device{}) {
      cuda::run(plan, buffers, operands);
    } else {
      run(plan, buffers, threads);
    }
  } catch (const nb::python_error&) {
    note_written();  // Unlike a refusal, an interrupt leaves the destinations partly written.
    throw;
  }
  note_written();
}

}  // namespace ndpool::python
