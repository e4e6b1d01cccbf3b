// The ops and element types that a build can pool: all of them, unless NDPOOL_OPS and NDPOOL_TYPES
// name some. The kernels include this file, and may use it in constant expressions alone.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "ndpool/enums.hpp"

namespace ndpool {

template <class Enum>
class EnumSet {
 public:
  static constexpr EnumSet all() {
    EnumSet set{};
    set.bits_ = ~std::uint32_t{0};
    return set;
  }

  constexpr EnumSet(std::initializer_list<Enum> members) {
    for (const Enum member : members) bits_ |= std::uint32_t{1} << static_cast<int>(member);
  }

  [[nodiscard]] constexpr bool has(Enum member) const { return has_any({member}); }
  [[nodiscard]] constexpr bool has_any(EnumSet members) const {
    return (bits_ & members.bits_) != 0;
  }

 private:
  std::uint32_t bits_ = 0;
};

struct BuildChoice {
  EnumSet<Op> ops = EnumSet<Op>::all();
  EnumSet<DType> types = EnumSet<DType>::all();

  /// Whether any op picks cells by their rank.
  [[nodiscard]] constexpr bool selects() const {
    return ops.has_any({Op::quantile, Op::median, Op::mode});
  }
};

/// cmake/BuildChoice.cmake defines the macros.
inline constexpr BuildChoice kBuildChoice{
#ifdef NDPOOL_CHOSEN_OPS
    .ops = {NDPOOL_CHOSEN_OPS},
#endif
#ifdef NDPOOL_CHOSEN_TYPES
    .types = {NDPOOL_CHOSEN_TYPES},
#endif
};

}  // namespace ndpool
