// The named values that describe a framework's layer to `Spec::from_dialect`.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "ndpool/export.h"

namespace ndpool {

class Attribute;

/// `{{"kernel_size", {3, 3}}, {"padding", Attributes{{"Explicit", {1, 1}}}}}`
using Attributes = std::vector<std::pair<std::string, Attribute>>;

/// What JSON can hold: nothing, a flag, a number, text, a list, or more named values.
class NDPOOL_API Attribute {
 public:
  using List = std::vector<Attribute>;
  using Value = std::variant<std::nullptr_t, bool, std::int64_t, std::uint64_t, double, std::string,
                             List, Attributes>;

  Attribute(std::nullptr_t = nullptr);
  template <std::integral Integer>
  Attribute(Integer number) : Attribute() {
    if constexpr (std::is_same_v<Integer, bool>) {
      value_.emplace<bool>(number);
    } else if (std::in_range<std::int64_t>(number)) {
      value_.emplace<std::int64_t>(number);
    } else {
      value_.emplace<std::uint64_t>(number);
    }
  }
  Attribute(double number);
  Attribute(const char* text);
  Attribute(std::string text);
  /// Braces always make a list, also around one value.
  Attribute(std::initializer_list<Attribute> list);
  Attribute(List list);
  Attribute(Attributes fields);

  Attribute(const Attribute& other);
  Attribute(Attribute&& other) noexcept;
  Attribute& operator=(const Attribute& other);
  Attribute& operator=(Attribute&& other) noexcept;
  ~Attribute();

  /// An integer is held as `std::uint64_t` only if `std::int64_t` cannot hold it.
  [[nodiscard]] const Value& value() const { return value_; }

 private:
  Value value_;
};

}  // namespace ndpool
