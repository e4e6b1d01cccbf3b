// The float32 kernels that skip NaN themselves, so that they can read an array with holes in place.
#include "cpu/kernels/tables/instantiate.hpp"

namespace ndpool::cpu::NDPOOL_ISA {
namespace {

constexpr int kRowPatternCount = kIsLegacy ? 0 : count_of(kRowPatterns);

template <bool kMax>
constexpr KernelSet kExtremeNumber = [] {
  KernelSet set = kPlainSet<ExtremeNumber<kMax>>;
  add_rows<Plain<ExtremeNumber<kMax>>, kRowPatternCount, false>(set);
  return set;
}();

constexpr KernelSet kMeanOfNumbers = [] {
  KernelSet set = empty_set<MeanOfNumbers>();
  add(set, Algorithm::fold, fold<MeanOfNumbers, 0>);
  add_rows<MeanOfNumbers, kRowPatternCount, false>(set);
  return set;
}();

}  // namespace

const KernelSet* extreme_number_kernels(bool is_min) {
  return is_min ? &kExtremeNumber<false> : &kExtremeNumber<true>;
}

const KernelSet* mean_of_numbers_kernels() { return &kMeanOfNumbers; }

}  // namespace ndpool::cpu::NDPOOL_ISA
