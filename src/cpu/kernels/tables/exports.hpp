// The functions that the sources under kernels/ hand to entry.cpp. `Kernels` describes them.
#pragma once

#include "cpu/needed_kernels.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// `set`, or null if this build does without it. The compiler then emits none of its kernels.
template <bool kIsNeeded>
[[gnu::always_inline]] inline const KernelSet* only_if(const KernelSet* set) {
  return kIsNeeded ? set : nullptr;
}

template <Accumulator kAccumulator>
inline constexpr bool kNeeds = needs(kBuildChoice, kAccumulator);

const KernelSet* accumulator_kernels(Accumulator accumulator);
const KernelSet* fast_extreme_kernels(bool is_min);
const KernelSet* exact_float32_kernels(bool is_min);
const KernelSet* extreme_number_kernels(bool is_min);
const KernelSet* mean_of_numbers_kernels();
const KernelSet* float32_sum_kernels();
const KernelSet* float32_area_kernels();
const KernelSet* float64_area_kernels(bool are_pairs);
const KernelSet* extreme_kernels(DType dtype, bool is_min);
const KernelSet* fused_sum_kernels(DType dtype);
const KernelSet* mean_of_bytes_kernels(bool is_signed);
const KernelSet* quantized_in_i16_kernels(bool is_signed);
const KernelSet* quantized_in_f32_kernels(bool is_signed);
const KernelSet* argmax_kernels(bool is_min);
const KernelSet* argmax_gradient_kernels();
MapFn find_map(MapKind kind, DType dtype);
void transpose(int cell_bytes, const TransposeArgs& args);
void permute_rows(int lane_bytes, const PermuteArgs& args);
IndexSurvey survey_indices(DType dtype, const std::byte* first, int64_t count, int64_t step,
                           int64_t limit);
void to_tap_numbers(const TapNumberArgs& args);
void from_tap_numbers(const TapNumberArgs& args);
TapGatherFn tap_gather_kernel(DType dtype);
extern const SelectKernels kSelectKernels;
BinFn find_bin_kernel(BinKernel kernel, DType dtype);

}  // namespace ndpool::cpu::NDPOOL_ISA
