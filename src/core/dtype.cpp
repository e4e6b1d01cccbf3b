#include "core/dtype.hpp"

#include "core/fail.hpp"

namespace ndpool {
namespace {

struct Traits {
  std::string_view name;
  std::size_t size;
};

constexpr std::array<Traits, kDTypeCount> kTraits{{{"float32", 4},
                                                   {"float64", 8},
                                                   {"float16", 2},
                                                   {"bfloat16", 2},
                                                   {"int8", 1},
                                                   {"uint8", 1},
                                                   {"int16", 2},
                                                   {"uint16", 2},
                                                   {"int32", 4},
                                                   {"int64", 8},
                                                   {"bool", 1}}};

const Traits& traits_of(DType dtype) {
  const auto code = static_cast<int>(dtype);
  if (code < 0 || code >= kDTypeCount) {
    fail<TypeError>("dtype is ", code, "; use a value of ndpool::DType");
  }
  return kTraits[code];
}

}  // namespace

std::size_t size_of(DType dtype) { return traits_of(dtype).size; }
std::string_view name_of(DType dtype) { return traits_of(dtype).name; }

}  // namespace ndpool
