// Cuts a pooling into passes of one axis each, and sizes their teams and tiles.
#include <algorithm>
#include <bit>
#include <span>

#include "cuda/built_accumulator.hpp"
#include "cuda/pooling.hpp"

namespace ndpool::cuda {
namespace {

using geometry::Windows;

/// Six such blocks fit on a multiprocessor of an H100, and no device needs to be asked for it.
constexpr int64_t kTileBytes = 36 << 10;
constexpr int64_t kWarp = 32;
/// Fewer adjacent cells than this do not fill a 32-byte sector.
constexpr int64_t kShortRun = 8;

int64_t results_of(const std::vector<Axis>& axes, std::size_t count = kMaxRank) {
  int64_t results = 1;
  for (std::size_t i = 0; i < std::min(count, axes.size()); ++i) {
    results = saturating_product(results, axes[i].windows.outputs());
  }
  return results;
}

/// The axes of one pass: all but `pooled` have identity windows.
struct Pass {
  std::vector<Axis> axes;
  int pooled;
  /// The results that each window is cut into.
  int64_t parts = 1;

  [[nodiscard]] const Windows& windows() const { return axes[pooled].windows; }
  [[nodiscard]] int64_t results() const { return results_of(axes) * parts; }
  [[nodiscard]] int64_t run() const { return results_of(axes, pooled); }
  [[nodiscard]] bool is_along() const { return run() < kShortRun; }
  [[nodiscard]] int64_t length(std::size_t axis) const {
    return axes[axis].windows.outputs() * (std::cmp_equal(axis, pooled) ? parts : 1);
  }
};

/// Lays out the shared memory of a scan's tile, and returns its size.
int64_t lay_out(WalkArgs::Scan& scan, const Windows& windows, int64_t cell_bytes, int64_t lines,
                int64_t outputs) {
  const int64_t inputs =
      scan.is_staged ? std::clamp<int64_t>(windows.max_reach(outputs), 1, kTileBytes) : 1;
  scan.lines = Divider(lines);
  scan.inputs = Divider(inputs);
  scan.outputs = Divider(outputs);
  // Odd pitches keep the lines in different banks.
  scan.input_pitch = static_cast<int32_t>(inputs | 1);
  scan.output_pitch = static_cast<int32_t>(outputs | 1);
  scan.outputs_at = static_cast<int32_t>(lines * scan.input_pitch * cell_bytes);
  scan.places_at = static_cast<int32_t>(
      round_up(scan.outputs_at + lines * scan.output_pitch * cell_bytes, alignof(Place)));
  scan.spans_at = static_cast<int32_t>(scan.places_at + lines * sizeof(Place));
  return scan.spans_at + outputs * int64_t{sizeof(Span)};
}

std::optional<Launch> scan_launch(const Pass& pass, const BuiltAccumulator& accumulator,
                                  WalkArgs args) {
  const Windows& windows = pass.windows();
  const int64_t taps = windows.max_taps();
  const int64_t length = windows.outputs();
  if (length < kShortRun || Int128{taps} * length <= Int128{2} * windows.inputs())
    return std::nullopt;
  args.places /= length;

  WalkArgs::Scan& scan = args.scan;
  const auto fits = [&](int64_t lines, int64_t outputs) {
    return outputs < kTileBytes &&
           lay_out(scan, windows, accumulator.cell_bytes, lines, outputs) <= kTileBytes;
  };
  // A tile much shorter than a window would mostly read what its neighbours do.
  const int64_t shortest = std::clamp<int64_t>(windows.halo(), 1, length);
  int64_t lines = pass.is_along() ? 1 : std::min(kWarp, args.places);
  // `fits` lays the tile out as `is_staged` says, so it first asks for a staged one.
  scan.is_staged = true;
  scan.is_staged = fits(1, ceil_div(shortest, 8));
  while (lines > 1 && !fits(lines, std::min(shortest, kTileBytes / 64))) lines /= 2;
  int64_t outputs = 0;
  for (int64_t more = std::bit_floor<std::uint64_t>(kTileBytes); more > 0; more /= 2) {
    if (outputs + more <= length && fits(lines, outputs + more)) outputs += more;
  }
  const int64_t tiles = ceil_div(length, outputs);
  outputs = ceil_div(length, tiles);
  // Unstaged, a few threads would each walk a whole window.
  if (!scan.is_staged && length < kBlockThreads) return std::nullopt;
  if (windows.max_reach(outputs) + windows.step() > INT32_MAX) return std::nullopt;
  while (2 * lines <= std::min<int64_t>(kBlockThreads, args.places) && fits(2 * lines, outputs)) {
    lines *= 2;
  }

  const int64_t bytes = lay_out(scan, windows, accumulator.cell_bytes, lines, outputs);
  scan.tiles = Divider(tiles);
  // Each group scans a whole window, so the work is constant per output only if groups are long.
  const int64_t worthwhile = windows.step() == 1 ? std::min(shortest / 4, outputs) : 1;
  scan.group =
      static_cast<int32_t>(std::max(ceil_div(outputs, kBlockThreads / lines), worthwhile) | 1);
  return Launch{concat("scan_", accumulator.name), args, ceil_div(args.places, lines) * tiles,
                bytes};
}

int64_t team_size(const Pass& pass) {
  const int64_t taps = ceil_div(pass.windows().max_taps(), pass.parts);
  // Across the pooled axis, a warp's worth of a block goes to adjacent results.
  const int64_t largest = kBlockThreads / (pass.is_along() ? 1 : std::min(pass.run(), kWarp));
  int64_t team = 1;
  for (; 2 * team <= largest; team *= 2) {
    const bool wants_threads =
        (pass.is_along() && team < kWarp) || pass.results() < kEnoughThreads / team;
    if (taps <= team * (wants_threads ? 16 : 64)) break;
  }
  return team;
}

/// More than one if a few long windows would leave most of the device idle.
int64_t part_count(const Pass& pass) {
  const int64_t team = team_size(pass);
  const int64_t own_taps = pass.windows().max_taps() / team;
  const int64_t to_fill =
      own_taps < 128 ? 1 : std::min(own_taps / 32, kEnoughThreads / team / pass.results());
  return std::max(to_fill, (own_taps >> 30) + 1);
}

WalkArgs pass_args(const Pass& pass, const OpParams& params) {
  WalkArgs args = walk_args(pass.axes);
  args.places = results_of(pass.axes);
  args.params = params;
  args.pooled = pass.pooled;
  args.is_along = pass.is_along();
  return args;
}

/// With several `lanes`, the pass's innermost axis counts groups of that many results.
Launch reduce_launch(const Pass& pass, const BuiltAccumulator& accumulator, const OpParams& params,
                     int64_t lanes) {
  WalkArgs args = pass_args(pass, params);
  const int64_t team = team_size(pass);
  args.places = pass.results();
  args.axes[pass.pooled].size = Divider(pass.length(pass.pooled));
  args.reduce = {std::countr_zero(static_cast<std::uint64_t>(team)), Divider(pass.parts),
                 round_up(ceil_div(pass.windows().max_taps(), pass.parts), team),
                 accumulator.reads_packets && !params.reads_cells &&
                     pass.axes[pass.pooled].stride.source == 1 && pass.windows().step() == 1};
  return {concat(lanes > 1 ? "packed_reduce_" : "reduce_", accumulator.name), args,
          ceil_div(args.places, kBlockThreads / team),
          kBlockThreads * accumulator.cell_bytes * lanes};
}

/// A reduction whose threads each take several adjacent channels, if the layout allows it.
std::optional<Launch> packed_reduce_launch(Pass pass, const BuiltAccumulator& accumulator,
                                           const OpParams& params) {
  constexpr int64_t kLanes = WalkArgs::Reduce::kLanes;
  Axis& inner = pass.axes.front();
  const auto is_aligned = [](const Axis& axis) { return axis.stride.source % kLanes == 0; };
  if (!accumulator.reads_packets || params.reads_cells || pass.pooled == 0 ||
      !inner.divisors.is_identity() || inner.stride.source != 1 || inner.stride.dest != 1 ||
      pass.length(0) % kLanes != 0 ||
      !std::all_of(pass.axes.begin() + 1, pass.axes.end(), is_aligned)) {
    return std::nullopt;
  }
  const Windows groups = Windows::identity(pass.length(0) / kLanes);
  inner = {groups, groups, {.source = kLanes, .dest = kLanes}};
  return reduce_launch(pass, accumulator, params, kLanes);
}

Step pass_step(const Pass& pass, const BuiltAccumulator& accumulator, const OpParams& params,
               const Addresses& addresses) {
  if (const auto scan = scan_launch(pass, accumulator, pass_args(pass, params)))
    return {addresses, *scan};
  return {addresses, reduce_launch(pass, accumulator, params, 1),
          packed_reduce_launch(pass, accumulator, params)};
}

std::vector<Pass> passes_of(const Pooling& pooling, const BuiltAccumulator& accumulator) {
  std::vector<Axis> axes = pooling.axes;
  std::vector<int> order;
  for (int i = 0; i < std::ssize(axes); ++i) {
    if (!axes[i].windows.is_identity()) order.push_back(i);
    axes[i].windows = Windows::identity(axes[i].windows.inputs());
  }
  // The axis that shrinks most goes first, so nothing on the way is larger than the arrays.
  std::ranges::stable_sort(order, [&](int a, int b) {
    const Windows& first = pooling.axes[a].windows;
    const Windows& second = pooling.axes[b].windows;
    return Int128{first.outputs()} * second.inputs() < Int128{second.outputs()} * first.inputs();
  });

  std::vector<Pass> passes;
  if (order.empty() || pooling.params.varying == Varying::on_read) passes.push_back({axes, 0});
  for (const int axis : order) {
    axes[axis].windows = pooling.axes[axis].windows;
    const int64_t outputs = axes[axis].windows.outputs();
    Pass& pass = passes.emplace_back(Pass{axes, axis});
    if (pass.results() > 0 && !scan_launch(pass, accumulator, pass_args(pass, {}))) {
      pass.parts = part_count(pass);
    }
    if (const int64_t parts = pass.parts; parts > 1) {
      axes[axis].windows = Windows::adaptive(outputs * parts, outputs);
      passes.push_back({axes, axis});
    }
    axes[axis].windows = Windows::identity(outputs);
  }
  for (Pass& pass : std::span(passes).subspan(1)) {
    for (Axis& axis : pass.axes) axis.unpadded = {};
  }
  return passes;
}

OpParams params_of(OpParams params, bool is_first, bool is_last) {
  const bool divides_first = params.varying == Varying::on_read;
  params.reads_cells = params.reads_cells || !is_first;
  if (!is_last) params.ending = Ending::cell;
  if (params.ending == Ending::cell && divides_first && is_first)
    params.ending = Ending::divided_cell;
  if (!(divides_first ? is_first : is_last)) {
    params.divisor = 1;
    params.varying = Varying::nowhere;
  } else if (divides_first) {
    params.varying = Varying::on_write;
  }
  return params;
}

/// Gives the axes the strides of a dense array of the pass's results, and of the next one's source.
void link_through_workspace(Pass& pass, std::vector<Axis>& next) {
  int64_t pitch = 1;
  for (std::size_t axis = 0; axis < pass.axes.size(); pitch *= pass.length(axis++)) {
    pass.axes[axis].stride.dest = next[axis].stride.source = pitch;
    pass.axes[axis].stride.side = 0;
  }
}

void add_each_pass(const Pooling& pooling, Schedule& schedule) {
  const BuiltAccumulator accumulator = pass_accumulator(pooling);
  std::vector<Pass> passes = passes_of(pooling, accumulator);
  const std::size_t last = passes.size() - 1;
  // The results on the way take turns in two parts of the workspace.
  std::array<int64_t, 2> cells{};
  for (std::size_t i = 0; i < last; ++i) cells[i % 2] = std::max(cells[i % 2], passes[i].results());
  const std::array stages{schedule.reserve(cells[0], accumulator.cell_bytes),
                          schedule.reserve(cells[1], accumulator.cell_bytes)};

  for (std::size_t i = 0; i <= last; ++i) {
    Pass& pass = passes[i];
    Addresses addresses = pooling.addresses;
    if (i > 0) addresses.source = stages[(i - 1) % 2];
    if (i < last) {
      addresses.dest = stages[i % 2];
      link_through_workspace(pass, passes[i + 1].axes);
      for (Axis& axis : passes[i + 1].axes)
        axis.stride = {axis.stride.source, axis.stride.dest, axis.stride.side};
    }
    if (pass.results() == 0) continue;
    const OpParams params = params_of(pooling.params, i == 0, i == last);
    schedule.steps.push_back(pass_step(pass, accumulator, params, addresses));
  }
}

/// Passes sum each padded position's windows. A gather then adds up the positions that copy each
/// cell, and finishes the gradient from the input.
void add_passes_and_gather(const Pooling& gradient, Schedule& schedule) {
  Pooling sums = gradient;
  Pooling gather = gradient;
  sums.params.ending = Ending::cell;
  sums.addresses.dest = gather.addresses.source =
      schedule.reserve(results_of(sums.axes), pass_accumulator(sums).cell_bytes);
  Pass whole{sums.axes, 0};
  link_through_workspace(whole, gather.axes);
  sums.axes = whole.axes;
  add_each_pass(sums, schedule);

  gather.params.reads_cells = true;
  gather.params.varying = Varying::nowhere;
  for (Axis& axis : gather.axes)
    axis.windows = axis.divisors = Windows::identity(axis.windows.outputs());
  schedule.steps.push_back(gather_step(gather));
}

}  // namespace

void add_passes(const Pooling& pooling, Schedule& schedule) {
  const int64_t reserved_before = schedule.reserved_bytes;
  if (pooling.is_gradient && !(pooling.is_plain() && pooling.accumulator == kTotal)) {
    add_passes_and_gather(pooling, schedule);
  } else {
    add_each_pass(pooling, schedule);
  }
  schedule.reserved_bytes = reserved_before;
}

}  // namespace ndpool::cuda
