#include "dialects/fields.hpp"

#include <algorithm>
#include <cmath>

#include "core/arithmetic.hpp"
#include "core/text.hpp"
#include "dialects/json_text.hpp"

namespace ndpool::dialects {
namespace {

std::optional<int> position_in(Names names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return std::nullopt;
  return static_cast<int>(found - names.begin());
}

std::string list_of(int count) {
  if (count == 0) return concat("a list of 1 to ", kMaxRank, " whole numbers");
  return concat("a list of ", count, count == 1 ? " whole number" : " whole numbers");
}

const Attributes& attributes_of(const Field& object) {
  const auto* attributes = object.get_if<Attributes>();
  if (attributes == nullptr) object.refuse("an object with named fields");
  return *attributes;
}

template <class Sizes>
Dims checked_list(std::string_view name, const Sizes& sizes, int count, int64_t least) {
  const Attribute list(Attribute::List(sizes.begin(), sizes.end()));
  return Field(std::string(name), list).integers(count, least);
}

}  // namespace

std::string alternatives(Names names) {
  std::string text;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (i > 0) text += i + 1 == names.size() ? " or " : ", ";
    text += names[i];
  }
  return text;
}

int checked_position(std::string_view what, Names names, int64_t value) {
  if (value < 0 || value >= std::ssize(names)) {
    fail(what, " is ", value, "; it must be from 0 to ", names.size() - 1, " (",
         alternatives(names), ')');
  }
  return static_cast<int>(value);
}

void Field::refuse(std::string_view expected) const {
  fail(path_.empty() ? "the document" : path_, " is ", printable(json_text(*value_)),
       "; it must be ", expected);
}

int64_t Field::integer(int64_t least) const {
  const auto* value = get_if<int64_t>();
  if (value != nullptr && *value >= least && *value <= kMaxExtent) return *value;
  refuse(
      concat("a whole number from ", least == -kMaxExtent ? "-2^60" : concat(least), " to 2^60"));
}

double Field::number() const {
  if (const auto* value = get_if<double>()) return *value;
  if (const auto* value = get_if<int64_t>()) return static_cast<double>(*value);
  refuse("a number");
}

double Field::positive_number() const {
  const double value = number();
  if (!(value > 0 && std::isfinite(value))) refuse("finite and above 0");
  return value;
}

bool Field::boolean() const {
  if (const auto* value = get_if<bool>()) return *value;
  refuse("true or false");
}

bool Field::flag() const {
  if (const auto* value = get_if<bool>()) return *value;
  const auto* number = get_if<int64_t>();
  if (number == nullptr || (*number != 0 && *number != 1)) refuse("true, false, 1 or 0");
  return *number == 1;
}

int Field::choice(Names names) const {
  const auto* text = get_if<std::string>();
  const auto position = text == nullptr ? std::nullopt : position_in(names, *text);
  if (!position) refuse(alternatives(names));
  return *position;
}

std::vector<Field> Field::elements() const {
  const auto* list = get_if<Attribute::List>();
  if (list == nullptr) refuse("a list");
  std::vector<Field> fields;
  fields.reserve(list->size());
  for (const Attribute& element : *list) {
    fields.emplace_back(path_ + '[' + std::to_string(fields.size()) + ']', element);
  }
  return fields;
}

Dims Field::integers(int count, int64_t least) const {
  const auto* list = get_if<Attribute::List>();
  const auto size = list == nullptr ? 0 : std::ssize(*list);
  if (size == 0 || size > kMaxRank || (count > 0 && size != count)) refuse(list_of(count));
  Dims values;
  for (const Field& element : elements()) values.push_back(element.integer(least));
  return values;
}

Dims Field::integer_or_integers(int count, int64_t least) const {
  return is_list() ? integers(count, least) : repeated(count, integer(least));
}

std::optional<std::pair<int, Field>> Field::variant(Names names) const {
  const auto* fields = get_if<Attributes>();
  if (fields == nullptr || fields->size() != 1) return std::nullopt;
  const auto& [name, data] = fields->front();
  const auto position = position_in(names, name);
  if (!position) return std::nullopt;
  return std::pair(*position, Field(path_.empty() ? name : path_ + '.' + name, data));
}

Fields::Fields(const Field& object)
    : prefix_(object.path().empty() ? "" : object.path() + '.'),
      attributes_(attributes_of(object)) {}

bool Fields::has(std::string_view name) const {
  return std::any_of(attributes_.begin(), attributes_.end(),
                     [&](const auto& field) { return field.first == name; });
}

std::optional<Field> Fields::look_up(std::string_view name) {
  if (!position_in(asked_, name)) asked_.push_back(name);
  std::optional<Field> found;
  for (const auto& [given, value] : attributes_) {
    if (given != name) continue;
    if (found) fail(found->path(), " is a duplicate field; give it once");
    found.emplace(prefix_ + given, value);
  }
  return found;
}

std::optional<Field> Fields::find(std::string_view name) {
  auto field = look_up(name);
  return field && field->is_null() ? std::nullopt : field;
}

Field Fields::require(std::string_view name) {
  if (auto field = look_up(name)) return *field;
  // Listing what is there shows up a misspelt name, or a file of another layer.
  std::string given;
  for (const auto& field : attributes_) given += (given.empty() ? "" : ", ") + field.first;
  fail(prefix_, name, " is missing and has no default; add it",
       given.empty() ? "" : " (given: " + printable(given, 160) + ')');
}

bool Fields::flag(std::string_view name, bool fallback) {
  const auto field = find(name);
  return field ? field->flag() : fallback;
}

int Fields::choice(std::string_view name, Names names, int fallback) {
  const auto field = find(name);
  return field ? field->choice(names) : fallback;
}

Dims Fields::integers(std::string_view name, int count, int64_t least) {
  const auto field = find(name);
  return field ? field->integers(count, least) : repeated(count, least);
}

void Fields::refuse_unknown() const {
  for (const auto& field : attributes_) {
    if (position_in(asked_, field.first)) continue;
    fail("the attribute ", in_quotes(field.first), " is unknown to this layer; ",
         asked_.empty() ? "it takes none" : "use " + alternatives(asked_));
  }
}

Dims repeated(int count, int64_t value) {
  Dims values;
  while (values.size() < count) values.push_back(value);
  return values;
}

Dims checked_sizes(std::string_view name, std::span<const std::size_t> sizes, int count,
                   int64_t least) {
  return checked_list(name, sizes, count, least);
}

Dims checked_sizes(std::string_view name, const Dims& sizes, int count, int64_t least) {
  return checked_list(name, sizes, count, least);
}

}  // namespace ndpool::dialects
