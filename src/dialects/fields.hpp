// Reads an attribute tree. Every refusal names the field, its value and what it must be.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ndpool/array.hpp"
#include "ndpool/attribute.hpp"

namespace ndpool::dialects {

using Names = std::span<const std::string_view>;

/// "a, b or c".
std::string alternatives(Names names);

/// `value`, which must be the position of one of `names`, as the values of an enum are.
int checked_position(std::string_view what, Names names, std::int64_t value);

template <class Enum>
std::string enum_name(std::string_view what, Names names, Enum value) {
  return std::string(names[checked_position(what, names, static_cast<int>(value))]);
}

/// One value of a tree, which must outlive it, and the path that leads there.
class Field {
 public:
  Field(std::string path, const Attribute& value) : path_(std::move(path)), value_(&value) {}

  template <class T>
  [[nodiscard]] const T* get_if() const {
    return std::get_if<T>(&value_->value());
  }
  [[nodiscard]] bool is_null() const { return get_if<std::nullptr_t>() != nullptr; }
  [[nodiscard]] bool is_list() const { return get_if<Attribute::List>() != nullptr; }
  [[nodiscard]] const std::string& path() const { return path_; }

  /// From `least` to 2^60.
  [[nodiscard]] std::int64_t integer(std::int64_t least) const;
  /// Finite and above zero.
  [[nodiscard]] double positive_number() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] bool boolean() const;
  /// A boolean, or 0 or 1.
  [[nodiscard]] bool flag() const;
  /// The position of this text among `names`.
  [[nodiscard]] int choice(Names names) const;

  [[nodiscard]] std::vector<Field> elements() const;
  /// A list of `count` integers; 0 means up to `kMaxRank`, but not none.
  [[nodiscard]] Dims integers(int count, std::int64_t least) const;
  /// Likewise, or one integer for all `count`.
  [[nodiscard]] Dims integer_or_integers(int count, std::int64_t least) const;
  /// A Rust enum's variant with its data, {"Name": data}: the name's position, and the data.
  [[nodiscard]] std::optional<std::pair<int, Field>> variant(Names names) const;

  [[noreturn]] void refuse(std::string_view expected) const;

 private:
  std::string path_;
  const Attribute* value_;
};

/// Named values, which remembers the names that it was asked for.
class Fields {
 public:
  explicit Fields(const Attributes& attributes) : attributes_(attributes) {}
  /// Throws `Error` unless `object` holds named values.
  explicit Fields(const Field& object);

  [[nodiscard]] bool has(std::string_view name) const;
  /// Nothing if `name` is absent or null. Like `require`, it refuses a name given twice.
  std::optional<Field> find(std::string_view name);
  Field require(std::string_view name);

  bool flag(std::string_view name, bool fallback);
  int choice(std::string_view name, Names names, int fallback);
  /// `Field::integers`, or `count` times `least` if absent.
  Dims integers(std::string_view name, int count, std::int64_t least);

  /// Throws `Error` for a name that nobody has asked for.
  void refuse_unknown() const;

 private:
  std::optional<Field> look_up(std::string_view name);

  std::string prefix_;
  const Attributes& attributes_;
  /// String literals all.
  std::vector<std::string_view> asked_;
};

/// `count` times `value`.
Dims repeated(int count, std::int64_t value);

/// Sizes from a framework's own struct, checked as `Field::integers` would check them.
Dims checked_sizes(std::string_view name, std::span<const std::size_t> sizes, int count,
                   std::int64_t least);
Dims checked_sizes(std::string_view name, const Dims& sizes, int count, std::int64_t least);

}  // namespace ndpool::dialects
