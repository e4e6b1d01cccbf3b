#include "core/layout.hpp"

#include <cstdlib>
#include <ostream>

#include "core/arithmetic.hpp"
#include "core/dtype.hpp"

namespace ndpool {
namespace {

void check_shape(DType dtype, const Shape& shape) {
  int64_t bytes = bytes_of(dtype);
  for (const int64_t length : shape) {
    if (length < 0) fail("shape is ", shape, "; lengths must not be negative");
    bytes = checked(Int128{bytes} * std::max<int64_t>(length, 1), "the size of shape ", shape);
  }
}

Dims row_major_order(int rank) {
  Dims order;
  for (int axis = 0; axis < rank; ++axis) order.push_back(axis);
  return order;
}

Layout dense(DType dtype, const Shape& shape, const Dims& order) {
  check_shape(dtype, shape);
  Dims strides = shape;
  int64_t pitch = bytes_of(dtype);
  for (int i = order.size() - 1; i >= 0; --i) {
    const auto axis = static_cast<int>(order[i]);
    strides[axis] = pitch;
    pitch *= std::max<int64_t>(shape[axis], 1);
  }
  return Layout::from_byte_strides(dtype, shape, strides);
}

Dims to_bytes(DType dtype, const Dims& strides) {
  Dims bytes;
  for (const int64_t stride : strides) {
    bytes.push_back(checked(Int128{stride} * bytes_of(dtype), "a stride of ", strides));
  }
  return bytes;
}

}  // namespace

Dims::Dims(std::span<const int64_t> values) {
  if (values.size() > kMaxRank) {
    fail(values.size(), " axes were given, but the limit is ", kMaxRank,
         "; merge axes that are not pooled");
  }
  std::copy(values.begin(), values.end(), values_.begin());
  size_ = static_cast<int>(values.size());
}

void Dims::push_back(int64_t value) {
  if (size_ == kMaxRank) {
    fail("more than ", kMaxRank, " axes were given; merge axes that are not pooled");
  }
  values_[size_++] = value;
}

std::ostream& operator<<(std::ostream& out, const Dims& dims) {
  out << '(';
  for (int i = 0; i < dims.size(); ++i) out << (i > 0 ? ", " : "") << dims[i];
  return out << ')';
}

Dims memory_order(const Layout& layout) {
  const auto pitch = [&](int64_t axis) {
    const auto i = static_cast<int>(axis);
    return layout.shape()[i] > 1 ? std::abs(layout.byte_strides()[i]) : 0;
  };
  Dims order = row_major_order(layout.rank());
  for (int i = 0; i < order.size(); ++i) {
    if (pitch(order[i]) == 0) continue;
    for (int j = i + 1; j < order.size(); ++j) {
      if (pitch(order[j]) > pitch(order[i])) std::swap(order[i], order[j]);
    }
  }
  return order;
}

Layout::Layout(DType dtype, const Shape& shape)
    : Layout(dense(dtype, shape, row_major_order(shape.size()))) {}

Layout::Layout(DType dtype, const Shape& shape, const Dims& strides)
    : Layout(from_byte_strides(dtype, shape, to_bytes(dtype, strides))) {}

Layout Layout::from_byte_strides(DType dtype, const Shape& shape, const Dims& byte_strides) {
  check_shape(dtype, shape);
  if (byte_strides.size() != shape.size()) {
    fail("strides has ", byte_strides.size(), " entries but shape ", shape, " has ", shape.size(),
         "; give one stride per axis");
  }
  int64_t extent = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const int64_t stride = std::abs(checked(byte_strides[axis], "a stride of ", byte_strides));
    extent = checked(extent + Int128{stride} * std::max<int64_t>(shape[axis] - 1, 0),
                     "the extent of shape ", shape, " with byte strides ", byte_strides);
  }
  Layout layout;
  layout.dtype_ = dtype;
  layout.shape_ = shape;
  layout.byte_strides_ = byte_strides;
  return layout;
}

Layout Layout::channels_last(DType dtype, const Shape& shape) {
  Dims order = row_major_order(shape.size());
  for (int i = 1; i + 1 < order.size(); ++i) std::swap(order[i], order[i + 1]);
  return dense(dtype, shape, order);
}

Layout Layout::like(const Layout& model, DType dtype, const Shape& shape) {
  if (model.rank() != shape.size()) {
    fail("shape ", shape, " cannot follow the memory order of shape ", model.shape(),
         "; their ranks must agree");
  }
  return dense(dtype, shape, memory_order(model));
}

int64_t Layout::element_count() const {
  int64_t count = 1;
  for (const int64_t length : shape_) count *= length;
  return count;
}

}  // namespace ndpool
