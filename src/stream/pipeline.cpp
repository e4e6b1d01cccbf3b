#include "stream/pipeline.hpp"

#include "geometry/edges.hpp"
#include "geometry/region.hpp"
#include "platform/float_scope.hpp"

namespace ndpool::stream {
namespace {

using geometry::Range;
using geometry::Windows;

/// Below this overlap the ordinary kernels are quick enough even for one output.
constexpr int64_t kLeastRunningOverlap = 8;

// A window within either bound gets all its memory at once, so that no push allocates.
constexpr int64_t kFramesTakenAhead = 64;
constexpr int64_t kCellsTakenAhead = 1 << 20;

/// The most frames that must be at hand at once: a window's, or those that the padding copies.
int64_t span_of(const Windows& windows) {
  const int64_t copied =
      std::max(geometry::copied_at_start(windows.rule()), geometry::copied_at_end(windows.rule()));
  return std::max(windows.max_reach(1), std::min(copied + 1, windows.inputs()));
}

/// The frames to size memory for: the whole stream if one window is small enough, and otherwise
/// twice the frames so far.
int64_t horizon_for(const cpu::Axes& axes, int slot, int64_t frames) {
  Extents frame = axes.inputs();
  frame[slot] = 1;
  // A frame may be empty on one axis, and still take memory for its outputs and the other axes.
  for (int64_t& length : frame) length = std::max<int64_t>(length, 1);
  const int64_t span = span_of(axes.windows[slot]);
  const bool is_modest = saturating_product(span, cpu::volume(frame)) <= kCellsTakenAhead;
  const int64_t doubled = std::max(2 * frames, kFramesTakenAhead);
  return is_modest || doubled >= span ? axes.windows[slot].inputs() : doubled;
}

cpu::Axes with_windows(cpu::Axes axes, int slot, const Windows& windows) {
  axes.windows[slot] = windows;
  return axes;
}

Windows windows_to_plan(const Windows& windows, int64_t horizon, int64_t endless) {
  // The kernels for a short unpooled axis need all of it at once.
  if (windows.is_identity()) return Windows::identity(endless);
  // Adaptive windows hardly overlap, so their tiles are small at any length.
  if (horizon == windows.inputs() || !windows.is_sliding()) return windows;
  const int64_t outputs = geometry::windows_ending_by(windows, horizon);
  return Windows::sliding(horizon, std::max<int64_t>(outputs, 1), windows.rule());
}

History history_for(const cpu::Axes& axes, int slot, int64_t cell_bytes, int64_t horizon) {
  Extents inputs = axes.inputs();
  inputs[slot] = horizon;
  return {inputs, slot, cell_bytes, std::min(span_of(axes.windows[slot]), horizon)};
}

}  // namespace

Pipeline::Pipeline(const cpu::Program& program, const cpu::Axes& axes, int slot,
                   const InputBytes& cell_bytes, int64_t endless, int64_t frames)
    : windows_(axes.windows[slot]),
      slot_(slot),
      horizon_(horizon_for(axes, slot, frames)),
      planned_(with_windows(axes, slot, windows_to_plan(windows_, horizon_, endless))),
      packed_(cpu::current_machine(), planned_, program, {}),
      strided_(cpu::current_machine(), planned_, program, {&cpu::kAnyStrides, &cpu::kAnyStrides}) {
  for (std::size_t input = 0; input < histories_.size(); ++input) {
    if (cell_bytes[input] > 0)
      histories_[input] = history_for(axes, slot, cell_bytes[input], horizon_);
  }
  int64_t workspace_bytes = std::max(packed_.workspace_bytes(), strided_.workspace_bytes());
  const bool is_mergeable = !program.terms.empty();
  if (is_mergeable && geometry::overlap(planned_.windows[slot]) >= kLeastRunningOverlap) {
    if (windows_.has_edges())
      first_running_ = ceil_div(windows_.rule().before, windows_.rule().stride);
    const cpu::Axes each_frame = with_windows(axes, slot, Windows::identity(endless));
    running_.emplace(program, planned_, each_frame, slot);
    running_limit_ = running_->break_even();
    workspace_bytes = std::max(workspace_bytes, running_->workspace_bytes());
  }
  workspace_ = cpu::AlignedBytes(workspace_bytes);
}

void Pipeline::take_over(const Pipeline& earlier) {
  const cpu::Inputs frames = earlier.held();
  const Range range = frames.elements.box.range(slot_);
  for (std::size_t input = 0; input < histories_.size(); ++input) {
    if (auto& history = histories_[input])
      history->append(frames[static_cast<cpu::Input>(input)], range.begin, range.end);
  }
}

void Pipeline::push(const cpu::Inputs& chunk, bool is_packed, const Results& results,
                    Range outputs) {
  const FloatScope scope;
  const Range frames = chunk.elements.box.range(slot_);
  const int64_t seam =
      std::min(geometry::windows_starting_before(windows_, frames.begin), outputs.end);
  int64_t done = outputs.begin;
  try {
    if (seam > done) {
      const auto has_room = [&](const std::optional<History>& history) {
        return !history || frames.size() <= history->longest_append();
      };
      done = std::ranges::all_of(histories_, has_room) ? outputs.end : seam;
      const int64_t read = std::max(windows_.reach({done - 1, done}).end,
                                    geometry::copied_at_start(windows_.rule()));
      remember(chunk, outputs.begin, frames.begin, std::max(read, frames.begin));
      pool(held(), true, results, {outputs.begin, done});
    }
    pool(chunk, is_packed, results, {done, outputs.end});
  } catch (const cpu::Cancelled&) {
    // A push that throws changes nothing. The running fold starts again from the history.
    for (auto& history : histories_) {
      if (history) history->truncate(frames.begin);
    }
    if (running_) running_->reset();
    throw;
  }
  remember(chunk, outputs.end, frames.end, frames.end);
}

void Pipeline::flush(const cpu::Program& program, const cpu::Axes& axes, const Results& results,
                     Range outputs) const {
  const cpu::TileProgram tail(cpu::current_machine(), axes, program,
                              {&cpu::kAnyStrides, &cpu::kAnyStrides});
  cpu::AlignedBytes workspace(tail.workspace_bytes());
  const FloatScope scope;
  tail.run({held(), part(results.values, outputs), results.indices},
           cpu::Workspace(workspace.data()));
}

void Pipeline::reset() {
  for (auto& history : histories_) {
    if (history) history->clear();
  }
  if (running_) running_->reset();
}

void Pipeline::pool(const cpu::Inputs& src, bool is_packed, const Results& results, Range outputs) {
  if (outputs.size() == 0) return;
  const Block dst = part(results.values, outputs);
  if (running_ && outputs.size() <= running_limit_ && outputs.begin >= first_running_) {
    return running_->run(src, dst, results.indices, cpu::Workspace(workspace_.data()));
  }
  (is_packed && results.is_packed ? packed_ : strided_)
      .run({src, dst, results.indices}, cpu::Workspace(workspace_.data()));
}

cpu::Inputs Pipeline::held() const {
  const auto frames = [](const std::optional<History>& history) -> const Block& {
    return history ? history->frames() : cpu::kNoBlock;
  };
  return {frames(histories_[0]), frames(histories_[1]), frames(histories_[2])};
}

void Pipeline::remember(const cpu::Inputs& chunk, int64_t output, int64_t received, int64_t end) {
  int64_t needed = geometry::first_needed(windows_, output);
  // If the stream ended here, the padding after it would copy its last frames.
  if (const int64_t copied = geometry::copied_at_end(windows_.rule()); copied > 0)
    needed = std::clamp<int64_t>(received - copied, 0, needed);
  for (std::size_t input = 0; input < histories_.size(); ++input) {
    if (auto& history = histories_[input])
      history->append(chunk[static_cast<cpu::Input>(input)], needed, end);
  }
}

Block Pipeline::part(const Block& block, Range positions) const {
  cpu::Box box = block.box;
  box.set(slot_, positions);
  return block.part(box);
}

}  // namespace ndpool::stream
