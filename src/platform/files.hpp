// What the standard library cannot do with a file. On failure each sets `errno`.
#pragma once

#include <cstdio>
#include <filesystem>

namespace ndpool::platform {

enum class Opening { to_read, to_create };

/// Opens a binary stream, or returns null. Creating fails if the file exists.
std::FILE* open_file(const std::filesystem::path& file, Opening opening);

bool may_write(const std::filesystem::path& file);

/// Returns once all that was written is on the disk.
bool flush_to_disk(std::FILE* stream);

}  // namespace ndpool::platform
