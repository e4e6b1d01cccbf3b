// The kernels of each `Accumulator`.
#include "cpu/kernels/gradient/repeat.hpp"
#include "cpu/kernels/tables/instantiate.hpp"

namespace ndpool::cpu::NDPOOL_ISA {
namespace {

constexpr KernelSet kFloat64Sum = [] {
  KernelSet set = kPlainSet<Add<double>>;
  add(set, Algorithm::repeat, repeat<double>);
  return set;
}();

}  // namespace

const KernelSet* accumulator_kernels(Accumulator accumulator) {
  using enum Accumulator;
  switch (accumulator) {
    case fast_max_f32: return fast_extreme_kernels(false);
    case fast_min_f32: return fast_extreme_kernels(true);
    case add_f32: return float32_sum_kernels();
    case add_f64: return &kFloat64Sum;
    case add_f64_pair: return only_if<kNeeds<add_f64_pair>>(&kPlainSet<AddPair>);
    case max_key: return only_if<kNeeds<max_key>>(&kPlainSet<FastExtreme<double, true>>);
    case max_wide_key: return only_if<kNeeds<max_wide_key>>(&kPlainSet<MaxWideKey>);
    case add_i16: return only_if<kNeeds<add_i16>>(&kPlainSet<Add<std::uint16_t>>);
    case add_i32: return only_if<kNeeds<add_i32>>(&kPlainSet<Add<std::uint32_t>>);
    case add_i128: return only_if<kNeeds<add_i128>>(&kPlainSet<AddInt128>);
    case add_scaled: return only_if<kNeeds<add_scaled>>(&kPlainSet<AddScaled>);
    case moments: return only_if<kNeeds<moments>>(&kPlainSet<Moments>);
    case weighted_deviations:
      return only_if<kNeeds<weighted_deviations>>(&kPlainSet<WeightedDeviations>);
    case max_number_f32: return extreme_number_kernels(/*is_min=*/false);
    case min_number_f32: return extreme_number_kernels(/*is_min=*/true);
    case mean_of_numbers_f32: return mean_of_numbers_kernels();
    case mean_of_int8: return mean_of_bytes_kernels(/*is_signed=*/true);
    case mean_of_uint8: return mean_of_bytes_kernels(/*is_signed=*/false);
    case area_f32: return float32_area_kernels();
    case area_f64: return float64_area_kernels(/*are_pairs=*/false);
    case area_f64_pair: return float64_area_kernels(/*are_pairs=*/true);
    case quantized_int8_in_i16: return quantized_in_i16_kernels(/*is_signed=*/true);
    case quantized_uint8_in_i16: return quantized_in_i16_kernels(/*is_signed=*/false);
    case quantized_int8_in_f32: return quantized_in_f32_kernels(/*is_signed=*/true);
    case quantized_uint8_in_f32: return quantized_in_f32_kernels(/*is_signed=*/false);
  }
  return nullptr;
}

}  // namespace ndpool::cpu::NDPOOL_ISA
