// Pools along memory at stride 1: each tap is the same row, loaded at another offset.
#pragma once

#include "cpu/kernels/lines.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// One tap may be the destination itself.
template <class Rule>
void slide(const SlideArgs& args) {
  const SlideArgs a = args;
  const Stretch<Rule> stretch(a.cells);
  for (int64_t row = 0; row < a.rows.count; ++row) {
    const std::byte* src = a.src + row * a.rows.src;
    std::byte* dst = a.dst + row * a.rows.dst;
    stretch.template each<4>([&](auto columns, int64_t at, const auto& lanes) NDPOOL_INLINE_LAMBDA {
      for (int t = 0; t < a.offset_count; ++t) columns.add(src + at + a.offsets[t], lanes);
      columns.write(dst + at, lanes, false, 1);
    });
  }
}

template <class Rule>
void fill_identity(std::byte* dst, int64_t cells) {
  Stretch<Rule>(cells).template each<4>(
      [&](auto columns, int64_t at, const auto& lanes)
          NDPOOL_INLINE_LAMBDA { columns.write(dst + at, lanes, false, 1); });
}

}  // namespace ndpool::cpu::NDPOOL_ISA
