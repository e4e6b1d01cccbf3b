// JSON text to an attribute tree. nlohmann.cpp provides the parser, or absent.cpp says that this
// build has none.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "ndpool/attribute.hpp"

namespace ndpool::json {

/// Room for tens of thousands of ops.
inline constexpr std::size_t kMaxBytes = std::size_t{16} << 20;
/// Likewise. In memory a value takes 40 bytes, where in text it may take two.
inline constexpr std::size_t kMaxValues = std::size_t{1} << 20;
/// A list of ops nests 7 deep.
inline constexpr std::size_t kMaxDepth = 64;

/// Throws `Error` in a build without a parser.
void require_parser();

/// Takes what `to_utf8` takes. Repeated names are kept, for the reader to judge. Throws `Error`.
Attribute parse(std::string_view bytes);

/// JSON in UTF-8 or UTF-16 as UTF-8, or nothing if it is in neither.
std::optional<std::string> to_utf8(std::string_view bytes);

}  // namespace ndpool::json
