#include "cpu/passes/registry.hpp"

#include <cmath>
#include <optional>
#include <span>

#include "geometry/region.hpp"

namespace ndpool::cpu {
namespace {

using geometry::Sliding;
using geometry::Windows;

// What kernels accept.

/// The rule of `windows` if they slide, are undilated and each hold an input cell.
std::optional<Sliding> plain_rule(const Windows& windows) {
  const bool is_plain = windows.is_sliding() && windows.step() == 1 && windows.first_empty() < 0;
  return is_plain ? std::optional(windows.rule()) : std::nullopt;
}

/// The plain rule that `windows` are the transpose of, if a gradient kernel can take them.
std::optional<Sliding> untransposed_rule(const Request& r, const Windows& windows) {
  const bool is_transposed = !windows.is_sliding() || windows.rule().stride == 1;
  if (r.axes.empty() || r.axes.size() > 2 || !is_transposed) return std::nullopt;
  return plain_rule(windows.transposed());
}

bool matches(const std::optional<Sliding>& rule, const Pattern& pattern) {
  return rule && rule->kernel == pattern.taps && rule->stride == pattern.stride;
}

/// The request must have two axes or more.
const Windows& height_of(const Request& r) {
  return r.context.axes.windows[r.axes[r.axes.size() - 2]];
}

/// Whether the width is the innermost axis, or has only a few channels inside it.
bool is_along_memory(const Request& r) {
  return !r.axes.empty() && r.axes.back() == kChannel - 1 && r.context.has_few_channels();
}
bool is_contiguous(const Request& r) { return is_along_memory(r) && r.channels == 1; }
bool is_short(const Request& r) { return r.taps <= kMaxChain; }

bool accepts_fold(const Request& r, const Pattern& pattern) {
  return is_short(r) && (pattern.taps == 0 || pattern.taps == r.taps);
}

bool accepts_long_fold(const Request& r, const Pattern& /*pattern*/) { return !is_short(r); }

bool accepts_area_fold(const Request& r, const Pattern& /*pattern*/) { return r.axes.size() == 1; }

bool accepts_scan(const Request& r, const Pattern& /*pattern*/) {
  return r.axes.size() == 1 && !r.context.has_divisor_table();
}

bool accepts_short_scan(const Request& r, const Pattern& /*pattern*/) {
  return r.axes.size() == 1 && is_short(r) && r.width.step() == 1 && r.width.period() == 1;
}

bool accepts_carry(const Request& r, const Pattern& pattern) {
  return is_short(r) && matches(plain_rule(r.width), pattern);
}

bool accepts_sweep(const Request& r, const Pattern& pattern) {
  return is_along_memory(r) && accepts_fold(r, pattern) && r.width.is_sliding() &&
         r.width.interior().size() != 0 && r.width.rule().stride <= kMaxChain;
}

bool accepts_rows(const Request& r, const Pattern& pattern) {
  if (!is_along_memory(r) || !is_short(r) || (r.channels > 1 && r.context.has_divisor_table()) ||
      !r.width.is_sliding()) {
    return false;
  }
  const Sliding& rule = r.width.rule();
  // `fold` can take the first windows, up to one that starts within the row.
  const bool fits_padding = pattern.before == 0
                                ? rule.before == 0 || r.width.interior().size() > 0
                                : Int128{rule.before} * r.channels == pattern.before;
  return matches(rule, pattern) && fits_padding &&
         Int128{rule.dilation} * r.channels == pattern.dilation && r.width.first_empty() < 0;
}

bool accepts_runs(const Request& r, const Pattern& /*pattern*/) {
  return is_contiguous(r) && r.axes.size() == 1 && r.width.step() == 1;
}

bool accepts_short_runs(const Request& r, const Pattern& pattern) {
  // The reduction across the lanes adds to the chain of roundings.
  constexpr int64_t kMostVectors = kMaxChain - 8;
  return accepts_runs(r, pattern) && r.width.outputs() == 1 &&
         r.taps <= kMostVectors * r.context.set->lanes;
}

/// Whether the width is pooled alone, at stride 1 and with one divisor, by windows that fit in it.
bool scans_at_unit_stride(const Request& r) {
  const std::optional<Sliding> rule = plain_rule(r.width);
  return accepts_scan(r, {}) && rule && rule->stride == 1 && rule->kernel == r.taps;
}

bool accepts_doubling(const Request& r, const Pattern& /*pattern*/) {
  return is_contiguous(r) && scans_at_unit_stride(r) &&
         r.taps / r.context.set->lanes <= kMaxDoublingVectors;
}

bool accepts_row_scan(const Request& r, const Pattern& /*pattern*/) {
  if (!is_along_memory(r) || !scans_at_unit_stride(r)) return false;
  // Each vector of a window adds to the chain of roundings, as does each round within a vector.
  constexpr int64_t kMostSummedVectors = kMaxChain - 8;
  const int64_t vectors = (r.taps - 1) * r.channels / r.context.set->lanes;
  return vectors > 0 && (!r.context.set->sums_float32 || vectors <= kMostSummedVectors);
}

/// How many strips `outputs` along the width make.
double strip_count(const Work& w, double outputs) {
  return std::ceil(outputs / std::max(w.lanes - std::floor((w.width_taps - 1) / w.stride), 1.0));
}

bool accepts_strips(const Request& r, const Pattern& pattern) {
  if (!is_contiguous(r) || !is_short(r) || r.axes.size() < 2) return false;
  const std::optional<Sliding> down = plain_rule(height_of(r));
  return down && matches(down, pattern) && matches(plain_rule(r.width), pattern) &&
         down->before <= down->kernel - down->stride &&
         strip_count(Work(r), static_cast<double>(r.width.outputs())) <= kMaxStrips;
}

bool accepts_strips_argmax(const Request& r, const Pattern& pattern) {
  return is_contiguous(r) && is_short(r) && r.context.axes.index_pitch[kChannel - 1] == 1 &&
         matches(plain_rule(r.width), pattern);
}

bool accepts_flat(const Request& r, const Pattern& pattern) {
  if (!is_contiguous(r) || !is_short(r) || r.axes != AxisList{kChannel - 2, kChannel - 1})
    return false;
  const std::optional<Sliding> down = plain_rule(height_of(r));
  return down && down->stride == 1 && matches(plain_rule(r.width), pattern) &&
         r.width.rule().before == pattern.before && r.width.outputs() == r.width.inputs() &&
         r.width.inputs() <= kFlatVectors / 2 * r.context.set->lanes;
}

bool accepts_repeat(const Request& r, const Pattern& /*pattern*/) {
  return r.width.inputs() == 1 && r.axes.size() == 1 && r.context.divisor_constant == 0 &&
         r.width.transposed().is_global();
}

bool accepts_carry_gradient(const Request& r, const Pattern& pattern) {
  return matches(untransposed_rule(r, r.width), pattern);
}

// The next two kernels divide every window by the same number, so the divisor must be constant.

bool accepts_disjoint(const Request& r, const Pattern& /*pattern*/) {
  return !r.axes.empty() && r.context.divisor == Divisor::constant &&
         std::all_of(r.axes.begin(), r.axes.end(), [&](int axis) {
           const std::optional<Sliding> rule = untransposed_rule(r, r.context.axes.windows[axis]);
           return rule && rule->kernel == rule->stride && rule->kernel <= kMaxChain;
         });
}

bool accepts_strips_gradient(const Request& r, const Pattern& pattern) {
  return is_contiguous(r) && is_short(r) && r.axes.size() == 2 &&
         r.context.divisor == Divisor::constant &&
         matches(untransposed_rule(r, r.width), pattern) &&
         matches(untransposed_rule(r, height_of(r)), pattern);
}

// What kernels cost. In these formulas, a count with no named coefficient costs one cycle.

double window_rows(const Work& w) { return w.taps / w.width_taps; }
double pixel_vectors(const Work& w) { return std::ceil(w.cells / w.lanes); }

double fold_cycles(const Work& w, const Costs& costs) {
  const auto& c = costs.fold;
  const double tail = w.cells < w.lanes ? w.partial_load / 2 : 0;
  // Narrow pixels share their walk over the taps, and take whole vectors, except near the ends.
  const double shared = w.cells < 4 * w.lanes && w.interior >= 4 && !w.has_indices
                            ? std::min(w.interior, w.outputs)
                            : 0;
  const double walk = w.taps * c.per_tap + c.per_output;
  // Vectors that fill no group of four wait for each addition in turn.
  const double lone = std::fmod(w.cells, 4 * w.lanes) / w.lanes;
  return w.lines * (w.outputs * pixel_vectors(w) * (w.taps * c.per_load + c.per_vector) +
                    (w.outputs - shared) * std::ceil(lone) * w.taps * c.per_lone_load +
                    (w.outputs - shared) * (walk + w.taps * tail) + shared * walk * c.narrow_share);
}

double long_fold_cycles(const Work& w, const Costs& costs) {
  const auto& c = costs.long_fold;
  return w.lines * w.outputs *
         (pixel_vectors(w) * (w.taps * c.per_load + c.per_vector) + w.taps * c.per_tap +
          c.per_output);
}

double fold_combines(const Work& w) {
  return w.lines * w.outputs * pixel_vectors(w) * (w.taps - 1);
}

double long_fold_argmax_cycles(const Work& w, const Costs& costs) {
  const auto& c = costs.long_fold_argmax;
  return w.lines * w.outputs * w.taps * (pixel_vectors(w) * c.per_load + c.per_tap);
}

double scan_cycles(const Work& w, const Costs& costs) {
  const auto& c = costs.scan;
  const double vectors = w.cells < w.lanes ? c.partial_vectors * w.lines
                                           : std::max(w.lines * pixel_vectors(w), c.least_vectors);
  return vectors * (c.per_input * w.inputs + c.per_output * w.outputs);
}

/// Each input is combined in the backward scan and in the forward one.
double scan_combines(const Work& w) {
  return w.lines * pixel_vectors(w) * (2 * w.inputs + w.outputs);
}

double short_scan_cycles(const Work& w, const Costs& costs) {
  const auto& c = costs.short_scan;
  // Transposed windows advance by less than one input. The small addend keeps the step above 0.
  const double step = std::min(w.stride, w.inputs / std::max(w.outputs, 1.0) + 1e-3);
  const double together = std::min<double>(1 + std::floor(w.taps / step), kShortScanWindows);
  const double groups = std::ceil(w.outputs / together);
  const double loads = groups * std::min(w.taps + (together - 1) * step, w.inputs);
  const double vectors = std::max(w.lines * pixel_vectors(w), costs.scan.least_vectors);
  return vectors * (w.cells < w.lanes ? c.partial_factor : 1) *
         (loads * c.per_load + w.outputs * c.per_output + groups * c.per_group);
}

double carry_cycles(const Work& w, const Costs& costs) {
  const auto& c = costs.carry;
  const double loads = window_rows(w) + std::max(window_rows(w) - c.cheap_rows, 0.0);
  return w.lines * (w.outputs + w.width_taps) *
         (pixel_vectors(w) * (loads + w.width_taps * c.per_tap + c.per_vector) + c.per_output);
}

double sweep_cycles(const Work& w, const Costs& costs) {
  const auto& c = costs.sweep;
  if (w.stride == 1) {
    const double steps = std::ceil(w.outputs / (w.lanes / w.cells));
    const double tail = w.interior * w.cells < w.lanes ? w.partial_load / 2 : 0;
    return w.lines * (c.per_line + steps * (w.taps * (costs.unaligned_load + tail) + c.per_step));
  }
  const double positions = 1 + std::floor((w.lanes - w.cells) / (w.cells * w.stride));
  const double load = w.cells > 1 && w.taps <= c.most_overlapped_taps ? costs.unaligned_load : 1;
  return w.lines * (c.per_strided_line + std::ceil(w.outputs / positions) *
                                             (w.taps * load + c.per_strided_step + w.permute));
}

double rows_cycles(const Work& w, const Costs& costs) {
  const auto& c = costs.rows;
  const double step = w.stride * window_rows(w) + w.width_taps * c.per_tap + c.per_step;
  return w.lines * (c.per_line + std::ceil(w.outputs * w.cells / w.lanes) * step);
}

double runs_cycles(const Work& w, const Costs& costs) {
  return w.lines * w.outputs * (w.taps / w.lanes + costs.runs.per_output);
}

/// The reduction across the lanes adds about one for each window.
double runs_combines(const Work& w) { return w.lines * w.outputs * (w.taps / w.lanes + 1); }

double short_runs_cycles(const Work& w, const Costs& costs) {
  return w.lines * (w.taps / w.lanes + costs.runs.per_short_output);
}

double doubling_cycles(const Work& w, const Costs& costs) {
  const auto& c = costs.doubling;
  const double steps = std::ceil(w.outputs / w.lanes) + std::ceil(w.taps / w.lanes);
  const double step = c.per_step + std::floor(w.taps / w.lanes) * c.per_whole_vector;
  return w.lines * (c.per_line + steps * step);
}

double row_scan_cycles(const Work& w, const Costs& costs) {
  const auto& c = costs.row_scan;
  const double in_group = std::floor((w.taps - 1) * w.cells / w.lanes);
  const double vectors = std::ceil(w.outputs * w.cells / w.lanes);
  const double scans = vectors + std::ceil(vectors / in_group) * (in_group + 1);
  const double rounds = std::ceil(std::log2(w.lanes / w.cells));
  return c.setup + w.lines * (c.per_line + scans * (rounds + 1) * (c.per_round + w.permute));
}

double strips_cycles(const Work& w, const Costs& costs) {
  const auto& c = costs.strips;
  const double strips = strip_count(w, w.outputs);
  const double loads = w.stride * w.stride * window_rows(w) / w.width_taps;
  const double strip = c.per_load * loads + c.per_tap * w.width_taps + c.per_other_strip * strips;
  return w.lines * ((strips > 1 ? costs.partial_store : 0) + strips * strip);
}

double strips_argmax_cycles(const Work& w, const Costs& costs) {
  const auto& c = costs.strips_argmax;
  return w.lines * strip_count(w, w.outputs) * (c.per_tap * w.taps + c.per_strip);
}

double flat_cycles(const Work& w, const Costs& costs) {
  const auto& c = costs.flat;
  const double streams = w.lines / w.height * window_rows(w);
  // On average, the last vector of a stream is half empty.
  const double steps = w.lines * w.outputs / w.lanes + streams / 2;
  return c.setup + streams * c.per_stream +
         steps * (window_rows(w) + w.width_taps * c.per_tap + c.per_step);
}

double repeat_cycles(const Work& w, const Costs& costs) {
  const auto& c = costs.repeat;
  const double output = w.cells == 1 ? 1 / w.lanes : pixel_vectors(w) + c.per_output;
  return w.lines * (c.per_line + w.outputs * output);
}

double carry_gradient_cycles(const Work& w, const Costs& costs) {
  const auto& c = costs.carry_gradient;
  const double loads = pixel_vectors(w) * window_rows(w);
  return w.lines * (w.inputs + 1) *
         (loads * (w.width_taps * c.per_tap + c.per_load) + c.per_window);
}

double disjoint_cycles(const Work& w, const Costs& costs) {
  // A partial vector is loaded as well as stored.
  const double tail = std::fmod(w.cells, w.lanes) == 0 ? 0 : 2 * costs.partial_store;
  return w.lines * w.outputs * (pixel_vectors(w) + tail + costs.disjoint.per_output);
}

double strips_gradient_cycles(const Work& w, const Costs& costs) {
  const auto& c = costs.strips_gradient;
  const double strips = std::ceil(w.inputs / (w.lanes - w.width_taps + 1));
  return w.lines * strips * (w.taps * w.width_taps * c.per_match + c.per_strip);
}

/// A kernel that takes a window's length to warm up wants this many windows' lengths in a tile.
template <int kWindows>
int64_t window_lengths(const Request& r) {
  return kWindows * (r.width.is_sliding() ? r.width.rule().kernel : r.width.max_taps());
}

double permute_cycles(const PassContext& context) {
  const int lane_bytes = context.machine->kernels->vector_bytes / context.set->lanes;
  return context.machine->cycles.permute.at(std::min(lane_bytes / 2, 2));
}

std::span<const Kernel> kernels_in(const KernelSet& set) {
  return {set.kernels, static_cast<std::size_t>(set.count)};
}

}  // namespace

AlgorithmInfo info_of(Algorithm algorithm) {
  using enum WindowForm;
  switch (algorithm) {
    case Algorithm::repeat: return {"repeat", interior_rule, accepts_repeat, repeat_cycles};
    case Algorithm::carry_gradient:
      return {"carry gradient", forward_rule, accepts_carry_gradient, carry_gradient_cycles};
    case Algorithm::long_fold_argmax:
      return {"long fold argmax", table, accepts_long_fold, long_fold_argmax_cycles};
    case Algorithm::long_fold:
      return {"long fold", table, accepts_long_fold, long_fold_cycles, fold_combines};
    case Algorithm::fold: return {"fold", table, accepts_fold, fold_cycles, fold_combines};
    case Algorithm::scan:  // It costs the same for one window as for all those that overlap it.
      return {.name = "scan",
              .accepts = accepts_scan,
              .cycles = scan_cycles,
              .combines = scan_combines,
              .least_outputs = [](const Request& r) { return r.width.halo() + 1; },
              .works_in_groups = true};
    case Algorithm::short_scan:
      return {.name = "short scan",
              .accepts = accepts_short_scan,
              .cycles = short_scan_cycles,
              .least_vectors = 4};
    case Algorithm::carry:
      return {"carry", rule, accepts_carry, carry_cycles, nullptr, window_lengths<8>};
    case Algorithm::disjoint:
      return {"disjoint", forward_square_rule, accepts_disjoint, disjoint_cycles};
    case Algorithm::sweep: return {"sweep", interior_rule, accepts_sweep, sweep_cycles};
    case Algorithm::rows: return {"rows", row_rule, accepts_rows, rows_cycles};
    case Algorithm::runs: return {"runs", table, accepts_runs, runs_cycles, runs_combines};
    case Algorithm::short_runs: return {"short runs", table, accepts_short_runs, short_runs_cycles};
    case Algorithm::doubling:
      return {"doubling",      interior_rule, accepts_doubling,
              doubling_cycles, nullptr,       window_lengths<4>};
    case Algorithm::row_scan:
      return {"row scan",      interior_rule, accepts_row_scan,
              row_scan_cycles, nullptr,       window_lengths<4>};
    case Algorithm::strips_argmax:
      return {"strips argmax", rule, accepts_strips_argmax, strips_argmax_cycles};
    case Algorithm::strips: return {"strips", square_rule, accepts_strips, strips_cycles};
    case Algorithm::flat:
      return {"flat",      rule,    accepts_flat,
              flat_cycles, nullptr, [](const Request& r) { return r.width.outputs(); }};
    case Algorithm::strips_gradient:
      return {"strips gradient", forward_square_rule, accepts_strips_gradient,
              strips_gradient_cycles};
    case Algorithm::area_fold: return {"area fold", table, accepts_area_fold, long_fold_cycles};
    case Algorithm::slide: return {"slide"};
    case Algorithm::rolling: return {"rolling"};
    case Algorithm::transposed: return {"transposed"};
  }
  return {};
}

const std::vector<Algorithm>& all_algorithms() {
  static const std::vector<Algorithm> all = [] {
    std::vector<Algorithm> named;
    while (!info_of(static_cast<Algorithm>(named.size())).name.empty())
      named.push_back(static_cast<Algorithm>(named.size()));
    return named;
  }();
  return all;
}

Request::Request(const PassContext& pass_context, const AxisList& pooled)
    : context(pass_context),
      axes(pooled),
      width(context.axes.windows[axes.empty() ? kChannel : axes.back()]),
      channels(context.axes.windows[kChannel].inputs()) {
  for (const int axis : axes)
    taps = saturating_product(taps, std::max<int64_t>(context.axes.windows[axis].max_taps(), 1));
}

Work::Work(const Request& request)
    : taps(static_cast<double>(request.taps)),
      width_taps(static_cast<double>(std::max<int64_t>(request.width.max_taps(), 1))),
      stride(request.width.is_sliding() ? static_cast<double>(request.width.rule().stride) : 1),
      lanes(request.context.set->lanes),
      partial_load(request.context.machine->cycles.partial_load),
      permute(permute_cycles(request.context)),
      has_indices(request.context.set->has_indices) {
  const KernelSet& set = *request.context.set;
  if (request.width.is_sliding()) interior = static_cast<double>(request.width.interior().size());
  // A kernel with indices is as slow on part of a vector with masks as it is without.
  if (set.cell_bytes >= request.context.machine->masked_cell_bytes && !set.has_indices)
    partial_load = 0;
}

const Kernel* find_kernel(const Request& request, Algorithm algorithm) {
  const AlgorithmInfo info = info_of(algorithm);
  // Only a kernel with a table can take windows in parts, and so skip what lies between taps.
  for (const int axis : request.axes) {
    if (info.form != WindowForm::table && geometry::is_sparse(request.context.axes.windows[axis]))
      return nullptr;
  }
  for (const Kernel& kernel : kernels_in(*request.context.set)) {
    if (kernel.algorithm == algorithm && info.accepts(request, kernel.pattern)) return &kernel;
  }
  return nullptr;
}

const Kernel& general_kernel(const KernelSet& set, Algorithm algorithm) {
  for (const Kernel& kernel : kernels_in(set)) {
    if (kernel.algorithm == algorithm && kernel.pattern.taps == 0) return kernel;
  }
  fail<std::logic_error>("a set of kernels lacks ", info_of(algorithm).name,
                         "; this is a bug in ndpool");
}

}  // namespace ndpool::cpu
