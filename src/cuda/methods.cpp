#include "cuda/methods.hpp"

#include <algorithm>
#include <limits>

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

std::optional<Offer> direct_offer(const Pooling& pooling) {
  const std::optional<Step> step = direct_step(pooling);
  if (!step) return std::nullopt;
  return Offer{*step, direct_beats_passes(pooling)};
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

std::optional<Offer> offer_of(const Pooling& pooling, Method method) {
  switch (method) {
    case Method::packed_fixed: return packed_offer(pooling, fixed_stencil_of(pooling));
    case Method::staged_fixed: return staged_offer(pooling, fixed_stencil_of(pooling));
    case Method::packed_wide: return packed_offer(pooling, Stencil::wide);
    case Method::staged_wide: return staged_offer(pooling, Stencil::wide);
    case Method::staged_any: return staged_offer(pooling, Stencil::any);
    case Method::direct: return direct_offer(pooling);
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
  if (const std::optional<Offer> offer = best_offer(pooling, wanted)) {
    schedule.steps.push_back(offer->step);
  } else if (pooling.accumulator == kRoute) {
    schedule.steps.push_back(gather_step(pooling));
  } else {
    add_passes(pooling, schedule);
  }
}

}  // namespace ndpool::cuda
