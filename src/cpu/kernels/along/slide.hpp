// Pools along memory at stride 1: each tap is the same row, loaded at another offset.
#pragma once

#include "cpu/kernels/common/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// The first tap may be the destination itself. With `kUnrolls`, common counts are unrolled.
template <class Reducer, bool kUnrolls>
void slide(const SlideArgs& args) {
  NDPOOL_ASSERT(args.offset_count > 0 && args.offsets[0] == 0);
  const SlideArgs a = args;
  const Reducer reducer(args);
  const auto stretch = a.src == a.dst ? Stretch<Reducer>(a.cells, a.component_stride)
                                      : Stretch<Reducer>::overlapping(a.cells, a.component_stride);
  const auto pool = [&](const auto& taps) NDPOOL_INLINE_LAMBDA {
    for (int64_t row = 0; row < a.rows.count; ++row) {
      const std::byte* src = a.src + row * a.rows.src;
      std::byte* dst = a.dst + row * a.rows.dst;
      stretch.template each<4>(
          [&](auto columns, int64_t at, const auto& lanes) NDPOOL_INLINE_LAMBDA {
            columns.reduce(reducer, src + at, taps, lanes);
            columns.write(reducer, dst + at, lanes, a.divisor != 0, a.divisor);
          });
    }
  };
  if constexpr (kUnrolls) {
    switch (a.offset_count) {
      case 1: return pool(FixedTaps<1>(a.offsets));
      case 3: return pool(FixedTaps<3>(a.offsets));
      case 4: return pool(FixedTaps<4>(a.offsets));
      case 5: return pool(FixedTaps<5>(a.offsets));
      default: break;
    }
  }
  pool(AnyTaps{a.offsets, a.offset_count});
}

template <class Reducer>
void fill_identity(const SlideArgs& args) {
  const Reducer reducer(args);
  std::byte* const dst = args.dst;
  Stretch<Reducer>(args.cells, args.component_stride)
      .template each<4>([&](auto columns, int64_t at, const auto& lanes) NDPOOL_INLINE_LAMBDA {
        columns.write(reducer, dst + at, lanes, false, 1);
      });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
