// The arrays that a call writes, and the run that fills them.
#pragma once

#include "array.hpp"
#include "ndpool/plan.hpp"

namespace ndpool::python {

/// An array that a run writes: the caller's, or else a new one.
class Destination {
 public:
  Destination(std::string_view name, nb::handle given) : is_given_(!given.is_none()) {
    if (is_given_) array_ = borrow_on_any_device(name, given, Access::write);
  }

  [[nodiscard]] std::optional<Layout> given_layout() const {
    return array_.object.is_valid() ? std::optional(array_.view.layout) : std::nullopt;
  }

  void* data(const Array& model, const Layout& layout) {
    if (!array_.object.is_valid()) array_ = make_array_like(model, layout);
    return array_.view.data;
  }

  [[nodiscard]] const Array& array() const { return array_; }
  [[nodiscard]] nb::object result() const { return finish(array_); }

  void note_written() const {
    if (is_given_) torch::increment_version(array_.object);
  }

 private:
  bool is_given_;
  Array array_;
};

/// The argument `out` of a forward pass, which may be a pair if there can be indices.
struct Results {
  Results(nb::handle out, bool may_have_indices)
      : values("out", is_pair(out, may_have_indices) ? nb::object(out[0]) : out),
        indices("out[1]", is_pair(out, may_have_indices) ? nb::object(out[1]) : nb::none()) {}

  Destination values;
  Destination indices;

 private:
  static bool is_pair(nb::handle out, bool may_be) {
    return may_be && PyTuple_Check(out.ptr()) && nb::len(out) == 2;
  }
};

/// The caller's layout if there is one, which must have the type and the shape of `dense`.
Layout result_layout(const std::optional<Layout>& given, const Layout& dense);

/// `x` may be a shape unless the gradient `reads_values`. The input then has the type of
/// `grad_output`, or with `may_differ` that of the caller's destination.
Array input_of_gradient(nb::handle x, const Array& grad_output, bool reads_values, bool may_differ,
                        const Destination& gradient);

void run_on(Operands operands, std::initializer_list<const Destination*> destinations,
            const Plan& plan, const Buffers& buffers, int threads);

}  // namespace ndpool::python
