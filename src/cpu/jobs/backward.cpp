// Gradients from the input. A tile of the gradient is computed from the outputs whose windows meet
// it; what those need of the forward pass is computed again, into the workspace.
#include <optional>

#include "cpu/jobs/job.hpp"
#include "cpu/jobs/scatter.hpp"
#include "cpu/tile_program.hpp"

namespace ndpool::cpu {
namespace {

/// Whole `piece`s, enough of them to be longer than a window. Otherwise each of a window's many
/// tiles would pool all of it again.
Extents tile_for_recomputing(const Axes& axes, Extents piece) {
  for (int axis = 0; axis < kAxes; ++axis) {
    const geometry::Windows& windows = axes.windows[axis];
    const int64_t wanted = std::min(windows.inputs(), 2 * windows.max_reach(1) - 1);
    piece[axis] = std::min(windows.inputs(), round_up(wanted, piece[axis]));
  }
  return piece;
}

/// For linear ops: a sum of the result's gradient over the transposed windows.
class LinearGradient final : public Job {
 public:
  LinearGradient(const Problem& problem, const Program& per_cell)
      : Job(problem),
        per_cell_(*problem.machine, problem.axes.transposed(), per_cell,
                  {&problem.grad_output.stride, &problem.grad_input.stride}) {
    tiling_ = {problem.grad_input.size, per_cell_.tile(), problem.bytes()};
    workspace_bytes_ = per_cell_.workspace_bytes();
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const Block grad_output = problem_.grad_output.at(buffers.grad_output);
    const Block grad_input = problem_.grad_input.at(buffers.grad_input);
    workers.for_each(tiling_, [&](const Box& tile, Workspace workspace) {
      per_cell_.run({grad_output, grad_input.part(tile)}, workspace);
    });
  }

  [[nodiscard]] std::string describe() const override { return per_cell_.describe(); }

 private:
  TileProgram per_cell_;
};

/// Finds each window's argmax, and scatters to it. A blend mixes in a linear gradient.
class ArgmaxGradient final : public Job {
 public:
  ArgmaxGradient(const Problem& problem, const Program& argmax, const Gradient& gradient)
      : Job(problem),
        transposed_(problem.axes.transposed()),
        index_bytes_(bytes_of(gradient.index_type)),
        argmax_(*problem.machine, problem.axes, argmax, {&problem.input.stride}),
        scatter_(problem, Scatter::Mode::add, Scatter::Search::windows, problem.grad_input.dtype,
                 gradient.index_type, gradient.per_cell ? nullptr : &problem.grad_input),
        mix_(gradient.mix) {
    const Extents tile = tile_for_recomputing(problem.axes, scatter_.band());
    tiling_ = {problem.grad_input.size, tile, 2 * problem.bytes()};

    WorkspaceLayout finding(argmax_.workspace_bytes());
    piece_values_ = finding.reserve(volume(argmax_.tile()), bytes_of(problem.input.dtype));
    piece_indices_ = finding.reserve(volume(argmax_.tile()), index_bytes_);
    WorkspaceLayout sending(scatter_.workspace_bytes());
    if (gradient.per_cell) {
      linear_.emplace(*problem.machine, transposed_, *gradient.per_cell,
                      BlockStrides{gradient.per_window ? nullptr : &problem.grad_output.stride});
      sending = WorkspaceLayout(std::max(sending.bytes(), linear_->workspace_bytes()));
      scattered_ = sending.reserve(volume(scatter_.band()), mix_.src);
      summed_ = sending.reserve(volume(scatter_.band()), mix_.src);
    }
    if (gradient.per_window)
      per_window_.emplace(*problem.machine, problem.axes, *gradient.per_window,
                          BlockStrides{&problem.input.stride});
    WorkspaceLayout layout(std::max(
        {finding.bytes(), sending.bytes(), per_window_ ? per_window_->workspace_bytes() : 0}));
    const int64_t windows = volume(transposed_.max_reach(tile));
    indices_ = layout.reserve(windows, index_bytes_);
    if (per_window_) weights_ = layout.reserve(windows, sizeof(double));
    workspace_bytes_ = layout.bytes();
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const Block input = problem_.input.at(buffers.input);
    const Block grad_output = problem_.grad_output.at(buffers.grad_output);
    const Block grad_input = problem_.grad_input.at(buffers.grad_input);
    workers.for_each(tiling_, [&](const Box& tile, Workspace workspace) {
      const Block indices = workspace.block(indices_, transposed_.reach(tile), index_bytes_);
      find_indices(input, indices, workspace);
      if (!linear_) {
        scatter_.run(grad_output, indices, grad_input.part(tile), workspace);
        return;
      }
      Block weights = grad_output;
      if (per_window_) {
        weights = workspace.block(weights_, indices.box, sizeof(double));
        per_window_->run({.src = input, .dst = weights, .second_input = grad_output}, workspace);
      }
      for_each_tile(tile, scatter_.band(), [&](const Box& band) {
        const Block scattered = workspace.block(scattered_, band, mix_.src.bytes);
        const Block summed = workspace.block(summed_, band, mix_.src.bytes);
        scatter_.run(grad_output, indices, scattered, workspace);
        linear_->run({.src = weights, .dst = summed, .second_input = input}, workspace);
        mix_.apply(scattered, grad_input.part(band), SideOperand::of(summed));
      });
    });
  }

