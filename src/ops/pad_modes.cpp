#include "ops/pad_modes.hpp"

#include <ostream>

#include "core/fail.hpp"
#include "ops/valid_cells.hpp"

namespace ndpool {

std::ostream& operator<<(std::ostream& out, const PadModes& modes) {
  if (modes.codes().is_scalar() || !modes.codes().is_set()) return out << name_of(modes.get(0));
  for (int i = 0; i < modes.codes().values().size(); ++i)
    out << (i == 0 ? "(" : ", ") << name_of(modes.get(i));
  return out << ')';
}

void check_pad_fields(const Spec& spec) {
  bool has_constant = false;
  for (const std::int64_t code : spec.pad_mode.codes().values()) {
    if (code < 0 || code >= std::ssize(kPadModeNames))
      fail("pad_mode is ", code, "; use one of its named values");
    has_constant = has_constant || static_cast<PadMode>(code) == PadMode::constant;
  }
  if (spec.pad_value && !has_constant) {
    fail("pad_value is ", *spec.pad_value, ", but pad_mode is ", spec.pad_mode,
         "; set pad_mode to constant, or leave pad_value out");
  }
}

}  // namespace ndpool
