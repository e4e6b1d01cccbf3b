#include "core/dtype.hpp"

#include <cmath>

#include "core/fail.hpp"

namespace ndpool {

const TypeInfo& info_of(DType dtype) {
  static constexpr auto kTypes = [] {
    std::array<TypeInfo, kDTypeCount> types{};
    for (int code = 0; code < kDTypeCount; ++code) {
      types[code] = find_type(static_cast<DType>(code)).value_or(TypeInfo{});
    }
    return types;
  }();
  const auto code = static_cast<int>(dtype);
  if (code < 0 || code >= kDTypeCount) {
    fail<TypeError>("dtype is ", code, "; use a value of ndpool::DType");
  }
  return kTypes[code];
}

std::size_t size_of(DType dtype) { return info_of(dtype).bytes; }
std::string_view name_of(DType dtype) { return info_of(dtype).name; }

double round_to_half(double real, DType half) {
  if (!std::isnormal(real)) return real;
  const bool is_brain = info_of(half).encoding == Encoding::brain_float;
  const int last_bit = std::max(std::ilogb(real), is_brain ? -126 : -14) - (is_brain ? 7 : 10);
  return std::ldexp(std::nearbyint(std::ldexp(real, -last_bit)), last_bit);
}

}  // namespace ndpool
