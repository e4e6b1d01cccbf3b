// A pass for global and wide windows. A team of threads shares the taps of each window, and its
// results meet in shared memory in a fixed order.
#pragma once

#include "cuda/kernels/walk.hpp"

namespace ndpool::cuda {

template <class Rule>
class Reduce {
 public:
  using Args = WalkArgs;
  static constexpr int kPhases = 3;
  static constexpr int kResidentBlocks = 4;

  static NDPOOL_HOST_DEVICE void run(int phase, const Args& args, const Pointers& pointers,
                                     const Thread& thread) {
    const int shift = args.reduce.team_shift;
    const int team = 1 << shift;
    const int teams = kBlockThreads >> shift;
    // The results of a team lie as its threads do.
    const int member_pitch = args.is_along ? 1 : teams;
    const int member =
        args.is_along ? thread.index & (team - 1) : thread.index * team / kBlockThreads;
    const int64_t first = int64_t{thread.block} * teams;

    if (phase == 0) {
      const int64_t number =
          first + (args.is_along ? thread.index >> shift : thread.index & (teams - 1));
      at<Cell>(thread.shared, thread.index) =
          number < args.places ? fold(args, pointers, locate(args, number, false), member, team)
                               : Rule::identity();
    } else if (phase == 1) {
      if (team <= kFanIn || member >= kFanIn) return;
      at<Cell>(thread.shared, thread.index) =
          meet(thread.shared, thread.index, kFanIn * member_pitch, team / kFanIn);
    } else if (thread.index < teams && first + thread.index < args.places) {
      const Cell total = meet(thread.shared, args.is_along ? thread.index << shift : thread.index,
                              member_pitch, lesser(team, kFanIn));
      const Place place = locate(args, first + thread.index, false);
      write_cell<Rule>(args, pointers, place, place.position, total);
    }
  }

 private:
  using Cell = typename Rule::Cell;
  static constexpr int kFanIn = 16;
  static constexpr int kBatch = sizeof(Cell) > 8 ? 4 : 8;

  static NDPOOL_HOST_DEVICE Cell fold(const Args& args, const Pointers& pointers, Place place,
                                      int member, int team) {
    const Args::Axis& axis = args.axes[args.pooled];
    const int64_t skipped = args.reduce.parts.take_from(place.position) * args.reduce.part_taps;
    const auto taps = axis.windows.taps(place.position);
    const int64_t count = lesser(taps.count - skipped, args.reduce.part_taps);
    Cell total = Rule::identity();
    if (member >= count) return total;

    const auto own = static_cast<int32_t>((count - member - 1) >> args.reduce.team_shift) + 1;
    const Offsets stride{.source = axis.stride.source, .index = axis.stride.index};
    place.at.advance(stride, taps.first + (skipped + member) * axis.windows.step());
    Offsets hop;
    if (own > 1) hop.advance(stride, team * axis.windows.step());
    NDPOOL_DEVICE_LOOP
    for (int32_t done = 0; done < own; done += kBatch) {
      Tap batch[kBatch];
      NDPOOL_DEVICE_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        const auto hops = static_cast<uint32_t>(lesser(done + i, own - 1));
        batch[i] = {place.at.source + hop.source * hops, place.at.index + hop.index * hops};
      }
      Cell cells[kBatch];
      read_cells<Rule>(args.recipe, pointers.source, batch, cells);
      NDPOOL_DEVICE_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        if (done + i < own) total = Rule::combine(total, cells[i]);
      }
    }
    return total;
  }

  static NDPOOL_HOST_DEVICE Cell meet(const std::byte* shared, int first, int pitch, int count) {
    Cell total = at<Cell>(shared, first);
    NDPOOL_DEVICE_LOOP
    for (int i = 1; i < count; ++i)
      total = Rule::combine(total, at<Cell>(shared, first + i * pitch));
    return total;
  }
};

}  // namespace ndpool::cuda
