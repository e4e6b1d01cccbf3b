// The kernels that write or follow indices.
#include "cpu/kernels/tables/instantiate.hpp"
#include "cpu/kernels/gradient/winner_gradients.hpp"
#include "cpu/kernels/across/winners.hpp"

namespace ndpool::cpu::NDPOOL_ISA {
namespace {

constexpr FoldKernels with_fold(FoldFn kernel) {
  FoldKernels kernels{};
  kernels.cell_bytes = sizeof(float);
  kernels.lanes = kLanes<Floats>;
  kernels.has_indices = true;
  kernels.fold[0] = kernel;
  return kernels;
}

template <bool kMax>
constexpr FoldKernels kWinners = [] {
  FoldKernels kernels = with_fold(fold_winners<kMax>);
  kernels.long_fold = long_fold_winners<kMax>;
  for_each_constant<kHasMaskedLoad<Floats> ? kSquarePatternCount : 0>([&]<int I>() {
    kernels.strip_winners[I] =
        strip_winners<kMax, kSquarePatterns[I].kernel, kSquarePatterns[I].stride>;
  });
  return kernels;
}();

constexpr FoldKernels kWinnerGradient = [] {
  FoldKernels kernels = with_fold(fold_gradients);
  kernels.disjoint = disjoint<true>;
  for_each_constant<kCommonSquarePatternCount>([&]<int I>() {
    constexpr SquarePattern kSquare = kSquarePatterns[I];
    if constexpr (kSquare.kernel > kSquare.stride)
      kernels.carry_gradients[I] = carry_gradients<kSquare.kernel, kSquare.stride>;
  });
  if constexpr (kHasMaskedLoad<Floats>) kernels.spread[0] = disjoint_rows<true>;
  // With eight lanes, a scatter is over twice as fast where windows overlap.
  for_each_constant<kVectorBytes == 64 ? kCommonSquarePatternCount - 1 : 0>([&]<int I>() {
    constexpr SquarePattern kSquare = kSquarePatterns[I + 1];
    kernels.spread[I + 1] = spread<kSquare.kernel, kSquare.stride, true>;
  });
  return kernels;
}();

}  // namespace

const FoldKernels* winner_kernels(bool is_min) {
  return is_min ? &kWinners<false> : &kWinners<true>;
}
const FoldKernels* winner_gradient_kernels() { return &kWinnerGradient; }

}  // namespace ndpool::cpu::NDPOOL_ISA
