// Pools the contiguous axis of a few rows at a time. They are laid end to end with their padding
// and pooled as one flat run at stride 1; a stride then keeps every s-th result. Transposed
// windows instead move the cells s apart first.
//
// A long window is built up in levels. With 4 taps a level, a window of 22 is
//     22 = 2 cells + 1 sum of 4 cells + 1 sum of 4 such sums.
// Once a level's taps are a vector apart, a scan finishes the window at constant cost.
//
// When there are fewer outputs than taps, as in a stream's chunk, the middle of the row lies in
// every window. That core is folded down to a single top-level tap as the row is padded.
#include "cpu/nest.hpp"
#include "cpu/passes/kernel_call.hpp"
#include "cpu/passes/strided_copy.hpp"

namespace ndpool::cpu {
namespace {

using geometry::Sliding;
using geometry::Windows;

constexpr int kAxis = kChannel - 1;
constexpr int kMaxDirectTaps = 8;
constexpr int kMaxOffsets = 32;
/// Where combining costs more than a level's loads and stores, windows grow by doubling.
constexpr int kMaxCostlyTaps = 3;

/// One level of a long window: `loose` taps are used as they are, and the rest in sums of `radix`.
struct Level {
  int64_t loose;
  int64_t radix;
  Buffer sums{};
};

int64_t best_radix(int64_t taps) {
  if (taps > int64_t{kMaxDirectTaps} * kMaxDirectTaps) return 4;
  const auto loads = [taps](int64_t radix) { return radix + taps % radix + taps / radix; };
  int64_t best = kMaxDirectTaps;
  for (int64_t radix = best - 1; radix > 1 && taps / radix <= kMaxDirectTaps; --radix) {
    if (loads(radix) <= loads(best)) best = radix;
  }
  return best;
}

/// Whether the zero bytes between upsampled cells leave a result as it is.
bool has_zero_identity(const KernelSet& set) {
  std::array<std::byte, std::size_t{kMaxCellBytes} * kMaxComponents> cell{};
  fill_identity(set, cell.data(), 1, kMaxCellBytes);
  return cell == decltype(cell){};
}

/// The middle of a row, from position `start` on, that is folded into one top-level tap. The
/// window then has `dropped_taps` fewer.
struct Core {
  int64_t start = 0;
  int64_t dropped_taps = 0;
};

class SlidePass final : public Pass {
 public:
  SlidePass(const PassContext& context, const geometry::Upsampled& upsampled)
      : machine_(context.machine),
        set_(context.set),
        scan_(general_kernel(*set_, Algorithm::scan).function),
        long_fold_(general_kernel(*set_, Algorithm::long_fold).function),
        window_(upsampled.rule),
        spacing_(upsampled.spacing),
        channels_(context.axes.windows[kChannel].inputs()),
        position_bytes_(channels_ * set_->cell_bytes),
        strided_copy_(*machine_->kernels, position_bytes_, position_bytes_ * window_.stride,
                      position_bytes_ * spacing_),
        divisor_(context.divisor_constant),
        group_bytes_(machine_->cache.slide_group / set_->components),
        most_direct_taps_(set_->combine_cost > 0 ? kMaxCostlyTaps : kMaxDirectTaps),
        top_taps_(window_.kernel) {
    int64_t gap = window_.dilation * channels_;
    while (scans() && gap < set_->lanes) {
      const int64_t radix = set_->combine_cost > 0 ? 2 : best_radix(top_taps_);
      levels_.push_back({top_taps_ % radix, radix});
      top_taps_ /= radix;
      gap *= radix;
    }
    top_gap_ = gap;
  }

