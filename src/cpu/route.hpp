#pragma once

#include <string>

#include "cpu/passes/pass.hpp"
#include "cpu/recipe.hpp"

namespace ndpool::cpu {

/// The byte strides of the blocks that will be pooled; null stands for dense scratch memory.
struct BlockStrides {
  const Extents* src = nullptr;
  const Extents* dst = nullptr;
};

/// One recipe with the passes and the tile size that carry it out.
class Route {
 public:
  Route(const Kernels& kernels, const Axes& axes, const Recipe& recipe,
        const BlockStrides& strides);

  /// Computes `dst.box`, which may have any size, a tile at a time. `src` holds at least the cells
  /// that it reads.
  void run(const Block& src, const Block& dst, const Block& indices, Scratch scratch) const;

  // The steps of `run` on one tile, for a recipe without fused kernels. `cells` are dense.
  void reduce(const Block& src, const Block& cells, Scratch scratch) const;
  void combine(const Block& cells, const Block& others) const;
  void write(const Block& cells, const Block& dst, const Block& indices, Scratch scratch) const;

  [[nodiscard]] int64_t cell_bytes() const { return recipe_.reducer->cell_bytes; }
  /// Whether `reduce` can take parts of windows on this axis.
  [[nodiscard]] bool can_cut(int axis) const { return !needs_.whole_windows[axis]; }
  [[nodiscard]] const Extents& tile() const { return tile_; }
  [[nodiscard]] int64_t scratch_bytes() const { return scratch_bytes_; }
  [[nodiscard]] bool is_fused() const { return is_fused_; }
  [[nodiscard]] unsigned failure_flags() const { return recipe_.failure_flags; }
  [[nodiscard]] std::string describe() const;

 private:
  void choose_passes_for(PassContext& context, const BlockStrides& strides);
  [[nodiscard]] int64_t buffered_cells(const Extents& src, const Extents& dst) const;
  /// Returns how many times a tile's input may be halved.
  int choose_chunk();
  void run_tile(const Block& inputs, const Block& dst, const Block& indices, Scratch scratch) const;

  Axes axes_;
  Recipe recipe_;
  PassPtr passes_;
  bool is_fused_ = false;
  bool stages_input_ = false;
  bool stages_output_ = false;
  TileNeeds needs_;
  Extents tile_{};
  /// The largest input that goes through the passes at once. A tile with more is cut in halves,
  /// whose results are combined, so a huge window needs no more memory than a small one.
  Extents chunk_{};
  bool is_chunked_ = false;
  int64_t scratch_bytes_ = 0;
};

}  // namespace ndpool::cpu
