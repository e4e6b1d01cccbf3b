// A pass for large windows that overlap (van Herk; Gil and Werman). Windows that all touch one
// pivot are each a suffix of the cells before it and a prefix of those after, so two scans serve
// them all and nothing is subtracted.
//
// A block takes a tile of some lines and some outputs of each. Shared memory holds its inputs and
// outputs, so that global accesses are contiguous whichever axis is innermost.
#pragma once

#include "cuda/kernels/walk.hpp"

namespace ndpool::cuda {

template <class Accumulator>
class Scan {
 public:
  using Args = WalkArgs;
  static constexpr int kPhases = 4;
  static constexpr int kThreads = kBlockThreads;
  static constexpr int kResidentBlocks = [] {
    if constexpr (sizeof(typename Accumulator::Cell) > 16) {
      return 3;
    } else {
      return sizeof(typename Accumulator::Number) > 4 ? 4 : 5;
    }
  }();

  static NDPOOL_HOST_DEVICE void run(int phase, const Args& args, const Pointers& pointers,
                                     const Thread& thread) {
    const Scan tile(args, pointers, thread);
    if (phase == 0) tile.tabulate();
    if (phase == 1 && args.scan.is_staged) tile.stage();
    if (phase == 2) tile.scan();
    if (phase == 3) tile.write();
  }

 private:
  using Cell = typename Accumulator::Cell;
  static constexpr int kBatch = kIsCounted<Accumulator> ? 1 : 4;

  struct Slot {
    int32_t line;
    int32_t position;
  };

  NDPOOL_HOST_DEVICE Scan(const Args& args, const Pointers& pointers, const Thread& thread)
      : args_(args), axis_(args.axes[args.pooled]), pointers_(pointers), thread_(thread) {
    const Args::Scan& scan = args.scan;
    int32_t block = thread.block;
    first_output_ = scan.tiles.take_from(block) * scan.outputs.value();
    first_line_ = block * scan.lines.value();
    outputs_ =
        static_cast<int32_t>(lesser(axis_.size.value() - first_output_, scan.outputs.value()));
    lines_ = static_cast<int32_t>(lesser(args.places - first_line_, scan.lines.value()));
    const auto reach = axis_.windows.reach(first_output_, first_output_ + outputs_ - 1);
    first_input_ = reach.first;
    inputs_ = static_cast<int32_t>(reach.count);
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE Cell& input(Slot slot) const {
    return at<Cell>(thread_.shared, slot.line * args_.scan.input_pitch + slot.position);
  }
  [[nodiscard]] NDPOOL_HOST_DEVICE Cell& output(Slot slot) const {
    return at<Cell>(thread_.shared + args_.scan.outputs_at,
                    slot.line * args_.scan.output_pitch + slot.position);
  }
  [[nodiscard]] NDPOOL_HOST_DEVICE Place& place(int32_t line) const {
    return at<Place>(thread_.shared + args_.scan.places_at, line);
  }
  [[nodiscard]] NDPOOL_HOST_DEVICE Span& span(int32_t output) const {
    return at<Span>(thread_.shared + args_.scan.spans_at, output);
  }

  /// Numbers the cells of a whole tile, whose lines have this `length`, in memory order.
  [[nodiscard]] NDPOOL_HOST_DEVICE Slot slot_of(int32_t number, const Divider& length) const {
    if (args_.is_along) {
      const int32_t position = length.take_from(number);
      return {number, position};
    }
    const int32_t line = args_.scan.lines.take_from(number);
    return {line, number};
  }

  /// From global memory.
  template <int kCount>
  NDPOOL_HOST_DEVICE void fetch(const Slot (&slots)[kCount], Cell (&cells)[kCount]) const {
    if constexpr (kIsCounted<Accumulator>) {
      static_assert(kCount == 1);
      cells[0] = read_counted<Accumulator>(args_, pointers_, place(slots[0].line),
                                           first_input_ + slots[0].position);
    } else {
      Tap taps[kCount];
      NDPOOL_DEVICE_UNROLL
      for (int i = 0; i < kCount; ++i) {
        const Offsets& start = place(slots[i].line).at;
        const auto position = static_cast<uint32_t>(slots[i].position);
        taps[i] = {start.source + axis_.stride.source * position,
                   start.index + axis_.stride.index * position};
      }
      read_cells<Accumulator>(args_.params, pointers_.source, taps, cells);
    }
  }

  /// For a plain accumulator, each line's source then starts at the tile's first input.
  NDPOOL_HOST_DEVICE void tabulate() const {
    if (thread_.index < lines_) {
      Place line = locate<Accumulator>(args_, first_line_ + thread_.index, true);
      if constexpr (!kIsCounted<Accumulator>) {
        line.at.advance({.source = axis_.stride.source, .index = axis_.stride.index}, first_input_);
      }
      place(thread_.index) = line;
    }
    NDPOOL_DEVICE_LOOP
    for (int32_t i = thread_.index; i < outputs_; i += kBlockThreads) {
      const auto taps = axis_.windows.taps(first_output_ + i);
      const int64_t begin = taps.count == 0 ? 0 : taps.first - first_input_;
      span(i) = {static_cast<int32_t>(begin),
                 static_cast<int32_t>(begin + taps.count * axis_.windows.step())};
    }
  }

  NDPOOL_HOST_DEVICE void stage() const {
    if (inputs_ == 0) return;
    const Divider& length = args_.scan.inputs;
    const int32_t count = args_.scan.lines.value<int32_t>() * length.value<int32_t>();
    NDPOOL_DEVICE_LOOP
    for (int32_t first = thread_.index; first < count; first += kBatch * kBlockThreads) {
      Slot slots[kBatch];
      Slot clamped[kBatch];
      NDPOOL_DEVICE_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        slots[i] = slot_of(first + i * kBlockThreads, length);
        clamped[i] = {lesser(slots[i].line, lines_ - 1), lesser(slots[i].position, inputs_ - 1)};
      }
      Cell cells[kBatch];
      fetch(clamped, cells);
      NDPOOL_DEVICE_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        if (slots[i].line < lines_ && slots[i].position < inputs_) input(slots[i]) = cells[i];
      }
    }
  }

