// The kernels that most layers use. They are apart from the rest so that they build in parallel.
#include "cpu/kernels/gradient/disjoint.hpp"
#include "cpu/kernels/gradient/repeat.hpp"
#include "cpu/kernels/tables/instantiate.hpp"

namespace ndpool::cpu::NDPOOL_ISA {
namespace {

/// The gradient of a sum is a sum over the transposed windows, so its kernels belong here too.
template <bool kHasMasks>
constexpr KernelSet kFloat32Sum = [] {
  KernelSet set = kPlainSet<Add<float>, kAllPatterns>;
  add(set, Algorithm::repeat, repeat<float>);
  add(set, Algorithm::disjoint, disjoint<false>);
  if constexpr (kHasMasks) {  // At stride 1, transposed windows simply slide.
    add(set, Algorithm::strips_gradient, disjoint_rows<false>, {2, 2});
    add(set, Algorithm::strips_gradient, strips_gradient<3, 2, false>, {3, 2});
  }
  return set;
}();

}  // namespace

const KernelSet* fast_extreme_kernels(bool is_min) {
  if (is_min)
    return only_if<kNeeds<Accumulator::fast_min_f32>>(
        &kPlainSet<FastExtreme<float, false>, kAllPatterns>);
  return only_if<kNeeds<Accumulator::fast_max_f32>>(
      &kPlainSet<FastExtreme<float, true>, kAllPatterns>);
}

// It lists the same kernels as the fast sets, so that both get the same plan and agree in every
// bit.
const KernelSet* exact_float32_kernels(bool is_min) {
  if constexpr (kFastExtremeDropsNan && needs_extreme(kBuildChoice, DType::float32)) {
    return ordered_set<float, kFullSet<Flipped<Max<float>>, kAllPatterns>>(is_min);
  } else {
    return fast_extreme_kernels(is_min);
  }
}

const KernelSet* float32_sum_kernels() { return &kFloat32Sum<kHasMaskedLoad<Floats>>; }

}  // namespace ndpool::cpu::NDPOOL_ISA
