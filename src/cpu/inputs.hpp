#pragma once

#include <span>

#include "cpu/block.hpp"

namespace ndpool::cpu {

enum class Input { elements, where, weights };

/// The arrays that have the shape of a pooling's input. The masks hold at least the box of
/// the elements.
struct Inputs {
  Inputs(const Block& first, const Block& second = kNoBlock, const Block& third = kNoBlock)
      : elements(first), where(second), weights(third) {}

  [[nodiscard]] const Block& operator[](Input input) const {
    return input == Input::elements ? elements : input == Input::where ? where : weights;
  }

  const Block& elements;
  const Block& where;
  const Block& weights;
  /// The bounds of all the windows on `Axes::given_axis`, if there is one.
  std::span<const geometry::Range> segments;
};

/// Holds the blocks that `Inputs` refers to.
struct InputBlocks {
  Block elements;
  Block where;
  Block weights;

  operator Inputs() const { return {elements, where, weights}; }
};

}  // namespace ndpool::cpu
