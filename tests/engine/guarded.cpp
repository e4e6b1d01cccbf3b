#include "engine/guarded.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include "oracle/values.hpp"

namespace ndpool::test {
namespace {

std::byte* map_pages(std::size_t size, int access) {
  void* mapping = mmap(nullptr, size, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  return static_cast<std::byte*>(mapping);
}

void protect(std::span<std::byte> pages, int access) {
  if (mprotect(pages.data(), pages.size(), access) != 0) {
    throw std::system_error(errno, std::generic_category(), "mprotect");
  }
}

/// The bytes that an array covers below and above the start of its first element.
struct Reach {
  std::int64_t below = 0;
  std::int64_t above = 0;

  explicit Reach(const Layout& layout) {
    if (layout.element_count() == 0) return;
    above = static_cast<std::int64_t>(size_of(layout.dtype()));
    for (int axis = 0; axis < layout.rank(); ++axis) {
      const std::int64_t distance = layout.byte_strides()[axis] * (layout.shape()[axis] - 1);
      (distance < 0 ? below : above) += std::abs(distance);
    }
  }

  [[nodiscard]] std::size_t size() const { return below + above; }
};

}  // namespace

std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

GuardedBytes::GuardedBytes(std::size_t size, Placement placement, std::byte poison_value) {
  const std::size_t page = page_size();
  const std::size_t usable = (size + placement.shift) / page * page + page;
  pages_ = {map_pages(usable + 2 * page, PROT_NONE) + page, usable};
  protect(pages_, PROT_READ | PROT_WRITE);
  bytes_ =
      pages_.subspan(placement.at_end ? usable - size - placement.shift : placement.shift, size);
  poison(poison_value);
}

GuardedBytes::~GuardedBytes() {
  munmap(pages_.data() - page_size(), pages_.size() + 2 * page_size());
}

void GuardedBytes::poison(std::byte value) {
  poison_ = value;
  std::memset(pages_.data(), static_cast<int>(value), pages_.size());
}

void GuardedBytes::erase() { std::memset(bytes_.data(), static_cast<int>(poison_), bytes_.size()); }

bool GuardedBytes::is_all_poison() const {
  return pages_[0] == poison_ &&
         std::memcmp(pages_.data(), pages_.data() + 1, pages_.size() - 1) == 0;
}

void GuardedBytes::make_read_only() { protect(pages_, PROT_READ); }

void GuardedBytes::forbid_page(std::size_t page) {
  protect(pages_.subspan(page * page_size(), page_size()), PROT_NONE);
}

UntouchedBytes::UntouchedBytes(std::size_t size)
    : bytes_(map_pages(size, PROT_READ | PROT_WRITE), size) {}

UntouchedBytes::~UntouchedBytes() { munmap(bytes_.data(), bytes_.size()); }

GuardedArray::GuardedArray(const Layout& layout, Placement placement, std::byte poison)
    : memory_(Reach(layout).size(), placement, poison),
      view_(memory_.bytes().data() + Reach(layout).below, layout) {}

std::vector<std::byte> GuardedArray::take_elements(std::byte poison) {
  const std::size_t size = size_of(view_.layout.dtype());
  std::vector<std::byte> packed(view_.layout.element_count() * size);
  std::byte* next = packed.data();
  for (const std::int64_t offset : oracle::element_offsets(view_.layout)) {
    std::byte* element = static_cast<std::byte*>(view_.data) + offset;
    for (std::size_t i = 0; i < size; ++i) *next++ = std::exchange(element[i], poison);
  }
  return packed;
}

}  // namespace ndpool::test
