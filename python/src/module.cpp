// `ndpool._core`. Element types and ranks are data here, so each function is bound once.
#include <nanobind/nanobind.h>

#include <utility>

#include "arguments.hpp"
#include "array.hpp"
#include "core/fail.hpp"
#include "dialects.hpp"
#include "given_windows.hpp"
#include "ndpool/runtime.hpp"
#include "operations.hpp"
#include "platform/openmp.hpp"
#include "porting.hpp"
#include "pyramids.hpp"
#include "regions.hpp"
#include "spec.hpp"
#include "streams.hpp"

namespace ndpool::python {
namespace {

using namespace nb::literals;

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const TypeError& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const DeviceError& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());  // The arguments were not at fault.
  } catch (const Error& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  }
}

void set_thread_count(nb::handle n) {
  const std::int64_t count = to_integer("n", n);
  if (!std::in_range<int>(count)) fail("n is ", count, "; use a thread count that the machine has");
  set_num_threads(static_cast<int>(count));
}

nb::dict build_facts() {
  const BuildInfo info = build_info();
  nb::list available;
  for (const std::string& isa : info.available_isas) available.append(to_python(isa));
  nb::dict facts;
  facts["version"] = to_python(info.version);
  facts["compiler"] = to_python(info.compiler);
  facts["isa"] = to_python(info.isa);
  facts["available_isas"] = available;
  facts["openmp"] = info.openmp;
  facts["cuda"] = info.cuda;
  return facts;
}

void bind(nb::module_& module) {
  // A spec in a global variable outlives the module, and that is no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  numpy::import_api();
  module.attr("__version__") = NDPOOL_PACKAGE_VERSION;

  nb::class_<PythonSpec> spec_type = bind_spec(module);
  bind_operations(module, spec_type);
  bind_given_windows(module);
  bind_regions(module);
  bind_pyramids(module);
  bind_streams(module);
  bind_dialects(module, spec_type);
  bind_porting(module);
  module.def("set_num_threads", set_thread_count, "n"_a.none());
  module.def("get_num_threads", get_num_threads);
  module.def("adopt_loaded_openmp", platform::adopt_loaded_openmp);
  module.def("build_info", build_facts);
}

}  // namespace
}  // namespace ndpool::python

NB_MODULE(_core, module) { ndpool::python::bind(module); }
