// Python's numbers, text, lists and dicts to and from attribute trees.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

#include "ndpool/attribute.hpp"

namespace ndpool::python {

/// `name` is the value's, for errors.
Attribute to_attribute(std::string_view name, nanobind::handle value);
Attributes to_attributes(const nanobind::dict& given);

nanobind::object from_attribute(const Attribute& tree);

}  // namespace ndpool::python
