// The boundary of the kernels that pool bins: windows on two axes whose taps are listed one by one.
// The rules of kernel_api.hpp apply.
#pragma once

#include "cpu/kernel_api.hpp"

namespace ndpool::cpu {

/// A bin reads every tap of its row of bins combined with every tap of its column.
struct BinAxis {
  int64_t count;
  /// `count + 1` ascending numbers. Bin i has the taps from `bounds[i]` up to `bounds[i + 1]`.
  const int64_t* bounds;
  /// For each tap: what it adds to the address of a cell.
  const int64_t* offsets;
  /// For each tap: its weight, or what it adds to an index. These have the size of a cell.
  const std::byte* values;
  int64_t pitch;  ///< Between bins.
};

struct BinArgs {
  std::byte* image;
  std::byte* bins;
  /// Laid out like `bins`, as integers of a cell's size.
  std::byte* indices;
  BinAxis height;
  BinAxis width;
  /// Contiguous cells that are pooled side by side.
  int64_t cells;
};

/// All but the last read the image and write the bins. A bin without a tap gives 0, at index -1.
enum class BinKernel {
  /// Skips NaN, and starts from the lowest finite float32, as RoIPool does.
  max_number,
  argmax_number,
  /// The usual max with indices. The cells are positions along a row, so each adds 1 to the index.
  argmax_along,
  weighted_sum,
  weighted_max,
  /// Adds each bin, times its weights, to its taps in the image.
  weighted_sum_gradient,
};

}  // namespace ndpool::cpu
