// The rules of `pad_mode` and `pad_value` that hold for any shape. geometry/edges.hpp says which
// cell each padded position copies.
#pragma once

#include <array>
#include <iosfwd>
#include <string_view>

#include "ndpool/spec.hpp"

namespace ndpool {

/// In the order of `PadMode`.
inline constexpr std::array<std::string_view, 6> kPadModeNames{"none",    "constant",  "edge",
                                                               "reflect", "symmetric", "wrap"};

inline std::string_view name_of(PadMode mode) {
  return kPadModeNames.at(static_cast<std::size_t>(mode));
}

/// Writes "wrap" or "(edge, none)".
std::ostream& operator<<(std::ostream& out, const PadModes& modes);

/// Throws `Error` for a fault in these fields that shows without a shape or a type.
void check_pad_fields(const Spec& spec);

}  // namespace ndpool
