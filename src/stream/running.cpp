#include "stream/running.hpp"

#include <cmath>

#include "geometry/region.hpp"

namespace ndpool::stream {
namespace {

using cpu::Partials;
using cpu::Workspace;

/// A check reads the clock, so the scans make one only where so many rows would be a long step.
constexpr int64_t kRowsBetweenChecks = 256;

/// All the outputs of as many frames as are stored at a time.
Extents tile_of_results(Extents outputs, int slot, int64_t bytes_per_window) {
  constexpr int64_t kTileBytes = 16 << 10;
  outputs[slot] = 1;
  outputs[slot] = std::max<int64_t>(kTileBytes / bytes_per_window / cpu::volume(outputs), 1);
  return outputs;
}

}  // namespace

using geometry::Range;

RunningFold::RunningFold(const cpu::Program& program, const cpu::Axes& axes,
                         const cpu::Axes& frames, int slot)
    : format_(program),
      reducer_(cpu::current_machine(), frames, program),
      windows_(axes.windows[slot]),
      slot_(slot),
      accumulator_(program.terms.back().back().accumulator),
      tile_(tile_of_results(axes.outputs(), slot, format_.bytes_per_window())),
      store_(program, tile_),
      capacity_(std::min(2 * windows_.max_reach(1), windows_.inputs())) {
  Extents frame = tile_;
  frame[slot] = 1;
  row_cells_ = cpu::volume(frame);
  strides_ = cpu::dense_strides(frame, 1);
  strides_[slot] = row_cells_;
  const int64_t windows = checked(Int128{capacity_ + tile_[slot]} * row_cells_, "the workspace");
  memory_ =
      cpu::AlignedBytes(checked(Int128{windows} * format_.bytes_per_window(), "the workspace"));
}

int64_t RunningFold::break_even() const {
  const auto& costs = cpu::current_machine().cycles.running;
  const double vectors = static_cast<double>(row_cells_) / accumulator_->lanes;
  // A few outputs leave most lanes idle, so each costly combine takes as long as a whole vector.
  const double combining = accumulator_->combine_cost * std::ceil(vectors);
  const double per_frame = costs.per_frame + costs.per_vector * vectors + combining;
  const double per_tap = costs.per_vector_of_tap * vectors + combining;
  return 1 + static_cast<int64_t>(static_cast<double>(geometry::overlap(windows_)) * per_tap /
                                  per_frame);
}

cpu::PartialBlock RunningFold::rows(const Partials& first, Range positions) const {
  cpu::PartialBlock block{first, {{}, tile_}, strides_};
  block.box.set(slot_, positions);
  return block;
}

void RunningFold::run(const cpu::Inputs& src, const Block& dst, const Block& indices,
                      Workspace workspace) {
  const Partials results = row_number(capacity_);
  const Range all = dst.box.range(slot_);
  const int64_t horizon = windows_.reach(all).end;
  for (int64_t first = all.begin; first < all.end; first += tile_[slot_]) {
    if (first > all.begin) cpu::check_cancellation();
    const Range outputs{first, std::min(first + tile_[slot_], all.end)};
    for (int64_t i = 0; i < outputs.size(); ++i) {
      fold_window(src, first + i, horizon, results + i * row_cells_, workspace);
    }
    const cpu::PartialBlock windows = rows(results, outputs);
    store_.run(windows, dst.part(windows.box), indices, workspace);
  }
}

void RunningFold::fold_window(const cpu::Inputs& src, int64_t output, int64_t horizon,
                              const Partials& result, Workspace workspace) {
  const auto [first, count] = windows_.taps(output);
  if (count == 0) return format_.clear(result, row_cells_);
  const Range window = windows_.reach({output, output + 1});
  const int64_t last = first + (count - 1) * windows_.step();
  if (window.begin >= pivot_) restart(src, window, workspace);
  if (last >= end_) extend(src, std::min(horizon, begin_ + capacity_), workspace);

  if (first < pivot_ && last >= pivot_) {
    format_.merge(row(first), row(last), result, row_cells_);
  } else {
    format_.copy(row(first < pivot_ ? first : last), result, row_cells_);
  }
}

void RunningFold::restart(const cpu::Inputs& src, Range window, Workspace workspace) {
  begin_ = window.begin;
  pivot_ = end_ = window.end;
  reducer_.run(src, rows(row(begin_), window), workspace);
  const int64_t step = windows_.step();
  for (int64_t at = pivot_ - 1 - step; at >= begin_; --at) {
    cpu::check_cancellation_within(row_cells_ * kRowsBetweenChecks);
    format_.merge(row(at), row(at + step), row(at), row_cells_);
  }
}

void RunningFold::extend(const cpu::Inputs& src, int64_t end, Workspace workspace) {
  reducer_.run(src, rows(row(end_), {end_, end}), workspace);
  const int64_t step = windows_.step();
  for (int64_t at = std::max(end_, pivot_ + step); at < end; ++at) {
    cpu::check_cancellation_within(row_cells_ * kRowsBetweenChecks);
    format_.merge(row(at), row(at - step), row(at), row_cells_);
  }
  end_ = end;
}

}  // namespace ndpool::stream
