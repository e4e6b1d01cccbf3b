// Instantiates the elementwise kernels for each element type.
#include "cpu/kernels/maps/keys.hpp"
#include "cpu/kernels/maps/numbers.hpp"
#include "cpu/kernels/maps/powers.hpp"
#include "cpu/kernels/tables/exports.hpp"

namespace ndpool::cpu::NDPOOL_ISA {
namespace {

template <class T>
constexpr void add_float_maps(TypeMaps& maps) {
  using Wide = std::conditional_t<std::is_same_v<T, double>, double, float>;
  maps.to_magnitude = to_plain_power<T, Wide, 1>;
  maps.to_square = to_plain_power<T, Wide, 2>;
  maps.square_root = from_square<T, Wide>;
  maps.to_power = to_power<T>;
  maps.power_root = power_root<T>;
  maps.power_weight = power_weight;
  maps.power_gradient = power_gradient<T>;
  maps.mix = mix<T, Wide>;
  if constexpr (std::is_same_v<T, double>) {
    maps.to_pair = to_pair;
    maps.from_pair = from_pair;
  }
  if constexpr (kIsHalf<T>) {
    maps.to_order = to_order<T>;
    maps.from_order = from_order<T>;
  }
}

template <class T>
constexpr TypeMaps kMaps = [] {
  TypeMaps maps{};
  maps.to_f32 = to_wide<T, float>;
  maps.to_f64 = to_wide<T, double>;
  maps.to_wide_key = to_wide_key<T>;
  maps.wide_key_value = wide_key_value<T>;
  if constexpr (sizeof(Stored<T>) <= 4) {
    maps.to_key = to_key<T>;
    maps.key_value = key_value<T>;
  }
  if constexpr (std::is_same_v<T, Bool>) {
    maps.normalise = normalise_bools;
  } else {
    maps.from_f32 = from_wide<T, float>;
    maps.from_f64 = from_wide<T, double>;
  }
  if constexpr (kIsFloat<T>) {
    add_float_maps<T>(maps);
  } else {
    maps.to_i128 = to_int128<T>;
  }
  if constexpr (std::is_integral_v<T>) maps.from_i128 = from_int128<T>;
  if constexpr (std::is_integral_v<T> && sizeof(T) >= 4) {
    maps.key_index = key_index<T>;
    maps.wide_key_index = wide_key_index<T>;
  }
  return maps;
}();

}  // namespace

const TypeMaps* type_maps(DType dtype) {
  switch (dtype) {
    case DType::float32: return &kMaps<float>;
    case DType::float64: return &kMaps<double>;
    case DType::float16: return &kMaps<Float16>;
    case DType::bfloat16: return &kMaps<BFloat16>;
    case DType::int8: return &kMaps<std::int8_t>;
    case DType::uint8: return &kMaps<std::uint8_t>;
    case DType::int16: return &kMaps<std::int16_t>;
    case DType::uint16: return &kMaps<std::uint16_t>;
    case DType::int32: return &kMaps<std::int32_t>;
    case DType::int64: return &kMaps<int64_t>;
    case DType::boolean: return &kMaps<Bool>;
  }
  return nullptr;
}

}  // namespace ndpool::cpu::NDPOOL_ISA
