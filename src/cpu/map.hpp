// Runs an elementwise kernel over blocks with any strides.
#pragma once

#include "cpu/axes.hpp"
#include "cpu/kernel_api.hpp"

namespace ndpool::cpu {

/// A map's second operand, from the first cell of the block on: see `MapArgs::side`.
struct SideOperand {
  const std::byte* data = nullptr;
  int64_t offset = 0;
  Extents stride{};

  static SideOperand of(const Block& buffer) { return {buffer.data, 0, buffer.stride}; }
  /// The index of each cell of `box`.
  static SideOperand indices(const Axes& axes, const Box& box);
};

struct Map {
  MapFn function = nullptr;  ///< Null copies.
  CellFormat src;
  CellFormat dst;
  double parameter = 0;
  bool is_min = false;
  MapConstants constants{};
  Requantization requantization{};

  static Map copy(CellFormat format) { return {nullptr, format, format}; }

  /// The blocks have one box. They may be one block if the cell sizes agree.
  void apply(const Block& from, const Block& to, const SideOperand& side = {}) const;
};

}  // namespace ndpool::cpu
