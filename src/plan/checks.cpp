#include "plan/checks.hpp"

#include "core/arithmetic.hpp"
#include "core/dtype.hpp"
#include "ops/op_table.hpp"

namespace ndpool {

void check_device(Device device) {
  if (device.kind != Device::Kind::cpu && device.kind != Device::Kind::cuda) {
    fail("device kind is ", static_cast<int>(device.kind), "; use cpu or cuda");
  }
  if (device.kind == Device::Kind::cuda && device.index < 0) {
    fail("device index is ", device.index, "; it must be at least 0");
  }
}

void check_array(std::string_view name, const Layout& array, DType dtype, const Shape& shape) {
  if (array.dtype() != dtype) {
    fail(name, " has type ", name_of(array.dtype()), "; it must be ", name_of(dtype));
  }
  if (array.shape() != shape) fail(name, " has shape ", array.shape(), "; it must be ", shape);
}

void check_differentiable(std::string_view name, const Layout& array) {
  if (!is_float(array.dtype())) {
    fail<TypeError>(name, " has type ", name_of(array.dtype()),
                    ", which has no gradient; convert it to a float type");
  }
}

void check_has_gradient(const Spec& spec) {
  if (spec.quantization) {
    fail("quantization is given, and a quantised pooling has no gradient; train in a float type");
  }
  if (info_of(spec.op).gradient_needs == GradientNeeds::refused) {
    fail("op is ", name_of(spec.op), ", which has no gradient; train with another op");
  }
}

void check_has_indices(const Spec& spec) {
  if (!info_of(spec.op).has_indices) {
    fail("op is ", name_of(spec.op), ", which has no indices; only max and min have them");
  }
}

void check_counts_within_planes(const Spec& spec) {
  if (spec.index_base != IndexBase::plane) {
    fail("index_base is not plane, so these indices give no gradient; take it from the input");
  }
}

void check_indices(const Layout& indices, const Shape& shape) {
  if (indices.dtype() != DType::int64 && indices.dtype() != DType::int32) {
    fail<TypeError>("indices has type ", name_of(indices.dtype()), "; it must be int64 or int32");
  }
  check_array("indices", indices, indices.dtype(), shape);
}

void check_indices_fit(const Layout& indices, const geometry::Geometry& geometry) {
  int64_t cells = 1;
  for (int axis = 0; axis < geometry.rank; ++axis) {
    if (geometry.pooled[axis]) cells *= geometry.windows[axis].inputs();
  }
  if (indices.dtype() == DType::int32 && cells - 1 > INT32_MAX) {
    fail("indices has type int32, but the pooled axes hold ", cells, " cells; use int64");
  }
}

geometry::Geometry unpool_geometry(const Dims& axes, const Layout& values, std::string_view name,
                                   const Layout& unpooled) {
  geometry::Geometry geometry;
  geometry.rank = values.rank();
  for (const int64_t axis :
       geometry::pooled_axes({.output_size = 1, .axes = axes}, values.rank())) {
    geometry.pooled[axis] = true;
  }
  Shape expected = values.shape();
  for (int axis = 0; axis < values.rank(); ++axis) {
    if (geometry.pooled[axis] && axis < unpooled.rank()) expected[axis] = unpooled.shape()[axis];
    geometry.windows[axis] = geometry::Windows::sliding(expected[axis], values.shape()[axis], {});
  }
  check_array(name, unpooled, values.dtype(), expected);
  return geometry;
}

}  // namespace ndpool
