// The kernels of every reducer but the busiest three.
#include "cpu/kernels/tables/instantiate.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

const FoldKernels* reducer_kernels(Reducer reducer) {
  switch (reducer) {
    case Reducer::max_f32: return &kReducer<Extreme<float, true>>;
    case Reducer::min_f32: return &kReducer<Extreme<float, false>>;
    case Reducer::max_f64: return &kReducer<Extreme<double, true>>;
    case Reducer::min_f64: return &kReducer<Extreme<double, false>>;
    case Reducer::add_f64: return &kReducer<Add<double>>;
    case Reducer::add_f64_pair: return &kReducer<AddPair>;
    case Reducer::max_i8: return &kReducer<Extreme<std::int8_t, true>, kBusy>;
    case Reducer::min_i8: return &kReducer<Extreme<std::int8_t, false>>;
    case Reducer::max_u8: return &kReducer<Extreme<std::uint8_t, true>, kBusy>;
    case Reducer::min_u8: return &kReducer<Extreme<std::uint8_t, false>>;
    case Reducer::max_i16: return &kReducer<Extreme<std::int16_t, true>>;
    case Reducer::min_i16: return &kReducer<Extreme<std::int16_t, false>>;
    case Reducer::max_u16: return &kReducer<Extreme<std::uint16_t, true>>;
    case Reducer::min_u16: return &kReducer<Extreme<std::uint16_t, false>>;
    case Reducer::max_i32: return &kReducer<Extreme<std::int32_t, true>>;
    case Reducer::min_i32: return &kReducer<Extreme<std::int32_t, false>>;
    case Reducer::max_i64: return &kReducer<Extreme<int64_t, true>>;
    case Reducer::min_i64: return &kReducer<Extreme<int64_t, false>>;
    case Reducer::max_key: return &kReducer<QuickExtreme<double, true>>;
    case Reducer::max_wide_key: return &kReducer<MaxWideKey>;
    case Reducer::add_i128: return &kReducer<AddInt128>;
    case Reducer::add_scaled: return &kReducer<AddScaled>;
    default: return float32_kernels(reducer);
  }
}

}  // namespace ndpool::cpu::NDPOOL_ISA
