#include "engine/guarded.hpp"

#include <cstring>
#include <utility>

#include "oracle/values.hpp"

namespace ndpool::test {
namespace {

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

GuardedBytes::GuardedBytes(std::size_t size, Placement placement, std::byte poison_value) {
  const std::size_t page = page_size();
  const std::size_t usable = (size + placement.shift) / page * page + page;
  pages_ = {map_pages(usable + 2 * page, Access::none) + page, usable};
  protect(pages_, Access::write);
  bytes_ =
      pages_.subspan(placement.at_end ? usable - size - placement.shift : placement.shift, size);
  poison(poison_value);
}

GuardedBytes::~GuardedBytes() {
  unmap_pages({pages_.data() - page_size(), pages_.size() + 2 * page_size()});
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

void GuardedBytes::make_read_only() { protect(pages_, Access::read); }

void GuardedBytes::forbid_page(std::size_t page) {
  protect(pages_.subspan(page * page_size(), page_size()), Access::none);
}

UntouchedBytes::UntouchedBytes(std::size_t size) : bytes_(map_pages(size, Access::write), size) {}

UntouchedBytes::~UntouchedBytes() { unmap_pages(bytes_); }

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
