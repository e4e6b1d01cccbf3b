// Chooses how much of a problem is worked on at a time.
#pragma once

#include "cpu/passes/pass.hpp"

namespace ndpool::cpu {

/// The size of an output tile. `is_buffered` says whether its cells pass through scratch memory,
/// in which case it should fit a cache and not waste much on the halo that neighbours share.
Extents choose_tile(const Axes& axes, const TileNeeds& needs, const FoldKernels& rule,
                    bool is_buffered);

/// At most `limit`, but cutting `length` into an even number of like pieces, so that two threads
/// get equal shares. A multiple of `granule` if that is no larger.
int64_t balanced_extent(int64_t length, int64_t limit, int64_t granule = 1);

}  // namespace ndpool::cpu
