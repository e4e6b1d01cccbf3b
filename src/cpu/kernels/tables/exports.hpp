// What the files of this folder hand to table.cpp.
#pragma once

#include "cpu/kernel_api.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

const FoldKernels* reducer_kernels(Reducer reducer);
const FoldKernels* float32_kernels(Reducer reducer);
const FoldKernels* fused_kernels(Op op, DType dtype);
const FoldKernels* winner_kernels(bool is_min);
const FoldKernels* winner_gradient_kernels();
const TypeMaps* type_maps(DType dtype);
void transpose(int cell_bytes, const TransposeArgs& args);
void permute_words(const PermuteArgs& args);
void permute_bytes(const PermuteArgs& args);
IndexSurvey survey_indices(DType dtype, const std::byte* first, int64_t count, int64_t step,
                           int64_t limit);

}  // namespace ndpool::cpu::NDPOOL_ISA
