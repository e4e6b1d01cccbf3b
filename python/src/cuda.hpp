// Calls on CUDA arrays. `ndpool._cuda` asks their libraries for memory and streams.
#pragma once

#include "arguments.hpp"
#include "array.hpp"
#include "core/dtype.hpp"
#include "plans.hpp"

namespace ndpool::python::cuda {

inline nb::object helper(const char* function) {
  // Without the GIL, which an import may release, a static's guard could deadlock.
  static nb::handle module;
  if (!module.is_valid()) module = nb::module_::import_("ndpool._cuda").release();
  return module.attr(function);
}

/// A DLPack capsule of `object`, which holds for the current stream of its own library.
inline nb::object capsule_of(std::string_view name, nb::handle object) {
  return helper("capsule_of")(to_python(name), object);
}

inline Array make_like(const Array& model, const Layout& layout) {
  nb::list shape;
  nb::list strides;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    shape.append(layout.shape()[axis]);
    strides.append(layout.byte_strides()[axis]);
  }
  const nb::object made = helper("empty")(to_python(model.name), model.object, shape, strides,
                                          to_python(name_of(layout.dtype())),
                                          layout.element_count() * bytes_of(layout.dtype()));
  return {.object = made[0],
          .view = {reinterpret_cast<void*>(nb::cast<std::uintptr_t>(made[1])),  // NOLINT(*-to-ptr)
                   layout},
          .device = model.device};
}

/// Queues the plan on the current stream of the first operand's library.
inline void run(const Plan& plan, const Buffers& buffers, Operands operands) {
  const Array& first = **operands.begin();
  // Both libraries reuse freed memory only in the order of its stream, so this may go at once.
  const std::size_t bytes = plan.workspace_size();
  const Array workspace =
      bytes == 0 ? Array{}
                 : make_like(first, Layout(DType::uint8, {static_cast<std::int64_t>(bytes)}));

  std::optional<void*> stream = dlpack::current_stream(first);
  if (!stream) {
    const nb::object number = helper("current_stream")(to_python(first.name), first.object);
    stream = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(number));  // NOLINT(*-to-ptr)
  }
  // Another library has another current stream. Each waits for the other, before and after.
  const auto order = [&](bool is_before) {
    for (const Array* other : operands) {
      if (other == nullptr || !other->object.is_valid()) continue;
      if (other->object.type().is(first.object.type())) continue;
      const Array& producer = is_before ? *other : first;
      const Array& consumer = is_before ? first : *other;
      helper("order")(to_python(producer.name), producer.object, to_python(consumer.name),
                      consumer.object);
    }
  };
  order(true);
  {
    // A launch waits if the device's queue is full.
    const ReleasedGil released = release_gil();
    plan.run(buffers, {static_cast<std::byte*>(workspace.view.data), bytes},
             {.cuda_stream = *stream});
  }
  order(false);
}

}  // namespace ndpool::python::cuda
