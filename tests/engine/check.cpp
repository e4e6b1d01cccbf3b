#include "engine/check.hpp"

#include <stdexcept>

#include "engine/crash_report.hpp"
#include "engine/guarded_run.hpp"
#include "engine/mask_arrays.hpp"
#include "oracle/oracle.hpp"

namespace ndpool::test {
namespace {

using oracle::Expected;
using oracle::Values;

/// The arrays of one problem, and what the oracle expects in those that are written.
class Trial : public GuardedRun {
 public:
  Trial(const Problem& problem, const Values* chosen_input, const Target* target)
      : GuardedRun(problem.seed, target),
        problem_(problem),
        axes_(oracle::pooled_axes(problem.spec, problem.full.rank())),
        chosen_input_(chosen_input),
        masks_(problem) {
    buffers_ = masks_.added_to({});
    switch (problem.pass) {
      case Pass::forward:
      case Pass::indices: prepare_forward(); break;
      case Pass::backward: prepare_backward(); break;
      case Pass::backward_from_indices: prepare_backward_from_indices(); break;
      case Pass::unpool: prepare_unpool(); break;
      case Pass::unpool_backward: prepare_unpool_backward(); break;
    }
  }

 private:
  Values add_data(const void*& buffer, const Layout& layout, Data data) {
    return add_source(buffer, layout, make_values(data, layout.dtype(), layout.shape(), random_));
  }

  Values add_input(const Layout& layout) {
    if (chosen_input_ != nullptr) return add_source(buffers_.input, layout, *chosen_input_);
    if (problem_.pass == Pass::unpool) return add_data(buffers_.input, layout, problem_.data);
    return add_source(buffers_.input, layout, problem_.make_input(random_));
  }

  Values add_grad_output() {
    Data data = random_.pick({Data::uniform, Data::uniform, Data::one_sign, Data::scattered});
    // These scale a gradient in ways that leave open what becomes of an infinite one.
    const Op op = problem_.spec.op;
    const bool scales = op == Op::lp || op == Op::blend || oracle::measures_spread(op) ||
                        oracle::is_quantile(op) || problem_.masks.weights || op == Op::area;
    if (!scales && random_.one_in(6)) data = Data::special;
    return add_data(buffers_.grad_output, problem_.pooled, data);
  }

  /// Either those of a forward pass, or any at all.
  Values add_saved_indices() {
    const Layout& layout = problem_.indices;
    const Shape& shape = problem_.full.shape();
    if (!random_.one_in(3)) {
      const Values input = with_holes(make_values(Data::uniform, DType::float64, shape, random_),
                                      problem_.holes, problem_.spec, random_);
      return add_source(buffers_.saved_indices, layout,
                        oracle::indices(problem_.spec, input, layout.dtype()));
    }
    int64_t plane_size = 1;
    for (const int64_t axis : axes_) plane_size *= shape[static_cast<int>(axis)];
    return add_source(buffers_.saved_indices, layout,
                      make_indices(layout.dtype(), layout.shape(), plane_size, random_));
  }

  /// A device gathers gradients, and so skips an index that lies outside its own window.
  void drop_strays(Values& indices) const {
    oracle::for_each_window(
        problem_.spec, problem_.full.shape(), [&](const oracle::Window& window) {
          oracle::Real& index = indices.cells[window.output];
          const auto is_named = [&](const oracle::Tap& tap) { return tap.index == index; };
          if (std::ranges::none_of(window.taps, is_named)) index = -1;
        });
  }

  void prepare_forward() {
    const Values input = add_input(problem_.full);
    buffers_.output = add_result("output", problem_.pooled,
                                 oracle::forward(problem_.spec, input, masks_.values()));
    if (problem_.pass != Pass::indices) return;
    const Layout& layout = problem_.indices;
    buffers_.indices = add_result(
        "indices", layout,
        Expected::exactly(oracle::indices(problem_.spec, input, layout.dtype(), masks_.values())));
  }

  void prepare_backward() {
    const Spec& spec = problem_.spec;
    const Values input = add_input(problem_.full);
    const bool is_linear = spec.op == Op::avg || spec.op == Op::area || spec.op == Op::sum;
    if (is_linear && !oracle::counts_valid_cells(spec) && !problem_.has_masks() &&
        random_.one_in(2))
      buffers_.input = nullptr;
    buffers_.grad_input =
        add_result("grad_input", problem_.grad_input,
                   oracle::backward(spec, input, add_grad_output(), masks_.values()));
  }

  void prepare_backward_from_indices() {
    Values indices = add_saved_indices();
    if (target_ != nullptr) drop_strays(indices);
    buffers_.grad_input = add_result(
        "grad_input", problem_.grad_input,
        oracle::backward_from_indices(axes_, indices, add_grad_output(), problem_.full.shape()));
  }

  void prepare_unpool() {
    const Values indices = add_saved_indices();
    const Values values = add_input(problem_.pooled);
    buffers_.output = add_result(
        "output", problem_.full,
        Expected::exactly(oracle::unpool(axes_, values, indices, problem_.full.shape())));
  }

  void prepare_unpool_backward() {
    const Values indices = add_saved_indices();
    const Values grad = add_data(buffers_.grad_output, problem_.full, problem_.data);
    buffers_.grad_input =
        add_result("grad_input", problem_.pooled,
                   Expected::exactly(oracle::unpool_backward(axes_, indices, grad)));
  }

  const Problem& problem_;
  Dims axes_;
  const Values* chosen_input_;
  MaskArrays masks_;
};

std::string report(const Problem& problem, const Values* input, const std::string& label,
                   const Target* target = nullptr) {
  std::string line = label + describe(problem);
  std::string fault;
  const CrashReport crash_report(line);
  try {
    const Plan plan = problem.plan(target != nullptr ? target->device : Device{});
    line += " [" + plan.describe() + "]";
    fault = Trial(problem, input, target).run(plan);
  } catch (const Error& error) {
    fault = std::string("refused: ") + error.what();
  } catch (const std::logic_error& error) {
    fault = std::string("failed: ") + error.what();
  }
  return fault.empty() ? "" : line + "\n  " + fault;
}

}  // namespace

std::string fault_in(const Problem& problem, const std::string& label) {
  return report(problem, nullptr, label);
}

std::string fault_in(const Problem& problem, const Values& input) {
  return report(problem, &input, "");
}

std::string fault_on(const Target& target, const Problem& problem, const std::string& label,
                     const Values* input) {
  return report(problem, input, label, &target);
}

Tensor tensor_of(const Values& values) {
  Tensor tensor(values.dtype, values.shape);
  oracle::write(values, tensor);
  return tensor;
}

}  // namespace ndpool::test
