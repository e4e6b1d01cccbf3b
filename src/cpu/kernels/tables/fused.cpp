// Sums that convert narrow elements as they load and store them.
#include "cpu/kernels/tables/instantiate.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

const KernelSet* fused_sum_kernels(DType dtype) {
  return with_element_type(dtype, []<class T>() -> const KernelSet* {
    if constexpr (std::is_same_v<T, float>) {
      return float32_sum_kernels();
    } else if constexpr (kIsHalf<T> || (std::is_integral_v<T> && sizeof(T) == 1)) {
      return &kFusedSet<WidenedSum<T>, kCommonPatterns>;
    }
    return nullptr;
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