  void run(const Block& src, const Block& dst, Workspace workspace) const override {
    const int64_t outputs = dst.box.size[kAxis];
    const int64_t lead =
        src.box.begin[kAxis] * spacing_ - (dst.box.begin[kAxis] * window_.stride - window_.before);
    // The source may go on past the last window.
    const int64_t inputs = std::clamp<int64_t>(ceil_div(padded_length(outputs) - lead, spacing_), 0,
                                               src.box.size[kAxis]);
    const Core core = find_core(outputs, lead, inputs);
    const int64_t pitch =
        padded_length(outputs) * position_bytes_ - core.dropped_taps * top_gap_bytes();
    Nest<2> nest = nest_of(src, dst, 0, kAxis);
    const Nest<2>::Level rows = nest.pop();
    const int64_t group_rows =
        std::clamp<int64_t>(rows.count, 1, std::max<int64_t>(group_bytes_ / pitch, 1));

    // Every group leaves the same cells untouched, so the padding is written once.
    const int64_t cells = group_rows * pitch / set_->cell_bytes;
    std::byte* const padded = workspace.bytes(padded_, (cells + top_gap_) * set_->cell_bytes);
    const Call call{workspace, src.component_stride};
    fill_identity(*set_, padded, cells + top_gap_, call.component_stride);
    std::byte* const first = padded + lead * position_bytes_;

    nest.each([&](const Nest<2>::Offsets& at) {
      for (int64_t row = 0; row < rows.count; row += group_rows) {
        check_cancellation_within(std::max(cells, rows.count * inputs));
        const int64_t count = std::min(group_rows, rows.count - row);
        pad_rows(src.data + at[0] + row * rows.stride[0], first, {count, rows.stride[0], pitch},
                 inputs, core, call);
        pool(padded, dst.data + at[1] + row * rows.stride[1], {count, pitch, rows.stride[1]},
             outputs, top_taps_ - core.dropped_taps, call);
      }
    });
  }

  int64_t lay_out(const Extents& src, const Extents& dst) override {
    const int64_t cells = buffered_cells(src, dst);
    WorkspaceLayout layout;
    padded_ = layout.reserve(cells, set_->cell_bytes);
    for (Level& level : levels_) level.sums = layout.reserve(cells, set_->cell_bytes);
    if (scans()) {
      scan_taps_ = layout.reserve(cells / top_gap_ + 1, sizeof(Taps));
      scanned_ = layout.reserve(cells, set_->cell_bytes);
    }
    if (window_.stride > 1) unstrided_ = layout.reserve(cells, set_->cell_bytes);
    return layout.bytes();
  }

  [[nodiscard]] int64_t buffered_cells(const Extents& /*src*/, const Extents& dst) const override {
    return std::max(padded_length(dst[kAxis]) * channels_, group_bytes_ / set_->cell_bytes) +
           top_gap_;
  }

  [[nodiscard]] double cost(const Extents& src, const Extents& dst) const override {
    const int64_t length = padded_length(dst[kAxis]);
    const double flat = static_cast<double>(length * channels_) / set_->lanes;
    const double last =
        window_.stride == 1 ? vectors_in(dst[kAxis] * channels_, set_->lanes) : flat;
    const auto& costs = machine_->cycles.slide;
    const double load = machine_->cycles.unaligned_load * set_->components;
    double cycles = costs.per_line + costs.per_copy * set_->components *
                                         vectors_in(src[kAxis] * channels_, set_->lanes);
    double combines = 0;
    int64_t last_taps = scans() ? 1 : top_taps_;
    for (const Level& level : levels_) {
      cycles += flat * load * (static_cast<double>(level.radix) + costs.level_store);
      combines += flat * static_cast<double>(level.radix - 1);
      last_taps += level.loose;
    }
    if (scans()) {
      cycles += flat * costs.scan_per_vector;
      combines += flat * 3;  // Backwards, forwards, and the two halves of each window.
    }
    if (window_.stride * spacing_ > 1) {
      const int64_t steps = strided_copy_.steps(spacing_ > 1 ? src[kAxis] : dst[kAxis]);
      cycles += costs.strided_per_step * static_cast<double>(steps * set_->components) +
                costs.strided_per_line;
    }
    cycles += last * load * (static_cast<double>(last_taps) + costs.last_store);
    combines += last * static_cast<double>(last_taps - 1);
    cycles += combines * set_->combine_cost * machine_->cycles.addition;
    return machine_->weigh(Algorithm::slide, static_cast<double>(volume(dst, 0, kAxis)) * cycles);
  }

