#include <cstring>
#include <new>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "ndpool/array.hpp"

namespace ndpool {
namespace {

constexpr std::align_val_t kAlignment{64};

std::size_t byte_count(const Layout& dense) {
  return static_cast<std::size_t>(dense.element_count()) * size_of(dense.dtype());
}

void copy_from_axis(int axis, const std::byte* source, const Layout& from, std::byte* destination,
                    const Layout& to) {
  const std::int64_t size = bytes_of(from.dtype());
  if (axis == from.rank()) {
    std::memcpy(destination, source, size);
    return;
  }
  const std::int64_t length = from.shape()[axis];
  const std::int64_t source_step = from.byte_strides()[axis];
  const std::int64_t destination_step = to.byte_strides()[axis];
  if (axis + 1 == from.rank() && source_step == size && destination_step == size) {
    std::memcpy(destination, source, length * size);
    return;
  }
  for (std::int64_t i = 0; i < length; ++i) {
    copy_from_axis(axis + 1, source + i * source_step, from, destination + i * destination_step,
                   to);
  }
}

}  // namespace

Tensor::Tensor() : layout_(DType::float32, {0}) {}

Tensor::Tensor(DType dtype, const Shape& shape) : Tensor(Layout(dtype, shape)) {}

Tensor::Tensor(const Layout& model)
    : layout_(Layout::like(model, model.dtype(), model.shape())),
      data_(::operator new(byte_count(layout_), kAlignment)) {}

Tensor::Tensor(const Tensor& other) : Tensor(other.layout_) {
  if (other.data_) std::memcpy(data(), other.data(), byte_count(layout_));
}

Tensor& Tensor::operator=(const Tensor& other) { return *this = Tensor(other); }

Tensor Tensor::copy_of(const ConstView& source) {
  Tensor tensor(source.layout.dtype(), source.layout.shape());
  copy(source, tensor);
  return tensor;
}

void Tensor::Free::operator()(void* memory) const noexcept {
  ::operator delete(memory, kAlignment);
}

std::size_t Tensor::count_as(DType asked) const {
  if (asked != dtype()) {
    fail<TypeError>("the tensor holds ", name_of(dtype()), ", not ", name_of(asked),
                    "; ask for its own type");
  }
  return static_cast<std::size_t>(layout_.element_count());
}

void copy(const ConstView& source, const View& destination) {
  const Layout& from = source.layout;
  const Layout& to = destination.layout;
  if (from.dtype() != to.dtype() || from.shape() != to.shape()) {
    fail("destination is ", name_of(to.dtype()), ' ', to.shape(), " but source is ",
         name_of(from.dtype()), ' ', from.shape(), "; they must agree");
  }
  if (from.element_count() == 0) return;
  const Footprint read(from);
  const Footprint written(to);
  const NamedArray original{"source", source.data, read};
  const NamedArray target{"destination", destination.data, written};
  original.check_not_null();
  target.check_not_null();
  check_writable(target.name, to);
  target.check_apart_from(original);
  copy_from_axis(0, static_cast<const std::byte*>(source.data), from,
                 static_cast<std::byte*>(destination.data), to);
}

}  // namespace ndpool
