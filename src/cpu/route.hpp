// A route is the plan for one reduction: the passes that pool its axes, the size of a tile, and the
// buffers between them. A tile goes through these steps:
//
//     src --load--> staged input --passes--> staged output --store--> dst
//
// A step that has nothing to convert is left out, and the passes then work on the caller's array.
// Padding that holds cells is made by the load, so the passes take it for part of the input.
#pragma once

#include <string>

#include "cpu/load.hpp"
#include "cpu/passes/pass.hpp"
#include "cpu/store.hpp"

namespace ndpool::cpu {

/// The byte strides of the blocks that will be pooled; null stands for dense.
struct BlockStrides {
  const Extents* src = nullptr;
  const Extents* dst = nullptr;
};

/// For planning when the strides are not known yet. The route then stages every block.
inline constexpr Extents kAnyStrides = filled(0);

class Route {
 public:
  Route(const Machine& machine, const Axes& axes, const Reduction& reduction,
        const BlockStrides& strides);

  /// Computes `dst.box`, which may have any size, a tile at a time. `src` holds at least the cells
  /// that it reads. See `Store::run` for the other blocks.
  void run(const Inputs& src, const Block& dst, const Block& indices, const Block& counts,
           Workspace workspace) const;

  /// `run` without the store, for a route that is not fused. On an axis that it `can_cut`, `src`
  /// may hold only a piece of the windows.
  void accumulate(const Inputs& src, const Block& cells, Workspace workspace) const;

  [[nodiscard]] bool can_cut(int axis) const {
    return !needs_.whole_windows[axis] && !has_edges_[axis];
  }
  [[nodiscard]] const Extents& tile() const { return tile_; }
  [[nodiscard]] int64_t workspace_bytes() const { return workspace_bytes_; }
  [[nodiscard]] bool is_fused() const { return is_fused_; }
  [[nodiscard]] unsigned failure_flags() const { return failure_flags_; }
  [[nodiscard]] bool agrees_with_fallback() const { return agrees_with_fallback_; }
  [[nodiscard]] std::string describe() const;

 private:
  void choose_steps(const PassContext& context, const Reduction& reduction,
                    const BlockStrides& strides);
  // Each of these two replaces the steps with one pass that does all three, if that is cheaper.
  void try_fused_kernels(PassContext& context, const Reduction& reduction,
                         const BlockStrides& strides);
  void try_rolling(const PassContext& context, const Reduction& reduction,
                   const BlockStrides& strides);
  [[nodiscard]] double unfused_cost(const Machine& machine) const;
  void fuse_into(PassPtr pass);

  [[nodiscard]] int64_t buffered_cells(const Extents& src, const Extents& dst) const;
  /// Where the last window leaves a few cells of an axis unread, takes them along. The rows of a
  /// tile then stay adjacent, and are loaded and pooled as one long run.
  void keep_rows_whole(int64_t lanes);
  /// Returns how many times a tile's input may be halved.
  int choose_max_input(const Machine& machine);
  void lay_out(const Axes& axes, const Reduction& reduction, int halvings);

  void run_tile(const Inputs& src, const Block& dst, const Block& indices, const Block& counts,
                Workspace workspace) const;
  /// Loads and pools `reach` into one tile. The first `depth` of `halves_` are in use.
  void reduce(const Inputs& src, const Box& reach, const Block& cells, Workspace workspace,
              int depth = 0) const;
  [[nodiscard]] Block cells_in(const Buffer& buffer, const Box& box, Workspace workspace) const;

  Axes axes_;  ///< Padded.
  std::array<bool, kAxes> has_edges_{};
  std::string_view name_;
  const KernelSet* accumulator_;
  unsigned failure_flags_;
  bool agrees_with_fallback_;
  /// `IndexArray::scale` if fused kernels write indices, and otherwise 0.
  int64_t index_scale_ = 0;

  PassPtr passes_;
  bool is_fused_ = false;
  bool stages_input_ = false;
  bool stages_output_ = false;
  TileNeeds needs_;
  Extents tile_{};
  /// The largest input that goes through the passes at once. A tile with more is cut in halves,
  /// whose results are merged, so a huge window needs no more memory than a small one.
  Extents max_input_{};
  std::array<bool, kAxes> takes_whole_axis_{};

  Buffer staged_input_;
  Buffer staged_output_;
  /// For the results of second halves. Empty if no tile is ever cut.
  std::vector<Buffer> halves_;
  int64_t component_stride_ = 0;
  std::optional<Load> load_;
  Store store_;
  int64_t workspace_bytes_ = 0;
};

}  // namespace ndpool::cpu
