#include "cpu/jobs/indexed.hpp"

#include "cpu/nest.hpp"
#include "cpu/tiles.hpp"

namespace ndpool::cpu {

Extents tile_for_indices(const Extents& size) {
  constexpr int64_t kTileCells = 16 << 10;
  Extents tile = size;
  for (int axis = 0; axis < kAxes; ++axis) {
    tile[axis] =
        balanced_extent(size[axis], std::max<int64_t>(kTileCells / volume(size, axis + 1), 1));
  }
  return tile;
}

int64_t validate_indices(const Problem& problem, const Block& indices, const Workers& workers) {
  const DType dtype = problem.indices.dtype;
  const int64_t limit = problem.axes.plane_cells();
  const Extents& size = indices.box.size;
  if (volume(size) == 0) return 0;
  std::atomic<int64_t> offender = -1;
  std::atomic<int64_t> skipped = 0;
  workers.for_each({size, tile_for_indices(size), problem.indices.bytes()},
                   [&](const Box& box, Workspace /*workspace*/) {
                     const Block block = indices.part(box);
                     Nest<2> nest = nest_of(block, block, 0, kAxes);
                     const Nest<2>::Level run = nest.pop();
                     nest.each([&](const Nest<2>::Offsets& at) {
                       const IndexSurvey found = problem.kernels().survey_indices(
                           dtype, block.data + at[0], run.count, run.stride[0], limit);
                       if (found.skipped != 0) skipped += found.skipped;
                       if (found.offender != -1) offender = found.offender;
                     });
                   });
  if (offender != -1) {
    fail("indices holds ", offender.load(), ", but the plane has ", limit,
         " cells; each index must be below that and at least 0, or -1 for none");
  }
  return volume(size) - skipped;
}

}  // namespace ndpool::cpu
