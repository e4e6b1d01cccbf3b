// Shared by the jobs that read indices which the caller supplies.
#pragma once

#include <atomic>

#include "cpu/jobs/job.hpp"

namespace ndpool::cpu {

/// The tile for a plain walk over indices of this size, which is not empty.
Extents tile_for_indices(const Extents& size);

/// Throws `Error` unless each index is -1 or within the plane. Returns how many are not -1.
int64_t validate_indices(const Problem& problem, const Block& indices, const Workers& workers);

/// Runs a `Scatter` or a `Gather` over all of `dst`, and returns how many values it placed.
template <class Sender>
int64_t scatter_all(const Sender& scatter, const Tiling& tiling, const Block& values,
                    const Block& indices, const Block& dst, const Workers& workers) {
  std::atomic<int64_t> matched = 0;
  workers.for_each(tiling, [&](const Box& band, Workspace workspace) {
    matched.fetch_add(scatter.run(values, indices, dst.part(band), workspace),
                      std::memory_order_relaxed);
  });
  return matched;
}

}  // namespace ndpool::cpu
