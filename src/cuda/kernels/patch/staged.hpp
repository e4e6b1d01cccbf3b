// Patches of an array whose innermost axis is pooled, or has only a few channels. Such rows start
// at any address, so a thread cannot read them in packets.
//
// A block takes a tile of patches. It copies their sources to shared memory, computes the patches
// there, and copies the results out. Global memory thus sees only long, aligned, 16-byte accesses.
#pragma once

#include "cuda/kernels/patch/patch.hpp"
#include "cuda/kernels/patch/tile_copy.hpp"

namespace ndpool::cuda {

template <Stencil kStencil, PatchAccumulator kAccumulator, DType kType>
class Staged {
  using Work = Patch<kStencil, kAccumulator, Access::staged, kType>;
  using Bits = typename Work::Lanes::Bits;
  static constexpr int kSize = Work::Lanes::kSize;

 public:
  using Args = StagedArgs;
  static constexpr int kPhases = 4;
  static constexpr int kThreads = kStagedThreads;
  static constexpr int kResidentBlocks = Work::kShape.resident_blocks;

  static NDPOOL_HOST_DEVICE void run(int phase, const Args& args, const Pointers& pointers,
                                     const Thread& thread) {
    const SharedMemory shared(thread.shared);
    auto& tile = at<Tile>(thread.shared, 0);
    if (phase == 0) {
      if (thread.index < (has_indices(kAccumulator) ? Args::array_count : Args::indices)) {
        describe(args, pointers, thread, tile);
      }
    } else if (phase == 1) {
      const auto load = [&](Args::Array array) {
        Copy(tile.copies[array]).load(args.copies[array], shared, thread.index);
      };
      load(Args::sources);
      if constexpr (kAccumulator == PatchAccumulator::route) load(Args::indices);
      finish_copies();
    } else if (phase == 2) {
      compute(args, tile, thread);
    } else {
      const auto store = [&](Args::Array array) {
        Copy(tile.copies[array]).store(args.copies[array], shared, thread.index);
      };
      store(Args::results);
      if constexpr (kAccumulator == PatchAccumulator::argmax) store(Args::indices);
    }
  }

 private:
  using Copy = TileCopy<kSize>;

  /// Working this out takes as long as a patch does, so one warp does it for the block.
  struct Tile {
    Copy copies[Args::array_count];
    TileBounds sources;
    TileBounds results;
    int32_t first_patch[kPatchAxes];
  };
  static_assert(sizeof(Tile) <= kTileHeaderBytes);

  /// The `Memory` of a patch. Its offsets are addresses in shared memory.
  class Memory {
   public:
    NDPOOL_HOST_DEVICE Memory(const Args& args, const Tile& tile, const Thread& thread,
                              int32_t channel)
        : shared_(thread.shared),
          blank_(shared_.address(args.blank_at)),
          spare_(shared_.address(args.spares_at + thread.index * kSize)),
          has_int64_indices_(args.patch.has_int64_indices) {
      sources.origin = tile.copies[Args::sources].shared() + channel * kSize;
      results.origin = tile.copies[Args::results].shared() + channel * kSize;
      NDPOOL_DEVICE_UNROLL
      for (int axis = 0; axis < kPatchAxes; ++axis) {
        sources.begin[axis] = tile.sources.begin[axis];
        sources.count[axis] = tile.sources.count[axis];
        sources.pitch[axis] = args.patch.axes[axis].source_pitch;
        results.begin[axis] = tile.results.begin[axis];
        results.count[axis] = tile.results.count[axis];
        results.pitch[axis] = args.patch.axes[axis].result_pitch;
      }
      if constexpr (has_indices(kAccumulator)) {
        const Copy& values =
            tile.copies[kAccumulator == PatchAccumulator::route ? Args::sources : Args::results];
        index_shift_ = tile.copies[Args::indices].shared() - values.shared() * index_scale();
      }
    }

    [[nodiscard]] NDPOOL_HOST_DEVICE const std::byte* source_at(uint32_t offset) const {
      return shared_.pointer(offset);
    }
    [[nodiscard]] NDPOOL_HOST_DEVICE std::byte* result_at(uint32_t offset) const {
      return shared_.pointer(offset);
    }

