#include "core/text.hpp"

#include <array>
#include <bit>

namespace ndpool {
namespace {

struct Character {
  char32_t code;
  /// Zero if the bytes are not UTF-8.
  std::size_t bytes;
};

Character first_character(std::string_view text) {
  constexpr Character kInvalid{0, 0};
  constexpr std::array<char32_t, 5> kLeastOfLength{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes == 0) return {lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return kInvalid;
  char32_t code = lead & (0x7FU >> bytes);
  for (const char next : text.substr(1, bytes - 1)) {
    if ((next & 0xC0) != 0x80) return kInvalid;
    code = code << 6 | (next & 0x3F);
  }
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < kLeastOfLength[bytes] || code > 0x10FFFF || is_surrogate) return kInvalid;
  return {code, bytes};
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t bytes = first_character(text).bytes;
    if (bytes == 0) return false;
    text.remove_prefix(bytes);
  }
  return true;
}

std::string printable(std::string_view text, std::size_t limit) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string result;
  while (!text.empty() && result.size() < limit) {
    const auto [code, bytes] = first_character(text);
    if (code < 0x20 || (code >= 0x7F && code < 0xA0)) {
      const auto byte = static_cast<unsigned char>(text[0]);
      result += {'\\', 'x', kHex[byte / 16], kHex[byte % 16]};
      text.remove_prefix(1);
    } else {
      result += text.substr(0, bytes);
      text.remove_prefix(bytes);
    }
  }
  return text.empty() ? result : result + "...";
}

std::string in_quotes(std::string_view text) { return '"' + printable(text) + '"'; }

}  // namespace ndpool
