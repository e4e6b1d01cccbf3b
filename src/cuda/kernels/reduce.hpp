// A pass for global and wide windows. A team of threads shares the taps of each window, and its
// results meet in shared memory in a fixed order.
//
// To keep enough bytes in flight, max, min and sums read packets: of a window's taps if those are
// adjacent, and otherwise of `kLanes` adjacent channels, which are as many results.
#pragma once

#include "cuda/kernels/walk.hpp"

namespace ndpool::cuda {

template <class Accumulator, int kLanes = 1>
class Reduce {
 public:
  using Args = WalkArgs;
  static constexpr int kPhases = 3;
  static constexpr int kThreads = kBlockThreads;
  static constexpr int kResidentBlocks = kLanes == 1 && !kIsCounted<Accumulator> ? 4 : 3;

  static NDPOOL_HOST_DEVICE void run(int phase, const Args& args, const Pointers& pointers,
                                     const Thread& thread) {
    const int shift = args.reduce.team_shift;
    const int team = 1 << shift;
    const int teams = kBlockThreads >> shift;
    // The results of a team lie as its threads do, and a thread's lanes lie together.
    const int member_pitch = (args.is_along ? 1 : teams) * kLanes;
    const int member =
        args.is_along ? thread.index & (team - 1) : thread.index * team / kBlockThreads;
    const int64_t first = int64_t{thread.block} * teams;

    if (phase == 0) {
      const int64_t number =
          first + (args.is_along ? thread.index >> shift : thread.index & (teams - 1));
      Cells totals;
      NDPOOL_DEVICE_UNROLL
      for (Cell& total : totals) total = Accumulator::identity();
      if (number < args.places)
        fold(args, pointers, locate<Accumulator>(args, number, false), member, totals);
      NDPOOL_DEVICE_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        at<Cell>(thread.shared, thread.index * kLanes + lane) = totals[lane];
      }
    } else if (phase == 1) {
      if (team <= kFanIn || member >= kFanIn) return;
      NDPOOL_DEVICE_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        const int slot = thread.index * kLanes + lane;
        at<Cell>(thread.shared, slot) =
            meet(thread.shared, slot, kFanIn * member_pitch, team / kFanIn);
      }
    } else {
      const int64_t results = lesser<int64_t>(teams, args.places - first) * kLanes;
      NDPOOL_DEVICE_LOOP
      for (int result = thread.index; result < results; result += kBlockThreads) {
        const int own = result / kLanes;
        const int slot = (args.is_along ? own << shift : own) * kLanes + result % kLanes;
        Place place = locate<Accumulator>(args, first + own, false);
        place.at.dest += result % kLanes;
        write_cell<Accumulator>(args, pointers, place, place.position,
                                meet(thread.shared, slot, member_pitch, lesser(team, kFanIn)));
      }
    }
  }

 private:
  using Cell = typename Accumulator::Cell;
  using Cells = Cell[kLanes];
  static constexpr int kFanIn = 16;
  static constexpr bool kReadsPackets =
      std::is_same_v<Accumulator, Max<float>> || std::is_same_v<Accumulator, Total<float>>;

  /// The taps of one thread: `count` of them, `hop` apart.
  struct Share {
    Offsets first;
    Offsets hop;
    int32_t count;
  };

  /// Combines a member's share of a window into `totals`.
  static NDPOOL_HOST_DEVICE void fold(const Args& args, const Pointers& pointers, Place place,
                                      int member, Cells& totals) {
    const Args::Axis& axis = args.axes[args.pooled];
    const int64_t skipped = args.reduce.parts.take_from(place.position) * args.reduce.part_taps;
    const auto taps = axis.windows.taps(place.position);
    const int64_t count = lesser(taps.count - skipped, args.reduce.part_taps);
    if (member >= count) return;
    const int64_t first = taps.first + skipped * axis.windows.step();
    if constexpr (kIsCounted<Accumulator>) {
      NDPOOL_DEVICE_LOOP
      for (int64_t tap = member; tap < count; tap += 1 << args.reduce.team_shift) {
        totals[0] = Accumulator::combine(
            totals[0],
            read_counted<Accumulator>(args, pointers, place, first + tap * axis.windows.step()));
      }
    } else {
      fold_plain(args, pointers, place, {first, count}, member, totals);
    }
  }

  static NDPOOL_HOST_DEVICE void fold_plain(const Args& args, const Pointers& pointers, Place place,
                                            geometry::PlainWindows<int64_t>::Cells taps, int member,
                                            Cells& totals) {
    const Args::Axis& axis = args.axes[args.pooled];
    const int shift = args.reduce.team_shift;
    const int64_t count = taps.count;
    const Offsets stride{.source = axis.stride.source, .index = axis.stride.index};
    place.at.advance(stride, taps.first);
    if constexpr (kReadsPackets && kLanes == 1) {
      if (args.reduce.reads_packets) {
        return with_element(args.params.source, [&](auto element) {
          fold_run<decltype(element)>(args, pointers.source, place.at.source, count, member,
                                      totals);
        });
      }
    }
    Share share{place.at, {}, static_cast<int32_t>((count - member - 1) >> shift) + 1};
    share.first.advance(stride, member * axis.windows.step());
    if (share.count > 1) share.hop.advance(stride, axis.windows.step() << shift);
    if constexpr (kLanes == 1) {
      fold_cells(args.params, pointers.source, share, totals[0]);
    } else {
      with_element(args.params.source, [&](auto element) {
        fold_packets<decltype(element), kLanes, 8>(args.params, pointers.source, share, totals);
      });
    }
  }

  static NDPOOL_HOST_DEVICE void fold_cells(const OpParams& params, const std::byte* source,
                                            const Share& share, Cell& total) {
    constexpr int kBatch = sizeof(Cell) > 8 ? 4 : 8;
    NDPOOL_DEVICE_LOOP
    for (int32_t done = 0; done < share.count; done += kBatch) {
      Tap batch[kBatch];
      NDPOOL_DEVICE_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        const auto hops = static_cast<uint32_t>(lesser(done + i, share.count - 1));
        batch[i] = {share.first.source + share.hop.source * hops,
                    share.first.index + share.hop.index * hops};
      }
      Cell cells[kBatch];
      read_cells<Accumulator>(params, source, batch, cells);
      NDPOOL_DEVICE_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        if (done + i < share.count) total = Accumulator::combine(total, cells[i]);
      }
    }
  }

  /// Each tap of the share starts `kCount` adjacent elements, which go to the lanes in turn.
  template <class Type, int kCount, int kBatch>
  static NDPOOL_HOST_DEVICE void fold_packets(const OpParams& params, const std::byte* source,
                                              const Share& share, Cells& totals) {
    constexpr int kSize = sizeof(typename Type::Stored);
    using Bits = Packet<kCount * kSize>;
    const std::byte* first = in_global_memory(source + share.first.source * kSize);
    NDPOOL_DEVICE_LOOP
    for (int32_t done = 0; done < share.count; done += kBatch) {
      Bits batch[kBatch];
      NDPOOL_DEVICE_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        const auto hops = static_cast<uint32_t>(lesser(done + i, share.count - 1));
        batch[i] = Bits::load(first + share.hop.source * kSize * hops);
      }
      NDPOOL_DEVICE_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        NDPOOL_DEVICE_UNROLL
        for (int j = 0; j < kCount; ++j) {
          Cell& total = totals[j % kLanes];
          const Cell more = Accumulator::combine(
              total, Accumulator::prepare(Type::widen(batch[i].element(j, kSize)), 0, params));
          total = i == 0 || done + i < share.count ? more : total;
        }
      }
    }
  }

  /// A run of `count` adjacent elements: the aligned packets within it, and then its two ends.
  template <class Type>
  static NDPOOL_HOST_DEVICE void fold_run(const Args& args, const std::byte* source, int64_t first,
                                          int64_t count, int member, Cells& totals) {
    constexpr int kSize = sizeof(typename Type::Stored);
    constexpr int kCount = kPacketBytes / kSize;
    const int shift = args.reduce.team_shift;
    const auto address = reinterpret_cast<std::uintptr_t>(source + first * kSize);
    const auto head =
        static_cast<int32_t>(lesser<uint64_t>((0 - address) % kPacketBytes / kSize, count));
    const int64_t packets = (count - head) / kCount;
    const auto ends = static_cast<int32_t>(count - packets * kCount);
    const auto end = [&](int32_t i) {
      return Type::load(source, first + (i < head ? i : i + packets * kCount));
    };
    // Its load is in flight beside the packets'.
    const float own_end = member < ends ? end(member) : 0;
    if (member < packets) {
      const Share share{{.source = first + head + member * kCount},
                        {.source = kCount << shift},
                        static_cast<int32_t>((packets - member - 1) >> shift) + 1};
      fold_packets<Type, kCount, 4>(args.params, source, share, totals);
    }
    NDPOOL_DEVICE_LOOP
    for (int32_t i = member; i < ends; i += 1 << shift) {
      totals[0] = Accumulator::combine(
          totals[0], Accumulator::prepare(i == member ? own_end : end(i), 0, args.params));
    }
  }

  static NDPOOL_HOST_DEVICE Cell meet(const std::byte* shared, int first, int pitch, int count) {
    Cell total = at<Cell>(shared, first);
    NDPOOL_DEVICE_UNROLL_BY_4
    for (int i = 1; i < count; ++i)
      total = Accumulator::combine(total, at<Cell>(shared, first + i * pitch));
    return total;
  }
};

}  // namespace ndpool::cuda
