// The only file that uses NumPy's C API. DLPack and the buffer protocol would not do: between them
// they lack byte strides, bfloat16 and speed.
#include "array.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <memory>

#include "core/dtype.hpp"
#include "core/fail.hpp"

namespace ndpool::python::numpy {
namespace {

// In the order of `DType`.
constexpr auto kTypeNumbers =
    std::to_array<int>({NPY_FLOAT32, NPY_FLOAT64, NPY_FLOAT16, NPY_NOTYPE, NPY_INT8, NPY_UINT8,
                        NPY_INT16, NPY_UINT16, NPY_INT32, NPY_INT64, NPY_BOOL});
static_assert(kTypeNumbers.size() == kDTypeCount);

PyArrayObject* as_array(nb::handle object) {
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}

nb::object own(PyObject* created) {
  if (created == nullptr) throw nb::python_error();
  return nb::steal(created);
}

DType element_type(std::string_view name, nb::handle object) {
  const int number = PyArray_TYPE(as_array(object));
  // `long long` is a second type number for int64.
  if (number == NPY_LONGLONG) return DType::int64;
  const auto* found = std::find(kTypeNumbers.begin(), kTypeNumbers.end(), number);
  if (found != kTypeNumbers.end()) return static_cast<DType>(found - kTypeNumbers.begin());
  const std::string_view scalar = PyArray_DESCR(as_array(object))->typeobj->tp_name;
  if (scalar == "bfloat16" || scalar.ends_with(".bfloat16")) return DType::bfloat16;
  refuse_dtype(name, object.attr("dtype"));
}

/// A new reference.
PyArray_Descr* descriptor(DType dtype) {
  if (dtype != DType::bfloat16) return PyArray_DescrFromType(kTypeNumbers[static_cast<int>(dtype)]);
  static const nb::handle scalar =
      nb::getattr(nb::module_::import_("ml_dtypes"), "bfloat16").release();
  return PyArray_DescrFromTypeObject(scalar.ptr());
}

void refuse_masked(std::string_view name, nb::handle object) {
  if (PyArray_CheckExact(object.ptr()) || !nb::hasattr(object, "_mask")) return;
  fail<TypeError>(name, " is a masked array, whose mask pooling would ignore; pass ", name,
                  ".filled(value)");
}

}  // namespace

void import_api() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

bool is_array(nb::handle object) { return PyArray_Check(object.ptr()); }

Array borrow(std::string_view name, nb::handle object, Access access) {
  refuse_masked(name, object);
  const DType dtype = element_type(name, object);
  Array result{nb::borrow(object), {}};
  PyArrayObject* array = as_array(object);
  if (access == Access::write) {
    if (!PyArray_ISWRITEABLE(array)) refuse_read_only(name);
    result.swapped = PyArray_ISBYTESWAPPED(array);
  } else if (PyArray_ISBYTESWAPPED(array)) {
    result.owner = own(PyArray_NewCopy(array, NPY_KEEPORDER));
    swap_bytes(result.owner);
    array = as_array(result.owner);
  }
  const auto rank = static_cast<std::size_t>(PyArray_NDIM(array));
  const Shape shape(std::span<const npy_intp>(PyArray_DIMS(array), rank));
  const Dims strides(std::span<const npy_intp>(PyArray_STRIDES(array), rank));
  result.view = {PyArray_DATA(array), Layout::from_byte_strides(dtype, shape, strides)};
  return result;
}

Array make(const Layout& layout) {
  // NumPy's own allocator caches small blocks, asks for huge pages and shows in tracemalloc, but
  // aligns to 16 bytes only. So the result is a view into a slightly longer block.
  const std::size_t bytes = layout.element_count() * size_of(layout.dtype());
  std::size_t room = bytes + kResultAlignment;
  const auto length = static_cast<npy_intp>(room);
  nb::object block = own(PyArray_SimpleNew(1, &length, NPY_UINT8));
  void* data = PyArray_DATA(as_array(block));
  std::align(kResultAlignment, bytes, data, room);
  nb::object array = own(PyArray_NewFromDescr(
      &PyArray_Type, descriptor(layout.dtype()), layout.rank(), layout.shape().begin(),
      layout.byte_strides().begin(), data, NPY_ARRAY_WRITEABLE, nullptr));
  if (PyArray_SetBaseObject(as_array(array), block.release().ptr()) < 0) throw nb::python_error();
  return {std::move(array), {data, layout}};
}

void swap_bytes(nb::handle object) { own(PyArray_Byteswap(as_array(object), NPY_TRUE)); }

}  // namespace ndpool::python::numpy
