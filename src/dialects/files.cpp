#include "dialects/files.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "platform/files.hpp"

namespace ndpool::dialects {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* stream) const { std::fclose(stream); }
};
using Stream = std::unique_ptr<std::FILE, Close>;

void check(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

Stream open_stream(const fs::path& file, platform::Opening opening) {
  Stream stream(platform::open_file(file, opening));
  check(stream != nullptr);
  return stream;
}

/// The file that writing to `file` would change or create.
fs::path behind_links(fs::path file) {
  constexpr int kMaxLinks = 40;  // A loop is then reported by whatever looks at the file next.
  for (int i = 0; i < kMaxLinks && fs::is_symlink(file); ++i) {
    file = file.parent_path() / fs::read_symlink(file);
  }
  return file;
}

void write_then_rename(const fs::path& target, std::string_view contents) {
  const fs::file_status old = fs::status(target);
  if (fs::exists(old)) {
    if (!fs::is_regular_file(old)) {
      fail("cannot write ", printable_path(target), ": it is not a regular file; name one");
    }
    check(platform::may_write(target));  // Renaming alone would not ask.
  }
  const fs::path temporary =
      target.parent_path() / concat(".ndpool-", std::random_device{}(), ".tmp");
  Stream stream = open_stream(temporary, platform::Opening::to_create);
  try {
    if (fs::exists(old)) fs::permissions(temporary, old.permissions());
    check(std::fwrite(contents.data(), 1, contents.size(), stream.get()) == contents.size() &&
          platform::flush_to_disk(stream.get()));
    stream.reset();  // Windows neither renames nor removes an open file.
    fs::rename(temporary, target);
  } catch (...) {
    stream.reset();
    std::error_code ignored;
    fs::remove(temporary, ignored);
    throw;
  }
}

}  // namespace

std::string read_file(const fs::path& file, std::size_t limit) {
  const Stream stream = open_stream(file, platform::Opening::to_read);
  std::string contents;
  std::array<char, 4096> block{};
  while (contents.size() < limit && std::feof(stream.get()) == 0) {
    const std::size_t wanted = std::min(block.size(), limit - contents.size());
    contents.append(block.data(), std::fread(block.data(), 1, wanted, stream.get()));
    check(std::ferror(stream.get()) == 0);
  }
  return contents;
}

void replace_file(const fs::path& file, std::string_view contents) {
  try {
    write_then_rename(behind_links(file), contents);
  } catch (const std::system_error& error) {
    fail("cannot write ", printable_path(file), ": ", error.code().message());
  }
}

std::string printable_path(const fs::path& file) {
  const std::u8string text = file.u8string();
  return printable(std::string(text.begin(), text.end()), 4096);
}

}  // namespace ndpool::dialects
