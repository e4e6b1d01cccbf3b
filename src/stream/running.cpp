#include "stream/running.hpp"

#include "geometry/region.hpp"

namespace ndpool::stream {

using geometry::Range;

RunningFold::RunningFold(const cpu::Recipes& recipes, const cpu::Axes& axes,
                         const cpu::Axes& frames, int slot)
    : reduction_(recipes),
      reader_(reduction_, frames),
      windows_(axes.windows[slot]),
      slot_(slot),
      tile_(axes.outputs()),
      capacity_(std::min(2 * windows_.max_reach(1), windows_.inputs())) {
  constexpr int64_t kTileBytes = 16 << 10;
  tile_[slot] = 1;
  row_cells_ = cpu::volume(tile_);
  strides_ = cpu::dense_strides(tile_, reduction_.cell_bytes());
  strides_[slot] = row_cells_ * reduction_.cell_bytes();
  tile_[slot] = std::max<int64_t>(kTileBytes / strides_[slot], 1);
  rows_ = Arena(Scratch::cost(capacity_, strides_[slot]));
}

int64_t RunningFold::break_even() const {
  // Measured, in nanoseconds: a frame here, and a vector of the window in the ordinary kernels.
  const auto cells = static_cast<double>(row_cells_);
  const double vectors = cells / reduction_.recipe().reducer->lanes;
  const double per_frame = 20 + 4 * vectors;
  const double per_tap = 2 * vectors;
  return 1 + static_cast<int64_t>(static_cast<double>(geometry::overlap(windows_)) * per_tap /
                                  per_frame);
}

int64_t RunningFold::scratch_bytes() const {
  return Scratch::cost(tile_[slot_], strides_[slot_]) +
         std::max(reader_.scratch_bytes(), reduction_.write_scratch_bytes(tile_));
}

Block RunningFold::rows(std::byte* first, Range positions) const {
  Block block{first, {{}, tile_}, strides_};
  block.box.set(slot_, positions);
  return block;
}

void RunningFold::run(const Block& src, const Block& dst, Scratch scratch, const Block& indices) {
  std::byte* const results = scratch.take(tile_[slot_], strides_[slot_]);
  const Range all = dst.box.range(slot_);
  const int64_t horizon = windows_.reach(all).end;
  for (int64_t first = all.begin; first < all.end; first += tile_[slot_]) {
    const Range outputs{first, std::min(first + tile_[slot_], all.end)};
    for (int64_t i = 0; i < outputs.size(); ++i) {
      fold_window(src, first + i, horizon, results + i * strides_[slot_], scratch);
    }
    const Block cells = rows(results, outputs);
    reduction_.write(cells, dst.part(cells.box), indices, scratch);
  }
}

void RunningFold::fold_window(const Block& src, int64_t output, int64_t horizon, std::byte* result,
                              Scratch scratch) {
  const auto [first, count] = windows_.taps(output);
  if (count == 0) return reduction_.clear(result, row_cells_);
  const Range window = windows_.reach({output, output + 1});
  const int64_t last = first + (count - 1) * windows_.step();
  if (window.begin >= pivot_) restart(src, window, scratch);
  if (last >= end_) extend(src, std::min(horizon, begin_ + capacity_), scratch);

  if (first < pivot_ && last >= pivot_) {
    reduction_.combine(row(first), row(last), result, row_cells_);
  } else {
    reduction_.copy(row(first < pivot_ ? first : last), result, row_cells_);
  }
}

void RunningFold::restart(const Block& src, Range window, Scratch scratch) {
  begin_ = window.begin;
  pivot_ = end_ = window.end;
  reader_.run(src, rows(row(begin_), window), scratch);
  const int64_t step = windows_.step();
  for (int64_t at = pivot_ - 1 - step; at >= begin_; --at) {
    reduction_.combine(row(at), row(at + step), row(at), row_cells_);
  }
}

void RunningFold::extend(const Block& src, int64_t end, Scratch scratch) {
  reader_.run(src, rows(row(end_), {end_, end}), scratch);
  const int64_t step = windows_.step();
  for (int64_t at = std::max(end_, pivot_ + step); at < end; ++at) {
    reduction_.combine(row(at), row(at - step), row(at), row_cells_);
  }
  end_ = end;
}

}  // namespace ndpool::stream
