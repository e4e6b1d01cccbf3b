// The kernels that write or follow indices.
#include "cpu/kernels/gradient/argmax.hpp"
#include "cpu/kernels/along/runs_argmax.hpp"
#include "cpu/kernels/along/strips_argmax.hpp"
#include "cpu/kernels/gradient/disjoint.hpp"
#include "cpu/kernels/tables/instantiate.hpp"

namespace ndpool::cpu::NDPOOL_ISA {
namespace {

constexpr KernelSet set_with_indices(PoolFn fold_function) {
  KernelSet set = empty_set<Plain<Add<float>>>();
  set.has_indices = true;
  add(set, Algorithm::fold, fold_function);
  return set;
}

template <bool kMax>
constexpr KernelSet kArgmax = [] {
  KernelSet set = set_with_indices(fold_argmax<kMax>);
  add(set, Algorithm::long_fold_argmax, long_fold_argmax<kMax>);
  add(set, Algorithm::runs, runs_argmax<kMax>);
  constexpr int kPatterns = kHasFewPatterns ? kFewSquarePatterns : count_of(kSquarePatterns);
  for_each_constant<kHasMaskedLoad<Floats> ? kPatterns : 0>([&]<int I>() {
    constexpr Pattern kSquare = kSquarePatterns[I];
    if constexpr (kLanes<Floats> - (kSquare.taps - 1) / kSquare.stride >
                  1)  // Its outputs in a strip.
      add(set, Algorithm::strips_argmax, strips_argmax<kMax, kSquare.taps, kSquare.stride>,
          kSquare);
  });
  return set;
}();

constexpr KernelSet kArgmaxGradient = [] {
  KernelSet set = set_with_indices(fold_gradient);
  add(set, Algorithm::disjoint, disjoint<true>);
  for_each_constant<kCommonSquarePatterns>([&]<int I>() {
    constexpr Pattern kSquare = kSquarePatterns[I];
    if constexpr (kSquare.taps > kSquare.stride) {
      add(set, Algorithm::carry_gradient, carry_gradient<kSquare.taps, kSquare.stride>, kSquare);
      // With eight lanes, a scatter is over twice as fast where windows overlap.
      if constexpr (kVectorBytes == 64)
        add(set, Algorithm::strips_gradient, strips_gradient<kSquare.taps, kSquare.stride, true>,
            kSquare);
    } else if constexpr (kHasMaskedLoad<Floats>) {
      add(set, Algorithm::strips_gradient, disjoint_rows<true>, kSquare);
    }
  });
  return set;
}();

}  // namespace

const KernelSet* argmax_kernels(bool is_min) {
  return is_min ? only_if<needs_argmax(kBuildChoice, true)>(&kArgmax<false>)
                : only_if<needs_argmax(kBuildChoice, false)>(&kArgmax<true>);
}
const KernelSet* argmax_gradient_kernels() { return &kArgmaxGradient; }

}  // namespace ndpool::cpu::NDPOOL_ISA
