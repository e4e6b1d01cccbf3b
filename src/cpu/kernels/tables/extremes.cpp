// The max and the min of each element type.
#include "cpu/kernels/tables/instantiate.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

const KernelSet* extreme_kernels(DType dtype, bool is_min) {
  return with_element_type(dtype, [is_min]<class T>() -> const KernelSet* {
    constexpr bool kIsCommon = sizeof(Stored<T>) == 1 || std::is_same_v<T, BFloat16>;
    constexpr Specialised kLevel = kIsCommon ? kCommonPatterns : Specialised::none;
    if constexpr (kIsHalf<T>) {
      return is_min ? &kFusedSet<HalfExtreme<T, false>> : &kFusedSet<HalfExtreme<T, true>, kLevel>;
    } else {
      return is_min ? &kPlainSet<Extreme<Stored<T>, false>>
                    : &kPlainSet<Extreme<Stored<T>, true>, kLevel>;
    }
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
