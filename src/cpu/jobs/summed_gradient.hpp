#pragma once

#include "cpu/jobs/job.hpp"
#include "cpu/tile_program.hpp"

namespace ndpool::cpu {

/// Whole `piece`s, enough of them to be longer than a window. Otherwise each of a window's many
/// tiles would pool all of it again.
Extents tile_for_recomputing(const Axes& axes, Extents piece);

/// Runs `Gradient::per_window`, if there is one, and `Gradient::per_cell`.
class SummedGradient {
 public:
  /// `dst_strides` are null for a dense buffer.
  SummedGradient(const Problem& problem, const Gradient& gradient, const Program& per_cell,
                 const Extents* dst_strides);

  /// The size of box that suits it.
  [[nodiscard]] Extents tile() const;
  /// Places its buffers at the start of the workspace, for boxes of up to this size, and returns
  /// where they end. It is called once, before any run. Between the parts of a box, others may use
  /// the first `shared_bytes`.
  int64_t lay_out(const Extents& largest, int64_t shared_bytes = 0);

  void run(const Inputs& inputs, const Block& grad_output, const Block& dst,
           Workspace workspace) const {
    prepare(inputs, grad_output, dst.box, workspace);
    run_part(inputs, grad_output, dst.box, dst, workspace);
  }

  /// Does the work that the parts of `box` have in common. With edges, each does its own instead.
  void prepare(const Inputs& inputs, const Block& grad_output, const Box& box,
               Workspace workspace) const;
  /// `dst` is a part of the box that was last prepared.
  void run_part(const Inputs& inputs, const Block& grad_output, const Box& box, const Block& dst,
                Workspace workspace) const;

  [[nodiscard]] std::string describe() const;

 private:
  // The boxes of these are in the coordinates of `Axes::padded`.

  /// The weights of the windows that meet `box`.
  [[nodiscard]] Block weights_for(const Box& box, Workspace workspace) const;
  void weigh_windows(const Inputs& inputs, const Block& grad_output, const Box& box,
                     Workspace workspace) const;
  /// `dst` is a part of the box that was last weighed, and `own` are its inputs.
  void sum_over_windows(const Inputs& own, const Block& grad_output, const Box& box,
                        const Block& dst, Workspace workspace) const;

  Axes axes_;
  Axes transposed_;  ///< Of the padded axes.
  std::optional<TileProgram> per_window_;
  TileProgram per_cell_;
  CellFormat weight_;
  std::optional<Map> store_total_;
  Extents largest_{};
  Buffer weights_;
  Buffer copy_;
  Buffer total_;
};

}  // namespace ndpool::cpu
