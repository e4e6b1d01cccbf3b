// For a few outputs with huge windows, which make just one tile. Threads take pieces of the input
// along a globally pooled axis, and the pieces' accumulators are merged in a fixed order.
#include <atomic>

#include "cpu/jobs/job.hpp"
#include "cpu/piecewise.hpp"
#include "cpu/tile_program.hpp"
#include "cpu/tiles.hpp"

namespace ndpool::cpu {
namespace {

/// A program of this reduction alone, without its fused kernels.
Program unfused(const Reduction& reduction) { return {{{reduction.unfused()}}}; }

class SplitForward final : public Job {
 public:
  /// `first` is what the pieces run. If it fails, `exact` pools the whole input again.
  SplitForward(const Problem& problem, const Program& first, const Program& exact, int axis,
               int64_t pieces)
      : Job(problem),
        reducer_(*problem.machine, problem.axes, first, strides()),
        format_(first),
        store_(first, problem.output.size),
        axis_(axis),
        piece_length_(
            balanced_extent(problem.input.size[axis], ceil_div(problem.input.size[axis], pieces))),
        outputs_(volume(problem.output.size)),
        // Threads that wrote to one cache line would slow each other.
        pitch_(round_up(outputs_, kWorkspaceAlignment)) {
    Extents piece = problem.input.size;
    piece[axis] = piece_length_;
    tiling_ = {problem.input.size, piece, problem.bytes()};
    if (route().failure_flags() != 0)
      fallback_.emplace(*problem.machine, problem.axes, exact, strides());
    WorkspaceLayout layout(std::max({reducer_.workspace_bytes(), store_.workspace_bytes(),
                                     fallback_ ? fallback_->workspace_bytes() : 0}));
    partials_ = layout.reserve(tiling_.count() * pitch_, format_.bytes_per_window());
    workspace_bytes_ = layout.bytes();
  }

  [[nodiscard]] bool is_possible() const {
    return route().can_cut(axis_) && route().tile() == problem_.output.size;
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const InputBlocks input = problem_.inputs(buffers);
    const Block output = problem_.output.at(buffers.output);
    const Block indices = problem_.indices.at(buffers.indices);
    // All threads leave their accumulators in the first thread's workspace.
    const Workspace own = workers.first_workspace();
    const Partials all{own.bytes(partials_, partials_.bytes), tiling_.count() * pitch_};
    const auto partial = [&](int64_t piece) {
      return PartialBlock{all + piece * pitch_, output.box, dense_strides(output.box.size, 1)};
    };

    const unsigned flags = route().failure_flags();
    std::atomic<bool> has_failed = false;
    workers.for_each(tiling_, [&](const Box& piece, Workspace workspace) {
      FloatScope::clear(flags);
      reducer_.run({input.elements.part(piece), input.where, input.weights},
                   partial(piece.begin[axis_] / piece_length_), workspace);
      if (FloatScope::raised(flags)) has_failed = true;
    });

    const FloatScope scope;
    FloatScope::clear(flags);
    for (int64_t piece = 1; piece < tiling_.count(); ++piece)
      format_.merge(all, all + piece * pitch_, all, outputs_);
    store_.run(partial(0), output, indices, own);
    if (fallback_ && (has_failed || FloatScope::raised(flags)))
      fallback_->run({input, output, indices}, own);
  }

  [[nodiscard]] std::string describe() const override { return route().describe(); }

 private:
  [[nodiscard]] BlockStrides strides() const {
    return {&problem_.input.stride, &problem_.output.stride};
  }
  [[nodiscard]] const Route& route() const { return reducer_.routes().front(); }

  PieceReducer reducer_;
  PartialFormat format_;
  PartialStore store_;
  std::optional<TileProgram> fallback_;
  int axis_;
  int64_t piece_length_;
  int64_t outputs_;
  int64_t pitch_;  ///< Between the pieces' accumulators, in windows.
  Buffer partials_;
};

}  // namespace

JobPtr make_split_forward(const Problem& problem, const Program& program) {
  // Pieces report one set of failure flags, so they run one term.
  if (program.all_terms().size() != 1) return nullptr;
  const Term& term = program.terms.front();
  // Kernels that convert as they go are faster on one thread than separate steps are on two.
  if (term.front().fused != nullptr && term.front().load.function != nullptr) return nullptr;

  constexpr int64_t kMaxPieces = 32;
  constexpr int64_t kLeastPieceBytes = 256 << 10;
  constexpr int64_t kLeastCellsPerOutput = 64;  // In a piece, to outweigh the merging.
  const int64_t pieces =
      std::min({kMaxPieces, problem.input.bytes() / kLeastPieceBytes,
                volume(problem.input.size) / kLeastCellsPerOutput / volume(problem.output.size)});
  for (int axis = 0; axis < kChannel && pieces > 1; ++axis) {
    if (!problem.axes.windows[axis].is_global() || problem.input.size[axis] < pieces) continue;
    auto job = std::make_unique<SplitForward>(problem, unfused(term.front()), unfused(term.back()),
                                              axis, pieces);
    if (job->is_possible()) return job;
  }
  return nullptr;
}

}  // namespace ndpool::cpu
