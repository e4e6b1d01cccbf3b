// Sizes that are not known yet: a batch `N`, a length `T`, and what pooling makes of them.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ndpool/export.h"
#include "ndpool/spec.hpp"

namespace ndpool {

class TDim;

/// What to put in place of each symbol: a number or another expression.
using SymbolValues = std::map<std::string, TDim, std::less<>>;

/// An integer expression, always simplified. Immutable and cheap to copy.
///
///     TDim half = (TDim("T") + 1) / 2;
///     half / 2;                           // prints (T+1)/4
///     half.eval({{"T", 9}}).to_i64();     // 5
///
/// Throws `Error` when a number passes 2^60 or an expression grows to thousands of terms.
class NDPOOL_API TDim {
 public:
  TDim() : TDim(0) {}
  TDim(std::int64_t value);
  /// As `parse`.
  template <std::size_t N>
  TDim(const char (&text)[N]) : TDim(parse(static_cast<const char*>(text))) {}

  /// `name` has ASCII letters, digits and underscores, and starts with no digit.
  static TDim symbol(std::string_view name);
  /// Reads numbers, symbols, `+ - * / %` and brackets; `//` is also division.
  static TDim parse(std::string_view text);

  /// The value, if no symbol is left.
  [[nodiscard]] std::optional<std::int64_t> as_i64() const;
  /// The value. Throws `Error` if a symbol is left.
  [[nodiscard]] std::int64_t to_i64() const;
  /// Replaces the symbols that `values` names, and keeps the others.
  [[nodiscard]] TDim eval(const SymbolValues& values) const;
  /// Text that `parse` reads back.
  [[nodiscard]] std::string to_string() const;

  friend NDPOOL_API TDim operator+(const TDim& a, const TDim& b);
  friend NDPOOL_API TDim operator*(const TDim& a, const TDim& b);
  /// Rounds down. `divisor` must be positive.
  friend NDPOOL_API TDim operator/(const TDim& a, std::int64_t divisor);
  friend TDim operator-(const TDim& a) { return a * -1; }
  friend TDim operator-(const TDim& a, const TDim& b) { return a + -b; }
  friend TDim operator%(const TDim& a, std::int64_t divisor) { return a - a / divisor * divisor; }
  [[nodiscard]] TDim div_ceil(std::int64_t divisor) const {
    return (*this + divisor - 1) / divisor;
  }

  /// Whether both simplify to the same expression.
  friend bool operator==(const TDim& a, const TDim& b) { return a.to_string() == b.to_string(); }
  /// Unordered unless they differ by a constant.
  friend std::partial_ordering operator<=>(const TDim& a, const TDim& b) {
    const auto difference = (a - b).as_i64();
    if (!difference) return std::partial_ordering::unordered;
    return *difference <=> 0;
  }

 private:
  struct Polynomial;
  explicit TDim(Polynomial polynomial);
  std::shared_ptr<const Polynomial> polynomial_;
};

NDPOOL_API std::ostream& operator<<(std::ostream& out, const TDim& size);

/// `Spec::output_shape` for lengths that may hold symbols. Evaluating the result gives what
/// `output_shape` gives for the numbers, wherever it accepts them.
NDPOOL_API std::vector<TDim> symbolic_output_shape(const Spec& spec,
                                                   const std::vector<TDim>& input);

}  // namespace ndpool

template <>
struct std::hash<ndpool::TDim> {
  std::size_t operator()(const ndpool::TDim& size) const {
    return std::hash<std::string>{}(size.to_string());
  }
};
