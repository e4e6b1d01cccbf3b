// The max and the min of each element type. Types of one size share their kernels.
#include "cpu/kernels/tables/instantiate.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

const KernelSet* extreme_kernels(DType dtype, bool is_min) {
  return with_element_type(dtype, [&]<class T>() -> const KernelSet* {
    using Lane = OrderedLane<T>;
    if constexpr (!needs_extreme(kBuildChoice, kDTypeOf<T>)) {
      return nullptr;
    } else if constexpr (kIsHalf<T>) {
      return ordered_set<T, kFullSet<HalfExtreme, kCommonPatterns>>(is_min);
    } else if constexpr (std::is_same_v<T, float>) {
      return exact_float32_kernels(is_min);
    } else {
      constexpr Specialised kLevel = sizeof(Lane) < 8 ? kCommonPatterns : Specialised::none;
      return ordered_set<T, kFullSet<Flipped<Max<Lane>>, kLevel>>(is_min);
    }
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
