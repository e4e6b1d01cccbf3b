#include "array.hpp"

#include "core/dtype.hpp"
#include "core/fail.hpp"

namespace ndpool::python {

Array borrow_array(std::string_view name, nb::handle object, Access access) {
  return numpy::is_array(object) ? numpy::borrow(name, object, access)
                                 : dlpack::borrow(name, object, access);
}

Array make_array_like(const Array& model, const Layout& layout) {
  return numpy::is_array(model.object) ? numpy::make(layout)
                                       : dlpack::make_like(model.object, layout);
}

nb::object finish(const Array& written) {
  if (written.swapped) numpy::swap_bytes(written.object);
  return written.importer.is_valid() ? written.importer(written.object) : written.object;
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
