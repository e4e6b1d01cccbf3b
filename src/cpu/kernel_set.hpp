// Calls the functions of a `KernelSet` that work on plain runs of its cells.
#pragma once

#include <array>

#include "cpu/kernel_api.hpp"

namespace ndpool::cpu {

inline void slide_cells(const KernelSet& set, SlideArgs args) {
  args.order = set.order;
  set.slide(args);
}

inline void fill_identity(const KernelSet& set, std::byte* dst, int64_t cells,
                          int64_t component_stride) {
  set.fill_identity({nullptr, dst, {1, 0, 0}, cells, nullptr, 0, component_stride, 0, set.order});
}

/// Merges `count` adjacent accumulators at `a` with those at `b`. `dst` may be `a`.
inline void merge_cells(const KernelSet& set, const std::byte* a, const std::byte* b,
                        std::byte* dst, int64_t count, int64_t component_stride) {
  const std::array<int64_t, 2> offsets{0, b - a};
  slide_cells(set, {a, dst, {1, 0, 0}, count, offsets.data(), 2, component_stride});
}

}  // namespace ndpool::cpu
