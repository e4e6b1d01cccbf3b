// What a plan hands to the CPU, and what it gets back.
#pragma once

#include <memory>
#include <string>

#include "core/dtype.hpp"
#include "cpu/axes.hpp"
#include "cpu/lowering.hpp"
#include "cpu/machine.hpp"
#include "cpu/workers.hpp"
#include "ndpool/plan.hpp"

namespace ndpool::cpu {

/// One of a problem's arrays, without its address.
struct Operand {
  DType dtype = DType::float32;
  Extents size{};
  Extents stride{};
  bool is_cold = false;

  [[nodiscard]] Block at(const void* data) const {
    return {static_cast<std::byte*>(const_cast<void*>(data)), {{}, size}, stride, is_cold};
  }
  /// Whether both have the same strides, counted in elements.
  [[nodiscard]] bool has_strides_of(const Operand& other) const {
    for (int axis = 0; axis < kAxes; ++axis) {
      if (stride[axis] * bytes_of(other.dtype) != other.stride[axis] * bytes_of(dtype))
        return false;
    }
    return true;
  }
  [[nodiscard]] int64_t bytes() const { return volume(size) * bytes_of(dtype); }
};

/// Operands are named as in `Buffers`; those that a job does not use are empty.
struct Problem {
  const Machine* machine = nullptr;
  Spec spec;
  Axes axes;
  Operand input;
  Operand output;
  Operand indices;      ///< Written, or saved.
  Operand tap_numbers;  ///< Likewise.
  Operand grad_output;
  Operand grad_input;
  MaskTypes masks;
  Operand where;
  Operand weights;

  [[nodiscard]] const Kernels& kernels() const { return *machine->kernels; }
  [[nodiscard]] Operation operation(DType input_type) const {
    return {kernels(), axes, spec, input_type, masks};
  }
  [[nodiscard]] InputBlocks inputs(const Buffers& buffers) const {
    return {input.at(buffers.input), where.at(masks.has_where ? buffers.where : nullptr),
            weights.at(masks.weights ? buffers.weights : nullptr)};
  }
  [[nodiscard]] int64_t bytes() const {
    return input.bytes() + output.bytes() + indices.bytes() + tap_numbers.bytes() +
           grad_output.bytes() + grad_input.bytes();
  }
};

class Job {
 public:
  virtual ~Job() = default;
  virtual void run(const Buffers& buffers, const Workers& workers) const = 0;
  /// For one thread.
  [[nodiscard]] int64_t workspace_bytes() const { return workspace_bytes_; }
  /// For all threads together.
  [[nodiscard]] int64_t shared_bytes() const { return shared_.bytes(); }
  [[nodiscard]] virtual std::string describe() const = 0;
  [[nodiscard]] const Tiling& tiling() const { return tiling_; }

 protected:
  explicit Job(const Problem& problem) : problem_(problem) {}

  Problem problem_;
  Tiling tiling_;
  int64_t workspace_bytes_ = 0;
  WorkspaceLayout shared_;
};

using JobPtr = std::unique_ptr<const Job>;

// The array that a job writes is not empty. Blend's factor is neither 0 nor 1.

JobPtr make_forward(const Problem& problem, bool with_indices);
/// Null if the problem cannot be split, or is too small to gain.
JobPtr make_split_forward(const Problem& problem, const Program& program);
JobPtr make_backward(const Problem& problem);
JobPtr make_quantile_backward(const Problem& problem, std::shared_ptr<const Selection> selection);
JobPtr make_backward_from_indices(const Problem& problem);
// For these three, a window has at most `kNoTap` taps.
JobPtr make_forward_with_tap_numbers(const Problem& problem);
JobPtr make_backward_from_tap_numbers(const Problem& problem);
JobPtr make_indices_from_tap_numbers(const Problem& problem);
/// For these two, the windows only give sizes: their inputs are the unpooled array's.
JobPtr make_unpool(const Problem& problem);
JobPtr make_unpool_backward(const Problem& problem);

}  // namespace ndpool::cpu
