// Steps that follow each index to the cell that it names, a thread for each.
//
// Among duplicate indices the last in row-major order owns the cell. A table settles that with an
// atomic max of integers, whose outcome does not depend on the order of the threads.
#pragma once

#include "cuda/kernels/arguments.hpp"
#include "cuda/kernels/elements.hpp"

namespace ndpool::cuda {

struct Unpool {
  using Args = UnpoolArgs;
  static constexpr int kPhases = 1;
  static constexpr int kResidentBlocks = 5;

  static NDPOOL_HOST_DEVICE void run(int /*phase*/, const Args& args, const Pointers& pointers,
                                     const Thread& thread) {
    int64_t number = int64_t{thread.block} * kBlockThreads + thread.index;
    if (number >= args.threads) return;
    int64_t value = 0;
    int64_t saved = 0;
    int64_t unpooled = 0;
    int64_t owner = 0;
    uint32_t order = 0;
    NDPOOL_DEVICE_LOOP
    for (int i = 0; i < args.axis_count; ++i) {
      const Args::Axis& axis = args.axes[i];
      const int64_t position = axis.size.take_from(number);
      value += position * axis.values;
      saved += position * axis.indices;
      order += static_cast<uint32_t>(position * axis.order);
      if (axis.is_in_plane) continue;
      unpooled += position * axis.unpooled;
      owner += position * axis.owners;
    }
    if (args.step == Args::Step::zero) return store(args.dtype, pointers.dest, unpooled, 0);

    const int64_t index = load_index(args.index_type, pointers.side, saved);
    if (index < 0 || index >= args.plane_cells) {
      if (args.step == Args::Step::gather) store(args.dtype, pointers.dest, value, 0);
      return;
    }
    NDPOOL_DEVICE_LOOP
    for (int i = 0; i < args.axis_count; ++i) {
      const Args::Axis& axis = args.axes[i];
      if (!axis.is_in_plane) continue;
      int64_t rest = axis.pitch.divide(index);
      const int64_t position = axis.length.take_from(rest);
      unpooled += position * axis.unpooled;
      owner += position * axis.owners;
    }
    if (args.step == Args::Step::rebase) {
      return store_index(args.index_type, pointers.side, saved, unpooled);
    }

    auto& claim = at<uint32_t>(pointers.owners, owner);
    if (args.step == Args::Step::reset) {
      claim = 0;
    } else if (args.step == Args::Step::claim) {
      raise_atomically(claim, order);
    } else if (args.step == Args::Step::gather) {
      store(args.dtype, pointers.dest, value,
            claim == order ? load(args.dtype, pointers.source, unpooled) : 0);
    } else if (claim == order) {
      store(args.dtype, pointers.dest, unpooled, load(args.dtype, pointers.source, value));
    }
  }
};

}  // namespace ndpool::cuda
