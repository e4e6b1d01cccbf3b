// The kernels of the sums of area pooling.
#include "cpu/kernels/across/area_fold.hpp"
#include "cpu/kernels/tables/instantiate.hpp"

namespace ndpool::cpu::NDPOOL_ISA {
namespace {

/// `slide` weighs nothing. It only merges the sums of a window's pieces.
template <class Accumulate>
constexpr KernelSet kAreaSet = [] {
  KernelSet set = empty_set<Plain<Accumulate>>();
  add(set, Algorithm::area_fold, area_fold<Plain<Accumulate>>);
  set.slide = slide<Plain<Accumulate>, false>;
  set.fill_identity = fill_identity<Plain<Accumulate>>;
  return set;
}();

}  // namespace

const KernelSet* float32_area_kernels() {
  return only_if<kNeeds<Accumulator::area_f32>>(&kAreaSet<Add<float>>);
}
const KernelSet* float64_area_kernels(bool are_pairs) {
  return only_if<kNeeds<Accumulator::area_f64>>(are_pairs ? &kAreaSet<AddPair>
                                                          : &kAreaSet<Add<double>>);
}

}  // namespace ndpool::cpu::NDPOOL_ISA
