// What the passes share. A pass pools one axis of an array of any rank, and reads and writes either
// elements, whose type is data here, or the cells of its accumulator.
#pragma once

#include "cuda/kernels/accumulators.hpp"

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
    if (args.params.varying == Varying::on_write) {
      place.divisor *= axis.divisors.divisor(position, args.params.divisor_kind);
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
template <class Accumulator, int kCount>
NDPOOL_HOST_DEVICE void read_cells(const OpParams& params, const std::byte* source,
                                   const Tap (&taps)[kCount],
                                   typename Accumulator::Cell (&cells)[kCount]) {
  if (params.reads_cells) {
    NDPOOL_DEVICE_UNROLL
    for (int i = 0; i < kCount; ++i)
      cells[i] = at<typename Accumulator::Cell>(source, taps[i].source);
    return;
  }
  typename Accumulator::Number values[kCount];
  with_element<typename Accumulator::Number>(params.source, [&](auto element) {
    NDPOOL_DEVICE_UNROLL
    for (int i = 0; i < kCount; ++i) values[i] = element.load(source, taps[i].source);
  });
  NDPOOL_DEVICE_UNROLL
  for (int i = 0; i < kCount; ++i)
    cells[i] = Accumulator::prepare(values[i], taps[i].index, params);
}

/// Writes the result at `position` on the line of `place`.
template <class Accumulator>
NDPOOL_HOST_DEVICE void write_cell(const WalkArgs& args, const Pointers& pointers,
                                   const Place& place, int64_t position,
                                   typename Accumulator::Cell cell) {
  const OpParams& params = args.params;
  const WalkArgs::Axis& axis = args.axes[args.pooled];
  const int64_t dest = place.at.dest + position * axis.stride.dest;
  [[maybe_unused]] const int64_t side = place.at.side + position * axis.stride.side;
  int64_t divisor = params.divisor;
  if (params.varying == Varying::on_write) {
    divisor *= place.divisor * axis.divisors.divisor(position, params.divisor_kind);
  }

  if constexpr (requires { Accumulator::divided(cell, divisor); }) {
    if (params.ending == Ending::divided_cell) cell = Accumulator::divided(cell, divisor);
  } else if constexpr (requires { Accumulator::index(cell); }) {
    if (params.ending == Ending::value) {
      store_index(params.side, pointers.side, side, Accumulator::index(cell));
      if (pointers.dest == nullptr) return;
    }
  } else if constexpr (std::is_same_v<Accumulator, Power>) {
    if (params.ending == Ending::lp_weight || params.ending == Ending::lp_gradient) {
      const double other = load(params.side, pointers.side, side);
      if (params.ending == Ending::lp_gradient) {
        return store(params.dest, pointers.dest, dest, Accumulator::gradient(cell, other, params));
      }
      cell = Accumulator::weight(cell, other, params);
    }
  }
  if (params.ending == Ending::value) {
    store(params.dest, pointers.dest, dest, Accumulator::value(cell, divisor, params));
  } else {
    at<typename Accumulator::Cell>(pointers.dest, dest) = cell;
  }
}

}  // namespace ndpool::cuda
