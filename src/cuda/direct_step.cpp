// When the direct kernel is used, and how its threads are laid over the axes. The limits come from
// counting instructions and bytes, not from timings.
#include <algorithm>

#include "core/dtype.hpp"
#include "cuda/pooling.hpp"

namespace ndpool::cuda {
namespace {

using NarrowWindows = geometry::PlainWindows<int32_t>;

/// Up to this many taps, reading them all costs less than a second pass over memory.
constexpr int64_t kFewTaps = 32;
/// Threads whose contiguous windows are wider than this no longer share cache lines.
constexpr int64_t kWidestRun = 16;
constexpr int64_t kTallestStrip = 8;

Offsets scaled(const Offsets& stride, int64_t factor) {
  Offsets product;
  product.advance(stride, factor);
  return product;
}

struct Split {
  /// Columns, rows and layers.
  std::vector<Axis> pooled;
  /// The innermost axis, or one of length 1 if that is pooled; then the other plain axes.
  std::vector<Axis> plain;
};

/// With one pooled axis, a few cells of a long outer one serve as rows, so that a thread has a
/// strip over which to share the cost of finding its place.
void borrow_rows(Split& parts) {
  Axis& outer = parts.plain.back();
  const int64_t length = outer.windows.inputs();
  for (int64_t rows = kTallestStrip; rows > 1 && parts.plain.size() > 1; --rows) {
    if (length % rows != 0 || length < 16 * rows) continue;
    const auto few = geometry::Windows::identity(rows);
    parts.pooled.push_back({few, few, outer.stride});
    outer = {geometry::Windows::identity(length / rows), {}, scaled(outer.stride, rows)};
    return;
  }
}

Split split(const std::vector<Axis>& axes) {
  Split parts;
  if (!axes.front().windows.is_identity()) parts.plain.emplace_back();
  for (const Axis& axis : axes) {
    (axis.windows.is_identity() ? parts.plain : parts.pooled).push_back(axis);
  }
  if (parts.pooled.size() == 1) borrow_rows(parts);
  if (parts.pooled.size() < 3) parts.pooled.resize(3);
  return parts;
}

bool overlaps(const geometry::Windows& windows) {
  return Int128{windows.max_taps()} * windows.outputs() > windows.inputs();
}

bool fits_32_bits(const Pooling& pooling, const Split& parts) {
  const bool routes = pooling.accumulator == kRoute;
  const auto reach = [](const std::vector<Axis>& axes, int64_t Offsets::*array, bool is_read) {
    Int128 cells = 0;
    for (const Axis& axis : axes) {
      cells += Int128{std::abs(axis.stride.*array)} *
               std::max<int64_t>(is_read ? axis.windows.inputs() : axis.windows.outputs(), 1);
    }
    return cells;
  };
  return std::ranges::all_of(parts.pooled,
                             [](const Axis& axis) {
                               return NarrowWindows::can_hold(axis.windows) &&
                                      NarrowWindows::can_hold(axis.divisors);
                             }) &&
         std::ranges::all_of(parts.plain,
                             [](const Axis& axis) { return axis.windows.inputs() <= INT32_MAX; }) &&
         std::max({reach(parts.pooled, &Offsets::source, true),
                   reach(parts.pooled, &Offsets::dest, false),
                   reach(parts.pooled, &Offsets::side, routes),
                   reach(pooling.axes, &Offsets::index, !routes)}) <= INT32_MAX;
}

bool takes_windows(const Pooling& pooling, const Split& parts) {
  const auto taps_of = [&](int axis) { return parts.pooled[axis].windows.max_taps(); };
  if (saturating_product(taps_of(0), taps_of(2)) + taps_of(1) > kLongestChain) return false;
  return pooling.params.varying != Varying::on_read || taps_of(0) <= DirectArgs::kBatch;
}

/// Whether it needs one of the accumulators in kernels/short_counted.hpp.
bool counts_cells(const Pooling& pooling) {
  return pooling.params.counts_valid_cells || pooling.accumulator == kMoments || pooling.converts();
}

/// The direct kernel reads nothing but its source, within its bounds.
bool takes_cells(const Pooling& pooling) {
  const OpParams& params = pooling.params;
  return !pooling.has_edges() && pooling.addresses.where.base == Address::none &&
         !(pooling.is_gradient && counts_cells(pooling)) && !params.reads_cells &&
         params.ending == Ending::value &&
         (params.dest.dtype == params.source || params.dest.dtype == DType::float32);
}

bool can_pack(const Pooling& pooling, int64_t lanes) {
  const Axis& inner = pooling.axes.front();
  return (pooling.accumulator == kMax || pooling.accumulator == kTotal) && !counts_cells(pooling) &&
         inner.windows.is_identity() && inner.stride.source == 1 && inner.stride.dest == 1 &&
         inner.windows.inputs() % lanes == 0 &&
         std::all_of(pooling.axes.begin() + 1, pooling.axes.end(), [&](const Axis& axis) {
           return axis.stride.source % lanes == 0 && axis.stride.dest % lanes == 0;
         });
}

/// Spaces the lanes along the axis that leaves the fewest idle. The innermost has to be long, or
/// what is left of it would not fill a warp.
void space_lanes(std::vector<DirectArgs::Plain>& plain, DirectArgs& args) {
  const auto waste = [&](const DirectArgs::Plain& axis) {
    const int64_t length = axis.size.value();
    const bool breaks_warps = &axis == plain.data() && length < 32 * DirectArgs::kSpacedLanes;
    return static_cast<double>(round_up(length, DirectArgs::kSpacedLanes)) /
               static_cast<double>(length) +
           (breaks_warps ? 0.5 : 0);
  };
  DirectArgs::Plain& axis = *std::ranges::min_element(plain, {}, waste);
  args.lane_length = axis.size.value<int32_t>();
  args.lane_spacing = static_cast<int32_t>(ceil_div(args.lane_length, DirectArgs::kSpacedLanes));
  args.lane_stride = scaled(axis.stride, args.lane_spacing);
  axis.size = Divider(args.lane_spacing);
  axis.lane_step = 1;
}

/// Gives a block a few cache lines of many pixels instead of all of a few, so that the cells that
/// their windows share are found in its own cache.
void cut_channels(std::vector<DirectArgs::Plain>& plain, int64_t thread_bytes) {
  const DirectArgs::Plain inner = plain.front();
  for (const int64_t run : {256 / thread_bytes, 128 / thread_bytes}) {
    if (inner.size.value() % run != 0) continue;
    plain.front().size = Divider(run);
    plain.insert(plain.begin() + 1, {Divider(inner.size.value() / run), scaled(inner.stride, run),
                                     static_cast<int32_t>(inner.lane_step * run)});
    return;
  }
}

DirectArgs::Pooled pooled_args(const Axis& axis) {
  const Offsets& stride = axis.stride;
  return {Divider(axis.windows.outputs()),
          {static_cast<int32_t>(stride.source), static_cast<int32_t>(stride.dest),
           static_cast<int32_t>(stride.side), static_cast<int32_t>(stride.index)},
          NarrowWindows(axis.windows),
          NarrowWindows(axis.divisors)};
}

/// `packet` is the number of elements that one access takes.
std::optional<Launch> launch_of(const Pooling& pooling, const Split& parts, int64_t packet) {
  DirectArgs args;
  args.params = pooling.params;
  args.columns = pooled_args(parts.pooled[0]);
  args.rows = pooled_args(parts.pooled[1]);
  args.layers = pooled_args(parts.pooled[2]);

  std::vector<DirectArgs::Plain> plain;
  plain.reserve(parts.plain.size() + 1);
  for (const Axis& axis : parts.plain)
    plain.push_back({Divider(axis.windows.inputs()), axis.stride});
  if (packet > 1) {
    plain[0] = {Divider(plain[0].size.value() / packet), scaled(plain[0].stride, packet)};
  } else {
    space_lanes(plain, args);
  }
  if (overlaps(parts.pooled[0].windows)) cut_channels(plain, packet * bytes_of(args.params.source));
  args.inner = plain[0];
  args.outer_count = static_cast<int32_t>(plain.size() - 1);
  std::copy(plain.begin() + 1, plain.end(), args.outer);

  int64_t per_row = args.columns.size.value() * args.layers.size.value();
  for (const DirectArgs::Plain& axis : plain) per_row *= axis.size.value();
  const int64_t rows = args.rows.size.value();
  // Each strip reads again the rows that it shares with the one above.
  const int64_t shared = std::clamp<int64_t>(parts.pooled[1].windows.halo(), 0, 4);
  const int64_t tallest =
      std::clamp(per_row * rows / kEnoughThreads, shared + 1, std::max(kTallestStrip, 5 * shared));
  const int64_t strips = ceil_div(rows, tallest);
  if (per_row * strips > INT32_MAX - kBlockThreads) return std::nullopt;
  args.row_count = static_cast<int32_t>(rows);
  args.strip_rows = static_cast<int32_t>(ceil_div(rows, strips));
  args.rows.size = Divider(strips);
  args.threads = static_cast<int32_t>(per_row * strips);
  return Launch{concat(packet > 1 ? "packed_" : "spaced_", counts_cells(pooling) ? "counted_" : "",
                       pooling.accumulator.name, '_', name_of(args.params.source)),
                args, ceil_div(args.threads, kBlockThreads)};
}

}  // namespace

bool direct_beats_passes(const Pooling& pooling) {
  if (pooling.accumulator == kRoute) return true;
  double reads_per_cell = 1;
  double results = 1;
  for (const Axis& axis : pooling.axes) {
    const auto outputs = static_cast<double>(axis.windows.outputs());
    reads_per_cell *= static_cast<double>(axis.windows.max_taps()) * outputs /
                      std::max(static_cast<double>(axis.windows.inputs()), outputs);
    results *= outputs;
  }
  const bool is_sparse = reads_per_cell <= 4;
  if (is_sparse && pooling.axes.front().windows.max_taps() > kWidestRun) return false;
  return pooling.max_taps() <= kFewTaps || (is_sparse && 2 * results >= kEnoughThreads);
}

std::optional<Step> direct_step(const Pooling& pooling) {
  const OpParams& params = pooling.params;
  const Split parts = split(pooling.axes);
  if (!takes_cells(pooling) || parts.pooled.size() > 3 ||
      parts.plain.size() > DirectArgs::kOuterAxes || !fits_32_bits(pooling, parts) ||
      !takes_windows(pooling, parts)) {
    return std::nullopt;
  }
  const std::optional<Launch> spaced = launch_of(pooling, parts, 1);
  if (!spaced || !is_listed(spaced->kernel)) return std::nullopt;
  const int64_t packet = kPacketBytes / bytes_of(params.source);
  return Step{pooling.addresses, *spaced,
              can_pack(pooling, packet) ? launch_of(pooling, parts, packet) : std::nullopt};
}

}  // namespace ndpool::cuda
