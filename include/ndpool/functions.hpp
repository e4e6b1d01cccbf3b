// One-call functions. Each makes a plan, allocates its workspace and runs it. Those that return
// arrays allocate them too, in the memory order of their first argument.
#pragma once

#include "ndpool/array.hpp"
#include "ndpool/bounds.hpp"
#include "ndpool/export.h"
#include "ndpool/masks.hpp"
#include "ndpool/runtime.hpp"
#include "ndpool/spec.hpp"

namespace ndpool {

struct ValuesAndIndices {
  Tensor values;
  Tensor indices;
};

NDPOOL_API Tensor pool(const ConstView& input, const Spec& spec, const Executor& executor = {},
                       const Masks& masks = {});
NDPOOL_API void pool_into(const ConstView& input, const Spec& spec, const View& output,
                          const Executor& executor = {}, const Masks& masks = {});

/// Max or min, with each result's row-major offset within the unpadded pooled axes.
NDPOOL_API ValuesAndIndices pool_with_indices(const ConstView& input, const Spec& spec,
                                              DType index_type = DType::int64,
                                              const Executor& executor = {},
                                              const Masks& masks = {});

/// The gradient with respect to `input`.
NDPOOL_API Tensor pool_backward(const ConstView& input, const ConstView& grad_output,
                                const Spec& spec, const Executor& executor = {},
                                const Masks& masks = {});

/// The gradient of max or min with respect to an input of `input_shape`.
NDPOOL_API Tensor pool_backward_from_indices(const ConstView& grad_output, const ConstView& indices,
                                             const Shape& input_shape, const Spec& spec,
                                             const Executor& executor = {});

/// Zeros, with each value at its index. `output_size` and `axes` choose the axes as a `Spec`'s do.
/// Among duplicate indices the last in row-major order is written; an index of -1 writes nothing.
NDPOOL_API Tensor max_unpool(const ConstView& values, const ConstView& indices,
                             const PerAxis& output_size, const Dims& axes = {},
                             const Executor& executor = {});

/// The gradient of `max_unpool` with respect to its values. If unset, `axes` is every axis after
/// the first two.
NDPOOL_API Tensor max_unpool_backward(const ConstView& grad_output, const ConstView& indices,
                                      const Dims& axes = {}, const Executor& executor = {});

/// Pools each segment as `spec` pools a whole axis: see `segment_output_layout`.
NDPOOL_API Tensor segment_pool(const ConstView& input, const Spec& spec, const Segments& segments,
                               const Executor& executor = {}, const Masks& masks = {});
NDPOOL_API Tensor segment_pool_backward(const ConstView& input, const ConstView& grad_output,
                                        const Spec& spec, const Segments& segments,
                                        const Executor& executor = {}, const Masks& masks = {});

/// RoIPool or RoIAlign, as `spec` says.
NDPOOL_API Tensor roi_pool(const ConstView& input, const RoiSpec& spec, const ConstView& boxes,
                           const Executor& executor = {});
NDPOOL_API Tensor roi_pool_backward(const ConstView& input, const ConstView& grad_output,
                                    const RoiSpec& spec, const ConstView& boxes,
                                    const Executor& executor = {});

}  // namespace ndpool
