// Runs an elementwise kernel over blocks with any strides.
#pragma once

#include "cpu/axes.hpp"
#include "cpu/kernel_api.hpp"
#include "cpu/scratch.hpp"

namespace ndpool::cpu {

/// A map's second operand, from the first cell of the block on: see `MapArgs::side`.
struct SideOperand {
  const std::byte* data = nullptr;
  int64_t offset = 0;
  Extents stride{};

  static SideOperand of(const Block& scratch) { return {scratch.data, 0, scratch.stride}; }
  /// The index of each cell of `box`.
  static SideOperand indices(const Axes& axes, const Box& box);
};

struct Map {
  MapFn kernel = nullptr;  ///< Null copies.
  int64_t src_bytes = 0;
  int64_t dst_bytes = 0;
  double parameter = 0;
  bool is_min = false;

  /// The blocks have one box. They may be one block if the cell sizes agree.
  void apply(const Block& src, const Block& dst, const SideOperand& side = {}) const;
};

}  // namespace ndpool::cpu
