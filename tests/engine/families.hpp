// Families of shapes and windows, each aimed at one part of the engine.
#pragma once

#include <span>

#include "engine/problem.hpp"
#include "engine/random.hpp"

namespace ndpool::test {

/// The geometry of a problem. It may well have no valid output; the caller then draws again.
struct Sketch {
  Spec spec;
  Shape shape;
  Order order = Order::channels_first;
};

struct Family {
  const char* name;
  /// `number` counts the family's problems, for those that sweep through sizes.
  Sketch (*draw)(Random& random, int number, DType dtype);
  /// Problems in the forward pass. The other passes have fewer.
  int count;
  /// One problem in this many has arrays that are not plainly dense.
  int strided_one_in;
  /// The most taps that the oracle is asked to visit in a problem.
  int64_t max_taps;
};

std::span<const Family> families();

/// Small arrays of any rank, with every kind of window on any of their axes.
Sketch draw_anything(Random& random, int number, DType dtype);

/// Padding that holds cells, and is often several times as long as its axis.
Sketch draw_pad_modes(Random& random, int number, DType dtype);

}  // namespace ndpool::test
