// The gradient of a max or a min, from the indices that the forward pass saved.
#include "cpu/jobs/gather.hpp"
#include "cpu/jobs/indexed.hpp"
#include "cpu/jobs/scatter.hpp"

namespace ndpool::cpu {
namespace {

class BackwardFromIndices final : public Job {
 public:
  explicit BackwardFromIndices(const Problem& problem)
      : Job(problem),
        gather_(Gather::make(problem)),
        near_(scatter(problem, Scatter::Search::windows)),
        anywhere_(scatter(problem, Scatter::Search::planes)),
        anywhere_tiling_(problem.grad_input.size, anywhere_.band(), problem.bytes()) {
    tiling_ = {problem.grad_input.size, gather_ ? gather_->tile() : near_.band(), problem.bytes()};
    workspace_bytes_ = std::max(gather_ ? gather_->workspace_bytes() : near_.workspace_bytes(),
                                anywhere_.workspace_bytes());
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const Block indices = problem_.indices.at(buffers.saved_indices);
    const Block grad_output = problem_.grad_output.at(buffers.grad_output);
    const Block grad_input = problem_.grad_input.at(buffers.grad_input);
    const int64_t expected = validate_indices(problem_, indices, workers);
    const int64_t matched =
        gather_ ? scatter_all(*gather_, tiling_, grad_output, indices, grad_input, workers)
                : scatter_all(near_, tiling_, grad_output, indices, grad_input, workers);
    // Some value goes missing only if its index lies outside its own window.
    if (matched != expected) {
      scatter_all(anywhere_, anywhere_tiling_, grad_output, indices, grad_input, workers);
    }
  }

  [[nodiscard]] std::string describe() const override {
    return gather_ ? gather_->describe() : "scatter";
  }

 private:
  static Scatter scatter(const Problem& problem, Scatter::Search search) {
    return {problem,
            Scatter::Mode::add,
            search,
            problem.grad_output.dtype,
            problem.indices.dtype,
            &problem.grad_input};
  }

  std::optional<Gather> gather_;
  Scatter near_;
  Scatter anywhere_;
  Tiling anywhere_tiling_;
};

}  // namespace

JobPtr make_backward_from_indices(const Problem& problem) {
  return std::make_unique<BackwardFromIndices>(problem);
}

}  // namespace ndpool::cpu
