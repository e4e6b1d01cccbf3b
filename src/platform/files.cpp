#include "platform/files.hpp"

#if defined(_WIN32)
#include <fcntl.h>
#include <io.h>
#include <sys/stat.h>
#else
#include <unistd.h>
#endif

namespace ndpool::platform {

#if defined(_WIN32)
std::FILE* open_file(const std::filesystem::path& file, Opening opening) {
  if (opening == Opening::to_read) return _wfopen(file.c_str(), L"rb");
  // The older of Windows's two C libraries lacks the mode "x".
  const int made =
      _wopen(file.c_str(), _O_WRONLY | _O_CREAT | _O_EXCL | _O_BINARY, _S_IREAD | _S_IWRITE);
  return made < 0 ? nullptr : _fdopen(made, "wb");
}

bool may_write(const std::filesystem::path& file) {
  constexpr int kWrite = 2;
  return _waccess(file.c_str(), kWrite) == 0;
}

bool flush_to_disk(std::FILE* stream) {
  return std::fflush(stream) == 0 && _commit(_fileno(stream)) == 0;
}
#else
std::FILE* open_file(const std::filesystem::path& file, Opening opening) {
  return std::fopen(file.c_str(), opening == Opening::to_read ? "rb" : "wbx");
}

bool may_write(const std::filesystem::path& file) { return access(file.c_str(), W_OK) == 0; }

bool flush_to_disk(std::FILE* stream) {
  return std::fflush(stream) == 0 && fsync(fileno(stream)) == 0;
}
#endif

}  // namespace ndpool::platform
