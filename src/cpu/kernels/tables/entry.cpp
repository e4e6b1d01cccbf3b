// This instruction set's one entry point. It is constant data, so nothing runs at start-up.
#include "cpu/kernels/simd/vector.hpp"
#include "cpu/kernels/tables/exports.hpp"

#define NDPOOL_QUOTE(text) #text
#define NDPOOL_NAME_OF(isa) NDPOOL_QUOTE(isa)

namespace ndpool::cpu::NDPOOL_ISA {

extern constinit const Kernels kKernels{
    .isa = NDPOOL_NAME_OF(NDPOOL_ISA),
    .vector_bytes = kVectorBytes,
    .accumulator = accumulator_kernels,
    .extreme = extreme_kernels,
    .fused_sum = fused_sum_kernels,
    .argmax = argmax_kernels,
    .argmax_gradient = argmax_gradient_kernels,
    .map = find_map,
    .transpose = transpose,
    .permute = permute_rows,
    .survey_indices = survey_indices,
    .to_tap_numbers = to_tap_numbers,
    .from_tap_numbers = from_tap_numbers,
    .tap_gather = tap_gather_kernel,
    .select = kBuildChoice.selects() ? &kSelectKernels : nullptr,
    .bins = find_bin_kernel,
};

}  // namespace ndpool::cpu::NDPOOL_ISA
