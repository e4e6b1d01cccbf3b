// Whether strided arrays share bytes. Interleaved arrays that share none are told apart. The exact
// question is NP-hard, so after a bounded search the answer is "they do".
#pragma once

#include <cstdint>
#include <string_view>

#include "core/fail.hpp"
#include "ndpool/array.hpp"

namespace ndpool {

/// The bytes that an array occupies, relative to its first element.
class Footprint {
 public:
  Footprint() = default;
  explicit Footprint(const Layout& layout);

  [[nodiscard]] bool empty() const { return begin_ == end_; }

  /// Allocates nothing, and costs two comparisons when the arrays lie apart.
  [[nodiscard]] bool overlaps(const void* data, const Footprint& other,
                              const void* other_data) const {
    const auto gap = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(other_data) -
                                               reinterpret_cast<std::uintptr_t>(data));
    if (gap >= end_ - other.begin_ || gap <= begin_ - other.end_) return false;
    return !empty() && !other.empty() && shares_a_byte(other, gap);
  }

  [[nodiscard]] bool meets_range(const void* data, const void* first, std::int64_t bytes) const {
    const auto gap = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(first) -
                                               reinterpret_cast<std::uintptr_t>(data));
    return bytes > 0 && !empty() && gap < end_ && gap > begin_ - bytes;
  }

 private:
  [[nodiscard]] bool shares_a_byte(const Footprint& other, std::int64_t gap) const;

  Layout layout_;
  std::int64_t begin_ = 0;
  std::int64_t end_ = 0;
};

/// An array of one call, under the name that a refusal gives it.
struct NamedArray {
  std::string_view name;
  const void* data;
  const Footprint& footprint;

  void check_not_null() const {
    if (data == nullptr && !footprint.empty()) {
      fail(name, " is null; point it at the array's first element");
    }
  }

  void check_apart_from(const NamedArray& other) const {
    if (footprint.overlaps(data, other.footprint, other.data)) {
      fail(name, " overlaps ", other.name, "; give it memory of its own");
    }
  }
};

/// Throws `Error` if two elements share a byte.
void check_writable(std::string_view name, const Layout& layout);

}  // namespace ndpool
