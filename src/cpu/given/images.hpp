// Blocks of images. Unlike those of other jobs, their axes keep fixed slots whatever the order in
// memory, so the channels may have any stride.
#pragma once

#include "cpu/bins_api.hpp"
#include "cpu/jobs/job.hpp"

namespace ndpool::cpu {

inline constexpr int kImageAxis = kChannel - 4;
inline constexpr int kDepthAxis = kChannel - 3;
inline constexpr int kHeightAxis = kChannel - 2;
inline constexpr int kWidthAxis = kChannel - 1;

// Bin kernels compute in the `wide_type`. These maps copy where there is nothing to convert.
Map to_wide_type(const Kernels& kernels, DType elements);
Map from_wide_type(const Kernels& kernels, DType elements);
/// Between int32 and int64.
Map convert_indices(int64_t from_bytes, int64_t to_bytes);

/// `Map::apply`, but fast too if either block has its channels outside its pixels.
void rearrange(const Kernels& kernels, const Map& map, const Block& from, const Block& to);

/// The dense cells of `box` in a buffer, a channel at a time.
Block planar_block(Workspace workspace, const Buffer& buffer, const Box& box, int64_t cell_bytes);

}  // namespace ndpool::cpu
