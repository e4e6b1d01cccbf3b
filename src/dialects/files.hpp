#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace ndpool::dialects {

/// The first `limit` bytes at most. Throws `std::system_error`.
std::string read_file(const std::filesystem::path& file, std::size_t limit);

/// Gives `file` these contents, or throws `Error` and leaves it as it was. It follows links, and
/// keeps the permissions of a file that exists.
void replace_file(const std::filesystem::path& file, std::string_view contents);

std::string printable_path(const std::filesystem::path& file);

}  // namespace ndpool::dialects
