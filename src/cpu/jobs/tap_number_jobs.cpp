// The forward pass of a max or a min that saves tap numbers, and the jobs that read them.
#include "cpu/jobs/gather.hpp"
#include "cpu/jobs/indexed.hpp"
#include "cpu/jobs/readers.hpp"
#include "cpu/jobs/scatter.hpp"
#include "cpu/jobs/tap_numbers.hpp"
#include "cpu/tile_program.hpp"

namespace ndpool::cpu {
namespace {

DType least_index_type(const Axes& axes) {
  return axes.plane_cells() <= INT32_MAX ? DType::int32 : DType::int64;
}

/// The block with the strides of a buffer, if its cells lie as a buffer's do. The float32 kernels
/// need that of the values whose indices are in a buffer.
std::optional<Block> if_dense(Block block, int64_t cell_bytes) {
  const Extents dense = dense_strides(block.box.size, cell_bytes);
  for (int axis = 0; axis < kAxes; ++axis) {
    if (block.box.size[axis] > 1 && block.stride[axis] != dense[axis]) return std::nullopt;
  }
  block.stride = dense;
  return block;
}

/// A tile of about the same volume that is dense in a dense array, if one keeps several lines.
Extents with_whole_lines(const Extents& tile, const Extents& whole) {
  constexpr int64_t kLeastLines = 4;
  int axis = 0;
  while (axis < kChannel && tile[axis] == 1) ++axis;
  Extents widened = tile;
  std::copy(whole.begin() + axis + 1, whole.end(), widened.begin() + axis + 1);
  widened[axis] = volume(tile) / volume(whole, axis + 1);
  return widened[axis] >= kLeastLines ? widened : tile;
}

class ForwardWithTapNumbers final : public Job {
 public:
  ForwardWithTapNumbers(const Problem& problem, const Program& argmax)
      : Job(problem),
        element_bytes_(bytes_of(problem.output.dtype)),
        needs_dense_values_(argmax.terms.front().front().needs_fused),
        argmax_(*problem.machine, problem.axes, argmax,
                {&problem.input.stride, needs_dense_values_ ? nullptr : &problem.output.stride}),
        tile_(needs_dense_values_ ? with_whole_lines(argmax_.tile(), problem.output.size)
                                  : argmax_.tile()),
        layout_(argmax_.workspace_bytes()),
        numbers_(problem, least_index_type(problem.axes), tile_, layout_) {
    if (needs_dense_values_) values_ = layout_.reserve(volume(tile_), element_bytes_);
    tiling_ = {problem.output.size, tile_, 2 * problem.bytes()};
    workspace_bytes_ = layout_.bytes();
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const InputBlocks inputs = problem_.inputs(buffers);
    const Block output = problem_.output.at(buffers.output);
    const Block numbers = problem_.tap_numbers.at(buffers.indices);
    workers.for_each(tiling_, [&](const Box& tile, Workspace workspace) {
      const std::optional<Block> in_place =
          needs_dense_values_ ? if_dense(output.part(tile), element_bytes_) : output.part(tile);
      const Block values = in_place ? *in_place : workspace.block(values_, tile, element_bytes_);
      argmax_.run({inputs, values, numbers_.indices(tile, workspace)}, workspace);
      if (!in_place) Map::copy({element_bytes_}).apply(values, output.part(tile));
      numbers_.encode(numbers.part(tile), workspace);
    });
  }

  [[nodiscard]] std::string describe() const override { return argmax_.describe(); }

