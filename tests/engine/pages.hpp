// The system's virtual memory.
#pragma once

#include <cstddef>
#include <span>

namespace ndpool::test {

enum class Access { none, read, write };

std::size_t page_size();

/// The pages take no memory until they are touched.
std::byte* map_pages(std::size_t size, Access access);
void protect(std::span<std::byte> pages, Access access);
void unmap_pages(std::span<std::byte> pages);

}  // namespace ndpool::test
