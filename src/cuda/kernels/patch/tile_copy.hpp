// Moves one array's part of a tile between global and shared memory, 16 bytes at a time whatever
// the length and the alignment of its rows.
//
// The part is cut into *stretches*, each of which is contiguous in global memory: whole planes, a
// band of whole rows, or a piece of a row. A byte has the same address modulo 16 in both memories,
// so all but the ends of a stretch are aligned in both.
#pragma once

#include "cuda/kernels/elements.hpp"
#include "cuda/kernels/patch/arguments.hpp"
#include "cuda/kernels/patch/shapes.hpp"

namespace ndpool::cuda {

/// The cells of an array that a tile covers.
struct TileBounds {
  int32_t begin[kPatchAxes];
  int32_t count[kPatchAxes];
};

/// The ends of a stretch are copied in units of `kUnitBytes`, which divides the size of an element.
template <int kUnitBytes>
class alignas(kPacketBytes) TileCopy {
 public:
  /// A null `array` is never copied.
  NDPOOL_HOST_DEVICE TileCopy(const CopyArgs& args, const std::byte* array, int32_t item,
                              const TileBounds& bounds, SharedMemory shared)
      : stretch_bytes_(args.cell_bytes) {
    int64_t start = item * args.batch_stride;
    int32_t stretches[kPatchAxes];
    bool is_empty = array == nullptr;
    NDPOOL_DEVICE_UNROLL
    for (int axis = 0; axis < kPatchAxes; ++axis) {
      start += int64_t{bounds.begin[axis]} * args.strides[axis];
      const bool is_within = axis == kColumns || axis < args.stretch_axes;
      if (is_within) stretch_bytes_ += (bounds.count[axis] - 1) * args.strides[axis];
      stretches[axis] = is_within ? 1 : bounds.count[axis];
      is_empty |= bounds.count[axis] <= 0;
    }
    global_ = is_empty ? nullptr : const_cast<std::byte*>(array) + start;
    shared_ =
        shared.address(args.shared_at + reinterpret_cast<std::uintptr_t>(global_) % kPacketBytes);
    rows_ = stretches[kRows];
    stretches_ = is_empty ? 0 : stretches[kLayers] * args.layer_stretches.value<int32_t>();
    array_ = {-static_cast<int32_t>(lesser<int64_t>(start, kPacketBytes)),
              static_cast<int32_t>(lesser<int64_t>(args.span - start, INT32_MAX))};
  }

  /// The address of the part's first cell in shared memory.
  [[nodiscard]] NDPOOL_HOST_DEVICE uint32_t shared() const { return shared_; }

  /// Starts to copy the part in. A stretch is widened to whole packets wherever that stays within
  /// the array, as loading its ends by the unit would make the thread wait.
  NDPOOL_HOST_DEVICE void load(const CopyArgs& args, SharedMemory shared, int32_t thread) const {
    for_each_stretch(args, thread, [&](int32_t offset, uint32_t address) {
      const auto skew = static_cast<int32_t>(address % kPacketBytes);
      const int32_t whole = (skew + stretch_bytes_ + kPacketBytes - 1) & -kPacketBytes;
      const Interval bytes{greater(-skew, array_.begin - offset),
                           lesser(whole - skew, array_.end - offset)};
      for_each_access(
          args, thread, global_ + (offset + bytes.begin), address + bytes.begin,
          bytes.end - bytes.begin,
          [&](const std::byte* from, uint32_t to) { start_copy(shared.pointer(to), from); },
          [&](const std::byte* from, uint32_t to) {
            Unit::load(in_global_memory(from)).store(shared.pointer(to));
          });
    });
  }

  NDPOOL_HOST_DEVICE void store(const CopyArgs& args, SharedMemory shared, int32_t thread) const {
    for_each_stretch(args, thread, [&](int32_t offset, uint32_t address) {
      for_each_access(
          args, thread, global_ + offset, address, stretch_bytes_,
          [&](std::byte* to, uint32_t from) {
            Whole::load(shared.pointer(from)).store(in_global_memory(to));
          },
          [&](std::byte* to, uint32_t from) {
            Unit::load(shared.pointer(from)).store(in_global_memory(to));
          });
    });
  }

 private:
  using Whole = Packet<kPacketBytes>;
  using Unit = Packet<kUnitBytes>;

  /// Calls `use(offset from global_, shared address)` for each stretch of the thread's team.
  template <class Use>
  NDPOOL_HOST_DEVICE void for_each_stretch(const CopyArgs& args, int32_t thread, Use use) const {
    NDPOOL_DEVICE_LOOP
    for (int32_t stretch = thread >> args.team_shift; stretch < stretches_;
         stretch += kStagedThreads >> args.team_shift) {
      int32_t layer = stretch;
      const int32_t row = args.layer_stretches.take_from(layer);
      if (row >= rows_) continue;
      use(layer * args.strides[kLayers] + row * args.strides[kRows],
          shared_ + layer * args.pitches[kLayers] + row * args.pitches[kRows]);
    }
  }

  /// Shares a stretch among its team, as whole packets and as the units before and after those.
  /// There are at most 30 units, and a team has 32 threads or more.
  template <class UsePacket, class UseUnit>
  static NDPOOL_HOST_DEVICE void for_each_access(const CopyArgs& args, int32_t thread,
                                                 std::byte* global, uint32_t address,
                                                 uint32_t bytes, UsePacket use_packet,
                                                 UseUnit use_unit) {
    const uint32_t team = 1U << args.team_shift;
    const uint32_t member = thread & (team - 1);
    const uint32_t head = lesser((0 - address) % kPacketBytes, bytes);
    const uint32_t body = (bytes - head) / kPacketBytes * kPacketBytes;
    NDPOOL_DEVICE_LOOP
    for (uint32_t i = head + member * kPacketBytes; i < head + body; i += team * kPacketBytes) {
      use_packet(global + i, address + i);
    }
    uint32_t unit = member * kUnitBytes;
    if (unit >= head) unit += body;
    if (unit < bytes) use_unit(global + unit, address + unit);
  }

  /// The part's first cell.
  std::byte* global_;
  uint32_t shared_;
  int32_t stretch_bytes_;
  /// Stretches are numbered as in a whole tile, but only `rows_` of each layer exist.
  int32_t stretches_;
  int32_t rows_;
  /// The bytes of the array near `global_`, counted from there.
  Interval array_;
};

}  // namespace ndpool::cuda
