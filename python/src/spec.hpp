// `ndpool.Spec`.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "ndpool/spec.hpp"

namespace ndpool::python {

/// In C++ a caller asks for indices by choosing a function; in Python the spec says so.
struct PythonSpec {
  Spec spec;
  /// Set if `pool` returns indices too.
  std::optional<DType> index_type;
};

/// The arguments that make this spec, in their plainest spelling and without those that have their
/// default. Equality, hashing, printing, pickling and the attributes all rest on it.
nanobind::dict keywords(const PythonSpec& self);

/// Throws `TypeError` unless `value` is one.
const PythonSpec& to_spec(nanobind::handle value);

nanobind::class_<PythonSpec> bind_spec(nanobind::module_& module);

}  // namespace ndpool::python
