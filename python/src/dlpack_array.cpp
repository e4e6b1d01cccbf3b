// Arrays that speak DLPack. A type that offers DLPack's table of C functions is read and made
// through it, because PyTorch's `__dlpack__` method alone takes longer than a small pooling.
#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <memory>

#include "array.hpp"
#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "cuda.hpp"

namespace ndpool::python::dlpack {
namespace {

using nb::dlpack::dltensor;
using Code = nb::dlpack::dtype_code;

// The structures of DLPack's ABI that nanobind does not declare.
struct Version {
  std::uint32_t major = 1;
  std::uint32_t minor = 1;
};

struct ManagedTensor {
  Version version;
  void* context = nullptr;
  void (*deleter)(ManagedTensor*) = nullptr;
  std::uint64_t flags = 0;
  dltensor tensor;
};

struct ExchangeApi {
  Version version;
  const void* older;
  const void* allocate;
  int (*from_python)(void* object, ManagedTensor** tensor);
  int (*to_python)(ManagedTensor* tensor, void** object);
  /// Quicker, but gives no flags, and may be null.
  int (*view)(void* object, dltensor* tensor);
  int (*current_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);
};

constexpr std::uint64_t kReadOnlyFlag = 1;
constexpr std::uint64_t kIsCopiedFlag = 2;

Code code_of(Encoding encoding) {
  switch (encoding) {
    case Encoding::ieee_float: return Code::Float;
    case Encoding::brain_float: return Code::Bfloat;
    case Encoding::signed_integer: return Code::Int;
    case Encoding::unsigned_integer: return Code::UInt;
    case Encoding::boolean: break;
  }
  return Code::Bool;
}

nb::dlpack::dtype encode(DType dtype) {
  const TypeInfo& type = info_of(dtype);
  return {static_cast<std::uint8_t>(code_of(type.encoding)),
          static_cast<std::uint8_t>(8 * type.bytes), 1};
}

nb::capsule owner_of(ManagedTensor* managed) {
  return {managed, [](void* pointer) noexcept {
            auto* tensor = static_cast<ManagedTensor*>(pointer);
            if (tensor->deleter != nullptr) tensor->deleter(tensor);
          }};
}

nb::handle intern(const char* text) { return PyUnicode_InternFromString(text); }

/// Null if the object's type has none.
const ExchangeApi* exchange_api(nb::handle object) {
  static const nb::handle attribute = intern("__dlpack_c_exchange_api__");
  constexpr const char* kName = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(object.type(), attribute, nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return nullptr;
  const auto* api = static_cast<const ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), kName));
  return api->version.major == Version{}.major ? api : nullptr;
}

bool is_cuda(int device_type) {
  return device_type == nb::device::cuda::value || device_type == nb::device::cuda_managed::value;
}

Device device_in(std::string_view name, const dltensor& tensor) {
  const int type = tensor.device.device_type;
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return {};
  if (is_cuda(type)) return Device::cuda(tensor.device.device_id);
  fail(name, " is not in the processor's memory or a CUDA device's (its DLPack device type is ",
       type, "); copy it there first");
}

View view_of(std::string_view name, nb::handle object, const dltensor& tensor) {
  int code = 0;
  while (code < kDTypeCount && encode(static_cast<DType>(code)) != tensor.dtype) ++code;
  if (code == kDTypeCount) {
    refuse_dtype(name, nb::getattr(object, "dtype", nb::str("of another kind")));
  }
  const auto dtype = static_cast<DType>(code);
  const auto rank = static_cast<std::size_t>(tensor.ndim);
  const Shape shape(std::span<const std::int64_t>(tensor.shape, rank));
  void* data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  if (tensor.strides == nullptr) return {data, Layout(dtype, shape)};
  Dims strides(std::span<const std::int64_t>(tensor.strides, rank));
  if (!is_cuda(tensor.device.device_type)) return {data, Layout(dtype, shape, strides)};
  // Some releases of CuPy divide a negative byte stride as unsigned, which a product that wraps
  // undoes: https://github.com/cupy/cupy/issues/10172
  for (int axis = 0; axis < strides.size(); ++axis) {
    strides[axis] =
        static_cast<std::int64_t>(static_cast<std::uint64_t>(strides[axis]) * size_of(dtype));
  }
  return {data, Layout::from_byte_strides(dtype, shape, strides)};
}

Array array_of(std::string_view name, nb::handle object, const dltensor& tensor, nb::object owner) {
  const Device device = device_in(name, tensor);
  return {.object = nb::borrow(object),
          .view = view_of(name, object, tensor),
          .owner = std::move(owner),
          .device = device};
}

