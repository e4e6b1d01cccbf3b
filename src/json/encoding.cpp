#include <array>
#include <cstdio>

#include "core/text.hpp"
#include "json/parse.hpp"

namespace ndpool::json {
namespace {

/// Past ASCII, JSON has characters only inside strings, where an escape means the same.
std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); i += 2) {
    const unsigned high = static_cast<unsigned char>(bytes[big_endian ? i : i + 1]);
    const unsigned unit = high << 8 | static_cast<unsigned char>(bytes[big_endian ? i + 1 : i]);
    if (unit < 0x80) {
      text += static_cast<char>(unit);
    } else {
      std::array<char, 8> escape{};
      std::snprintf(escape.data(), escape.size(), "\\u%04x", unit);
      text += escape.data();
    }
  }
  return text;
}

}  // namespace

std::optional<std::string> to_utf8(std::string_view bytes) {
  if (bytes.size() > kMaxBytes) return std::string(bytes);  // `parse` refuses it for its length.
  // JSON starts with an ASCII character, so in UTF-16 just one of its first two bytes is zero.
  const bool has_mark = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  const std::string_view units = bytes.substr(has_mark ? 2 : 0);
  if (units.size() >= 2 && units.size() % 2 == 0 && (units[0] == 0) != (units[1] == 0)) {
    return from_utf16(units, units[0] == 0);
  }
  if (!is_utf8(bytes)) return std::nullopt;
  return std::string(bytes);
}

}  // namespace ndpool::json
