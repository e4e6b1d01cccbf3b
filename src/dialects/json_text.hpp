// Writes an attribute tree as JSON, for Burn's files and for messages. Every build has this.
#pragma once

#include <string>

#include "ndpool/attribute.hpp"

namespace ndpool::dialects {

/// The two layouts of Rust's serde_json.
enum class JsonStyle { compact, pretty };

/// Text is not escaped: files hold only our own names, and messages go through `printable`.
std::string json_text(const Attribute& tree, JsonStyle style = JsonStyle::compact);

}  // namespace ndpool::dialects
