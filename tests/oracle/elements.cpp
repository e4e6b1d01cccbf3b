#include "oracle/elements.hpp"

#include <cmath>
#include <cstring>
#include <stdexcept>

namespace ndpool::oracle {
namespace {

/// A 16-bit float, converted by the definition of the format rather than by shifting bits.
template <int kFractionBits>
class Half {
 public:
  Half() = default;

  explicit Half(Real value)
      : bits_((std::signbit(value) ? kSign : 0) | encode_magnitude(std::abs(value))) {}

  explicit operator Real() const {
    const Real magnitude = decode_magnitude(bits_ & ~kSign);
    return (bits_ & kSign) != 0 ? -magnitude : magnitude;
  }

  static Real largest() { return decode_magnitude(kInfinityBits - 1); }

 private:
  static constexpr int kSign = 0x8000;
  static constexpr int kOne = 1 << kFractionBits;
  static constexpr int kInfinityBits = kSign - kOne;
  static constexpr int kBias = kInfinityBits / kOne / 2;

  static int encode_magnitude(Real magnitude) {
    if (std::isnan(magnitude)) return kInfinityBits + kOne / 2;
    if (std::isinf(magnitude)) return kInfinityBits;
    if (magnitude == 0) return 0;
    const int exponent = std::max(std::ilogb(magnitude), 1 - kBias);
    const auto steps =
        static_cast<int>(std::lrint(std::ldexp(magnitude, kFractionBits - exponent)));
    // The leading one in `steps` carries into the exponent, and so does rounding up.
    return std::min((exponent + kBias - 1) * kOne + steps, kInfinityBits);
  }

  static Real decode_magnitude(int bits) {
    if (bits >= kInfinityBits) return bits == kInfinityBits ? kInfinity : kNaN;
    const int exponent = bits / kOne;
    const double steps = bits % kOne + (exponent > 0 ? kOne : 0);
    return std::ldexp(steps, std::max(exponent, 1) - kBias - kFractionBits);
  }

  std::uint16_t bits_;
};

/// Calls `use` with a value of the C++ type that stands for `dtype`.
template <class Use>
auto with_type(DType dtype, const Use& use) {
  switch (dtype) {
    case DType::float32: return use(0.0F);
    case DType::float64: return use(0.0);
    case DType::float16: return use(Half<10>{});
    case DType::bfloat16: return use(Half<7>{});
    case DType::int8: return use(std::int8_t{});
    case DType::uint8:
    case DType::boolean: return use(std::uint8_t{});
    case DType::int16: return use(std::int16_t{});
    case DType::uint16: return use(std::uint16_t{});
    case DType::int32: return use(std::int32_t{});
    case DType::uint32: return use(std::uint32_t{});
    case DType::int64: return use(std::int64_t{});
    case DType::uint64: return use(std::uint64_t{});
  }
  throw std::logic_error("unknown type");
}

}  // namespace

bool is_float(DType dtype) {
  return with_type(dtype, []<class T>(T) { return !std::is_integral_v<T>; });
}

Real highest(DType dtype) {
  if (dtype == DType::boolean) return 1;
  return with_type(dtype, []<class T>(T) -> Real {
    if constexpr (std::is_arithmetic_v<T>) {
      return std::numeric_limits<T>::max();
    } else {
      return T::largest();
    }
  });
}

Real lowest(DType dtype) {
  if (is_float(dtype)) return -highest(dtype);
  return with_type(dtype, []<class T>(T) { return Real(std::numeric_limits<T>::lowest()); });
}

Real load(DType dtype, const std::byte* address) {
  return with_type(dtype, [&]<class T>(T element) {
    std::memcpy(&element, address, sizeof element);
    return static_cast<Real>(element);
  });
}

void store(DType dtype, Real value, std::byte* address) {
  with_type(dtype, [&]<class T>(T) {
    const auto element = static_cast<T>(value);
    std::memcpy(address, &element, sizeof element);
  });
}

Real round_to(DType dtype, Real value) {
  return with_type(dtype, [&]<class T>(T) { return static_cast<Real>(static_cast<T>(value)); });
}

}  // namespace ndpool::oracle
