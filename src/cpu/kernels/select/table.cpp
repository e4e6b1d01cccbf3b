// Instantiates the kernels of the quantile and the mode.
#include "cpu/kernels/select/float_median.hpp"
#include "cpu/kernels/select/instructions.hpp"
#include "cpu/kernels/select/order_keys.hpp"
#include "cpu/kernels/select/pivot.hpp"
#include "cpu/kernels/select/square.hpp"
#include "cpu/kernels/tables/exports.hpp"

namespace ndpool::cpu::NDPOOL_ISA {
namespace {

template <class Key>
constexpr NetworkKernels network_kernels() {
  using Set = Instructions<Key>;
  NetworkKernels kernels{{},
                         {},
                         Set::zip,
                         Set::select,
                         Set::template pick<false>,
                         Set::mode,
                         Set::template pick<true>,
                         {{SquareMedian<Key, 3, false>::run, SquareMedian<Key, 3, true>::run},
                          {SquareMedian<Key, 5, false>::run, SquareMedian<Key, 5, true>::run}},
                         Set::balance,
                         Set::survey};
  for_each_constant<kMaxShortList>([&]<int M>() {
    kernels.sort[M] = Set::template sort<M + 1>;
    for_each_constant<M + 1>(
        [&]<int N>() { kernels.merge[M][N] = Set::template merge<M + 1, N + 1>; });
  });
  return kernels;
}

template <class T>
MapFn key_map_of(KeyMap kind) {
  using Keys = OrderKeys<T>;
  constexpr bool kIsNumber = !std::is_same_v<T, Bool>;
  constexpr bool kIsCount = std::is_unsigned_v<T>;
  switch (kind) {
    case KeyMap::to_key:
      if constexpr (kIsFloat<T> || kIsCount) return Keys::to_key;
      break;
    case KeyMap::from_key:
      if constexpr (kIsFloat<T>) return Keys::from_key;
      if constexpr (kIsCount) return Keys::to_key;  // It is its own inverse.
      break;
    case KeyMap::to_valid_key:
      if constexpr (kIsFloat<T> || kIsCount) return Keys::to_valid_key;
      break;
    case KeyMap::to_mark:
      if constexpr (kIsCount) return to_mark<T>;
      break;
    case KeyMap::to_index:
      if constexpr (std::is_same_v<T, int64_t>) return to_index;
      break;
    case KeyMap::midpoint:
      if constexpr (kIsNumber) return Keys::midpoint;
      break;
    case KeyMap::interpolate:
      if constexpr (kIsNumber) return Keys::interpolate;
      break;
    case KeyMap::interpolate_exactly:
      if constexpr (std::is_integral_v<T> && sizeof(T) == 8) return Keys::interpolate_exactly;
      break;
    case KeyMap::has_enough:
      if constexpr (kIsCount) return count_is_enough<T>;
      break;
    case KeyMap::upper_share:
      if constexpr (kIsCount) return upper_share<T>;
      break;
  }
  return nullptr;
}

MapFn find_key_map(KeyMap kind, DType dtype) {
  return with_element_type(dtype, [kind]<class T>() { return key_map_of<T>(kind); });
}

}  // namespace

constinit const SelectKernels kSelectKernels{
    {network_kernels<std::int8_t>(), network_kernels<std::int16_t>(),
     network_kernels<std::int32_t>(), network_kernels<int64_t>()},
    {PivotLine<std::int16_t, std::int8_t>::run, PivotLine<std::int32_t, std::int32_t>::run},
    {float_median<float>, float_median<double>},
    find_key_map};

}  // namespace ndpool::cpu::NDPOOL_ISA
