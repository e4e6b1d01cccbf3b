// Builds error messages.
#pragma once

#include <sstream>
#include <string>

#include "ndpool/error.hpp"

namespace ndpool {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.exceptions(std::ios::badbit);  // Or a failed allocation would only cut the text short.
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

template <class Exception = Error, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw Exception(concat(parts...));
}

}  // namespace ndpool
