// What the passes share. A pass pools one axis of an array of any rank, and reads and writes either
// elements, whose type is data here, or the cells of its rule.
#pragma once

#include "cuda/kernels/rules.hpp"

namespace ndpool::cuda {

/// The place of this `number`, at the start of the pooled axis. A result has a `position` on that
/// axis, and a line has none.
NDPOOL_HOST_DEVICE Place locate(const WalkArgs& args, int64_t number, bool is_line) {
  Place place;
  NDPOOL_DEVICE_LOOP
  for (int i = 0; i < args.axis_count; ++i) {
    if (i == args.pooled && is_line) continue;
    const WalkArgs::Axis& axis = args.axes[i];
    const int64_t position = axis.size.take_from(number);
    if (i == args.pooled) {
      place.position = position;
      continue;
    }
    place.at.advance(axis.stride, position);
    if (args.recipe.varying == Varying::on_write) {
      place.divisor *= axis.divisors.divisor(position, args.recipe.divisor_rule);
    }
  }
  return place;
}

struct Tap {
  int64_t source;
  int64_t index;
};

/// Reads cells with all their loads in flight at once. To fill a batch, callers repeat a tap, which
/// compiles to fewer instructions than a condition on each load.
template <class Rule, int kCount>
NDPOOL_HOST_DEVICE void read_cells(const Recipe& recipe, const std::byte* source,
                                   const Tap (&taps)[kCount],
                                   typename Rule::Cell (&cells)[kCount]) {
  if (recipe.reads_cells) {
    NDPOOL_DEVICE_UNROLL
    for (int i = 0; i < kCount; ++i) cells[i] = at<typename Rule::Cell>(source, taps[i].source);
    return;
  }
  typename Rule::Number values[kCount];
  with_element<typename Rule::Number>(recipe.source, [&](auto element) {
    NDPOOL_DEVICE_UNROLL
    for (int i = 0; i < kCount; ++i) values[i] = element.load(source, taps[i].source);
  });
  NDPOOL_DEVICE_UNROLL
  for (int i = 0; i < kCount; ++i) cells[i] = Rule::prepare(values[i], taps[i].index, recipe);
}

/// Writes the result at `position` on the line of `place`.
template <class Rule>
NDPOOL_HOST_DEVICE void write_cell(const WalkArgs& args, const Pointers& pointers,
                                   const Place& place, int64_t position, typename Rule::Cell cell) {
  const Recipe& recipe = args.recipe;
  const WalkArgs::Axis& axis = args.axes[args.pooled];
  const int64_t dest = place.at.dest + position * axis.stride.dest;
  [[maybe_unused]] const int64_t side = place.at.side + position * axis.stride.side;
  int64_t divisor = recipe.divisor;
  if (recipe.varying == Varying::on_write) {
    divisor *= place.divisor * axis.divisors.divisor(position, recipe.divisor_rule);
  }

  if constexpr (requires { Rule::divided(cell, divisor); }) {
    if (recipe.ending == Ending::divided_cell) cell = Rule::divided(cell, divisor);
  } else if constexpr (requires { Rule::index(cell); }) {
    if (recipe.ending == Ending::value) {
      store_index(recipe.side, pointers.side, side, Rule::index(cell));
      if (pointers.dest == nullptr) return;
    }
  } else if constexpr (std::is_same_v<Rule, Power>) {
    if (recipe.ending == Ending::lp_weight || recipe.ending == Ending::lp_gradient) {
      const double other = load(recipe.side, pointers.side, side);
      if (recipe.ending == Ending::lp_gradient) {
        return store(recipe.dest, pointers.dest, dest, Rule::gradient(cell, other, recipe));
      }
      cell = Rule::weight(cell, other, recipe);
    }
  }
  if (recipe.ending == Ending::value) {
    store(recipe.dest, pointers.dest, dest, Rule::value(cell, divisor, recipe));
  } else {
    at<typename Rule::Cell>(pointers.dest, dest) = cell;
  }
}

}  // namespace ndpool::cuda
