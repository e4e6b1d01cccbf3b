// The arrays that say which cells of an input count, and how much.
#pragma once

#include <optional>

#include "ndpool/array.hpp"

namespace ndpool {

/// Each broadcasts to the input as in NumPy. With either, `Spec::min_count` defaults to 1.
template <class Array>
struct BasicMasks {
  /// Bools. The cells where it is false are skipped.
  std::optional<Array> where{};
  /// For `Op::avg`, which is then the sum of weight times cell over the sum of the weights. They
  /// may have any type, and get no gradient.
  std::optional<Array> weights{};
};

using Masks = BasicMasks<ConstView>;
/// For plans, which are given the addresses when they run.
using MaskLayouts = BasicMasks<Layout>;
/// For streams, which are given the arrays with each chunk.
struct MaskTypes {
  bool has_where = false;
  std::optional<DType> weights{};
};

}  // namespace ndpool