[[noreturn]] void refuse_export(std::string_view name, nb::handle object) {
  PyErr_Clear();
  if (nb::getattr(object, "is_quantized", nb::none()).is(Py_True)) {
    fail<TypeError>(name, " is a quantised tensor, which this function does not take; pass ", name,
                    ".dequantize() or ", name, ".int_repr()");
  }
  fail<TypeError>(name, " is a ", nb::inst_name(object).c_str(),
                  " that does not share its memory through DLPack; pass a dense array, such as "
                  "numpy.asarray(",
                  name, ')');
}

[[noreturn]] void refuse_copy(std::string_view name, nb::handle object) {
  fail(name, " is a ", nb::inst_name(object).c_str(),
       " that exports a copy of its memory, so the result would be lost; leave it out, or pass ",
       "an array that can be written in place");
}

/// Throws `Error` unless the tensor is in a form that this code knows, and allows `access`.
const dltensor& checked_tensor(std::string_view name, nb::handle object,
                               const ManagedTensor& managed, Access access) {
  // Another major version may lay out all the other fields differently.
  if (managed.version.major > Version{}.major) {
    fail<TypeError>(name, " is exported as DLPack ", managed.version.major, '.',
                    managed.version.minor, ", but ndpool reads major version ", Version{}.major,
                    "; convert it to a NumPy array");
  }
  if (access == Access::write) {
    if ((managed.flags & kReadOnlyFlag) != 0) refuse_read_only(name);
    if ((managed.flags & kIsCopiedFlag) != 0) refuse_copy(name, object);
  }
  return managed.tensor;
}

Array borrow_by_table(std::string_view name, nb::handle object, nb::handle source, Access access,
                      const ExchangeApi& api) {
  if (dltensor tensor; access != Access::write && api.view != nullptr) {
    if (api.view(source.ptr(), &tensor) != 0) refuse_export(name, object);
    return array_of(name, object, tensor, nb::borrow(source));
  }
  ManagedTensor* managed = nullptr;
  if (api.from_python(source.ptr(), &managed) != 0) refuse_export(name, object);
  nb::capsule owner = owner_of(managed);
  return array_of(name, object, checked_tensor(name, object, *managed, access), std::move(owner));
}

bool says_it_is_cuda(nb::handle object) {
  static const nb::handle method = intern("__dlpack_device__");
  try {
    int type = 0;
    return nb::try_cast(object.attr(method)()[0], type) && is_cuda(type);
  } catch (const nb::python_error&) {
    return false;  // If it cannot be exported either, that is reported.
  }
}

