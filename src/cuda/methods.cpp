#include "cuda/methods.hpp"

#include <algorithm>
#include <limits>

#include "cuda/built_accumulator.hpp"
#include "cuda/kernels/list.hpp"
#include "cuda/patch_layout.hpp"

namespace ndpool::cuda {
namespace {

// Estimates are in instructions of one thread for each result. They come from counting the
// kernels' instructions, not from timings; `scripts/gpu-check methods` shows where they mislead.

/// The direct kernel: for a result, and for each batch of taps in a row that it reads.
constexpr double kDirectResultCost = 30;
constexpr double kDirectBatchCost = 38;
/// A pass, for each cell that it reads, with its share of the trip through the workspace.
constexpr double kScanCost = 120;
constexpr double kReduceCost = 8;
constexpr double kReduceResultCost = 400;
/// How many times as much a counted pass costs, with its wider reads and larger cells.
constexpr double kCountedPassFactor = 6;
/// A fold or a gather: for a result, and for each of its taps.
constexpr double kFoldResultCost = 500;
constexpr double kFoldTapCost = 100;
/// Passes keep partial results that may be several times the size of the arrays. Where they would
/// do so only because of a keyword or a statistic, windows of up to this many taps are taken whole.
constexpr double kMostTapsWithoutWorkspace = 64;
/// A thread would take too long over more taps than this.
constexpr double kMostFoldedTaps = 4'096;
/// A packed patch, for each access.
constexpr double kPackedLoadCost = 12;
/// The direct kernel waits for each row's loads in turn, which no count shows. So a constant
/// stencil is preferred even with somewhat more instructions, as on planes that its patches fit
/// badly.
constexpr double kFixedStencilMargin = 1.5;
/// Of an H100. No choice looks at the actual device, so all give the same bits.
constexpr double kMultiprocessors = 132;
/// A warp wastes part of each memory sector on fewer adjacent bytes than this.
constexpr int64_t kSectorBytes = 32;

/// A method's single launch, and whether it is expected to beat the methods after it.
struct Offer {
  Step step;
  bool pays;
};

/// Whether the pooling has passes of a plain accumulator, with nothing before or after them.
bool has_plain_passes(const Pooling& pooling) {
  return pooling.is_gradient ? pooling.is_plain() && pooling.accumulator == kTotal
                             : !pass_accumulator(pooling).is_counted;
}

/// Whether its passes, and so their workspace, are those of a pooling without keywords.
bool has_ordinary_passes(const Pooling& pooling) {
  return has_plain_passes(pooling) && !pooling.converts();
}

/// Whether a thread should read all the taps of its windows, rather than leave them to passes.
bool suits_one_launch(const Pooling& pooling) {
  if (direct_beats_passes(pooling)) return true;
  if (has_ordinary_passes(pooling) || pooling.max_taps() > kMostTapsWithoutWorkspace) return false;
  // The passes of most such gradients end in the workspace. Others do if they take several axes.
  const auto is_cut = [](const Axis& axis) {
    return axis.windows.outputs() > 1 && !axis.windows.is_identity();
  };
  return pooling.is_gradient || std::ranges::count_if(pooling.axes, is_cut) > 1;
}

std::optional<Offer> direct_offer(const Pooling& pooling) {
  const std::optional<Step> step = direct_step(pooling);
  if (!step) return std::nullopt;
  return Offer{*step, suits_one_launch(pooling)};
}

double direct_cost(const Pooling& pooling, bool is_packed) {
  double batches = 1;
  int pooled = 0;
  for (const Axis& axis : pooling.axes) {
    const geometry::Windows& windows = axis.windows;
    if (windows.is_identity()) continue;
    int64_t taps = windows.max_taps();
    if (pooled == 0) taps = ceil_div(taps, DirectArgs::kBatch);
    // A thread keeps the rows that a window shares with the one above, except in a route.
    const bool keeps =
        pooled == 1 && pooling.accumulator != kRoute && windows.is_sliding() && windows.step() == 1;
    batches *= static_cast<double>(keeps ? std::min(taps, windows.rule().stride) : taps);
    ++pooled;
  }
  // Packed lanes share one load and one address for each tap. Spaced lanes each have their own.
  return (kDirectResultCost + kDirectBatchCost * batches) * (is_packed ? 0.6 : 1);
}

double passes_cost(const Pooling& pooling) {
  double cost = 0;
  double results = 1;  // Of the pass that is being counted, for each of the pooling's.
  for (const Axis& axis : pooling.axes) {
    const geometry::Windows& windows = axis.windows;
    if (windows.is_identity()) continue;
    const double cells = std::max(
        static_cast<double>(windows.inputs()) / static_cast<double>(windows.outputs()), 1.0);
    const bool scans = static_cast<double>(windows.max_taps()) > 2 * cells;
    cost += results * (scans ? kScanCost * cells : kReduceResultCost + kReduceCost * cells);
    results *= cells;
  }
  return cost;
}

/// The estimate for whichever of the direct kernel and the general method would otherwise run.
double cost_without_patches(const Pooling& pooling) {
  const std::optional<Offer> direct = direct_offer(pooling);
  if (direct && direct->pays) return direct_cost(pooling, direct->step.packed.has_value());
  return pooling.accumulator == kRoute ? std::numeric_limits<double>::infinity()
                                       : passes_cost(pooling);
}

std::optional<Offer> packed_offer(const Pooling& pooling, std::optional<Stencil> stencil) {
  const auto layout = stencil ? patch_layout(pooling, *stencil, Access::packed) : std::nullopt;
  const auto launch = layout ? packed_launch(*layout) : std::nullopt;
  // Arrays that turn out not to be aligned need a launch too, and it must not need a workspace.
  const auto unaligned = launch ? direct_step(pooling) : std::nullopt;
  if (!unaligned) return std::nullopt;
  const PatchShape& shape = layout->shape;
  double cost = kPackedLoadCost * layout->reads_of_patch(shape.rows) / shape.lanes;
  for (const PatchAxis& axis : layout->args.axes) {
    cost *= static_cast<double>(axis.patch_count) / axis.results;
  }
  const bool fills_sectors =
      layout->channels.windows.inputs() * layout->value_bytes >= kSectorBytes;
  return Offer{{pooling.addresses, unaligned->launch, launch},
               fills_sectors && cost < cost_without_patches(pooling)};
}

std::optional<Offer> staged_offer(const Pooling& pooling, std::optional<Stencil> stencil) {
  const auto layout = stencil ? patch_layout(pooling, *stencil, Access::staged) : std::nullopt;
  const auto staged = layout ? staged_launch(*layout) : std::nullopt;
  if (!staged) return std::nullopt;
  const double margin = layout->shape.kernel > 0 ? kFixedStencilMargin : 1;
  // A small array has too few tiles to occupy a device, which the other kernels' blocks may do.
  const double idleness =
      std::max(kMultiprocessors / static_cast<double>(staged->launch.blocks), 1.0);
  return Offer{{pooling.addresses, staged->launch},
               staged->cost * idleness < margin * cost_without_patches(pooling)};
}

double fold_cost(const Pooling& pooling) {
  return kFoldResultCost + kFoldTapCost * pooling.max_taps();
}

std::optional<Offer> whole_windows_offer(const Pooling& pooling) {
  // The direct kernel does the same with less work, and the general method of a route is a gather.
  if (pooling.accumulator == kRoute || pooling.max_taps() > kMostFoldedTaps || direct_step(pooling))
    return std::nullopt;
  const bool passes_cost_less =
      has_ordinary_passes(pooling) && passes_cost(pooling) < fold_cost(pooling);
  return Offer{pooling.is_gradient ? gather_step(pooling) : fold_step(pooling),
               suits_one_launch(pooling) && !passes_cost_less};
}

/// A pooling with the same results in the interior, if it has edges and is quicker without them.
std::optional<Pooling> without_edges(const Pooling& pooling) {
  if (!pooling.has_edges() || pooling.is_gradient || pooling.max_taps() > kMostFoldedTaps)
    return std::nullopt;
  Pooling plain = pooling;
  for (Axis& axis : plain.axes) {
    if (axis.has_edges() && axis.unpadded.interior().size() == 0) return std::nullopt;
    axis.windows = axis.divisors = axis.unpadded = axis.unpadded.without_edges();
  }
  return has_plain_passes(plain) || direct_step(plain) ? std::optional(plain) : std::nullopt;
}

/// Whether folding the borders takes less than a counted accumulator would add to all the results.
bool borders_pay(const Pooling& pooling) {
  double results = 1;
  double border_share = 0;
  for (const Axis& axis : pooling.axes) {
    const auto outputs = static_cast<double>(axis.windows.outputs());
    results *= outputs;
    if (axis.has_edges())
      border_share += 1 - static_cast<double>(axis.unpadded.interior().size()) / outputs;
  }
  // The interior has a cost too, so the borders may take only half of a whole fold's.
  const double alternative =
      std::min(fold_cost(pooling) / 2, kCountedPassFactor * passes_cost(pooling));
  // On a small array, more launches cost more than they save.
  return results >= kEnoughThreads && border_share * fold_cost(pooling) < alternative;
}

std::optional<Offer> offer_of(const Pooling& pooling, Method method) {
  switch (method) {
    case Method::packed_fixed: return packed_offer(pooling, fixed_stencil_of(pooling));
    case Method::staged_fixed: return staged_offer(pooling, fixed_stencil_of(pooling));
    case Method::packed_wide: return packed_offer(pooling, Stencil::wide);
    case Method::staged_wide: return staged_offer(pooling, Stencil::wide);
    case Method::staged_any: return staged_offer(pooling, Stencil::any);
    case Method::direct: return direct_offer(pooling);
    case Method::whole_windows: return whole_windows_offer(pooling);
    case Method::borders:
    case Method::general: break;
  }
  return std::nullopt;
}

std::optional<Offer> best_offer(const Pooling& pooling, std::optional<Method> wanted) {
  if (wanted == Method::general) return std::nullopt;
  if (auto offer = wanted ? offer_of(pooling, *wanted) : std::nullopt) return offer;
  for (const Method method : kMethods) {
    if (auto offer = offer_of(pooling, method); offer && offer->pays) return offer;
  }
  return std::nullopt;
}

}  // namespace

bool is_listed(std::string_view kernel) {
#define NDPOOL_NAME(name, ...) #name,
  static constexpr std::string_view kNames[] = {NDPOOL_KERNELS(NDPOOL_NAME)};
  return std::ranges::count(kNames, kernel) > 0;
}

void add_pooling(const Pooling& pooling, std::optional<Method> wanted, Schedule& schedule) {
  const std::optional<Pooling> interior = without_edges(pooling);
  if (interior && (wanted ? wanted == Method::borders : borders_pay(pooling))) {
    add_pooling(*interior, std::nullopt, schedule);
    for (int axis = 0; axis < std::ssize(pooling.axes); ++axis) {
      if (pooling.axes[axis].has_edges()) schedule.steps.push_back(border_step(pooling, axis));
    }
  } else if (const std::optional<Offer> offer = best_offer(pooling, wanted)) {
    schedule.steps.push_back(offer->step);
  } else if (pooling.accumulator == kRoute) {
    schedule.steps.push_back(gather_step(pooling));
  } else {
    add_passes(pooling, schedule);
  }
}

}  // namespace ndpool::cuda
