#include "array.hpp"

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "cuda.hpp"

namespace ndpool::python {
namespace {

std::string place_of(const Array& array) {
  return array.device == Device{} ? "the CPU" : concat("cuda:", array.device.index);
}

}  // namespace

Device device_of(Operands operands) {
  const Array& first = **operands.begin();
  for (const Array* other : operands) {
    if (other == nullptr || other->device == first.device || !other->object.is_valid()) continue;
    fail(other->name, " is on ", place_of(*other), " but ", first.name, " is on ", place_of(first),
         "; move them to one device");
  }
  return first.device;
}

Array borrow_on_any_device(std::string_view name, nb::handle object, Access access) {
  Array array = numpy::is_array(object) ? numpy::borrow(name, object, access)
                                        : dlpack::borrow(name, object, access);
  array.name = name;
  return array;
}

Array borrow_array(std::string_view name, nb::handle object, Access access) {
  Array array = borrow_on_any_device(name, object, access);
  if (array.device != Device{}) {
    fail(name, " is on ", place_of(array), ", but this works on the CPU only; copy it there first");
  }
  return array;
}

Array make_array_like(const Array& model, const Layout& layout) {
  if (model.device != Device{}) return cuda::make_like(model, layout);
  return numpy::is_array(model.object) ? numpy::make(layout)
                                       : dlpack::make_like(model.object, layout);
}

nb::object finish(const Array& written, IfNarrowed if_narrowed) {
  if (written.swapped) numpy::swap_bytes(written.object);
  if (!written.importer.is_valid()) return written.object;
  nb::object imported = written.importer(written.object);
  const DType dtype = written.view.layout.dtype();
  if (size_of(dtype) < 8) return imported;
  const DType kept = dlpack::borrow("the result", imported, Access::inspect).view.layout.dtype();
  if (kept == dtype) return imported;

  const nb::module_ np = nb::module_::import_("numpy");
  nb::object exact = np.attr("from_dlpack")(written.object);
  const nb::object narrowed = np.attr("from_dlpack")(imported);
  const nb::bool_ is_unchanged(
      np.attr("array_equal")(exact, narrowed, nb::arg("equal_nan") = is_float(dtype)));
  if (is_unchanged) return imported;
  if (if_narrowed == IfNarrowed::use_numpy) return exact;
  fail("the result is ", name_of(dtype), ", but the input's library would narrow it to ",
       name_of(kept), ", which changes its values; enable the library's 64-bit types (in JAX, ",
       "jax_enable_x64), or pass a NumPy array");
}

std::span<std::byte> bytes_in(const Array& array) {
  const Layout& layout = array.view.layout;
  const std::int64_t count = layout.element_count();
  if (layout != Layout(DType::uint8, {count})) fail("the array is not a run of bytes");
  return {static_cast<std::byte*>(array.view.data), static_cast<std::size_t>(count)};
}

void refuse_dtype(std::string_view name, nb::handle dtype) {
  std::string supported;
  for (int code = 0; code < kDTypeCount; ++code) {
    supported += concat(code > 0 ? ", " : "", name_of(static_cast<DType>(code)));
  }
  fail<TypeError>(name, " has the type ", nb::str(dtype).c_str(), "; convert it to one of ",
                  supported);
}

void refuse_read_only(std::string_view name) { fail(name, " is read-only; pass a writable array"); }

}  // namespace ndpool::python
