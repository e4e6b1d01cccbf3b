// Kernels that convert narrow elements as they load and store them.
#include "cpu/kernels/tables/instantiate.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

const FoldKernels* fused_kernels(Op op, DType dtype) {
  if (op == Op::max) {
    if (dtype == DType::bfloat16) return &kFused<HalfExtreme<BFloat16, true>, kBusy>;
    if (dtype == DType::float16) return &kFused<HalfExtreme<Float16, true>>;
  } else if (op == Op::avg || op == Op::sum) {
    if (dtype == DType::float32) return reducer_kernels(Reducer::add_f32);
    if (dtype == DType::bfloat16) return &kFused<WidenedSum<BFloat16>, kBusy>;
    if (dtype == DType::float16) return &kFused<WidenedSum<Float16>>;
    if (dtype == DType::uint8) return &kFused<WidenedSum<std::uint8_t>, kBusy>;
    if (dtype == DType::int8) return &kFused<WidenedSum<std::int8_t>>;
  }
  return nullptr;
}

}  // namespace ndpool::cpu::NDPOOL_ISA