  NDPOOL_HOST_DEVICE void scan() const {
    int32_t group = thread_.index;
    const int32_t line = args_.scan.lines.take_from(group);
    if (line >= lines_) return;
    const int32_t begin = group * args_.scan.group;
    const int32_t end = lesser(begin + args_.scan.group, outputs_);
    if (args_.scan.is_staged) {
      return scan_line(line, begin, end, [&](int32_t position) { return input({line, position}); });
    }
    // A window too long for shared memory is read where it lies.
    scan_line(line, begin, end, [&](int32_t position) {
      Cell cell[1];
      const Slot slot[] = {{line, position}};
      fetch(slot, cell);
      return cell[0];
    });
  }

  template <class Read>
  NDPOOL_HOST_DEVICE void scan_line(int32_t line, int32_t first, int32_t end, Read read) const {
    const auto step = static_cast<int32_t>(axis_.windows.step());
    while (first < end) {
      // Dilated windows and empty ones share nothing with their neighbours.
      const int32_t pivot = span(first).end;
      int32_t next = first + 1;
      if (step == 1 && pivot > 0) {
        while (next < end && span(next).begin <= pivot && span(next).end > 0) ++next;
      }
      Cell suffix = Accumulator::identity();
      int32_t position = pivot;
      NDPOOL_DEVICE_LOOP
      for (int32_t i = next - 1; i >= first; --i) {
        const int32_t begin = span(i).begin;
        NDPOOL_DEVICE_LOOP
        while (position > begin) suffix = Accumulator::combine(suffix, read(position -= step));
        output({line, i}) = suffix;
      }
      Cell prefix = Accumulator::identity();
      position = pivot;
      NDPOOL_DEVICE_LOOP
      for (int32_t i = first + 1; i < next; ++i) {
        const int32_t stop = span(i).end;
        NDPOOL_DEVICE_LOOP
        while (position < stop) prefix = Accumulator::combine(prefix, read(position++));
        output({line, i}) = Accumulator::combine(output({line, i}), prefix);
      }
      first = next;
    }
  }

  NDPOOL_HOST_DEVICE void write() const {
    const Divider& length = args_.scan.outputs;
    const int32_t count = args_.scan.lines.value<int32_t>() * length.value<int32_t>();
    NDPOOL_DEVICE_LOOP
    for (int32_t number = thread_.index; number < count; number += kBlockThreads) {
      const Slot slot = slot_of(number, length);
      if (slot.line >= lines_ || slot.position >= outputs_) continue;
      write_cell<Accumulator>(args_, pointers_, place(slot.line), first_output_ + slot.position,
                              output(slot));
    }
  }

  const Args& args_;
  const Args::Axis& axis_;
  const Pointers& pointers_;
  const Thread& thread_;
  int64_t first_line_;
  int64_t first_input_;
  int64_t first_output_;
  int32_t lines_;
  int32_t inputs_;
  int32_t outputs_;
};

}  // namespace ndpool::cuda
