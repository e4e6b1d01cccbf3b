#include "cpu/given/segment_program.hpp"

#include <numeric>

namespace ndpool::cpu {
namespace {

using geometry::Range;

/// Starting a segment costs about as much as reading this many rows.
constexpr int64_t kRowsPerSegment = 8;

/// The program with only one reduction in each term: its fast path if `is_fast` and that can gain.
/// A max gains too little to risk a second run of the whole job for one NaN.
Program with_one_reduction(Program program, bool is_fast) {
  const auto choose = [&](Term& term) {
    const Reduction& first = term.front();
    const bool takes_first = is_fast && !first.needs_fused && !first.agrees_with_fallback;
    term = {(takes_first ? first : term.back()).unfused()};
  };
  std::for_each(program.terms.begin(), program.terms.end(), choose);
  if (program.counting) choose(program.counting->count);
  return program;
}

/// When segments overlap little, the tree only serves to share a huge one among threads.
int64_t longest_direct_of(std::span<const Range> segments, int64_t length, int64_t staged_rows) {
  constexpr double kMostPasses = 4;
  constexpr int64_t kMostStagedPieces = 16;
  double total = 0;
  for (const Range& segment : segments) total += static_cast<double>(segment.size());
  if (total > kMostPasses * static_cast<double>(length)) return 2 * kFanOut;
  return std::max(kMostStagedPieces * staged_rows, 2 * kFanOut);
}

}  // namespace

int64_t segment_work_bytes(const Problem& problem, bool selects) {
  constexpr int64_t kBytesPerCell = 4;
  constexpr int64_t kSlowdownOfSelection = 32;
  const Int128 cells =
      volume(problem.axes.inputs()) + Int128{kRowsPerSegment} * volume(problem.axes.outputs());
  return static_cast<int64_t>(
      std::min<Int128>(cells * kBytesPerCell * (selects ? kSlowdownOfSelection : 1), kMaxExtent));
}

SegmentParts::SegmentParts(const Axes& axes, Extents tile, int64_t work_bytes,
                           WorkspaceLayout& shared)
    : axis_(axes.given_axis()) {
  constexpr int64_t kBytesPerTile = 256 << 10;
  constexpr int64_t kEnoughTiles = 1024;
  Extents whole = axes.outputs();
  const int64_t segments = std::exchange(whole[axis_], 1);
  tile[axis_] = 1;
  const int64_t tiles = std::min(work_bytes / kBytesPerTile, kEnoughTiles);
  count_ = std::min(std::max<int64_t>(tiles / Tiling(whole, tile, 0).count(), 1), segments);
  whole[axis_] = count_;
  tiling_ = {whole, tile, work_bytes};
  firsts_ = shared.reserve(count_ + 1, sizeof(int64_t));
}

const int64_t* SegmentParts::cut(std::span<const Range> segments, int64_t longest_direct,
                                 Workspace shared) const {
  auto* const firsts = shared.items<int64_t>(firsts_, count_ + 1);
  const auto add_cost = [&](Int128 sum, Range segment) {
    return sum + kRowsPerSegment + (segment.size() > longest_direct ? 4 * kFanOut : segment.size());
  };
  const Int128 total = std::accumulate(segments.begin(), segments.end(), Int128{}, add_cost);
  Int128 done = 0;
  int64_t next = 0;
  for (int64_t part = 0; part < count_; ++part) {
    for (const Int128 due = total * part / count_; done < due;)
      done = add_cost(done, segments[next++]);
    firsts[part] = next;
  }
  firsts[count_] = std::ssize(segments);
  return firsts;
}

SegmentProgram::SegmentProgram(const Problem& problem, const Program& program,
                               WorkspaceLayout& shared)
    : tiles_(problem.axes),
      inputs_(problem.axes.inputs()),
      input_bytes_(problem.input.bytes()),
      selector_(program.selection ? std::optional<Selector>(std::in_place, *problem.machine,
                                                            problem.axes, program.selection)
                                  : std::nullopt),
      parts_(problem.axes, selector_ ? selector_->tile() : tiles_.windows,
             segment_work_bytes(problem, selector_.has_value()), shared) {
  if (selector_) {
    workspace_bytes_ = selector_->workspace_bytes();
    return;
  }
  // The attempts never run together, so their trees take the same memory.
  WorkspaceLayout of_fallback = shared;
  add_attempt(problem, with_one_reduction(program, /*is_fast=*/true), shared);
  if (attempts_.front().failure_flags != 0)
    add_attempt(problem, with_one_reduction(program, /*is_fast=*/false), of_fallback);
  if (of_fallback.bytes() > shared.bytes()) shared = of_fallback;

  int64_t bytes_per_window = 0;
  for (const Attempt& attempt : attempts_)
    bytes_per_window = std::max(bytes_per_window, attempt.format.bytes_per_window());
  WorkspaceLayout layout(workspace_bytes_);
  partials_ =
      layout.reserve(round_up(volume(tiles_.windows), kWorkspaceAlignment), bytes_per_window);
  workspace_bytes_ = layout.bytes();
}

void SegmentProgram::add_attempt(const Problem& problem, const Program& program,
                                 WorkspaceLayout& shared) {
  Attempt attempt{PartialFormat(program), PartialStore(program, tiles_.windows)};
  workspace_bytes_ = std::max(workspace_bytes_, attempt.store.workspace_bytes());
  for (const Term* term : program.all_terms()) {
    attempt.failure_flags |= term->front().failure_flags;
    attempt.reducers.emplace_back(problem, tiles_, term->front(), shared);
    workspace_bytes_ = std::max(workspace_bytes_, attempt.reducers.back().workspace_bytes());
  }
  attempts_.push_back(std::move(attempt));
}

void SegmentProgram::run(const TileBlocks& blocks, const Workers& workers) const {
  if (selector_) {
    return parts_.for_each(blocks.src.segments, kMaxExtent, workers,
                           [&](const Box& box, Workspace workspace) {
                             selector_->run(blocks.src, blocks.dst.part(box), workspace);
                           });
  }
  if (!run(attempts_.front(), blocks, workers))
    std::ignore = run(attempts_.back(), blocks, workers);
}

bool SegmentProgram::run(const Attempt& attempt, const TileBlocks& blocks,
                         const Workers& workers) const {
  const int axis = tiles_.axis;
  const int64_t longest = longest_direct_of(blocks.src.segments, inputs_[axis], tiles_.rows[axis]);
  std::atomic<bool> has_failed = false;
  // Calls `step(term, context)` for each term. The stores are not watched, since their spare lanes
  // may raise a flag too.
  const auto watch = [&](Workspace own, auto step) {
    const SegmentReducer::Context context{blocks.src, longest, workers.shared_workspace(), own};
    FloatScope::clear(attempt.failure_flags);
    for (std::size_t term = 0; term < attempt.reducers.size(); ++term) step(term, context);
    if (FloatScope::raised(attempt.failure_flags)) has_failed = true;
  };

  Range needed;
  for (const Range& segment : blocks.src.segments) {
    if (segment.size() > longest) needed = hull(needed, segment);
  }
  for (int level = 1; needed.size() > 2 * kFanOut; ++level) {
    const int64_t work_bytes = input_bytes_ / inputs_[axis] * needed.size();
    needed = parents_within(needed);
    Extents nodes = inputs_;
    nodes[axis] = needed.size();
    workers.for_each(Tiling(nodes, tiles_.windows, work_bytes), [&](Box tile, Workspace own) {
      tile.begin[axis] += needed.begin;
      watch(own, [&](std::size_t term, const SegmentReducer::Context& context) {
        attempt.reducers[term].fill_nodes(level, tile, context);
      });
    });
  }

  parts_.for_each(blocks.src.segments, longest, workers, [&](const Box& part, Workspace own) {
    for_each_tile(part, tiles_.windows, [&](const Box& tile) {
      const int64_t capacity = round_up(volume(tile.size), kWorkspaceAlignment);
      std::byte* const memory = own.bytes(partials_, capacity * attempt.format.bytes_per_window());
      const PartialBlock partials{{memory, capacity}, tile, dense_strides(tile.size, 1)};
      watch(own, [&](std::size_t term, const SegmentReducer::Context& context) {
        attempt.reducers[term].reduce(attempt.format.block(term, partials), context);
      });
      attempt.store.run(partials, blocks.dst.part(tile), blocks.indices, own, blocks.second_input);
    });
  });
  return !has_failed;
}

std::string SegmentProgram::describe() const {
  if (selector_) return selector_->describe();
  std::string text;
  for (const SegmentReducer& reducer : attempts_.front().reducers)
    text += concat(text.empty() ? "" : "; ", reducer.describe());
  return text;
}

}  // namespace ndpool::cpu
