#include "stream/pipeline.hpp"

#include "stream/placement.hpp"

namespace ndpool::stream {
namespace {

using geometry::Range;
using geometry::Windows;

/// Below this overlap the ordinary kernels are quick enough even for one output.
constexpr int64_t kLeastRunningOverlap = 8;

// A window within either bound gets all its memory at once, so that no push allocates.
constexpr int64_t kFramesTakenAhead = 64;
constexpr int64_t kCellsTakenAhead = 1 << 20;

/// Memory follows the window or the horizon, whichever is shorter. So once a window fits, there
/// is no horizon but the stream's end.
int64_t horizon_for(const cpu::Axes& axes, int slot, int64_t frames) {
  Extents frame = axes.inputs();
  frame[slot] = 1;
  // A frame may be empty on one axis, and still take memory for its outputs and the other axes.
  for (int64_t& length : frame) length = std::max<int64_t>(length, 1);
  const int64_t span = axes.windows[slot].max_reach(1);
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
  return {inputs, slot, cell_bytes, std::min(axes.windows[slot].max_reach(1), horizon)};
}

}  // namespace

Pipeline::Pipeline(const Formula& formula, const cpu::Axes& axes, int slot, int64_t cell_bytes,
                   int64_t endless, int64_t frames)
    : windows_(axes.windows[slot]),
      slot_(slot),
      horizon_(horizon_for(axes, slot, frames)),
      planned_(with_windows(axes, slot, windows_to_plan(windows_, horizon_, endless))),
      packed_(plan_boxes(formula, planned_, {})),
      strided_(plan_boxes(formula, planned_, {&kAnyStrides, &kAnyStrides})),
      history_(history_for(axes, slot, cell_bytes, horizon_)) {
  int64_t scratch_bytes = std::max(packed_.scratch_bytes(), strided_.scratch_bytes());
  if (geometry::overlap(planned_.windows[slot]) >= kLeastRunningOverlap) {
    const cpu::Axes each_frame = with_windows(axes, slot, Windows::identity(endless));
    running_.emplace(formula, [&](const cpu::Recipes& recipes) {
      return RunningFold(recipes, planned_, each_frame, slot);
    });
    running_limit_ = running_->terms().back().break_even();
    scratch_bytes = std::max(scratch_bytes, running_->scratch_bytes());
  }
  arena_ = Arena(scratch_bytes);
}

void Pipeline::take_over(const Pipeline& earlier) {
  const Block& frames = earlier.history_.frames();
  const Range held = frames.box.range(slot_);
  history_.append(frames, held.begin, held.end);
}

void Pipeline::push(const Block& chunk, bool is_packed, const Results& results, Range outputs) {
  const cpu::FloatScope scope;
  const Range frames = chunk.box.range(slot_);
  const int64_t seam =
      std::min(geometry::windows_starting_before(windows_, frames.begin), outputs.end);
  int64_t done = outputs.begin;
  try {
    if (seam > done) {
      done = frames.size() <= history_.longest_append() ? outputs.end : seam;
      history_.append(chunk, geometry::first_needed(windows_, outputs.begin),
                      std::max(windows_.reach({done - 1, done}).end, frames.begin));
      pool(history_.frames(), true, results, {outputs.begin, done});
    }
    pool(chunk, is_packed, results, {done, outputs.end});
  } catch (const cpu::Cancelled&) {
    // A push that throws changes nothing. The running folds start again from the history.
    history_.truncate(frames.begin);
    reset_running_folds();
    throw;
  }
  history_.append(chunk, geometry::first_needed(windows_, outputs.end), frames.end);
}

void Pipeline::flush(const Formula& formula, const cpu::Axes& axes, const Results& results,
                     Range outputs) const {
  BoxPooling tail = plan_boxes(formula, axes, {&kAnyStrides, &kAnyStrides});
  Arena arena(tail.scratch_bytes());
  const cpu::FloatScope scope;
  tail.run(history_.frames(), part(results.values, outputs), results.indices, arena.scratch());
}

void Pipeline::reset() {
  history_.clear();
  reset_running_folds();
}

void Pipeline::reset_running_folds() {
  if (!running_) return;
  for (RunningFold& term : running_->terms()) term.reset();
}

void Pipeline::pool(const Block& src, bool is_packed, const Results& results, Range outputs) {
  if (outputs.size() == 0) return;
  const Block dst = part(results.values, outputs);
  if (outputs.size() <= running_limit_) {
    return running_->run(src, dst, results.indices, arena_.scratch());
  }
  (is_packed && results.is_packed ? packed_ : strided_)
      .run(src, dst, results.indices, arena_.scratch());
}

Block Pipeline::part(const Block& block, Range positions) const {
  Box box = block.box;
  box.set(slot_, positions);
  return block.part(box);
}

}  // namespace ndpool::stream
