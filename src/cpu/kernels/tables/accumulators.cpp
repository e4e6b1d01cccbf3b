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
  switch (accumulator) {
    case Accumulator::fast_max_f32: return fast_extreme_kernels(false);
    case Accumulator::fast_min_f32: return fast_extreme_kernels(true);
    case Accumulator::add_f32: return float32_sum_kernels();
    case Accumulator::add_f64: return &kFloat64Sum;
    case Accumulator::add_f64_pair: return &kPlainSet<AddPair>;
    case Accumulator::max_key: return &kPlainSet<FastExtreme<double, true>>;
    case Accumulator::max_wide_key: return &kPlainSet<MaxWideKey>;
    case Accumulator::add_i16: return &kPlainSet<Add<std::uint16_t>>;
    case Accumulator::add_i32: return &kPlainSet<Add<std::uint32_t>>;
    case Accumulator::add_i128: return &kPlainSet<AddInt128>;
    case Accumulator::add_scaled: return &kPlainSet<AddScaled>;
    case Accumulator::moments: return &kPlainSet<Moments>;
    case Accumulator::weighted_deviations: return &kPlainSet<WeightedDeviations>;
    case Accumulator::max_number_f32: return extreme_number_kernels(/*is_min=*/false);
    case Accumulator::min_number_f32: return extreme_number_kernels(/*is_min=*/true);
    case Accumulator::mean_of_numbers_f32: return mean_of_numbers_kernels();
    case Accumulator::mean_of_int8: return mean_of_bytes_kernels(/*is_signed=*/true);
    case Accumulator::mean_of_uint8: return mean_of_bytes_kernels(/*is_signed=*/false);
    case Accumulator::area_f32: return float32_area_kernels();
    case Accumulator::area_f64: return float64_area_kernels(/*are_pairs=*/false);
    case Accumulator::area_f64_pair: return float64_area_kernels(/*are_pairs=*/true);
    case Accumulator::quantized_int8_in_i16: return quantized_in_i16_kernels(/*is_signed=*/true);
    case Accumulator::quantized_uint8_in_i16: return quantized_in_i16_kernels(/*is_signed=*/false);
    case Accumulator::quantized_int8_in_f32: return quantized_in_f32_kernels(/*is_signed=*/true);
    case Accumulator::quantized_uint8_in_f32: return quantized_in_f32_kernels(/*is_signed=*/false);
  }
  return nullptr;
}

}  // namespace ndpool::cpu::NDPOOL_ISA
