#include "engine/pages.hpp"

#include <stdexcept>

#if defined(_WIN32)
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace ndpool::test {
namespace {

void check_mapping(bool succeeded) {
  if (!succeeded) throw std::runtime_error("the system refused to map or protect pages");
}

#if defined(_WIN32)
DWORD protection_of(Access access) {
  if (access == Access::none) return PAGE_NOACCESS;
  return access == Access::read ? PAGE_READONLY : PAGE_READWRITE;
}
#else
int protection_of(Access access) {
  if (access == Access::none) return PROT_NONE;
  return access == Access::read ? PROT_READ : PROT_READ | PROT_WRITE;
}
#endif

}  // namespace

#if defined(_WIN32)
std::size_t page_size() {
  SYSTEM_INFO system;
  GetSystemInfo(&system);
  return system.dwPageSize;
}

std::byte* map_pages(std::size_t size, Access access) {
  void* mapping = VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, protection_of(access));
  check_mapping(mapping != nullptr);
  return static_cast<std::byte*>(mapping);
}

void protect(std::span<std::byte> pages, Access access) {
  DWORD earlier = 0;
  check_mapping(VirtualProtect(pages.data(), pages.size(), protection_of(access), &earlier) != 0);
}

void unmap_pages(std::span<std::byte> pages) { VirtualFree(pages.data(), 0, MEM_RELEASE); }
#else
std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::byte* map_pages(std::size_t size, Access access) {
  void* mapping = mmap(nullptr, size, protection_of(access),
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  check_mapping(mapping != MAP_FAILED);
  return static_cast<std::byte*>(mapping);
}

void protect(std::span<std::byte> pages, Access access) {
  check_mapping(mprotect(pages.data(), pages.size(), protection_of(access)) == 0);
}

void unmap_pages(std::span<std::byte> pages) { munmap(pages.data(), pages.size()); }
#endif

}  // namespace ndpool::test
