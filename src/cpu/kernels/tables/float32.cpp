// The kernels of the reducers that most layers use. They are apart so that they build in parallel.
#include "cpu/kernels/tables/instantiate.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

const FoldKernels* float32_kernels(Reducer reducer) {
  switch (reducer) {
    case Reducer::quick_max_f32: return &kReducer<QuickExtreme<float, true>, kBusiest>;
    case Reducer::quick_min_f32: return &kReducer<QuickExtreme<float, false>, kBusy>;
    case Reducer::add_f32: return &kReducer<Add<float>, kBusiest>;
    default: return nullptr;
  }
}

}  // namespace ndpool::cpu::NDPOOL_ISA
