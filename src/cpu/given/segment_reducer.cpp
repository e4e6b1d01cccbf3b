#include "cpu/given/segment_reducer.hpp"

#include "cpu/nest.hpp"
#include "cpu/passes/kernel_call.hpp"

namespace ndpool::cpu {

using geometry::Range;

SegmentTiles::SegmentTiles(const Axes& axes) : axis(axes.given_axis()), rows(axes.inputs()) {
  // The cells of a staged tile, of one row of it, and of a tile of results. Each suits a cache.
  constexpr int64_t kStagedCells = 32 << 10;
  constexpr int64_t kRowCells = 256;
  constexpr int64_t kResultCells = 4 << 10;
  constexpr int64_t kMostWindows = 256;
  const auto fit = [&](int slot, int64_t room) {
    rows[slot] = std::clamp<int64_t>(rows[slot], 1, std::max<int64_t>(room, 1));
  };
  for (int slot = kChannel; slot > axis; --slot) fit(slot, kRowCells / volume(rows, slot + 1));
  fit(axis, kStagedCells / volume(rows, axis + 1));
  // The outer axes get what is left, which is nothing unless the whole axis fits.
  for (int slot = axis - 1; slot >= 0; --slot) {
    const int64_t cells = volume(rows, slot + 1);
    fit(slot, std::min(kStagedCells / cells, kRowCells / (cells / rows[axis])));
  }
  windows = rows;
  windows[axis] = std::min(kResultCells / (volume(rows) / rows[axis]), kMostWindows);
}

SegmentReducer::SegmentReducer(const Problem& problem, const SegmentTiles& tiles,
                               const Reduction& reduction, WorkspaceLayout& shared)
    : tiles_(tiles),
      inputs_(problem.axes.inputs()),
      name_(reduction.name),
      set_(reduction.accumulator),
      across_(general_kernel(*set_, Algorithm::long_fold).function),
      along_(general_kernel(*set_, Algorithm::runs).function),
      counts_all_taps_(reduction.counts_all_taps) {
  const int innermost = inputs_[kChannel] > 1 ? kChannel : tiles.axis;
  reads_in_place_ = reduction.only_copies() && set_->components == 1 &&
                    problem.input.stride[innermost] == set_->cell_bytes;
  for (Extents size = inputs_; size[tiles.axis] > 2 * kFanOut && !counts_all_taps_;) {
    size[tiles.axis] /= kFanOut;
    levels_.push_back(shared.reserve(volume(size), format_of(*set_)));
  }
  WorkspaceLayout layout;
  staged_ = layout.reserve(volume(tiles.rows), set_->cell_bytes);
  for (Buffer* const buffer : {&total_, &part_, &piece_})
    *buffer = layout.reserve(volume(tiles.windows), set_->cell_bytes);
  component_stride_ = layout.repeat_from(0, set_->components);
  ranges_ = layout.reserve(3 * tiles.windows[tiles.axis], sizeof(Range));
  taps_ = layout.reserve(tiles.windows[tiles.axis], sizeof(Taps));
  load_.emplace(static_cast<const Loading&>(reduction), problem.axes, tiles.rows, layout);
  workspace_bytes_ = layout.bytes();
}

Block SegmentReducer::cells_in(const Buffer& buffer, const Box& box, Workspace workspace) const {
  Block block = workspace.block(buffer, box, set_->cell_bytes);
  block.component_stride = component_stride_;
  return block;
}

Block SegmentReducer::nodes_of(int level, Workspace shared) const {
  Extents size = inputs_;
  for (int i = 0; i < level; ++i) size[tiles_.axis] /= kFanOut;
  return shared.block(levels_[level - 1], {{}, size}, set_->cell_bytes);
}

void SegmentReducer::fill_nodes(int level, const Box& nodes, const Context& context) const {
  if (counts_all_taps_) return;
  const int64_t count = nodes.size[tiles_.axis];
  const std::span children(context.own.items<Range>(ranges_, count), count);
  for (int64_t i = 0, node = nodes.begin[tiles_.axis]; i < count; ++i, ++node)
    children[i] = {node * kFanOut, (node + 1) * kFanOut};
  const Block total = cells_in(total_, nodes, context.own);
  reduce_ranges(level - 1, children, total, context);
  Map::copy(format_of(*set_)).apply(total, nodes_of(level, context.shared).part(nodes));
}

void SegmentReducer::reduce(const Block& dst, const Context& context) const {
  const int64_t count = dst.box.size[tiles_.axis];
  const Ranges segments = context.inputs.segments.subspan(dst.box.begin[tiles_.axis], count);
  if (counts_all_taps_) return write_lengths(segments, dst, context.own);

  // On each level, what is left of a segment gives up a head and a tail, and its middle moves up.
  Range* const middles = context.own.items<Range>(ranges_, 3 * count);
  const std::span heads(middles + count, count);
  const std::span tails(middles + 2 * count, count);
  std::copy(segments.begin(), segments.end(), middles);
  const Block total = set_->components == 1 ? dst : cells_in(total_, dst.box, context.own);
  const Block part = cells_in(part_, dst.box, context.own);
  for (int level = 0;; ++level) {
    const int64_t longest = level == 0 ? context.longest_direct : 2 * kFanOut;
    bool goes_up = false;
    for (int64_t i = 0; i < count; ++i) {
      const Range rest = middles[i];
      const bool is_long = rest.size() > longest;
      middles[i] = is_long ? parents_within(rest) : Range{};
      heads[i] = {rest.begin, is_long ? middles[i].begin * kFanOut : rest.end};
      tails[i] = {is_long ? middles[i].end * kFanOut : rest.end, rest.end};
      goes_up |= is_long;
    }
    reduce_ranges(level, heads, level == 0 ? total : part, context);
    if (level > 0) merge(total, part);
    if (!goes_up) break;
    reduce_ranges(level, tails, part, context);
    merge(total, part);
  }
  if (total.data != dst.data) Map::copy(format_of(*set_)).apply(total, dst);
}

void SegmentReducer::write_lengths(Ranges segments, const Block& dst, Workspace workspace) const {
  Block lengths{.data = cells_in(total_, dst.box, workspace).data, .box = dst.box};
  lengths.stride[tiles_.axis] = set_->cell_bytes;
  const auto write_as = [&]<class Count>(Count /*example*/) {
    std::transform(segments.begin(), segments.end(), reinterpret_cast<Count*>(lengths.data),
                   [](Range segment) { return static_cast<Count>(segment.size()); });
  };
  switch (set_->cell_bytes) {
    case sizeof(bool): write_as(bool{}); break;
    case sizeof(float): write_as(float{}); break;
    default: write_as(double{});
  }
  Map::copy(format_of(*set_)).apply(lengths, dst);
}

void SegmentReducer::reduce_ranges(int level, Ranges ranges, const Block& cells,
                                   const Context& context) const {
  const int axis = tiles_.axis;
  if (level == 0 ? reads_in_place_ : set_->components == 1) {
    const Block src = level == 0 ? context.inputs.elements : nodes_of(level, context.shared);
    Box box = cells.box;
    box.set(axis, src.box.range(axis));
    return pool(src.part(box), ranges, cells, context.own);
  }
  // Neighbours are staged together for as long as few of the rows between them go unread.
  constexpr int64_t kFreeCells = 1024;
  const int64_t room = tiles_.rows[axis];
  const int64_t free_rows = kFreeCells / (volume(tiles_.rows) / room);
  for (int64_t first = 0, end = 0; first < std::ssize(ranges); first = end) {
    Range reach = ranges[first];
    int64_t read = reach.size();
    for (end = first + 1; end < std::ssize(ranges); ++end) {
      const Range wider = hull(reach, ranges[end]);
      read += ranges[end].size();
      if (wider.size() > std::min(room, 2 * read + free_rows)) break;
      reach = wider;
    }
    Box box = cells.box;
    box.set(axis, {box.begin[axis] + first, box.begin[axis] + end});
    const Block own = cells.part(box);
    if (reach.size() <= room) {
      stage_and_pool(level, reach, ranges.subspan(first, end - first), own, context);
      continue;
    }
    // Such a range is alone, and its tile has no outer axes, so its cells are contiguous.
    for (int64_t row = reach.begin; row < reach.end; row += room) {
      const Range piece{row, std::min(row + room, reach.end)};
      const Block into = row == reach.begin ? own : cells_in(piece_, box, context.own);
      stage_and_pool(level, piece, {&piece, 1}, into, context);
      if (row > reach.begin) merge(own, into);
    }
  }
}

void SegmentReducer::stage_and_pool(int level, Range reach, Ranges ranges, const Block& cells,
                                    const Context& context) const {
  Box box = cells.box;
  box.set(tiles_.axis, reach);
  const Block staged = cells_in(staged_, box, context.own);
  if (level == 0) {
    load_->run(context.inputs, staged, context.own);
  } else {
    Map::copy(format_of(*set_)).apply(nodes_of(level, context.shared).part(box), staged);
  }
  pool(staged, ranges, cells, context.own);
}

void SegmentReducer::pool(const Block& src, Ranges ranges, const Block& cells,
                          Workspace workspace) const {
  const int axis = tiles_.axis;
  const int64_t count = std::ssize(ranges);
  Taps* const taps = workspace.items<Taps>(taps_, count);
  std::transform(ranges.begin(), ranges.end(), taps, [first = src.box.begin[axis]](Range range) {
    return Taps{range.size() > 0 ? range.begin - first : 0, range.size()};
  });
  const int64_t length = src.box.size[axis];
  const int64_t pitch = src.stride[axis];
  PoolArgs args{};
  args.depth = args.height = kUnusedAxis;
  args.width = {
      count, taps, nullptr, pitch, pitch, cells.stride[axis], 0, 1, 1, {0, length, length, 1}};
  args.prefetch = src.is_cold ? kPrefetchDistance : 0;
  args.component_stride = component_stride_;
  args.order = set_->order;

  Nest<2> nest;
  for (int other = 0; other < kAxes; ++other) {
    if (other != axis) nest.push(cells.box.size[other], {src.stride[other], cells.stride[other]});
  }
  args.cells = nest.pop_run({set_->cell_bytes, set_->cell_bytes});
  const auto [rows, stride] = nest.pop();
  args.batch = {rows, stride[0], stride[1]};
  const bool is_along = args.cells == 1 && pitch == set_->cell_bytes && args.width.dst == pitch;
  nest.each([&](const Nest<2>::Offsets& at) {
    args.src = src.data + at[0];
    args.dst = cells.data + at[1];
    (is_along ? along_ : across_)(args);
  });
}

void SegmentReducer::merge(const Block& total, const Block& part) const {
  merge_cells(*set_, total.data, part.data, total.data, volume(total.box.size), component_stride_);
}

std::string SegmentReducer::describe() const {
  if (counts_all_taps_) return "lengths";
  return concat(reads_in_place_ ? "" : "load, ", "segments in ", name_);
}

}  // namespace ndpool::cpu
