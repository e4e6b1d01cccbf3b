// The gradient of max, min and blend from saved indices, for any rank and size. It cannot be taken
// an axis at a time, so a thread visits every window that holds its cell.
#pragma once

#include "cuda/kernels/arguments.hpp"
#include "cuda/kernels/elements.hpp"

namespace ndpool::cuda {

struct Gather {
  using Args = WalkArgs;
  static constexpr int kPhases = 1;
  static constexpr int kThreads = kBlockThreads;
  static constexpr int kResidentBlocks = 4;

  static NDPOOL_HOST_DEVICE void run(int /*phase*/, const Args& args, const Pointers& pointers,
                                     const Thread& thread) {
    int64_t number = int64_t{thread.block} * kBlockThreads + thread.index;
    if (number >= args.places) return;
    const OpParams& params = args.params;
    geometry::PlainWindows<int64_t>::Cells taps[kMaxRank];
    int64_t visited[kMaxRank];
    Offsets cell;
    bool has_more = true;
    NDPOOL_DEVICE_LOOP
    for (int i = 0; i < args.axis_count; ++i) {
      const Args::Axis& axis = args.axes[i];
      const int64_t position = axis.size.take_from(number);
      cell.advance({.dest = axis.stride.dest, .index = axis.stride.index}, position);
      taps[i] = axis.windows.taps(position);
      visited[i] = 0;
      has_more = has_more && taps[i].count > 0;
    }

    double sum = 0;
    while (has_more) {
      Offsets window;
      auto divisor = static_cast<double>(params.divisor);
      has_more = false;
      NDPOOL_DEVICE_LOOP
      for (int i = 0; i < args.axis_count; ++i) {
        const Args::Axis& axis = args.axes[i];
        const int64_t position = taps[i].first + visited[i] * axis.windows.step();
        window.advance({.source = axis.stride.source, .side = axis.stride.side}, position);
        if (params.varying == Varying::on_read) {
          divisor *= static_cast<double>(axis.divisors.divisor(position, params.divisor_kind));
        }
        if (has_more) continue;
        has_more = ++visited[i] < taps[i].count;
        if (!has_more) visited[i] = 0;
      }
      const double gradient = load(params.source, pointers.source, window.source);
      if (load_index(params.side, pointers.side, window.side) == cell.index) {
        sum += (1 - params.blend) * gradient;
      }
      if (params.blend > 0) sum += params.blend * gradient / divisor;
    }
    store(params.dest, pointers.dest, cell.dest, sum);
  }
};

}  // namespace ndpool::cuda
