// The gradient of a quantile. For each tile it finds the one or two cells that each window
// selected, and scatters their parts of the window's gradient to them.
#include "cpu/jobs/readers.hpp"
#include "cpu/jobs/scatter.hpp"
#include "cpu/jobs/summed_gradient.hpp"
#include "cpu/select/quantile_sources.hpp"

namespace ndpool::cpu {
namespace {

class QuantileBackward final : public Job {
 public:
  QuantileBackward(const Problem& problem, std::shared_ptr<const Selection> selection)
      : Job(problem),
        widen_{find_map(problem.kernels(), MapKind::to_f64, problem.grad_output.dtype),
               {bytes_of(problem.grad_output.dtype)},
               {sizeof(double)}},
        scatter_(problem, Scatter::Mode::add, Scatter::Search::readers, DType::float64,
                 DType::int64, &problem.grad_input) {
    const FloatScope scope;  // The host's modes must not sway the costs.
    WorkspaceLayout layout(scatter_.workspace_bytes());
    sources_.emplace(SelectionProblem{*problem.machine, problem.axes, std::move(selection)},
                     layout);
    const Extents tile = tile_for_recomputing(problem.axes, scatter_.band());
    tiling_ = {problem.grad_input.size, tile,
               work_bytes_of(sources_->cycles_per_output(), problem.grad_output.size)};
    const int64_t windows = volume(Readers::max_size(problem.axes, tile));
    for (int i = 0; i < 2; ++i) {
      indices_[i] = layout.reserve(windows, sizeof(int64_t));
      gradients_[i] = layout.reserve(windows, sizeof(double));
    }
    workspace_bytes_ = layout.bytes();
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const InputBlocks inputs = problem_.inputs(buffers);
    const Block grad_output = problem_.grad_output.at(buffers.grad_output);
    const Block grad_input = problem_.grad_input.at(buffers.grad_input);
    workers.for_each(tiling_, [&](const Box& tile, Workspace workspace) {
      const Readers readers(problem_.axes, tile);
      SourceBlocks all;
      for (int i = 0; i < 2; ++i) {
        all.indices[i] = workspace.block(indices_[i], readers.packed(), sizeof(int64_t));
        all.gradients[i] = workspace.block(gradients_[i], readers.packed(), sizeof(double));
      }
      readers.for_each([&](const Box& windows, const Box& place) {
        SourceBlocks own;
        for (int i = 0; i < 2; ++i) {
          own.indices[i] = Readers::at(all.indices[i], windows, place);
          own.gradients[i] = Readers::at(all.gradients[i], windows, place);
        }
        widen_.apply(grad_output.part(windows), own.gradients[0]);
        sources_->run(inputs, own, workspace);
      });
      scatter_.run({{all.gradients[0], all.indices[0]}, {all.gradients[1], all.indices[1]}},
                   grad_input.part(tile), workspace);
    });
  }

  [[nodiscard]] std::string describe() const override { return "per window; scatter"; }

 private:
  Map widen_;
  Scatter scatter_;
  std::optional<QuantileSources> sources_;
  std::array<Buffer, 2> indices_;
  std::array<Buffer, 2> gradients_;
};

}  // namespace

JobPtr make_quantile_backward(const Problem& problem, std::shared_ptr<const Selection> selection) {
  return std::make_unique<QuantileBackward>(problem, std::move(selection));
}

}  // namespace ndpool::cpu
