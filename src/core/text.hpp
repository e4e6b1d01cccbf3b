// Users' text, on its way into a message.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ndpool {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_word(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool is_utf8(std::string_view text);

/// `text` as valid UTF-8 without control codes, cut short after about `limit` bytes.
std::string printable(std::string_view text, std::size_t limit = 80);

/// `printable`, in double quotes.
std::string in_quotes(std::string_view text);

}  // namespace ndpool
