// Patches of a channels-last array, straight from global memory. A thread's lanes are adjacent
// channels, and adjacent threads take the channels that follow, so a warp reads whole cache lines.
//
// A block takes one slice of the channels for many patches rather than all of them for a few. The
// cells that neighbouring patches share are then found in the block's own cache.
#pragma once

#include "cuda/kernels/patch/patch.hpp"

namespace ndpool::cuda {

template <Stencil kStencil, PatchAccumulator kAccumulator, DType kType>
class Packed {
  using Work = Patch<kStencil, kAccumulator, Access::packed, kType>;
  using Lanes = typename Work::Lanes;
  using Bits = typename Lanes::Bits;
  static constexpr int kAccessBytes = Lanes::kLanes * Lanes::kSize;

 public:
  using Args = PackedArgs;
  static constexpr int kPhases = 1;
  static constexpr int kThreads = Work::kShape.threads;
  static constexpr int kResidentBlocks = Work::kShape.resident_blocks;

  static NDPOOL_HOST_DEVICE void run(int /*phase*/, const Args& args, const Pointers& pointers,
                                     const Thread& thread) {
    int32_t number = thread.block * kThreads + thread.index;
    if (number >= args.threads) return;
    const auto& axes = args.patch.axes;
    int32_t patch[kPatchAxes];
    int32_t access = args.slice_accesses.take_from(number);
    patch[kColumns] = axes[kColumns].patches.take_from(number);
    patch[kRows] = axes[kRows].patches.take_from(number);
    access += args.slices.take_from(number) * args.slice_accesses.value<int32_t>();
    patch[kLayers] = axes[kLayers].patches.take_from(number);
    Work(args.patch, patch).compute(Packed(args, pointers, access, number));
  }

  // The rest is the `Memory` of a patch: one item of the batch. Offsets count accesses.

  [[nodiscard]] NDPOOL_HOST_DEVICE const std::byte* source_at(uint32_t offset) const {
    return source_ + uint64_t{offset} * kAccessBytes;
  }
  [[nodiscard]] NDPOOL_HOST_DEVICE std::byte* result_at(uint32_t offset) const {
    return dest_ + uint64_t{offset} * kAccessBytes;
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE Bits load(uint32_t offset) const {
    return offset < kOutside ? Bits::load(source_at(offset)) : Bits::filled(args_.blank);
  }

  NDPOOL_HOST_DEVICE void store(uint32_t offset, const Bits& bits) const {
    if (offset < kOutside && wants_values_) bits.store(result_at(offset));
  }

  /// Outside the array the gradient is blank, so any index will do.
  template <class Index>
  [[nodiscard]] NDPOOL_HOST_DEVICE const std::byte* saved_indices_at(uint32_t offset) const {
    return indices_ +
           (offset < kOutside ? offset : sources.origin) * (Lanes::kLanes * sizeof(Index));
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE std::byte* indices_at(uint32_t offset) const {
    return indices_ + uint64_t{offset} * (Lanes::kLanes * index_bytes());
  }

  Box sources{};
  Box results{};

 private:
  NDPOOL_HOST_DEVICE Packed(const Args& args, const Pointers& pointers, int32_t access,
                            int32_t item)
      : args_(args.patch),
        source_(in_global_memory(pointers.source + item * args.source_stride * Lanes::kSize)) {
    wants_values_ = kAccumulator != PatchAccumulator::argmax || pointers.dest != nullptr;
    dest_ = in_global_memory(
        wants_values_ ? pointers.dest + item * args.result_stride * Lanes::kSize : pointers.side);
    if constexpr (has_indices(kAccumulator)) {
      const int64_t stride =
          kAccumulator == PatchAccumulator::route ? args.source_stride : args.result_stride;
      indices_ = in_global_memory(pointers.side + item * stride * index_bytes());
    }
    sources.origin = results.origin = access;
    NDPOOL_DEVICE_UNROLL
    for (int axis = 0; axis < kPatchAxes; ++axis) {
      sources.count[axis] = args_.axes[axis].sources;
      sources.pitch[axis] = args_.axes[axis].source_pitch;
      results.count[axis] = args_.axes[axis].results;
      results.pitch[axis] = args_.axes[axis].result_pitch;
    }
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE uint32_t index_bytes() const {
    return args_.has_int64_indices ? 8 : 4;
  }

  const PatchArgs& args_;
  const std::byte* source_;
  /// The search that starts a gradient wants only the indices.
  bool wants_values_;
  std::byte* dest_;
  std::byte* indices_ = nullptr;
};

}  // namespace ndpool::cuda
