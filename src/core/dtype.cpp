#include "core/dtype.hpp"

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

}  // namespace ndpool