    /// Every offset outside the array lies past the blank cell, so one instruction redirects it.
    [[nodiscard]] NDPOOL_HOST_DEVICE Bits load(uint32_t offset) const {
      return Bits::load(source_at(lesser(offset, blank_)));
    }

    /// Likewise, a value outside the array goes to the thread's spare cell.
    NDPOOL_HOST_DEVICE void store(uint32_t offset, const Bits& bits) const {
      bits.store(result_at(lesser(offset, spare_)));
    }

    /// Outside the array the gradient is blank, so any index will do.
    template <class Index>
    [[nodiscard]] NDPOOL_HOST_DEVICE const std::byte* saved_indices_at(uint32_t offset) const {
      return shared_.pointer(lesser(offset, blank_) * uint32_t{sizeof(Index) / kSize} +
                             index_shift_);
    }

    [[nodiscard]] NDPOOL_HOST_DEVICE std::byte* indices_at(uint32_t offset) const {
      return shared_.pointer(offset * index_scale() + index_shift_);
    }

    Box sources;
    Box results;

   private:
    [[nodiscard]] NDPOOL_HOST_DEVICE uint32_t index_scale() const {
      return (has_int64_indices_ ? 8 : 4) / kSize;
    }

    SharedMemory shared_;
    uint32_t blank_;
    uint32_t spare_;
    bool has_int64_indices_;
    /// An index lies at its value's address times `index_scale()`, plus this.
    uint32_t index_shift_ = 0;
  };

  /// The first threads each describe the copy of one array, in step with each other.
  static NDPOOL_HOST_DEVICE void describe(const Args& args, const Pointers& pointers,
                                          const Thread& thread, Tile& tile) {
    const CopyArgs& copy = args.copies[thread.index];
    int32_t item = thread.block;
    TileBounds bounds;
    NDPOOL_DEVICE_UNROLL
    for (int i = 0; i < kPatchAxes; ++i) {
      const PatchAxis& axis = args.patch.axes[i];
      const auto patches = axis.patches.value<int32_t>();
      const int32_t first_patch = args.tiles[i].take_from(item) * patches;
      const int32_t start = axis.first_result + first_patch * axis.patch_results;
      Interval cells{greater(start, 0), lesser(start + patches * axis.patch_results, axis.results)};
      if (copy.is_source) {
        cells = clipped(axis, {axis.window(cells.begin).begin, axis.window(cells.end - 1).end});
      }
      bounds.begin[i] = cells.begin;
      bounds.count[i] = greater(cells.end - cells.begin, 0);
      if (thread.index == 0) tile.first_patch[i] = first_patch;
    }
    const std::byte* array = pointers.side;
    if (thread.index == Args::sources) {
      array = pointers.source;
      tile.sources = bounds;
      at<uint32_t>(thread.shared + args.blank_at, 0) = args.patch.blank;
    } else if (thread.index == Args::results) {
      array = pointers.dest;
      tile.results = bounds;
    }
    tile.copies[thread.index] = Copy(copy, array, item, bounds, SharedMemory(thread.shared));
  }

  static NDPOOL_HOST_DEVICE void compute(const Args& args, const Tile& tile, const Thread& thread) {
    const auto& axes = args.patch.axes;
    NDPOOL_DEVICE_LOOP
    for (int32_t next = thread.index;; next += kThreads) {
      int32_t number = next;
      const int32_t channel = args.channels.take_from(number);
      int32_t patch[kPatchAxes];
      patch[kColumns] = tile.first_patch[kColumns] + axes[kColumns].patches.take_from(number);
      patch[kRows] = tile.first_patch[kRows] + axes[kRows].patches.take_from(number);
      patch[kLayers] = tile.first_patch[kLayers] + number;
      if (number >= tile.results.count[kLayers]) return;
      if ((patch[kColumns] < axes[kColumns].patch_count) &
          (patch[kRows] < axes[kRows].patch_count)) {
        Work(args.patch, patch).compute(Memory(args, tile, thread, channel));
      }
    }
  }
};

}  // namespace ndpool::cuda
