// Sums that convert narrow elements as they load and store them.
#include "cpu/kernels/tables/instantiate.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

const KernelSet* fused_sum_kernels(DType dtype) {
  return with_element_type(dtype, []<class T>() -> const KernelSet* {
    if constexpr (!needs_fused_sum(kBuildChoice, kDTypeOf<T>)) {
      return nullptr;
    } else if constexpr (std::is_same_v<T, float>) {
      return float32_sum_kernels();
    } else if constexpr (sizeof(Stored<T>) == 2) {
      return &kFusedSet<WidenedSum<T>, kCommonPatterns>;
    } else if constexpr (std::is_integral_v<T> && sizeof(T) == 1) {
      return &kFusedSet<WidenedSum<T>>;  // `MeanOfBytes` takes most small windows.
    }
    return nullptr;
  });
}

const KernelSet* mean_of_bytes_kernels(bool is_signed) {
  if (is_signed)
    return only_if<kNeeds<Accumulator::mean_of_int8>>(
        &kFusedSet<MeanOfBytes<std::int8_t>, kCommonPatterns>);
  return only_if<kNeeds<Accumulator::mean_of_uint8>>(
      &kFusedSet<MeanOfBytes<std::uint8_t>, kCommonPatterns>);
}

}  // namespace ndpool::cpu::NDPOOL_ISA
