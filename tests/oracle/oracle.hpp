// Every pooling straight from its definition, one window and one tap at a time.
#pragma once

#include "ndpool/spec.hpp"
#include "oracle/valid_cells.hpp"
#include "oracle/values.hpp"
#include "oracle/windows.hpp"

namespace ndpool::oracle {

/// Whether it is var or std.
bool measures_spread(Op op);

/// Whether it is the quantile or the median.
bool is_quantile(Op op);

DType output_type(const Spec& spec, DType input);

Expected forward(const Spec& spec, const Values& array, const MaskValues& masks = {});
/// The winners of max or min.
Values indices(const Spec& spec, const Values& array, DType index_type,
               const MaskValues& masks = {});

/// Where a quantile's value is in several cells, any of them may get its gradient.
Expected backward(const Spec& spec, const Values& array, const Values& grad_output,
                  const MaskValues& masks = {});

/// `axes` are the pooled axes, none of them negative.
Expected backward_from_indices(const Dims& axes, const Values& indices, const Values& grad_output,
                               const Shape& input_shape);
Values unpool(const Dims& axes, const Values& values, const Values& indices, const Shape& shape);
Values unpool_backward(const Dims& axes, const Values& indices, const Values& grad_output);

}  // namespace ndpool::oracle
