// Steps that follow each index to the cell that it names, a thread for each.
//
// Among duplicate indices the last in row-major order owns the cell. A table settles that with an
// atomic max of integers, whose outcome does not depend on the order of the threads.
#pragma once

#include "cuda/kernels/any_element.hpp"

namespace ndpool::cuda {

struct Unpool {
  using Args = UnpoolArgs;
  static constexpr int kPhases = 1;
  static constexpr int kThreads = kBlockThreads;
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
    if (args.step == Args::Step::zero) return put(args, pointers, unpooled, 0);

    const int64_t index = load_index(args.index_type, pointers.side, saved);
    if (index < 0 || index >= args.plane_cells) {
      if (args.step == Args::Step::gather) put(args, pointers, value, 0);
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
      put(args, pointers, value, claim == order ? get(args, pointers, unpooled) : 0);
    } else if (claim == order) {
      put(args, pointers, unpooled, get(args, pointers, value));
    }
  }

 private:
  // Values are only moved, so their bits will do.

  static NDPOOL_HOST_DEVICE uint64_t get(const Args& args, const Pointers& pointers,
                                         int64_t offset) {
    return load_bits(args.element_bytes, pointers.source, offset);
  }

  static NDPOOL_HOST_DEVICE void put(const Args& args, const Pointers& pointers, int64_t offset,
                                     uint64_t bits) {
    store_bits(args.element_bytes, pointers.dest, offset, bits);
  }
};

}  // namespace ndpool::cuda
