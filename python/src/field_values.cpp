#include "field_values.hpp"

#include <array>
#include <utility>

#include "core/fail.hpp"

namespace ndpool::python {
namespace {

// In the order of `IndexBase`.
constexpr std::array<std::string_view, 3> kIndexBases{"plane", "tensor", "tensor_column_major"};

}  // namespace

void read_field(std::string_view name, nb::handle value, std::int64_t& field) {
  field = to_integer(name, value);
}

void read_field(std::string_view name, nb::handle value, int& field) {
  const std::int64_t number = to_integer(name, value);
  if (!std::in_range<int>(number)) {
    fail(name, " is ", number, ", which overflows 32 bits; use a smaller number");
  }
  field = static_cast<int>(number);
}

void read_field(std::string_view name, nb::handle value, IndexBase& field) {
  field = static_cast<IndexBase>(to_choice(name, value, kIndexBases));
}

void read_field(std::string_view name, nb::handle value, std::optional<DType>& field) {
  if (value.is_none()) return;
  field = to_dtype(name, value);
  if (!field) fail<TypeError>(name, " is ", shown(value), "; use 'float32' or 'float64'");
}

nb::object field_to_python(std::int64_t field) { return nb::int_(field); }

nb::object field_to_python(IndexBase field) {
  return to_python(kIndexBases.at(static_cast<std::size_t>(field)));
}

nb::object field_to_python(std::optional<DType> field) {
  return field ? to_python(name_of(*field)) : nb::none();
}

}  // namespace ndpool::python
