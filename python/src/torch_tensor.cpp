// What DLPack does not show of a PyTorch tensor: who is recording its uses, a lazy negation, and
// its version counter.
#include "array.hpp"
#include "core/fail.hpp"
#include "platform/openmp.hpp"

namespace ndpool::python::torch {
namespace {

nb::handle interned(const char* text) { return PyUnicode_InternFromString(text); }

/// Calls on small tensors are short enough to notice the lookups, so they are made once.
struct Library {
  nb::module_ module = nb::module_::import_("torch");
  nb::object forward_ad = module.attr("autograd").attr("forward_ad");
  nb::object is_tracing = module.attr("jit").attr("is_tracing");
  nb::module_ internals = nb::module_::import_("ndpool._torch_private");
  nb::object has_dual_level = internals.attr("has_dual_level");
  nb::object count_dispatch_modes = internals.attr("count_dispatch_modes");
};

const Library& library() {
  // An import may release the GIL, and a static's guard could then deadlock.
  static const Library* found = nullptr;
  if (found == nullptr) {
    found = new Library;
    platform::adopt_loaded_openmp();
  }
  return *found;
}

bool is_tensor(nb::handle object) {
  static const nb::handle is_neg = interned("is_neg");
  return nb::hasattr(object.type(), is_neg);
}

bool has_tangent(nb::handle tensor) {
  if (!library().has_dual_level().is(Py_True)) return false;
  // Within an operator's kernel, autograd has already dealt with the tangent. Neither there nor for
  // an inference tensor, which has none, can PyTorch be asked.
  if (library().internals.attr("is_below_autograd")().is(Py_True) ||
      tensor.attr("is_inference")().is(Py_True)) {
    return false;
  }
  return !library().forward_ad.attr("unpack_dual")(tensor).attr("tangent").is_none();
}

bool is_traced_by_jit() {
  if (!library().is_tracing().is(Py_True)) return false;
  // A trace records an `autograd.Function` whole, so pooling within one is safe. Its `forward` runs
  // with forward-mode autograd off, which otherwise only inference mode does.
  return library().internals.attr("is_forward_grad_enabled")().is(Py_True) ||
         library().module.attr("is_inference_mode_enabled")().is(Py_True);
}

bool is_traced_by_fx() {
  if (nb::cast<int>(library().count_dispatch_modes()) == 0) return false;
  const nb::object modules = nb::module_::import_("sys").attr("modules");
  const nb::object tracer = modules.attr("get")("torch.fx.experimental.proxy_tensor");
  return !tracer.is_none() && !tracer.attr("get_proxy_mode")().is_none();
}

void refuse_recorded(std::string_view name, nb::handle tensor) {
  if (has_tangent(tensor)) {
    fail(name, " has a forward-mode tangent, which this function would drop; use ndpool.torch, ",
         "or pass ", name, ".detach()");
  }
  if (is_traced_by_jit() || is_traced_by_fx()) {
    fail(name, " is being traced, and the trace would hold this function's result as a constant; ",
         "use ndpool.torch");
  }
}

}  // namespace

nb::object without_marks(std::string_view name, nb::handle object, Access access) {
  static const nb::handle requires_grad = interned("requires_grad");
  static const nb::handle is_neg = interned("is_neg");
  nb::object tensor = nb::borrow(object);
  if (!is_tensor(object)) return tensor;
  if (access != Access::inspect) refuse_recorded(name, object);
  if (nb::getattr(object, requires_grad, nb::none()).is(Py_True)) {
    if (access >= Access::read_untracked &&
        library().module.attr("is_grad_enabled")().is(Py_True)) {
      fail(name, " requires grad, but autograd cannot follow this function; use ndpool.torch, ",
           "pass ", name, ".detach(), or call it under torch.no_grad()");
    }
    tensor = tensor.attr("detach")();
  }
  if (tensor.attr(is_neg)().is(Py_True)) {
    if (access == Access::write) refuse_read_only(name);
    tensor = tensor.attr("resolve_neg")();
  }
  return tensor;
}

void increment_version(nb::handle object) {
  if (!is_tensor(object)) return;
  library().module.attr("autograd").attr("graph").attr("increment_version")(object);
}

}  // namespace ndpool::python::torch
