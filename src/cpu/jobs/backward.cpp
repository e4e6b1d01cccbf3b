// Gradients from the input. A tile of the gradient is computed from the outputs whose windows meet
// it; what those need of the forward pass is computed again, into the workspace.
#include <optional>

#include "cpu/jobs/readers.hpp"
#include "cpu/jobs/scatter.hpp"
#include "cpu/jobs/summed_gradient.hpp"

namespace ndpool::cpu {
namespace {

/// For the ops whose gradient is a sum over each cell's windows.
class SummedBackward final : public Job {
 public:
  SummedBackward(const Problem& problem, const Gradient& gradient, const Program& per_cell)
      : Job(problem), summed_(problem, gradient, per_cell, &problem.grad_input.stride) {
    // Against a pooling that is bound by memory.
    const int64_t work_per_byte = gradient.per_window ? 16 : 1;
    const Extents tile = summed_.tile();
    tiling_ = {problem.grad_input.size, tile, saturating_product(work_per_byte, problem.bytes())};
    workspace_bytes_ = summed_.lay_out(tile);
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const InputBlocks inputs = problem_.inputs(buffers);
    const Block grad_output = problem_.grad_output.at(buffers.grad_output);
    const Block grad_input = problem_.grad_input.at(buffers.grad_input);
    workers.for_each(tiling_, [&](const Box& tile, Workspace workspace) {
      summed_.run(inputs, grad_output, grad_input.part(tile), workspace);
    });
  }

  [[nodiscard]] std::string describe() const override { return summed_.describe(); }

 private:
  SummedGradient summed_;
};

/// Finds each window's argmax, and scatters to it. A blend mixes in a summed gradient.
class ArgmaxBackward final : public Job {
 public:
  ArgmaxBackward(const Problem& problem, const Program& argmax, const Gradient& gradient)
      : Job(problem),
        has_edges_(problem.axes.has_edges()),
        element_bytes_(bytes_of(problem.input.dtype)),
        index_bytes_(bytes_of(gradient.index_type)),
        argmax_(*problem.machine, problem.axes, argmax, {&problem.input.stride}),
        scatter_(problem, Scatter::Mode::add, Scatter::Search::readers, problem.grad_input.dtype,
                 gradient.index_type, gradient.per_cell ? nullptr : &problem.grad_input),
        mix_(gradient.mix) {
    const Extents tile = tile_for_recomputing(problem.axes, scatter_.band());
    tiling_ = {problem.grad_input.size, tile, 2 * problem.bytes()};

    WorkspaceLayout finding(argmax_.workspace_bytes());
    piece_values_ = finding.reserve(volume(argmax_.tile()), element_bytes_);
    piece_indices_ = finding.reserve(volume(argmax_.tile()), index_bytes_);
    if (gradient.per_cell) summed_.emplace(problem, gradient, *gradient.per_cell, nullptr);
    const int64_t shared_bytes = std::max(finding.bytes(), scatter_.workspace_bytes());
    WorkspaceLayout layout(summed_ ? summed_->lay_out(tile, shared_bytes) : shared_bytes);
    const int64_t windows = volume(Readers::max_size(problem.axes, tile));
    indices_ = layout.reserve(windows, index_bytes_);
    if (has_edges_) gradients_ = layout.reserve(windows, element_bytes_);
    if (summed_) {
      mixed_ = has_edges_ ? tile : scatter_.band();
      of_max_ = layout.reserve(volume(mixed_), mix_.src);
      of_average_ = layout.reserve(volume(mixed_), mix_.src);
    }
    workspace_bytes_ = layout.bytes();
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const InputBlocks inputs = problem_.inputs(buffers);
    const Block grad_output = problem_.grad_output.at(buffers.grad_output);
    const Block grad_input = problem_.grad_input.at(buffers.grad_input);
    workers.for_each(tiling_, [&](const Box& tile, Workspace workspace) {
      const Readers readers(problem_.axes, tile);
      const Block indices = workspace.block(indices_, readers.packed(), index_bytes_);
      const Block gradients =
          has_edges_ ? workspace.block(gradients_, readers.packed(), element_bytes_) : grad_output;
      readers.for_each([&](const Box& windows, const Box& place) {
        find_indices(inputs, Readers::at(indices, windows, place), workspace);
        if (has_edges_)
          Map::copy({element_bytes_}).apply(grad_output.part(windows), gradients.part(place));
      });
      if (!summed_) {
        scatter_.run(gradients, indices, grad_input.part(tile), workspace);
        return;
      }
      summed_->prepare(inputs, grad_output, tile, workspace);
      for_each_tile(tile, mixed_, [&](const Box& box) {
        const Block of_max = workspace.block(of_max_, box, mix_.src.bytes);
        const Block of_average = workspace.block(of_average_, box, mix_.src.bytes);
        scatter_.run(gradients, indices, of_max, workspace);
        summed_->run_part(inputs, grad_output, tile, of_average, workspace);
        mix_.apply(of_max, grad_input.part(box), SideOperand::of(of_average));
      });
    });
  }

  [[nodiscard]] std::string describe() const override {
    return concat(argmax_.describe(), "; scatter", summed_ ? "; " + summed_->describe() : "");
  }

 private:
  /// A piece at a time, as the values that come with the indices are not wanted.
  void find_indices(const Inputs& inputs, const Block& indices, Workspace workspace) const {
    for_each_tile(indices.box, argmax_.tile(), [&](const Box& piece) {
      const Block values = workspace.block(piece_values_, piece, element_bytes_);
      const Block found = workspace.block(piece_indices_, piece, index_bytes_);
      argmax_.run({inputs, values, found}, workspace);
      Map::copy({index_bytes_}).apply(found, indices.part(piece));
    });
  }

  bool has_edges_;
  int64_t element_bytes_;
  int64_t index_bytes_;
  TileProgram argmax_;
  Scatter scatter_;
  std::optional<SummedGradient> summed_;
  Map mix_;
  /// How much of a blend's tile is mixed at a time, since a global window's tile is its whole
  /// plane. With edges it is all of it, as the indices are packed for the tile.
  Extents mixed_{};
  Buffer piece_values_;
  Buffer piece_indices_;
  Buffer indices_;
  Buffer gradients_;
  Buffer of_max_;
  Buffer of_average_;
};

}  // namespace

JobPtr make_backward(const Problem& problem) {
  const Gradient gradient = lower_backward(problem.operation(problem.grad_input.dtype));
  if (gradient.selection) return make_quantile_backward(problem, gradient.selection);
  if (gradient.argmax) return std::make_unique<ArgmaxBackward>(problem, *gradient.argmax, gradient);
  if (!gradient.per_cell) return nullptr;
  return std::make_unique<SummedBackward>(problem, gradient, *gradient.per_cell);
}

}  // namespace ndpool::cpu
