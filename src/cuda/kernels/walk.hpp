// What the passes share. A pass pools one axis of an array of any rank, and reads and writes either
// elements, whose type is data here, or the cells of its accumulator.
//
// The first pass of a counted accumulator reads the input as if every axis had been padded, so the
// later passes meet no edges.
#pragma once

#include "cuda/kernels/results.hpp"

namespace ndpool::cuda {

/// The place of this `number`, at the start of the pooled axis. A result has a `position` on that
/// axis, and a line has none.
template <class Accumulator>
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
    place.at.advance({axis.stride.source, axis.stride.dest, axis.stride.side}, position);
    if constexpr (kIsCounted<Accumulator>) {
      move_in_input(place, axis, position);
    } else {
      place.at.index += axis.stride.index * position;
    }
    if (args.params.varying == Varying::on_write) {
      place.divisor *= axis.divisors.divisor(position, args.params.divisor_kind);
    }
  }
  return place;
}

/// For a counted accumulator: the cell at a `position` of a line.
template <class Accumulator>
NDPOOL_HOST_DEVICE typename Accumulator::Cell read_counted(const WalkArgs& args,
                                                           const Pointers& pointers,
                                                           const Place& line, int64_t position) {
  const WalkArgs::Axis& axis = args.axes[args.pooled];
  if (!args.params.reads_cells)
    return read_tap<Accumulator>(args.params, pointers, line, axis, position);
  return at<typename Accumulator::Cell>(pointers.source,
                                        line.at.source + axis.stride.source * position);
}

/// An accumulator that only sums the shares of a gradient never meets an element.
template <class Accumulator>
inline constexpr bool kTakesElements = kIsCounted<Accumulator> || requires {
  typename Accumulator::Number;
};

struct Tap {
  int64_t source;
  int64_t index;
};

/// For a plain accumulator. It reads cells with all their loads in flight at once. To fill a batch,
/// callers repeat a tap, which compiles to fewer instructions than a condition on each load.
template <class Accumulator, int kCount>
NDPOOL_HOST_DEVICE void read_cells(const OpParams& params, const std::byte* source,
                                   const Tap (&taps)[kCount],
                                   typename Accumulator::Cell (&cells)[kCount]) {
  if constexpr (kTakesElements<Accumulator>) {
    if (!params.reads_cells) {
      typename Accumulator::Number values[kCount];
      with_element<typename Accumulator::Number>(params.source, [&](auto element) {
        NDPOOL_DEVICE_UNROLL
        for (int i = 0; i < kCount; ++i) values[i] = element.load(source, taps[i].source);
      });
      NDPOOL_DEVICE_UNROLL
      for (int i = 0; i < kCount; ++i)
        cells[i] = Accumulator::prepare(values[i], taps[i].index, params);
      return;
    }
  }
  NDPOOL_DEVICE_UNROLL
  for (int i = 0; i < kCount; ++i)
    cells[i] = at<typename Accumulator::Cell>(source, taps[i].source);
}

/// Writes the result at `position` on the line of `place`.
template <class Accumulator>
NDPOOL_HOST_DEVICE void write_cell(const WalkArgs& args, const Pointers& pointers,
                                   const Place& place, int64_t position,
                                   typename Accumulator::Cell cell) {
  const OpParams& params = args.params;
  const WalkArgs::Axis& axis = args.axes[args.pooled];
  Offsets offsets = place.at;
  offsets.advance({.dest = axis.stride.dest, .side = axis.stride.side}, position);
  if constexpr (kTakesElements<Accumulator>) {
    int64_t divisor = params.divisor;
    if (params.varying == Varying::on_write) {
      divisor *= place.divisor * axis.divisors.divisor(position, params.divisor_kind);
    }
    if (params.ending == Ending::value || params.ending == Ending::share)
      return write_result<Accumulator>(params, pointers, offsets, divisor, cell);
    if constexpr (requires { Accumulator::divided(cell, divisor); }) {
      if (params.ending == Ending::divided_cell) cell = Accumulator::divided(cell, divisor);
    }
  }
  at<typename Accumulator::Cell>(pointers.dest, offsets.dest) = cell;
}

}  // namespace ndpool::cuda