  void add_needs(const Extents& /*outputs*/, TileNeeds& needs) const override {
    needs.least[kAxis] = std::max(needs.least[kAxis], 2 * ceil_div(window_.span(), window_.stride));
    needs.whole_windows[kAxis] = true;
  }

  [[nodiscard]] std::string describe() const override { return concat("slide ", window_.kernel); }

 private:
  /// What all the steps of one run share.
  struct Call {
    Workspace workspace;
    int64_t component_stride;
  };

  [[nodiscard]] bool scans() const { return top_taps_ > most_direct_taps_; }
  [[nodiscard]] int64_t padded_length(int64_t outputs) const {
    return (outputs - 1) * window_.stride + window_.span();
  }

  [[nodiscard]] int64_t top_gap_bytes() const { return top_gap_ * set_->cell_bytes; }

  /// `lead` positions of padding come before the `inputs` source positions.
  [[nodiscard]] Core find_core(int64_t outputs, int64_t lead, int64_t inputs) const {
    if (!scans() || window_.dilation > 1 || spacing_ > 1) return {};
    const int64_t start = std::max<int64_t>((outputs - 1) * window_.stride - lead, 0);
    const int64_t taps = (std::min(window_.kernel - lead, inputs) - start) * channels_ / top_gap_;
    return taps > 1 ? Core{start, taps - 1} : Core{};
  }

  /// Copies rows to their places between the padding.
  void pad_rows(const std::byte* src, std::byte* dst, const Loop& rows, int64_t positions,
                const Core& core, const Call& call) const {
    if (core.dropped_taps == 0) return copy(src, dst, rows, positions, call);
    copy(src, dst, rows, core.start, call);
    const int64_t gap = top_gap_bytes();
    const Taps taps{0, core.dropped_taps + 1};
    PoolArgs args{};
    args.src = src + core.start * position_bytes_;
    args.dst = dst + core.start * position_bytes_;
    args.batch = rows;
    args.depth = args.height = kUnusedAxis;
    args.width = {1, &taps, nullptr, gap, gap, gap, 0, 1, 1, {}};
    args.cells = top_gap_;
    args.component_stride = call.component_stride;
    args.order = set_->order;
    long_fold_(args);
    copy(args.src + taps.count * gap, args.dst + gap, rows,
         positions - core.start - taps.count * top_gap_ / channels_, call);
  }

  void copy(const std::byte* src, std::byte* dst, const Loop& rows, int64_t positions,
            const Call& call) const {
    constexpr int64_t kInPlace = 0;
    if (positions == 0) return;
    if (spacing_ > 1) return copy_strided(src, dst, rows, positions, call);
    slide_cells(*set_,
                {src, dst, rows, positions * channels_, &kInPlace, 1, call.component_stride});
  }

  void copy_strided(const std::byte* src, std::byte* dst, const Loop& rows, int64_t positions,
                    const Call& call) const {
    for (int component = 0; component < set_->components; ++component) {
      const int64_t offset = component * call.component_stride;
      strided_copy_.run(src + offset, dst + offset, rows, positions);
    }
  }