nb::object capsule_from(nb::handle source) {
  static const nb::handle method = intern("__dlpack__");
  try {
    return source.attr(method)(nb::arg("max_version") =
                                   nb::make_tuple(Version{}.major, Version{}.minor));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return source.attr(method)();  // A producer from before DLPack 1.0 takes no `max_version`.
}

/// A capsule without a version has no flags. JAX and TensorFlow export their immutable arrays that
/// way, but do refuse to be written through the buffer protocol.
bool has_read_only_buffer(nb::handle object) {
  if (PyObject_CheckBuffer(object.ptr()) == 0) return false;
  Py_buffer buffer;
  if (PyObject_GetBuffer(object.ptr(), &buffer, PyBUF_STRIDED) != 0) {
    PyErr_Clear();
    return true;
  }
  PyBuffer_Release(&buffer);
  return false;
}

/// The capsule is not marked as used, so it keeps the memory alive and frees it in the end.
Array borrow_capsule(std::string_view name, nb::handle object, const nb::object& capsule,
                     Access access) {
  const auto contents = [&](const char* kind) {
    return PyCapsule_IsValid(capsule.ptr(), kind) != 0 ? PyCapsule_GetPointer(capsule.ptr(), kind)
                                                       : nullptr;
  };
  if (const auto* managed = static_cast<const ManagedTensor*>(contents("dltensor_versioned"))) {
    return array_of(name, object, checked_tensor(name, object, *managed, access), capsule);
  }
  const auto* tensor = static_cast<const dltensor*>(contents("dltensor"));
  if (tensor == nullptr) refuse_export(name, object);
  if (access == Access::write && !is_cuda(tensor->device.device_type) &&
      has_read_only_buffer(object)) {
    refuse_read_only(name);
  }
  return array_of(name, object, *tensor, capsule);
}

Array borrow_by_method(std::string_view name, nb::handle object, nb::handle source, Access access) {
  if (says_it_is_cuda(source))
    return borrow_capsule(name, object, cuda::capsule_of(name, source), access);
  const auto export_once = [&] {
    nb::object capsule;
    try {
      capsule = capsule_from(source);
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
      refuse_export(name, object);
    }
    return borrow_capsule(name, object, capsule, access);
  };
  Array array = export_once();
  // Not every producer flags a copy, but two copies that exist at once lie at two addresses.
  if (access == Access::write && array.view.layout.element_count() > 0 &&
      export_once().view.data != array.view.data) {
    refuse_copy(name, object);
  }
  return array;
}

/// A result: one block, which starts with its description. The block's deleter frees all of it.
ManagedTensor* allocate(const Layout& layout) {
  struct Header {
    ManagedTensor managed;
    Shape shape;
    Dims strides;
  };
  const std::int64_t size = bytes_of(layout.dtype());
  const std::size_t bytes = layout.element_count() * size;
  std::size_t room = bytes + kResultAlignment;
  auto* header = new (::operator new(sizeof(Header) + room)) Header{{}, layout.shape(), {}};
  for (const std::int64_t stride : layout.byte_strides()) header->strides.push_back(stride / size);
  void* data = header + 1;
  header->managed.context = header;
  header->managed.deleter = [](ManagedTensor* self) { ::operator delete(self->context); };
  header->managed.tensor = {.data = std::align(kResultAlignment, bytes, data, room),
                            .device = {nb::device::cpu::value, 0},
                            .ndim = layout.rank(),
                            .dtype = encode(layout.dtype()),
                            .shape = &header->shape[0],
                            .strides = &header->strides[0]};
  return &header->managed;
}

Array make_by_table(const Layout& layout, const ExchangeApi& api) {
  ManagedTensor* managed = allocate(layout);  // `to_python` takes it over, even if it fails.
  void* data = managed->tensor.data;
  void* object = nullptr;
  if (api.to_python(managed, &object) != 0) throw nb::python_error();
  return {nb::steal(static_cast<PyObject*>(object)), {data, layout}};
}

/// The `from_dlpack` of the library that made `model`, or None.
nb::object find_importer(nb::handle model) {
  if (nb::hasattr(model, "__array_namespace__")) {
    return nb::getattr(model.attr("__array_namespace__")(), "from_dlpack", nb::none());
  }
  const nb::object modules = nb::module_::import_("sys").attr("modules");
  for (const nb::handle base : model.type().attr("__mro__")) {
    const nb::object package = base.attr("__module__").attr("partition")(".")[0];
    nb::object importer = nb::getattr(modules.attr("get")(package), "from_dlpack", nb::none());
    if (!importer.is_none()) return importer;
  }
  return nb::none();
}

Array make_by_method(const Layout& layout, nb::handle importer) {
  ManagedTensor* managed = allocate(layout);
  const nb::capsule owner = owner_of(managed);
  const dltensor& tensor = managed->tensor;
  std::array<std::size_t, kMaxRank> shape{};
  std::copy(layout.shape().begin(), layout.shape().end(), shape.begin());
  nb::ndarray<nb::array_api> array(tensor.data, tensor.ndim, shape.data(), owner, tensor.strides,
                                   tensor.dtype, tensor.device.device_type);
  return {.object = array.cast(nb::rv_policy::reference),
          .view = {tensor.data, layout},
          .importer = nb::borrow(importer)};
}

}  // namespace

Array borrow(std::string_view name, nb::handle object, Access access) {
  const ExchangeApi* api = exchange_api(object);
  if (api == nullptr && !nb::hasattr(object, "__dlpack__")) {
    fail<TypeError>(name, " is a ", nb::inst_name(object).c_str(),
                    ", not a NumPy or DLPack array; pass numpy.asarray(", name, ')');
  }
  const nb::object source = torch::without_marks(name, object, access);
  return api != nullptr ? borrow_by_table(name, object, source, access, *api)
                        : borrow_by_method(name, object, source, access);
}

std::optional<void*> current_stream(const Array& array) {
  const ExchangeApi* api = exchange_api(array.object);
  if (api == nullptr || api->current_stream == nullptr) return std::nullopt;
  void* stream = nullptr;
  if (api->current_stream(nb::device::cuda::value, array.device.index, &stream) != 0) {
    throw nb::python_error();
  }
  return stream;
}

Array make_like(nb::handle model, const Layout& layout) {
  if (const ExchangeApi* api = exchange_api(model)) return make_by_table(layout, *api);
  const nb::object importer = find_importer(model);
  return importer.is_none() ? numpy::make(layout) : make_by_method(layout, importer);
}

}  // namespace ndpool::python::dlpack
