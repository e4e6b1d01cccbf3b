// Chooses how much of a problem is worked on at a time.
#pragma once

#include <functional>

#include "cpu/passes/pass.hpp"

namespace ndpool::cpu {

/// The most cells that an output tile of a given size holds in the workspace at once.
using BufferedCells = std::function<int64_t(const Extents& tile)>;

/// The size of an output tile. Its buffers should fit a cache, and it should not waste much on the
/// halo that it shares with its neighbours.
Extents choose_tile(const PassContext& context, const TileNeeds& needs,
                    const BufferedCells& buffered_cells);

/// At most `limit`, but cutting `length` into an even number of like pieces, so that two threads
/// get equal shares. A multiple of `granule` if that is no larger.
int64_t balanced_extent(int64_t length, int64_t limit, int64_t granule = 1);

}  // namespace ndpool::cpu
