// Turns an op and its types into programs. Here types become function pointers, and nothing after
// this step knows which op it runs.
#pragma once

#include "cpu/program.hpp"

namespace ndpool::cpu {

/// A float32 sum that is rounded at most this often is within the promised 1e-5.
inline constexpr int kMaxRoundings = 128;

/// float64 for float64, and float32 for the other floats.
DType wide_type(DType dtype);

/// What is to be lowered. The spec is simplified, and its divisor is resolved.
struct Operation {
  const Kernels& kernels;
  const Axes& axes;  ///< The forward windows.
  const Spec& spec;
  DType input;
};

Program lower_forward(const Operation& operation);

/// Max or min with indices. Fused kernels need values and indices that have the same strides,
/// counted in elements.
Program lower_argmax(const Operation& operation, DType index_type, bool has_same_strides);

/// Either of the two, for streams and regions, whose arrays have other strides in every call.
inline Program lower_for_boxes(const Operation& operation, std::optional<DType> index_type) {
  return index_type ? lower_argmax(operation, *index_type, /*has_same_strides=*/false)
                    : lower_forward(operation);
}

/// A gradient has up to two steps. The first finds something for each window from the input, and
/// the second sums over the transposed windows, that is, over the windows that hold each cell.
struct Gradient {
  /// Its second input is the gradient of the result.
  std::optional<Program> per_window{};
  /// It reads what the first step wrote, or else the gradient of the result. Its second input is
  /// the input of the pooling.
  std::optional<Program> per_cell{};
  /// Set if the first step finds indices, to which the gradient is then scattered.
  std::optional<DType> index_type{};
  /// If there is both a scatter and a second step, this joins their results, in the wide type.
  Map mix{};
};

Gradient lower_backward(const Operation& operation);

}  // namespace ndpool::cpu
