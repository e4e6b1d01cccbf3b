// Matches a pooling to a patch kernel: its axes to columns, rows and layers, and its windows to a
// stencil.
#include "cuda/patch_layout.hpp"

#include <algorithm>

#include "core/dtype.hpp"

namespace ndpool::cuda {
namespace {

using geometry::Windows;

/// Positions, and their products in `PatchAxis::window`, stay below this. That leaves room in 32
/// bits for the part of a patch or a tile that lies past the end of an axis.
constexpr int64_t kLargestPosition = int64_t{1} << 29;
/// A patch's results lie as far apart as its taps.
constexpr int64_t kLargestDilation = 1 << 16;

/// Larger windows are quicker in passes. An average of bytes also needs some such limit, or
/// rounding it to a float could move it onto a half.
constexpr int64_t kMostTaps = 4'096;

/// In the order of their enumerators, as kernels/list.hpp spells them.
constexpr std::array kStencilNames{"k2s2", "k3s2", "k3s1", "k5s1", "k3s1_3d", "wide", "any"};
constexpr std::array kPatchAccumulatorNames{"max", "total", "argmax", "total_gradient", "route"};

/// The first of the axes that become columns, rows and layers.
std::size_t first_pooled(const Pooling& pooling) {
  return pooling.axes.front().windows.is_identity() ? 1 : 0;
}

std::optional<PatchAccumulator> patch_accumulator_of(const Pooling& pooling, Stencil stencil) {
  const OpParams& params = pooling.params;
  if (!pooling.is_plain() || params.reads_cells || params.ending != Ending::value ||
      params.dest.dtype != params.source) {
    return std::nullopt;
  }
  if (pooling.accumulator == kMax) return PatchAccumulator::max;
  if (pooling.accumulator == kArgmax) return PatchAccumulator::argmax;
  if (pooling.accumulator == kRoute) return PatchAccumulator::route;
  if (pooling.accumulator != kTotal) return std::nullopt;
  // With one divisor a gradient is just a sum, which at stride 1 is over sliding windows.
  const bool is_strided = stencil == Stencil::k2s2 || stencil == Stencil::k3s2;
  const bool needs_gradient_kernel =
      params.varying == Varying::on_read || (pooling.is_gradient && is_strided);
  return needs_gradient_kernel ? PatchAccumulator::total_gradient : PatchAccumulator::total;
}

/// Fills in `PatchAxis::window`, unless its arithmetic could overflow.
bool describe_windows(const Windows& windows, PatchAxis& axis) {
  const geometry::Sliding& rule = windows.rule();
  struct {
    int64_t scale, low, high, denominator, before;
  } form{};
  if (windows.is_sliding()) {
    form = {rule.stride, 0, rule.span(), 1, rule.before};
  } else if (windows.as_upsampled()) {
    if (rule.dilation > 1 || rule.before < 0 || rule.stride > kLargestPosition / rule.kernel)
      return false;
    // Adding `kernel` windows and taking them away again keeps the dividends positive.
    const int64_t high = rule.before + rule.stride * (rule.kernel + 1);
    form = {1, high - rule.kernel, high, rule.stride, rule.kernel};
  } else {
    form = {windows.inputs(), 0, windows.inputs() + windows.outputs() - 1, windows.outputs(), 0};
  }
  // A patch's spare results are at most 8 dilated positions past the end.
  const Int128 last =
      (Int128{windows.outputs()} + 8 * Int128{windows.step()}) * form.scale + form.high;
  if (windows.inputs() == 0 || windows.inputs() > kLargestPosition ||
      windows.step() > kLargestDilation || last + std::abs(form.before) > kLargestPosition) {
    return false;
  }
  axis.scale = static_cast<int32_t>(form.scale);
  axis.low = static_cast<int32_t>(form.low);
  axis.high = static_cast<int32_t>(form.high);
  axis.before = static_cast<int32_t>(form.before);
  axis.denominator = Divider(form.denominator);
  axis.dilation = Divider(windows.step());
  axis.sources = static_cast<int32_t>(windows.inputs());
  axis.results = static_cast<int32_t>(windows.outputs());
  return true;
}

Interval counted_by(const Windows& windows, Divisor kind) {
  Interval counted{-INT32_MAX / 2, INT32_MAX / 2};
  if (kind == Divisor::input || kind == Divisor::padded) {
    const int64_t after = kind == Divisor::padded ? windows.rule().after : 0;
    counted.end = static_cast<int32_t>(std::min<int64_t>(windows.inputs() + after, counted.end));
  }
  if (kind == Divisor::input) counted.begin = 0;
  return counted;
}

/// Describes one of the three axes, or says that the kernel cannot take its windows.
bool describe_axis(const Pooling& pooling, Stencil stencil, int number, PatchLayout& layout) {
  const Axis& axis = layout.axes[number];
  const PatchShape& shape = layout.shape;
  PatchAxis& args = layout.args.axes[number];
  if (!describe_windows(axis.windows, args)) return false;
  args.patch_results = std::array{shape.columns, shape.rows, 1}[number];
  args.index_pitch = static_cast<int32_t>(axis.stride.index);
  args.counted = counted_by(axis.divisors, pooling.params.divisor_kind);

  const bool is_fixed = shape.kernel > 0 && number != kLayers;
  const geometry::Sliding& rule = axis.divisors.rule();
  const bool may_dilate = is_fixed && shape.stride == 1 && !layout.args.divisors_vary &&
                          (layout.accumulator == PatchAccumulator::max ||
                           layout.accumulator == PatchAccumulator::total);
  // An axis has at least as many patches as its dilation, however few its results.
  if (rule.dilation > 1 && (!may_dilate || rule.dilation > args.results)) return false;
  if (layout.accumulator == PatchAccumulator::argmax && axis.windows.first_empty() >= 0)
    return false;
  if (stencil == Stencil::wide && number == kColumns &&
      !(axis.windows.is_sliding() && args.scale == 1 && args.high >= shape.columns &&
        args.results > 1)) {
    return false;
  }
  if (is_gradient(layout.accumulator) && is_fixed) {
    args.first_result = static_cast<int32_t>(-floor_mod(rule.before, shape.stride));
    args.first_source = static_cast<int32_t>(floor_div(rule.before, shape.stride));
  } else if (is_gradient(layout.accumulator) && layout.args.divisors_vary &&
             !axis.divisors.is_identity()) {
    return false;  // Only constant windows weigh their sources.
  }
  args.patch_count = static_cast<int32_t>(
      ceil_div(args.results - args.first_result, args.patch_results * rule.dilation) *
      rule.dilation);
  return true;
}

/// Whether indices lie as the values do, fit the kernels' 32 bits, and rise in the order in which
/// the kernels settle ties.
bool suits_indices(const PatchLayout& layout) {
  const auto array =
      layout.accumulator == PatchAccumulator::route ? &Offsets::source : &Offsets::dest;
  const auto lies_alike = [&](const Axis& axis) { return axis.stride.side == axis.stride.*array; };
  for (const Axis& axis : {layout.channels, layout.batch}) {
    if (!lies_alike(axis) || axis.stride.index != 0) return false;
  }
  int64_t inner_pitch = 0;
  for (const Axis& axis : layout.axes) {
    const Int128 reach = Int128{axis.stride.index} * (axis.divisors.inputs() + Int128{16});
    if (!lies_alike(axis) || reach > kLargestPosition) return false;
    if (axis.windows.is_identity()) continue;
    if (axis.stride.index < inner_pitch) return false;
    inner_pitch = axis.stride.index;
  }
  return true;
}

/// Sets what turns the stored elements into those that the kernel works on.
void describe_elements(const Pooling& pooling, PatchLayout& layout) {
  const DType dtype = pooling.params.source;
  const bool is_min = pooling.params.flip != 0 && pooling.accumulator != kRoute;
  PatchArgs& args = layout.args;
  if (is_float(dtype)) {
    args.flip = !is_min ? 0 : is_half(dtype) ? 0x80008000 : 0x80000000;
  } else {
    args.flip = (dtype == DType::int8 ? 0x80808080 : 0) ^ (is_min ? 0xFFFFFFFF : 0);
  }
  const bool compares =
      layout.accumulator == PatchAccumulator::max || layout.accumulator == PatchAccumulator::argmax;
  args.blank = compares ? lowest_word(dtype) ^ args.flip : 0;
}

}  // namespace

double PatchLayout::reads_of_patch(int64_t rows) const {
  double reads = 1;
  for (int axis = 0; axis < kPatchAxes; ++axis) {
    const Windows& windows = axes[axis].windows;
    const int64_t results = axis == kRows ? rows : args.axes[axis].patch_results;
    reads *=
        static_cast<double>(ceil_div(windows.max_reach(results * windows.step()), windows.step()));
  }
  return reads;
}

std::optional<Stencil> fixed_stencil_of(const Pooling& pooling) {
  const std::size_t first = first_pooled(pooling);
  if (pooling.axes.size() < first + 2) return std::nullopt;
  for (const Stencil stencil : {Stencil::k2s2, Stencil::k3s2, Stencil::k3s1, Stencil::k5s1}) {
    const PatchShape shape = windows_of(stencil);
    const auto matches = [&](const Axis& axis) {
      const geometry::Sliding& rule = axis.divisors.rule();
      return axis.divisors.is_sliding() && rule.kernel == shape.kernel &&
             rule.stride == shape.stride;
    };
    if (!matches(pooling.axes[first]) || !matches(pooling.axes[first + 1])) continue;
    const bool pools_layers =
        pooling.axes.size() > first + 2 && !pooling.axes[first + 2].windows.is_identity();
    return stencil == Stencil::k3s1 && pools_layers ? Stencil::k3s1_3d : stencil;
  }
  return std::nullopt;
}

std::optional<PatchLayout> patch_layout(const Pooling& pooling, Stencil stencil, Access access) {
  const std::optional<PatchAccumulator> accumulator = patch_accumulator_of(pooling, stencil);
  if (!accumulator) return std::nullopt;
  const OpParams& params = pooling.params;
  const int64_t value_bytes = bytes_of(params.source);
  PatchLayout layout{
      .kernel = concat(access == Access::packed ? "packed_" : "staged_",
                       kPatchAccumulatorNames.at(static_cast<int>(*accumulator)), '_',
                       kStencilNames.at(static_cast<int>(stencil)), '_',
                       name_of(params.source == DType::int8 ? DType::uint8 : params.source)),
      .accumulator = *accumulator,
      .shape = shape_of(stencil, *accumulator, access, static_cast<int>(value_bytes)),
      .value_bytes = value_bytes,
      .index_bytes = has_indices(*accumulator) ? bytes_of(params.side) : 0,
      .has_values = pooling.addresses.dest.base != Address::none,
      .channels = {},
      .batch = {},
      .axes = {},
      .args = {.axes = {},
               .divisor = static_cast<float>(params.divisor),
               .divisors_vary = params.varying != Varying::nowhere,
               .has_int64_indices = params.side == DType::int64}};
  if (!is_listed(layout.kernel)) return std::nullopt;
  describe_elements(pooling, layout);

  std::vector<Axis> axes = pooling.axes;
  if (!layout.has_values) {
    for (Axis& axis : axes) axis.stride.dest = axis.stride.side;
  }
  if (first_pooled(pooling) == 0) axes.insert(axes.begin(), Axis{});
  if (axes.size() > kPatchAxes + 2) return std::nullopt;
  axes.resize(kPatchAxes + 2);
  layout.channels = axes.front();
  layout.batch = axes.back();
  std::copy_n(axes.begin() + 1, kPatchAxes, layout.axes.begin());
  // A tile may hold several planes as its layers. A packed kernel has no tiles, and only its batch
  // has 64-bit offsets.
  Axis& layers = layout.axes[kLayers];
  if (access == Access::packed && layout.batch.windows.inputs() == 1 &&
      layers.windows.is_identity() && layers.stride.index == 0) {
    std::swap(layers, layout.batch);
  }
  if (!layout.batch.windows.is_identity() ||
      !(layout.shape.pools_layers || layers.windows.is_identity())) {
    return std::nullopt;
  }
  if (has_indices(*accumulator) && !suits_indices(layout)) return std::nullopt;

  int64_t chain = 0;
  int64_t taps = 1;
  for (int axis = 0; axis < kPatchAxes; ++axis) {
    if (!describe_axis(pooling, stencil, axis, layout)) return std::nullopt;
    chain += layout.axes[axis].windows.max_taps();
    taps = saturating_product(taps, layout.axes[axis].windows.max_taps());
  }
  if (chain > kLongestChain || taps > kMostTaps) return std::nullopt;
  return layout;
}

}  // namespace ndpool::cuda