  [[nodiscard]] std::string describe() const override {
    return concat(argmax_.describe(), "; scatter", linear_ ? "; " + linear_->describe() : "");
  }

 private:
  /// A piece at a time, as the values that come with the indices are not wanted.
  void find_indices(const Block& input, const Block& indices, Workspace workspace) const {
    for_each_tile(indices.box, argmax_.tile(), [&](const Box& piece) {
      const Block values = workspace.block(piece_values_, piece, bytes_of(problem_.input.dtype));
      const Block found = workspace.block(piece_indices_, piece, index_bytes_);
      argmax_.run({input, values, found}, workspace);
      Map::copy({index_bytes_}).apply(found, indices.part(piece));
    });
  }

  Axes transposed_;
  int64_t index_bytes_;
  TileProgram argmax_;
  Scatter scatter_;
  std::optional<TileProgram> per_window_;
  std::optional<TileProgram> linear_;
  Map mix_;
  Buffer piece_values_;
  Buffer piece_indices_;
  Buffer scattered_;
  Buffer summed_;
  Buffer indices_;
  Buffer weights_;
};

/// Finds a weight for each window, and then sums the weights over each cell's windows.
class WeightedGradient final : public Job {
 public:
  WeightedGradient(const Problem& problem, const Program& per_window, const Program& per_cell)
      : Job(problem),
        transposed_(problem.axes.transposed()),
        per_window_(*problem.machine, problem.axes, per_window, {&problem.input.stride}),
        per_cell_(*problem.machine, transposed_, per_cell, {nullptr, &problem.grad_input.stride}),
        weight_(per_cell.terms.front().front().load.src) {
    constexpr int64_t kWorkPerByte = 16;  // Against a pooling that is bound by memory.
    const Extents tile = tile_for_recomputing(problem.axes, per_cell_.tile());
    tiling_ = {problem.grad_input.size, tile, saturating_product(kWorkPerByte, problem.bytes())};
    WorkspaceLayout layout(std::max(per_window_.workspace_bytes(), per_cell_.workspace_bytes()));
    weights_ = layout.reserve(volume(transposed_.max_reach(tile)), weight_);
    workspace_bytes_ = layout.bytes();
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const Block input = problem_.input.at(buffers.input);
    const Block grad_output = problem_.grad_output.at(buffers.grad_output);
    const Block grad_input = problem_.grad_input.at(buffers.grad_input);
    workers.for_each(tiling_, [&](const Box& tile, Workspace workspace) {
      const Block weights = workspace.block(weights_, transposed_.reach(tile), weight_.bytes);
      per_window_.run({.src = input, .dst = weights, .second_input = grad_output}, workspace);
      per_cell_.run({.src = weights, .dst = grad_input.part(tile), .second_input = input},
                    workspace);
    });
  }

  [[nodiscard]] std::string describe() const override {
    return per_window_.describe() + "; " + per_cell_.describe();
  }

 private:
  Axes transposed_;
  TileProgram per_window_;
  TileProgram per_cell_;
  CellFormat weight_;
  Buffer weights_;
};

}  // namespace

JobPtr make_backward(const Problem& problem) {
  const Gradient gradient = lower_backward(problem.operation(problem.grad_input.dtype));
  const auto& [argmax, index_type, per_window, per_cell, mix] = gradient;
  if (argmax) return std::make_unique<ArgmaxGradient>(problem, *argmax, gradient);
  if (per_window && per_cell)
    return std::make_unique<WeightedGradient>(problem, *per_window, *per_cell);
  return per_cell ? std::make_unique<LinearGradient>(problem, *per_cell) : nullptr;
}

}  // namespace ndpool::cpu
