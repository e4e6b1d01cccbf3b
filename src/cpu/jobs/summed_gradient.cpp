#include "cpu/jobs/summed_gradient.hpp"

#include "cpu/nest.hpp"

namespace ndpool::cpu {
namespace {

/// Both blocks hold float64. Several cells of `total` may be one, under a stride of 0.
void add_to(const Block& total, const Block& addends) {
  Nest<2> nest = nest_of(addends, total, 0, kAxes);
  const Nest<2>::Level run = nest.pop();
  nest.each([&](const Nest<2>::Offsets& at) {
    for (int64_t i = 0; i < run.count; ++i) {
      std::byte* const cell = total.data + at[1] + i * run.stride[1];
      const double sum =
          read<double>(cell) + read<double>(addends.data + at[0] + i * run.stride[0]);
      std::memcpy(cell, &sum, sizeof sum);
    }
  });
}

}  // namespace

Extents tile_for_recomputing(const Axes& axes, Extents piece) {
  for (int axis = 0; axis < kAxes; ++axis) {
    const geometry::Windows& windows = axes.windows[axis];
    const int64_t wanted = std::min(windows.inputs(), 2 * windows.max_reach(1) - 1);
    piece[axis] = std::min(windows.inputs(), round_up(wanted, piece[axis]));
  }
  return piece;
}

SummedGradient::SummedGradient(const Problem& problem, const Gradient& gradient,
                               const Program& per_cell, const Extents* dst_strides)
    : axes_(problem.axes),
      transposed_(axes_.padded().transposed()),
      per_cell_(*problem.machine, transposed_, per_cell,
                {gradient.per_window ? nullptr : &problem.grad_output.stride,
                 gradient.store_total ? nullptr : dst_strides}),
      weight_(per_cell.terms.front().front().load.src),
      store_total_(gradient.store_total) {
  if (gradient.per_window) {
    per_window_.emplace(*problem.machine, axes_, *gradient.per_window,
                        BlockStrides{&problem.input.stride});
  }
}

Extents SummedGradient::tile() const {
  return per_window_ ? tile_for_recomputing(axes_, per_cell_.tile()) : per_cell_.tile();
}

int64_t SummedGradient::lay_out(const Extents& largest, int64_t shared_bytes) {
  largest_ = largest;
  WorkspaceLayout layout(std::max({shared_bytes, per_cell_.workspace_bytes(),
                                   per_window_ ? per_window_->workspace_bytes() : 0}));
  if (per_window_) weights_ = layout.reserve(volume(transposed_.max_reach(largest)), weight_);
  if (store_total_) {
    copy_ = layout.reserve(volume(largest), sizeof(double));
    total_ = layout.reserve(volume(largest), sizeof(double));
  }
  return layout.bytes();
}

void SummedGradient::prepare(const Inputs& inputs, const Block& grad_output, const Box& box,
                             Workspace workspace) const {
  if (!store_total_) weigh_windows(inputs, grad_output, box, workspace);
}

void SummedGradient::run_part(const Inputs& inputs, const Block& grad_output, const Box& box,
                              const Block& dst, Workspace workspace) const {
  if (!store_total_) return sum_over_windows(inputs, grad_output, box, dst, workspace);
  const Block total = workspace.block(total_, dst.box, sizeof(double));
  std::memset(total.data, 0, volume(dst.box.size) * sizeof(double));
  for_each_copy(axes_, dst.box, [&](const Patch& patch) {
    const InputBlocks own = patch.view(axes_, inputs);
    const Block sources = patch.view(axes_, total);
    // A repeated cell's patch is as long as the padding, and so may be longer than a tile.
    for_each_tile(patch.box, largest_, [&](const Box& part) {
      const Block copy = workspace.block(copy_, part, sizeof(double));
      weigh_windows(inputs, grad_output, part, workspace);
      sum_over_windows(own, grad_output, part, copy, workspace);
      add_to(sources.part(part), copy);
    });
  });
  store_total_->apply(total, dst);
}

Block SummedGradient::weights_for(const Box& box, Workspace workspace) const {
  return workspace.block(weights_, transposed_.reach(box), weight_.bytes);
}

void SummedGradient::weigh_windows(const Inputs& inputs, const Block& grad_output, const Box& box,
                                   Workspace workspace) const {
  if (!per_window_) return;
  per_window_->run({.src = inputs, .dst = weights_for(box, workspace), .second_input = grad_output},
                   workspace);
}

void SummedGradient::sum_over_windows(const Inputs& own, const Block& grad_output, const Box& box,
                                      const Block& dst, Workspace workspace) const {
  if (!per_window_) return per_cell_.run({grad_output, dst}, workspace);
  const Block weights = weights_for(box, workspace);
  per_cell_.run({.src = weights, .dst = dst, .second_input = own}, workspace);
}

std::string SummedGradient::describe() const {
  return (per_window_ ? per_window_->describe() + "; " : "") + per_cell_.describe();
}

}  // namespace ndpool::cpu
