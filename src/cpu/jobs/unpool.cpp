// Unpooling and its gradient.
#include <cstring>

#include "cpu/jobs/indexed.hpp"
#include "cpu/jobs/scatter.hpp"

namespace ndpool::cpu {
namespace {

int64_t read_index(const std::byte* from, DType dtype) {
  return dtype == DType::int32 ? read<std::int32_t>(from) : read<int64_t>(from);
}

class Unpool final : public Job {
 public:
  explicit Unpool(const Problem& problem)
      : Job(problem),
        scatter_(problem, Scatter::Mode::assign, Scatter::Search::planes, problem.input.dtype,
                 problem.indices.dtype, &problem.output) {
    tiling_ = {problem.output.size, scatter_.band(), problem.bytes()};
    workspace_bytes_ = scatter_.workspace_bytes();
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const Block indices = problem_.indices.at(buffers.saved_indices);
    validate_indices(problem_, indices, workers);
    scatter_all(scatter_, tiling_, problem_.input.at(buffers.input), indices,
                problem_.output.at(buffers.output), workers);
  }

  [[nodiscard]] std::string describe() const override { return "scatter"; }

 private:
  Scatter scatter_;
};

/// A gather, plane by plane. Values are visited last to first, and a bit for each cell of the plane
/// says whether a later duplicate has taken its gradient.
class UnpoolBackward final : public Job {
 public:
  explicit UnpoolBackward(const Problem& problem)
      : Job(problem),
        bands_(problem.axes, kMaxExtent),
        stride_per_index_(bands_.stride_per_index(problem.grad_output.stride)),
        taken_bytes_(ceil_div(problem.axes.plane_cells(), 8)),
        plane_(filled(1)) {
    for (int axis = 0; axis < kAxes; ++axis) {
      if (problem.axes.index_pitch[axis] != 0) plane_[axis] = problem.grad_input.size[axis];
    }
    plane_values_ = volume(plane_);
    tiling_ = {problem.grad_input.size, plane_, problem.bytes()};
    WorkspaceLayout layout;
    taken_ = layout.reserve(taken_bytes_, 1);
    workspace_bytes_ = layout.bytes();
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const Block indices = problem_.indices.at(buffers.saved_indices);
    const Block grad_output = problem_.grad_output.at(buffers.grad_output);
    const Block grad_input = problem_.grad_input.at(buffers.grad_input);
    validate_indices(problem_, indices, workers);
    const auto gather = [&] {
      switch (size_of(problem_.grad_input.dtype)) {
        case 2: return &UnpoolBackward::gather<2>;
        case 4: return &UnpoolBackward::gather<4>;
        default: return &UnpoolBackward::gather<8>;
      }
    }();
    workers.for_each(tiling_, [&](const Box& plane, Workspace workspace) {
      (this->*gather)(grad_output.part(plane).data, indices.part(plane), grad_input.part(plane),
                      workspace);
    });
  }

  [[nodiscard]] std::string describe() const override { return "gather"; }

 private:
  [[nodiscard]] int64_t offset_of(int64_t index) const {
    if (stride_per_index_ != 0) return index * stride_per_index_;
    int64_t offset = 0;
    for (int axis = 0; axis < kAxes; ++axis) {
      const int64_t pitch = problem_.axes.index_pitch[axis];
      const Operand& array = problem_.grad_output;
      if (pitch != 0) offset += index / pitch % array.size[axis] * array.stride[axis];
    }
    return offset;
  }

  static Block reversed(Block block) {
    for (int axis = 0; axis < kAxes; ++axis) {
      block.data += (block.box.size[axis] - 1) * block.stride[axis];
      block.stride[axis] = -block.stride[axis];
    }
    return block;
  }

  template <int kBytes>
  void gather(const std::byte* plane, const Block& own_indices, const Block& own_result,
              Workspace workspace) const {
    auto* const taken = workspace.items<std::uint8_t>(taken_, taken_bytes_);
    std::memset(taken, 0, taken_bytes_);
    const Block indices = reversed(own_indices);
    const Block result = reversed(own_result);
    Nest<3> nest = bands_.nest(plane_, indices.stride, result.stride, {});
    const Nest<3>::Level run = nest.pop();
    const auto gather_piece = [&](const Nest<3>::Offsets& at, int64_t first, int64_t count) {
      for (int64_t i = first; i < first + count; ++i) {
        const int64_t index =
            read_index(indices.data + at[0] + i * run.stride[0], problem_.indices.dtype);
        std::byte* const cell = result.data + at[1] + i * run.stride[1];
        if (index < 0 || (taken[index >> 3] >> (index & 7) & 1) != 0) {
          std::memset(cell, 0, kBytes);
        } else {
          taken[index >> 3] |= 1 << (index & 7);
          std::memcpy(cell, plane + offset_of(index), kBytes);
        }
      }
    };
    nest.each([&](const Nest<3>::Offsets& at) {
      check_cancellation_within(plane_values_);
      for_each_piece(run.count, 1,
                     [&](int64_t first, int64_t count) { gather_piece(at, first, count); });
    });
  }

  Bands bands_;
  int64_t stride_per_index_;
  int64_t taken_bytes_;
  Buffer taken_;
  Extents plane_;
  int64_t plane_values_ = 0;
};

}  // namespace

JobPtr make_unpool(const Problem& problem) { return std::make_unique<Unpool>(problem); }
JobPtr make_unpool_backward(const Problem& problem) {
  return std::make_unique<UnpoolBackward>(problem);
}

}  // namespace ndpool::cpu
