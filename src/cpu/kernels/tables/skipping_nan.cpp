// The float32 kernels that skip NaN themselves, so that they can read an array with holes in place.
#include "cpu/kernels/tables/instantiate.hpp"

namespace ndpool::cpu::NDPOOL_ISA {
namespace {

constexpr int kRowPatternCount = kHasFewPatterns ? 0 : count_of(kRowPatterns);

constexpr KernelSet kMaxNumber = [] {
  KernelSet set = kFullSet<Flipped<MaxNumber>>;
  add_rows<Flipped<MaxNumber>, kRowPatternCount, false>(set);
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
  if constexpr (needs_extreme(kBuildChoice, DType::float32))
    return ordered_set<float, kMaxNumber>(is_min);
  return nullptr;
}

const KernelSet* mean_of_numbers_kernels() {
  return only_if<kNeeds<Accumulator::mean_of_numbers_f32>>(&kMeanOfNumbers);
}

}  // namespace ndpool::cpu::NDPOOL_ISA