 private:
  int64_t element_bytes_;
  bool needs_dense_values_;
  TileProgram argmax_;
  Extents tile_;
  WorkspaceLayout layout_;
  TapNumbers numbers_;
  Buffer values_;
};

/// A gather along the contiguous axis, of gradients and indices that lie as in buffers.
std::optional<Gather> gather_from_buffers(Problem problem) {
  if (problem.axes.has_edges() || problem.grad_input.size[kChannel] > 1) return std::nullopt;
  const Extents size = problem.grad_output.size;
  problem.grad_output.stride = dense_strides(size, bytes_of(problem.grad_output.dtype));
  problem.indices = {DType::int32, size, dense_strides(size, sizeof(std::int32_t))};
  return Gather::make(problem, /*reads_buffers=*/true);
}

class BackwardFromTapNumbers final : public Job {
 public:
  explicit BackwardFromTapNumbers(const Problem& problem)
      : Job(problem),
        has_edges_(problem.axes.has_edges()),
        element_bytes_(bytes_of(problem.grad_output.dtype)),
        index_bytes_(bytes_of(least_index_type(problem.axes))),
        gather_(gather_from_buffers(problem)),
        scatter_(problem, Scatter::Mode::add,
                 has_edges_ ? Scatter::Search::readers : Scatter::Search::windows,
                 problem.grad_output.dtype, least_index_type(problem.axes), &problem.grad_input),
        tile_(gather_ ? gather_->tile() : scatter_.band()),
        layout_(gather_ ? gather_->workspace_bytes() : scatter_.workspace_bytes()),
        numbers_(problem, least_index_type(problem.axes), Readers::max_size(problem.axes, tile_),
                 layout_) {
    const int64_t windows = volume(Readers::max_size(problem.axes, tile_));
    if (has_edges_ || gather_) gradients_ = layout_.reserve(windows, element_bytes_);
    if (has_edges_) indices_ = layout_.reserve(windows, index_bytes_);
    tiling_ = {problem.grad_input.size, tile_, problem.bytes()};
    workspace_bytes_ = layout_.bytes();
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const Block numbers = problem_.tap_numbers.at(buffers.saved_indices);
    const Block grad_output = problem_.grad_output.at(buffers.grad_output);
    const Block grad_input = problem_.grad_input.at(buffers.grad_input);
    workers.for_each(tiling_, [&](const Box& tile, Workspace workspace) {
      const Readers readers(problem_.axes, tile);
      const Block dst = grad_input.part(tile);
      if (has_edges_) return scatter_through_edges(readers, numbers, grad_output, dst, workspace);
      const Block indices = numbers_.decode(numbers.part(readers.packed()), workspace);
      if (gather_) {
        gather_->run(densely(grad_output.part(indices.box), workspace), indices, dst, workspace);
      } else {
        scatter_.run(grad_output, indices, dst, workspace);
      }
    });
  }

  [[nodiscard]] std::string describe() const override {
    return gather_ ? gather_->describe() : "scatter";
  }

 private:
  [[nodiscard]] Block densely(const Block& gradients, Workspace workspace) const {
    if (const std::optional<Block> dense = if_dense(gradients, element_bytes_)) return *dense;
    const Block copy = workspace.block(gradients_, gradients.box, element_bytes_);
    Map::copy({element_bytes_}).apply(gradients, copy);
    return copy;
  }

  void scatter_through_edges(const Readers& readers, const Block& numbers, const Block& grad_output,
                             const Block& dst, Workspace workspace) const {
    const Block indices = workspace.block(indices_, readers.packed(), index_bytes_);
    const Block gradients = workspace.block(gradients_, readers.packed(), element_bytes_);
    readers.for_each([&](const Box& windows, const Box& place) {
      Map::copy({index_bytes_})
          .apply(numbers_.decode(numbers.part(windows), workspace), indices.part(place));
      Map::copy({element_bytes_}).apply(grad_output.part(windows), gradients.part(place));
    });
    scatter_.run(gradients, indices, dst, workspace);
  }

  bool has_edges_;
  int64_t element_bytes_;
  int64_t index_bytes_;
  std::optional<Gather> gather_;
  Scatter scatter_;
  Extents tile_;
  WorkspaceLayout layout_;
  TapNumbers numbers_;
  Buffer gradients_;
  Buffer indices_;
};

class IndicesFromTapNumbers final : public Job {
 public:
  explicit IndicesFromTapNumbers(const Problem& problem)
      : Job(problem),
        numbers_(problem, problem.indices.dtype, tile_for_indices(problem.indices.size), layout_) {
    tiling_ = {problem.indices.size, tile_for_indices(problem.indices.size), problem.bytes()};
    workspace_bytes_ = layout_.bytes();
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const Block numbers = problem_.tap_numbers.at(buffers.saved_indices);
    const Block indices = problem_.indices.at(buffers.indices);
    workers.for_each(tiling_, [&](const Box& tile, Workspace workspace) {
      Map::copy({bytes_of(problem_.indices.dtype)})
          .apply(numbers_.decode(numbers.part(tile), workspace), indices.part(tile));
    });
  }

  [[nodiscard]] std::string describe() const override { return "decode"; }

 private:
  WorkspaceLayout layout_;
  TapNumbers numbers_;
};

}  // namespace

JobPtr make_forward_with_tap_numbers(const Problem& problem) {
  return std::make_unique<ForwardWithTapNumbers>(
      problem, lower_argmax(problem.operation(problem.input.dtype), least_index_type(problem.axes),
                            /*has_same_strides=*/true));
}

JobPtr make_backward_from_tap_numbers(const Problem& problem) {
  if (JobPtr gather = make_tap_gather(problem)) return gather;
  return std::make_unique<BackwardFromTapNumbers>(problem);
}

JobPtr make_indices_from_tap_numbers(const Problem& problem) {
  return std::make_unique<IndicesFromTapNumbers>(problem);
}

}  // namespace ndpool::cpu
