// The one table of element types.
#pragma once

#include <optional>
#include <string_view>

#include "ndpool/array.hpp"

namespace ndpool {

/// How the bits of an element are read. Other libraries name a type by this and its size.
enum class Encoding { ieee_float, brain_float, signed_integer, unsigned_integer, boolean };

struct TypeInfo {
  std::string_view name;
  Encoding encoding;
  int bytes;
};

/// Null for a number that is no `DType`.
constexpr std::optional<TypeInfo> find_type(DType dtype) {
  using enum Encoding;
  switch (dtype) {
    case DType::float32: return TypeInfo{"float32", ieee_float, 4};
    case DType::float64: return TypeInfo{"float64", ieee_float, 8};
    case DType::float16: return TypeInfo{"float16", ieee_float, 2};
    case DType::bfloat16: return TypeInfo{"bfloat16", brain_float, 2};
    case DType::int8: return TypeInfo{"int8", signed_integer, 1};
    case DType::uint8: return TypeInfo{"uint8", unsigned_integer, 1};
    case DType::int16: return TypeInfo{"int16", signed_integer, 2};
    case DType::uint16: return TypeInfo{"uint16", unsigned_integer, 2};
    case DType::int32: return TypeInfo{"int32", signed_integer, 4};
    case DType::int64: return TypeInfo{"int64", signed_integer, 8};
    case DType::boolean: return TypeInfo{"bool", boolean, 1};
    case DType::uint32: return TypeInfo{"uint32", unsigned_integer, 4};
    case DType::uint64: return TypeInfo{"uint64", unsigned_integer, 8};
  }
  return std::nullopt;
}

/// The types are numbered from 0 without a gap.
inline constexpr int kDTypeCount = [] {
  int count = 0;
  while (find_type(static_cast<DType>(count))) ++count;
  return count;
}();

/// Throws `TypeError` for a number that is no `DType`.
const TypeInfo& info_of(DType dtype);

inline bool is_float(DType dtype) {
  const Encoding encoding = info_of(dtype).encoding;
  return encoding == Encoding::ieee_float || encoding == Encoding::brain_float;
}

/// `size_of`, signed for address arithmetic.
inline std::int64_t bytes_of(DType dtype) { return info_of(dtype).bytes; }

inline bool is_half(DType dtype) { return is_float(dtype) && bytes_of(dtype) == 2; }

/// Rounds to the precision of a 16-bit float, as if its exponent had no upper limit.
double round_to_half(double real, DType half);

}  // namespace ndpool
