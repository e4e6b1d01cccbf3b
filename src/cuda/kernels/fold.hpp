// Small windows of a counted accumulator, on any number of axes, in one launch and without a
// workspace. A thread reads all the taps of one window, a line along its innermost axis at a time.
#pragma once

#include "cuda/kernels/results.hpp"

namespace ndpool::cuda {

template <class Accumulator>
struct Fold {
  using Args = WalkArgs;
  static constexpr int kPhases = 1;
  static constexpr int kThreads = kBlockThreads;
  static constexpr int kResidentBlocks = 3;

  static NDPOOL_HOST_DEVICE void run(int /*phase*/, const Args& args, const Pointers& pointers,
                                     const Thread& thread) {
    int64_t number = int64_t{thread.block} * kBlockThreads + thread.index;
    if (number >= args.places) return;
    const OpParams& params = args.params;
    // Each has an entry for each pooled axis.
    geometry::PlainWindows<int64_t>::Cells taps[kMaxRank];
    int64_t visited[kMaxRank];
    Place place;
    bool has_more = true;
    NDPOOL_DEVICE_LOOP
    for (int i = 0, pooled = 0; i < args.axis_count; ++i) {
      const Args::Axis& axis = args.axes[i];
      int64_t position = axis.size.take_from(number);
      if (i == args.gap.axis && position >= args.gap.begin) position += args.gap.length;
      place.at.advance({.dest = axis.stride.dest, .side = axis.stride.side}, position);
      if (!axis.is_pooled) {
        place.at.advance(axis.stride.in_input(), position);
        continue;
      }
      if (params.varying == Varying::on_write) {
        place.divisor *= axis.divisors.divisor(position, params.divisor_kind);
      }
      taps[pooled] = axis.windows.taps(position);
      visited[pooled] = 0;
      has_more = has_more && taps[pooled].count > 0;
      ++pooled;
    }

    typename Accumulator::Cell total = Accumulator::identity();
    while (has_more) {
      Place line = place;
      has_more = false;
      NDPOOL_DEVICE_LOOP
      for (int i = 1; i < args.pooled_count; ++i) {
        const Args::Axis& axis = args.axes[args.pooled_axes[i]];
        move_in_input(line, axis, taps[i].first + visited[i] * axis.windows.step());
        if (has_more) continue;
        has_more = ++visited[i] < taps[i].count;
        if (!has_more) visited[i] = 0;
      }
      const Args::Axis& inner = args.axes[args.pooled_axes[0]];
      const int64_t end = taps[0].first + taps[0].count * inner.windows.step();
      NDPOOL_DEVICE_LOOP
      for (int64_t position = taps[0].first; position < end; position += inner.windows.step()) {
        total = Accumulator::combine(
            total, read_tap<Accumulator>(params, pointers, line, inner, position));
      }
    }
    write_result<Accumulator>(params, pointers, place.at, params.divisor * place.divisor, total);
  }
};

}  // namespace ndpool::cuda
