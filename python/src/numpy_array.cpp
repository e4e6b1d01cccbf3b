// The only file that uses NumPy's C API. DLPack and the buffer protocol would not do: between them
// they lack byte strides, bfloat16 and speed.
#include "array.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <memory>

#include "arguments.hpp"
#include "core/dtype.hpp"
#include "core/fail.hpp"

namespace ndpool::python::numpy {
namespace {

/// The type that each of NumPy's own type numbers stands for, filled in by `import_api`. Two
/// numbers may stand for one type, as `long` and `long long` do. NumPy prefers the first.
std::array<std::optional<DType>, NPY_NTYPES_LEGACY> types_by_number;

std::optional<Encoding> encoding_of(int number) {
  if (PyTypeNum_ISBOOL(number)) return Encoding::boolean;
  if (PyTypeNum_ISSIGNED(number)) return Encoding::signed_integer;
  if (PyTypeNum_ISUNSIGNED(number)) return Encoding::unsigned_integer;
  if (PyTypeNum_ISFLOAT(number)) return Encoding::ieee_float;
  return std::nullopt;
}

std::optional<DType> type_of_number(int number) {
  const std::optional<Encoding> encoding = encoding_of(number);
  if (!encoding) return std::nullopt;
  PyArray_Descr* described = PyArray_DescrFromType(number);
  const npy_intp bytes = PyDataType_ELSIZE(described);
  Py_DECREF(described);
  for (int code = 0; code < kDTypeCount; ++code) {
    const TypeInfo& type = info_of(static_cast<DType>(code));
    if (type.encoding == encoding && type.bytes == bytes) return static_cast<DType>(code);
  }
  return std::nullopt;
}

/// Null for a type that NumPy lacks.
std::optional<int> number_of(DType dtype) {
  const auto* found = std::find(types_by_number.begin(), types_by_number.end(), dtype);
  if (found == types_by_number.end()) return std::nullopt;
  return static_cast<int>(found - types_by_number.begin());
}

PyArrayObject* as_array(nb::handle object) {
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}

// `npy_intp` has the size of `int64_t`, but on macOS it is another type.
using NumpyDims = std::array<npy_intp, kMaxRank>;

Dims to_dims(const npy_intp* first, int rank) {
  std::array<std::int64_t, NPY_MAXDIMS> values;  // NOLINT(*-member-init)
  std::copy_n(first, rank, values.begin());
  return Dims(std::span<const std::int64_t>(values.data(), rank));
}

NumpyDims from_dims(const Dims& dims) {
  NumpyDims values{};
  std::copy(dims.begin(), dims.end(), values.begin());
  return values;
}

nb::object own(PyObject* created) {
  if (created == nullptr) throw nb::python_error();
  return nb::steal(created);
}

DType element_type(std::string_view name, nb::handle object) {
  const int number = PyArray_TYPE(as_array(object));
  if (number >= 0 && number < std::ssize(types_by_number) && types_by_number[number]) {
    return *types_by_number[number];
  }
  // The types that NumPy lacks, such as bfloat16, come from ml_dtypes under the same name.
  const nb::str full_name =
      nb::type_name(reinterpret_cast<PyObject*>(PyArray_DESCR(as_array(object))->typeobj));
  const std::string_view scalar = full_name.c_str();
  for (int code = 0; code < kDTypeCount; ++code) {
    const auto dtype = static_cast<DType>(code);
    if (!number_of(dtype) && name_of(dtype) == scalar.substr(scalar.rfind('.') + 1)) return dtype;
  }
  refuse_dtype(name, object.attr("dtype"));
}

/// A new reference.
PyArray_Descr* descriptor(DType dtype) {
  if (const std::optional<int> number = number_of(dtype)) return PyArray_DescrFromType(*number);
  static std::array<nb::handle, kDTypeCount> scalars;
  nb::handle& scalar = scalars[static_cast<int>(dtype)];
  if (!scalar.is_valid()) {
    scalar = nb::getattr(nb::module_::import_("ml_dtypes"), to_python(name_of(dtype))).release();
  }
  return PyArray_DescrFromTypeObject(scalar.ptr());
}

void refuse_masked(std::string_view name, nb::handle object) {
  if (!is_masked_array(object)) return;
  fail<TypeError>(name, " is a masked array, whose mask would be ignored here; pass ", name,
                  name == "where"           ? ".filled(False)"
                  : name.starts_with("out") ? ".data"
                                            : ".filled(0)");
}

}  // namespace

void import_api() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
  for (int number = 0; number < std::ssize(types_by_number); ++number) {
    types_by_number[number] = type_of_number(number);
  }
}

bool is_array(nb::handle object) { return PyArray_Check(object.ptr()); }

bool is_masked_array(nb::handle object) {
  return !PyArray_CheckExact(object.ptr()) && is_array(object) && nb::hasattr(object, "_mask");
}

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
  const Shape shape = to_dims(PyArray_DIMS(array), PyArray_NDIM(array));
  const Dims strides = to_dims(PyArray_STRIDES(array), PyArray_NDIM(array));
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
      &PyArray_Type, descriptor(layout.dtype()), layout.rank(), from_dims(layout.shape()).data(),
      from_dims(layout.byte_strides()).data(), data, NPY_ARRAY_WRITEABLE, nullptr));
  if (PyArray_SetBaseObject(as_array(array), block.release().ptr()) < 0) throw nb::python_error();
  return {std::move(array), {data, layout}};
}

void swap_bytes(nb::handle object) { own(PyArray_Byteswap(as_array(object), NPY_TRUE)); }

}  // namespace ndpool::python::numpy
