// Turns an op and its types into programs. Here types become function pointers, and nothing after
// this step knows which op it runs.
#pragma once

#include "cpu/program.hpp"
#include "ndpool/masks.hpp"

namespace ndpool::cpu {

/// A float32 sum that is rounded at most this often is within the promised 1e-5.
inline constexpr int kMaxRoundings = 128;

/// float64 for float64, and float32 for the other floats.
DType wide_type(DType dtype);

/// Throws `std::logic_error` if this instruction set lacks the map.
MapFn find_map(const Kernels& kernels, MapKind kind, DType type);

/// What is to be lowered. The spec is simplified and `with_masks`, and its divisor is resolved.
struct Operation {
  const Kernels& kernels;
  const Axes& axes;  ///< The forward windows.
  const Spec& spec;
  DType input;
  MaskTypes masks{};
  /// Set by the lowering itself, which takes area pooling for an average with other sums.
  bool weighs_areas = false;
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

/// The steps of a gradient, of which an op has some. Either a scatter or a sum over the transposed
/// windows gives each cell its gradient, and a blend has both.
struct Gradient {
  /// Finds the indices, of type `index_type`, to which the result's gradient is scattered.
  std::optional<Program> argmax{};
  DType index_type = DType::int64;
  /// Finds a weight for each window from the input. Its second input is the result's gradient.
  std::optional<Program> per_window{};
  /// Sums those weights, or else the result's gradient, over the windows that hold each cell. Its
  /// second input is the input of the pooling.
  std::optional<Program> per_cell{};
  /// Joins the results of the scatter and the sum, which are in the wide type.
  Map mix{};
  /// Set if padding holds cells. `per_cell` then gives float64 for each position of the padded
  /// input, and this stores the total of each cell and its copies.
  std::optional<Map> store_total{};
  /// A quantile has this alone, and scatters to the cells that it selects.
  std::shared_ptr<const Selection> selection{};
};

Gradient lower_backward(const Operation& operation);

}  // namespace ndpool::cpu
