// Other libraries' arrays as views, and new arrays of the same kind.
#pragma once

#include <nanobind/nanobind.h>

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "ndpool/array.hpp"
#include "ndpool/runtime.hpp"

namespace ndpool::python {

namespace nb = nanobind;

inline constexpr std::size_t kResultAlignment = 64;

enum class Access {
  /// Only the type and the strides are wanted.
  inspect,
  /// Refuses a tensor whose tangent or trace the result would drop.
  read,
  /// Also refuses a tensor that autograd is following, since the result would drop its gradient.
  read_untracked,
  write,
};

struct Array {
  /// What the caller passed, or will get back.
  nb::object object;
  View view;
  /// Keeps the memory alive if `object` does not.
  nb::object owner{};
  /// A `from_dlpack` that `object` has yet to pass through. It may copy, so it is called last.
  nb::object importer{};
  /// A destination in the other byte order. It is written in native order, then swapped.
  bool swapped = false;
  Device device{};
  /// The argument's, for errors.
  std::string_view name{};
};

/// The arrays that a caller gave to one call. Those that are null or have no object are left out.
using Operands = std::initializer_list<const Array*>;

/// Throws `Error` unless all lie on one device.
Device device_of(Operands operands);

/// `name` is the argument's, for errors. Only an array in the other byte order is copied.
Array borrow_on_any_device(std::string_view name, nb::handle object, Access access);
/// Likewise, but it must be in the processor's memory.
Array borrow_array(std::string_view name, nb::handle object, Access access);

/// An uninitialised, aligned array from the library and the device of `model`. `layout` is dense.
Array make_array_like(const Array& model, const Layout& layout);

/// What to do if a library imports a 64-bit result as a narrower type that changes its values, as
/// JAX does by default.
enum class IfNarrowed { refuse, use_numpy };

/// The object to return, once a kernel has filled the array.
nb::object finish(const Array& written, IfNarrowed if_narrowed = IfNarrowed::refuse);

/// Throws `Error` unless `array` is one contiguous axis of uint8.
std::span<std::byte> bytes_in(const Array& array);

[[noreturn]] void refuse_dtype(std::string_view name, nb::handle dtype);
[[noreturn]] void refuse_read_only(std::string_view name);

namespace numpy {

void import_api();
bool is_array(nb::handle object);
bool is_masked_array(nb::handle object);
Array borrow(std::string_view name, nb::handle object, Access access);
Array make(const Layout& layout);
void swap_bytes(nb::handle object);

}  // namespace numpy

namespace dlpack {

Array borrow(std::string_view name, nb::handle object, Access access);
Array make_like(nb::handle model, const Layout& layout);
/// The stream that a CUDA array's library is using, if its type has DLPack's table of functions.
std::optional<void*> current_stream(const Array& array);

}  // namespace dlpack

namespace torch {

/// What to export in place of `object`: itself, unless it is a PyTorch tensor with a mark that
/// DLPack would hide. Throws `Error` for a mark that `access` does not allow.
nb::object without_marks(std::string_view name, nb::handle object, Access access);
/// If `object` is a PyTorch tensor, tells autograd that its values have been overwritten.
void increment_version(nb::handle object);

}  // namespace torch
}  // namespace ndpool::python
