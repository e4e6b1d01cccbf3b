// The gradient of a global sum: each output along the width is a copy of the one source position.
#pragma once

#include "cpu/kernels/common/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

template <class T>
void repeat(const PoolArgs& given) {
  const PoolArgs args = given;
  NDPOOL_ASSERT(pools_width_alone(args) && args.width.rule.length == 1 && args.divisor == 0);
  const bool is_contiguous = args.cells == 1 && args.width.dst == kBytes<T>;
  const Stretch<Plain<Add<T>>> stretch(is_contiguous ? args.width.count : args.cells);
  for (int64_t b = 0; b < args.batch.count; ++b) {
    const std::byte* src = args.src + b * args.batch.src;
    std::byte* dst = args.dst + b * args.batch.dst;
    if (is_contiguous) {
      const auto value = splat<Native<T>>(load<T>(src));
      stretch.template each<4>([&](auto columns, int64_t at, const auto& lanes)
                                   NDPOOL_INLINE_LAMBDA {
                                     NDPOOL_UNROLL
                                     for (auto& column : columns.v) column = value;
                                     columns.write({}, dst + at, lanes, false, 1);
                                   });
      continue;
    }
    for (int64_t x = 0; x < args.width.count; ++x, dst += args.width.dst) {
      stretch.template each<4>([&](auto columns, int64_t at, const auto& lanes)
                                   NDPOOL_INLINE_LAMBDA {
                                     columns.add({}, src + at, lanes);
                                     columns.write({}, dst + at, lanes, false, 1);
                                   });
    }
  }
}

}  // namespace ndpool::cpu::NDPOOL_ISA