  void pool(const std::byte* padded, std::byte* dst, const Loop& rows, int64_t outputs,
            int64_t top_taps, const Call& call) const {
    const auto [workspace, component_stride] = call;
    const int64_t cell = set_->cell_bytes;
    std::array<int64_t, kMaxOffsets> offsets;
    int offset_count = 0;
    const std::byte* level = padded;
    const std::byte* first = nullptr;              // The first tap.
    int64_t cells = rows.count * rows.src / cell;  // How many of the level's cells are valid.
    int64_t gap = window_.dilation * channels_;
    int64_t covered = 0;
    const auto use_taps = [&](int64_t count) {
      for (int64_t i = 0; i < count; ++i, covered += gap) {
        if (offset_count == 0) first = level;
        offsets[offset_count++] = level - first + covered * cell;
      }
    };

    for (const auto& [loose, radix, sums] : levels_) {
      check_cancellation_within(cells);
      use_taps(loose);
      cells -= (radix - 1) * gap;
      std::array<int64_t, kMaxDirectTaps> taps;
      for (int64_t i = 0; i < radix; ++i) taps[i] = i * gap * cell;
      std::byte* const next = workspace.bytes(sums, (cells + top_gap_) * cell);
      slide_cells(
          *set_,
          {level, next, {1, 0, 0}, cells, taps.data(), static_cast<int>(radix), component_stride});
      if (scans()) fill_identity(*set_, next + cells * cell, top_gap_, component_stride);
      level = next;
      gap *= radix;
    }
    check_cancellation_within(cells);
    if (scans()) level = scan(level, cells, top_taps, call);
    check_cancellation_within(cells);
    use_taps(scans() ? 1 : top_taps_);

    if (window_.stride == 1) {
      slide_cells(*set_, {first, dst, rows, outputs * channels_, offsets.data(), offset_count,
                          component_stride, divisor_});
      return;
    }
    const int64_t results =
        ((rows.count - 1) * rows.src / position_bytes_ + (outputs - 1) * window_.stride + 1) *
        channels_;
    std::byte* const all = workspace.bytes(unstrided_, results * cell);
    slide_cells(
        *set_,
        {first, all, {1, 0, 0}, results, offsets.data(), offset_count, component_stride, divisor_});
    copy_strided(all, dst, rows, outputs, call);
  }

  /// Reads the run as rows of `top_gap_` cells, so that the remaining taps lie in a column.
  [[nodiscard]] const std::byte* scan(const std::byte* level, int64_t cells, int64_t top_taps,
                                      const Call& call) const {
    const int64_t windows = ceil_div(cells, top_gap_) - top_taps + 1;
    const int64_t pitch = top_gap_bytes();
    auto* const table = call.workspace.items<Taps>(scan_taps_, windows);
    for (int64_t i = 0; i < windows; ++i) table[i] = {i, top_taps};
    PoolArgs args{};
    args.src = level;
    args.dst = call.workspace.bytes(scanned_, windows * pitch);
    args.batch = {1, 0, 0};
    args.width = {windows, table, nullptr, pitch, pitch, pitch, 0, 1, 1, {0, 0, top_taps, 1}};
    args.cells = top_gap_;
    args.component_stride = call.component_stride;
    args.order = set_->order;
    scan_(args);
    return args.dst;
  }

  const Machine* machine_;
  const KernelSet* set_;
  PoolFn scan_;
  PoolFn long_fold_;
  Sliding window_;
  int64_t spacing_;
  int64_t channels_;
  int64_t position_bytes_;
  StridedCopy strided_copy_;
  float divisor_;
  int64_t group_bytes_;
  int64_t most_direct_taps_;
  std::vector<Level> levels_;
  int64_t top_taps_;
  int64_t top_gap_;  // In cells.
  Buffer padded_;
  Buffer scan_taps_;
  Buffer scanned_;
  Buffer unstrided_;
};

}  // namespace

PassPtr make_slide_pass(const PassContext& context, const AxisList& axes) {
  if (axes != AxisList{kAxis} || !context.has_few_channels()) return nullptr;
  if (context.set->kernels[0].algorithm == Algorithm::area_fold) return nullptr;  // It has no scan.
  const Windows& windows = context.axes.windows[kAxis];
  const std::optional<geometry::Upsampled> upsampled = windows.as_upsampled();
  if (!upsampled || (upsampled->spacing > 1 && !has_zero_identity(*context.set))) return nullptr;
  // The padded rows must stay in proportion to the output, however large the parameters are.
  constexpr int64_t kMaxStride = 64;
  const Sliding& rule = upsampled->rule;
  const bool is_modest = rule.stride * upsampled->spacing <= kMaxStride &&
                         rule.span() / 4 <= std::min(windows.outputs(), windows.inputs()) + 1024;
  return is_modest ? std::make_shared<SlidePass>(context, *upsampled) : nullptr;
}

}  // namespace ndpool::cpu
