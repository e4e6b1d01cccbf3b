// Sums that convert narrow elements as they load and store them.
#include "cpu/kernels/tables/instantiate.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

const KernelSet* fused_sum_kernels(DType dtype) {
  return with_element_type(dtype, []<class T>() -> const KernelSet* {
    if constexpr (std::is_same_v<T, float>) {
      return float32_sum_kernels();
    } else if constexpr (std::is_same_v<T, BFloat16> || std::is_same_v<T, std::uint8_t>) {
      return &kFusedSet<WidenedSum<T>, kCommonPatterns>;
    } else if constexpr (std::is_same_v<T, Float16> || std::is_same_v<T, std::int8_t>) {
      return &kFusedSet<WidenedSum<T>>;
    }
    return nullptr;
  });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
