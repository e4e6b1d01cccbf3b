// Memory that faults when the library strays out of it.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/pages.hpp"
#include "ndpool/array.hpp"

namespace ndpool::test {

/// Where bytes lie between the two guard pages. They can touch only one of them.
struct Placement {
  bool at_end = true;
  /// Bytes between them and that guard, to break their alignment.
  int shift = 0;
};

class GuardedBytes {
 public:
  GuardedBytes(std::size_t size, Placement placement, std::byte poison);
  GuardedBytes(const GuardedBytes&) = delete;
  GuardedBytes& operator=(const GuardedBytes&) = delete;
  ~GuardedBytes();

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  /// Fills everything between the guards.
  void poison(std::byte value);
  /// Fills `bytes()` alone with the poison.
  void erase();
  /// Whether everything between the guards holds the poison.
  [[nodiscard]] bool is_all_poison() const;
  void make_read_only();
  /// Makes one more guard, of a page counted from the first accessible one.
  void forbid_page(std::size_t page);

 private:
  std::span<std::byte> pages_;
  std::span<std::byte> bytes_;
  std::byte poison_{};
};

/// Zeros that take no memory until they are written, so there may be more than the machine holds.
class UntouchedBytes {
 public:
  explicit UntouchedBytes(std::size_t size);
  UntouchedBytes(const UntouchedBytes&) = delete;
  UntouchedBytes& operator=(const UntouchedBytes&) = delete;
  ~UntouchedBytes();

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

 private:
  std::span<std::byte> bytes_;
};

/// An array of any layout, whose lowest or highest byte touches a guard page.
class GuardedArray {
 public:
  GuardedArray(const Layout& layout, Placement placement, std::byte poison);

  [[nodiscard]] const View& view() const { return view_; }
  GuardedBytes& memory() { return memory_; }
  /// Returns the elements' bytes in row-major order, and leaves `poison` in their place.
  std::vector<std::byte> take_elements(std::byte poison);

 private:
  GuardedBytes memory_;
  View view_;
};

}  // namespace ndpool::test
