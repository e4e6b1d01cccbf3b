#include <algorithm>
#include <charconv>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "geometry/tdim_limits.hpp"
#include "ndpool/symbolic.hpp"

namespace ndpool {
namespace {

/// Recursive descent, with Python's precedence.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  TDim whole() {
    if (text_.size() > geometry::kMaxSizeText) refuse("a shorter expression");
    TDim value = sum(0);
    skip_spaces();
    if (!rest_.empty()) refuse("one of + - * / %");
    return value;
  }

 private:
  TDim sum(int depth) {
    for (TDim value = product(depth);;) {
      if (take("+")) {
        value = value + product(depth);
      } else if (take("-")) {
        value = value - product(depth);
      } else {
        return value;
      }
    }
  }

  TDim product(int depth) {
    for (TDim value = operand(depth);;) {
      if (take("*")) {
        value = value * operand(depth);
      } else if (take("//") || take("/")) {
        value = value / divisor(depth);
      } else if (take("%")) {
        value = value % divisor(depth);
      } else {
        return value;
      }
    }
  }

  std::int64_t divisor(int depth) {
    const std::string_view start = rest_;
    const std::int64_t value = operand(depth).as_i64().value_or(0);
    if (value > 0) return value;
    rest_ = start;
    refuse("a positive number to divide by");
  }

  TDim operand(int depth) {
    if (depth > geometry::kMaxSizeDepth) refuse("less nesting");
    if (take("-")) return -operand(depth + 1);
    if (take("(")) {
      TDim value = sum(depth + 1);
      if (!take(")")) refuse("a closing bracket");
      return value;
    }
    const std::string_view word(rest_.begin(),
                                std::find_if_not(rest_.begin(), rest_.end(), is_word));
    if (word.empty()) refuse("a number, or a name of ASCII letters, digits and underscores,");
    TDim value = is_digit(word[0]) ? number(word) : TDim::symbol(word);
    rest_.remove_prefix(word.size());
    return value;
  }

  [[nodiscard]] TDim number(std::string_view word) const {
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
    if (error != std::errc{} || end != word.end()) refuse("a whole number up to 2^60");
    return value;
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  bool take(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void refuse(std::string_view expected) const {
    fail("the size ", in_quotes(text_), " cannot be read; it needs ", expected, " at character ",
         text_.size() - rest_.size() + 1);
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

TDim TDim::parse(std::string_view text) { return Parser(text).whole(); }

}  // namespace ndpool
