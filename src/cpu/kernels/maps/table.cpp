// Instantiates each elementwise kernel for the element types that can need it.
#include "cpu/kernels/maps/keys.hpp"
#include "cpu/kernels/maps/moments.hpp"
#include "cpu/kernels/maps/numbers.hpp"
#include "cpu/kernels/maps/powers.hpp"
#include "cpu/kernels/maps/quantized.hpp"
#include "cpu/kernels/maps/short_keys.hpp"
#include "cpu/kernels/maps/valid_cells.hpp"
#include "cpu/kernels/maps/weights.hpp"
#include "cpu/kernels/tables/exports.hpp"

namespace ndpool::cpu::NDPOOL_ISA {
namespace {

template <class T>
constexpr MapFn map_of(MapKind kind) {
  constexpr bool kIsBool = std::is_same_v<T, Bool>;
  constexpr bool kIsDouble = std::is_same_v<T, double>;
  constexpr bool kIsWide = sizeof(Stored<T>) == 8;
  constexpr bool kFitsFloat32 = sizeof(Stored<T>) <= 2 || std::is_same_v<T, float>;
  constexpr bool kIsIndex = std::is_same_v<T, std::int32_t> || std::is_same_v<T, int64_t>;
  constexpr bool kIsByte = std::is_integral_v<T> && sizeof(T) == 1;
  constexpr bool kIsShort = std::is_integral_v<T> && sizeof(T) == 2;
  constexpr bool kIsBits = std::is_unsigned_v<T>;
  constexpr bool kIsCount = std::is_floating_point_v<T>;
  switch (kind) {
    case MapKind::to_f32:
      if constexpr (kFitsFloat32) return to_wide<T, float>;
      break;
    case MapKind::from_f32:
      if constexpr ((kFitsFloat32 && !kIsBool) || std::is_same_v<T, int64_t>)
        return from_wide<T, float>;
      break;
    case MapKind::to_f64: return to_wide<T, double>;
    case MapKind::from_f64:
      if constexpr (!kIsBool && !std::is_same_v<T, std::uint64_t>) return from_wide<T, double>;
      break;
    case MapKind::to_pair:
      if constexpr (kIsDouble) return to_pair;
      break;
    case MapKind::from_pair:
      if constexpr (kIsFloat<T>) return from_pair<T>;
      break;
    case MapKind::to_i16:
      if constexpr (kIsByte) return to_integers<T, std::int16_t>;
      break;
    case MapKind::from_i16:
      if constexpr (kIsByte) return average_of_bytes<T>;
      break;
    case MapKind::to_i32:
      if constexpr (kIsShort) return to_integers<T, std::int32_t>;
      break;
    case MapKind::from_i32:
      if constexpr (kIsShort) return average_of_integers<T, std::int32_t, double>;
      break;
    case MapKind::to_i128:
      if constexpr (!kIsFloat<T>) return to_int128<T>;
      break;
    case MapKind::from_i128:
      if constexpr (std::is_arithmetic_v<T>) return from_int128<T>;
      break;
    case MapKind::normalise:
      if constexpr (kIsBool) return normalise_bools;
      break;
    case MapKind::to_order:
      if constexpr (kIsHalf<T>) return to_order<T>;
      break;
    case MapKind::from_order:
      if constexpr (kIsHalf<T>) return from_order<T>;
      break;
    case MapKind::to_short_key:
      if constexpr (sizeof(Stored<T>) <= 2) return to_short_key<T>;
      break;
    case MapKind::short_key_value:
      if constexpr (sizeof(Stored<T>) <= 2) return short_key_value<T>;
      break;
    case MapKind::short_key_index:
      if constexpr (kIsIndex) return short_key_index<T>;
      break;
    case MapKind::to_key:
      if constexpr (!kIsWide) return to_key<T>;
      break;
    case MapKind::key_value:
      if constexpr (!kIsWide) return key_value<T>;
      break;
    case MapKind::key_index:
      if constexpr (kIsIndex) return key_index<T>;
      break;
    case MapKind::to_wide_key: return to_wide_key<T>;
    case MapKind::wide_key_value: return wide_key_value<T>;
    case MapKind::wide_key_index:
      if constexpr (kIsIndex) return wide_key_index<T>;
      break;
    case MapKind::to_magnitude_f32:
      if constexpr (kIsFloat<T> && !kIsWide) return to_plain_power<T, float, 1>;
      break;
    case MapKind::to_magnitude_f64: return to_plain_power<T, double, 1>;
    case MapKind::to_square_f32:
      if constexpr (kIsFloat<T> && !kIsWide) return to_plain_power<T, float, 2>;
      break;
    case MapKind::to_square_f64: return to_plain_power<T, double, 2>;
    case MapKind::square_root_f32:
      if constexpr (kIsFloat<T> && !kIsWide) return from_square<T, float>;
      break;
    case MapKind::square_root_f64:
      if constexpr (std::is_floating_point_v<T>) return from_square<T, double>;
      break;
    case MapKind::to_whole_power_f32:
      if constexpr (kIsFloat<T> && !kIsWide) return to_whole_power<T, float>;
      break;
    case MapKind::to_whole_power_f64: return to_whole_power<T, double>;
    case MapKind::root_f32:
      if constexpr (kIsFloat<T> && !kIsWide) return root<T, float>;
      break;
    case MapKind::root_f64:
      if constexpr (std::is_floating_point_v<T>) return root<T, double>;
      break;
    case MapKind::norm_weight:
      if constexpr (kIsDouble) return norm_weight;
      break;
    case MapKind::norm_gradient:
      if constexpr (kIsFloat<T>) return norm_gradient<T>;
      break;
    case MapKind::to_power: return to_power<T>;
    case MapKind::power_root:
      if constexpr (kIsFloat<T>) return power_root<T>;
      break;
    case MapKind::power_weight:
      if constexpr (kIsDouble) return power_weight;
      break;
    case MapKind::power_gradient:
      if constexpr (kIsFloat<T>) return power_gradient<T>;
      break;
    case MapKind::mix:
      if constexpr (kIsFloat<T>) return mix<T, std::conditional_t<kIsDouble, double, float>>;
      break;
    case MapKind::to_moments: return to_moments<T>;
    case MapKind::variance:
      if constexpr (kIsFloat<T>) return from_moments<T, false>;
      break;
    case MapKind::standard_deviation:
      if constexpr (kIsFloat<T>) return from_moments<T, true>;
      break;
    case MapKind::variance_weight:
      if constexpr (kIsDouble) return deviation_weight<false>;
      break;
    case MapKind::standard_deviation_weight:
      if constexpr (kIsDouble) return deviation_weight<true>;
      break;
    case MapKind::deviation_gradient:
      if constexpr (kIsFloat<T>) return deviation_gradient<T>;
      break;
    case MapKind::valid_as_bool:
      if constexpr (kIsBits) return to_validity<T, std::int8_t, std::int8_t>;
      break;
    case MapKind::valid_as_f32:
      if constexpr (kIsBits) return to_validity<T, float, std::int32_t>;
      break;
    case MapKind::valid_as_f64:
      if constexpr (kIsBits) return to_validity<T, double, int64_t>;
      break;
    case MapKind::replace_missing:
      if constexpr (kIsBits) return replace_missing<T>;
      break;
    case MapKind::mark_missing:
      if constexpr (kIsBits) return mark_missing<T>;
      break;
    case MapKind::keep_valid:
      if constexpr (kIsBits) return keep_valid<T, 1>;
      break;
    case MapKind::keep_valid_pairs:
      if constexpr (kIsBits && kIsWide) return keep_valid<T, 2>;
      break;
    case MapKind::has_enough:
      if constexpr (kIsCount) return has_enough<T>;
      break;
    case MapKind::count_as_f32:
      if constexpr (kIsCount) return count_as<T, float>;
      break;
    case MapKind::count_as_f64:
      if constexpr (kIsCount) return count_as<T, double>;
      break;
    case MapKind::count_as_i64:
      if constexpr (kIsDouble) return count_as<T, int64_t>;
      break;
    case MapKind::sum_weight:
      if constexpr (kIsDouble) return linear_weight<false>;
      break;
    case MapKind::average_weight:
      if constexpr (kIsDouble) return linear_weight<true>;
      break;
    case MapKind::product:
      if constexpr (kIsFloat<T>) return product<T>;
      break;
    case MapKind::weighted_mean:
      if constexpr (!kIsBool) return weighted_mean<T>;
      break;
    case MapKind::weighted_share:
      if constexpr (kIsDouble) return weighted_share;
      break;
    case MapKind::to_centred_i16:
      if constexpr (kIsByte) return to_centred<T, std::int16_t>;
      break;
    case MapKind::to_centred_f32:
      if constexpr (kIsByte) return to_centred<T, float>;
      break;
    case MapKind::to_centred_f64:
      if constexpr (kIsByte) return to_centred<T, double>;
      break;
    case MapKind::requantize_i16:
      if constexpr (kIsByte) return requantize_shorts<T>;
      break;
    case MapKind::requantize_f32:
      if constexpr (kIsByte) return requantize_floats<T>;
      break;
    case MapKind::requantize_f64:
      if constexpr (kIsByte) return requantize_doubles<T>;
      break;
    case MapKind::requantize_elements:
      if constexpr (kIsByte) return requantize_elements<T>;
      break;
  }
  return nullptr;
}

constexpr int kMapKinds = static_cast<int>(MapKind::last) + 1;

/// The compiler emits only the maps that these tables hold.
template <class T>
struct MapTable {
  MapFn maps[kMapKinds]{};

  constexpr MapTable() {
    for (int number = 0; number < kMapKinds; ++number) {
      const auto kind = static_cast<MapKind>(number);
      if (needs(kBuildChoice, kind, kDTypeOf<T>)) maps[number] = map_of<T>(kind);
    }
  }
};

}  // namespace

MapFn find_map(MapKind kind, DType dtype) {
  if (kind > MapKind::last) return nullptr;
  return with_element_type(dtype, [kind]<class T>() {
    static constexpr MapTable<T> kTable;
    return kTable.maps[static_cast<int>(kind)];
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
