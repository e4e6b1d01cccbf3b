// The 3 x 3 median of floats as they lie in the caller's arrays: see `FloatMedianArgs`. Each step
// takes a vector of a few rows of windows, of which each pair shares two of its slices.
#pragma once

#include "cpu/kernels/select/comparators.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

template <class Real>
void float_median(const FloatMedianArgs& args) {
  using V = Native<Real>;
  const FloatMedianArgs a = args;
  const auto min = [](V x, V y) NDPOOL_INLINE_LAMBDA { return fast_extreme<false>(x, y); };
  const auto max = [](V x, V y) NDPOOL_INLINE_LAMBDA { return fast_extreme<true>(x, y); };
  const int64_t last = a.cells * kBytes<Real> - kVectorBytes;
  // The last rows and the last vector overlap those before them.
  for (int64_t first = 0; first < a.rows.count; first += kFloatMedianRows) {
    const int64_t row = lesser<int64_t>(first, a.rows.count - kFloatMedianRows);
    for (int64_t done = 0; done < last + kVectorBytes; done += kVectorBytes) {
      const std::byte* src = a.src + row * a.rows.src + lesser(done, last);
      std::byte* dst = a.dst + row * a.rows.dst + lesser(done, last);
      V slices[kFloatMedianRows + 2][3];
      const auto sort_slice = [&](int i) NDPOOL_INLINE_LAMBDA {
        NDPOOL_UNROLL
        for (int j = 0; j < 3; ++j) slices[i][j] = load_once<V>(src + j * a.tap);
        sort_vectors(slices[i]);
        src = opaque(displaced(src, a.rows.src));
      };
      sort_slice(0);
      sort_slice(1);
      NDPOOL_UNROLL
      for (int i = 0; i < kFloatMedianRows; ++i, dst = opaque(displaced(dst, a.rows.dst))) {
        sort_slice(i + 2);
        const V(&x)[3] = slices[i | 1];
        const V(&y)[3] = slices[(i | 1) + 1];
        const V(&own)[3] = slices[i % 2 == 0 ? i : i + 2];
        // The median is that of the greatest low, the middle middle and the least high.
        V three[3] = {max(max(x[0], y[0]), own[0]),
                      max(min(x[1], y[1]), min(max(x[1], y[1]), own[1])),
                      min(min(x[2], y[2]), own[2])};
        sort_vectors(three);
        store(dst, three[1] + 0);  // As with keys, both zeros become +0.
      }
    }
  }
}

}  // namespace ndpool::cpu::NDPOOL_ISA
