// Pools the contiguous axis of a few rows at a time. They are laid end to end with their padding
// and pooled as one flat stream at stride 1; a stride then keeps every s-th result. Transposed
// windows instead spread the cells s apart first.
//
// A long window is built up in levels. With 4 taps a level, a window of 22 is
//     22 = 2 cells + 1 sum of 4 cells + 1 sum of 4 such sums.
// Once a level's taps are a vector apart, a scan finishes the window at constant cost.
//
// When there are fewer outputs than taps, as in a stream's chunk, the middle of the row lies in
// every window. That core is folded down to a single top-level tap as the row is laid out.
#include "cpu/nest.hpp"
#include "cpu/passes/kernel_call.hpp"
#include "cpu/passes/respacer.hpp"

namespace ndpool::cpu {
namespace {

using geometry::Sliding;
using geometry::Windows;

constexpr int kAxis = kChannel - 1;
constexpr int kMaxDirectTaps = 8;
constexpr int kMaxOffsets = 32;
constexpr int64_t kGroupBytes = 6 << 10;

/// One level of a long window: `loose` taps are used as they are, and the rest in sums of `radix`.
struct Level {
  int64_t loose;
  int64_t radix;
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

/// Whether the zero bytes between spread cells leave a result as it is.
bool has_zero_identity(const FoldKernels& rule) {
  std::array<std::byte, 16> cell{};
  rule.fill_identity(cell.data(), 1);
  return cell == decltype(cell){};
}

/// The source positions from `start` on that fold into one top-level tap, in place of 1 +
/// `dropped_taps`.
struct Core {
  int64_t start = 0;
  int64_t dropped_taps = 0;
};

class SlidePass final : public Pass {
 public:
  SlidePass(const PassContext& context, const geometry::Spread& spread)
      : rule_(context.rule),
        window_(spread.rule),
        spacing_(spread.spacing),
        channels_(context.axes.windows[kChannel].inputs()),
        position_bytes_(channels_ * rule_->cell_bytes),
        respacer_(*context.kernels, position_bytes_, position_bytes_ * window_.stride,
                  position_bytes_ * spacing_),
        divisor_(context.divisor_constant),
        load_cycles_(context.unaligned_load_cycles()),
        top_taps_(window_.kernel) {
    int64_t gap = window_.dilation * channels_;
    while (top_taps_ > kMaxDirectTaps && gap < rule_->lanes) {
      const int64_t radix = best_radix(top_taps_);
      levels_.push_back({top_taps_ % radix, radix});
      top_taps_ /= radix;
      gap *= radix;
    }
    top_gap_ = gap;
  }

  void run(const Block& src, const Block& dst, Scratch scratch) const override {
    const int64_t outputs = dst.box.size[kAxis];
    const int64_t lead =
        src.box.begin[kAxis] * spacing_ - (dst.box.begin[kAxis] * window_.stride - window_.before);
    const int64_t inputs = src.box.size[kAxis];
    const Core core = find_core(outputs, lead, inputs);
    const int64_t pitch =
        padded_length(outputs) * position_bytes_ - core.dropped_taps * top_gap_bytes();
    Nest<2> nest = nest_of(src, dst, 0, kAxis);
    const Nest<2>::Level rows = nest.pop();
    const int64_t group_rows =
        std::clamp<int64_t>(rows.count, 1, std::max<int64_t>(kGroupBytes / pitch, 1));

    // Every group leaves the same cells untouched, so the padding is written once.
    const int64_t cells = group_rows * pitch / rule_->cell_bytes;
    std::byte* const padded = scratch.take(cells + top_gap_, rule_->cell_bytes);
    rule_->fill_identity(padded, cells + top_gap_);
    std::byte* const first = padded + lead * position_bytes_;

    nest.each([&](const Nest<2>::Offsets& at) {
      for (int64_t row = 0; row < rows.count; row += group_rows) {
        check_cancellation_within(std::max(cells, rows.count * inputs));
        const int64_t count = std::min(group_rows, rows.count - row);
        lay_out(src.data + at[0] + row * rows.stride[0], first, {count, rows.stride[0], pitch},
                inputs, core);
        pool(padded, dst.data + at[1] + row * rows.stride[1], {count, pitch, rows.stride[1]},
             outputs, top_taps_ - core.dropped_taps, scratch);
      }
    });
  }

  [[nodiscard]] int64_t scratch_bytes(const Extents& src, const Extents& dst) const override {
    const int64_t cells = buffered_cells(src, dst);
    const auto buffers = static_cast<int64_t>(levels_.size()) + 3;
    return buffers * Scratch::cost(cells, rule_->cell_bytes) +
           (scans() ? Scratch::cost(cells / top_gap_ + 1, sizeof(Taps)) : 0);
  }

  [[nodiscard]] int64_t buffered_cells(const Extents& /*src*/, const Extents& dst) const override {
    return std::max(padded_length(dst[kAxis]) * channels_, kGroupBytes / rule_->cell_bytes) +
           top_gap_;
  }

  [[nodiscard]] double cost(const Extents& src, const Extents& dst) const override {
    const int64_t length = padded_length(dst[kAxis]);
    const double flat = static_cast<double>(length * channels_) / rule_->lanes;
    const double last =
        window_.stride == 1 ? vectors_in(dst[kAxis] * channels_, rule_->lanes) : flat;
    double cycles = 12 + 2 * vectors_in(src[kAxis] * channels_, rule_->lanes);
    int64_t last_taps = scans() ? 1 : top_taps_;
    for (const Level& level : levels_) {
      cycles += flat * load_cycles_ * static_cast<double>(level.radix + 1);
      last_taps += level.loose;
    }
    if (scans()) cycles += flat * 12;
    if (window_.stride * spacing_ > 1) {
      cycles +=
          3 * static_cast<double>(respacer_.steps(spacing_ > 1 ? src[kAxis] : dst[kAxis])) + 10;
    }
    return static_cast<double>(volume(dst, 0, kAxis)) *
           (cycles + last * load_cycles_ * static_cast<double>(last_taps + 2));
  }

  void add_needs(const Extents& /*outputs*/, TileNeeds& needs) const override {
    needs.least[kAxis] = std::max(needs.least[kAxis], 2 * ceil_div(window_.span(), window_.stride));
    needs.whole_windows[kAxis] = true;
  }

  [[nodiscard]] std::string describe() const override { return concat("slide ", window_.kernel); }

 private:
  [[nodiscard]] bool scans() const { return top_taps_ > kMaxDirectTaps; }
  [[nodiscard]] int64_t padded_length(int64_t outputs) const {
    return (outputs - 1) * window_.stride + window_.span();
  }

  [[nodiscard]] int64_t top_gap_bytes() const { return top_gap_ * rule_->cell_bytes; }

  /// `lead` positions of padding come before the `inputs` source positions.
  [[nodiscard]] Core find_core(int64_t outputs, int64_t lead, int64_t inputs) const {
    if (!scans() || window_.dilation > 1 || spacing_ > 1) return {};
    const int64_t start = std::max<int64_t>((outputs - 1) * window_.stride - lead, 0);
    const int64_t taps = (std::min(window_.kernel - lead, inputs) - start) * channels_ / top_gap_;
    return taps > 1 ? Core{start, taps - 1} : Core{};
  }

  void lay_out(const std::byte* src, std::byte* dst, const Loop& rows, int64_t positions,
               const Core& core) const {
    if (core.dropped_taps == 0) return copy(src, dst, rows, positions);
    copy(src, dst, rows, core.start);
    const int64_t gap = top_gap_bytes();
    const Taps taps{0, core.dropped_taps + 1};
    FoldArgs args{};
    args.src = src + core.start * position_bytes_;
    args.dst = dst + core.start * position_bytes_;
    args.batch = rows;
    args.depth = args.height = kUnusedAxis;
    args.width = {1, &taps, nullptr, gap, gap, gap, 0, 1, 1, {}};
    args.cells = top_gap_;
    rule_->long_fold(args);
    copy(args.src + taps.count * gap, args.dst + gap, rows,
         positions - core.start - taps.count * top_gap_ / channels_);
  }

  void copy(const std::byte* src, std::byte* dst, const Loop& rows, int64_t positions) const {
    constexpr int64_t kInPlace = 0;
    if (positions == 0) return;
    if (spacing_ > 1) return respacer_.run(src, dst, rows, positions);
    rule_->slide({src, dst, rows, positions * channels_, &kInPlace, 1});
  }

  void pool(const std::byte* padded, std::byte* dst, const Loop& rows, int64_t outputs,
            int64_t top_taps, Scratch scratch) const {
    const int64_t cell = rule_->cell_bytes;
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

    for (const auto [loose, radix] : levels_) {
      check_cancellation_within(cells);
      use_taps(loose);
      cells -= (radix - 1) * gap;
      std::array<int64_t, kMaxDirectTaps> taps;
      for (int64_t i = 0; i < radix; ++i) taps[i] = i * gap * cell;
      std::byte* const next = scratch.take(cells + top_gap_, cell);
      rule_->slide({level, next, {1, 0, 0}, cells, taps.data(), static_cast<int>(radix)});
      if (scans()) rule_->fill_identity(next + cells * cell, top_gap_);
      level = next;
      gap *= radix;
    }
    check_cancellation_within(cells);
    if (scans()) level = scan(level, cells, top_taps, scratch);
    check_cancellation_within(cells);
    use_taps(scans() ? 1 : top_taps_);

    if (window_.stride == 1) {
      rule_->slide({first, dst, rows, outputs * channels_, offsets.data(), offset_count, divisor_});
      return;
    }
    const int64_t results =
        ((rows.count - 1) * rows.src / position_bytes_ + (outputs - 1) * window_.stride + 1) *
        channels_;
    std::byte* const all = scratch.take(results, cell);
    rule_->slide({first, all, {1, 0, 0}, results, offsets.data(), offset_count, divisor_});
    respacer_.run(all, dst, rows, outputs);
  }

  /// Reads the stream as rows of `top_gap_` cells, so that the remaining taps lie in a column.
  const std::byte* scan(const std::byte* level, int64_t cells, int64_t top_taps,
                        Scratch& scratch) const {
    const int64_t windows = ceil_div(cells, top_gap_) - top_taps + 1;
    const int64_t pitch = top_gap_bytes();
    auto* const table = scratch.take<Taps>(windows);
    for (int64_t i = 0; i < windows; ++i) table[i] = {i, top_taps};
    FoldArgs args{};
    args.src = level;
    args.dst = scratch.take(windows, pitch);
    args.batch = {1, 0, 0};
    args.width = {windows, table, nullptr, pitch, pitch, pitch, 0, 1, 1, {0, 0, top_taps, 1}};
    args.cells = top_gap_;

    rule_->scan(args);
    return args.dst;
  }

  const FoldKernels* rule_;
  Sliding window_;
  int64_t spacing_;
  int64_t channels_;
  int64_t position_bytes_;
  Respacer respacer_;
  float divisor_;
  double load_cycles_;
  std::vector<Level> levels_;
  int64_t top_taps_;
  int64_t top_gap_;  // In cells.
};

}  // namespace

PassPtr make_slide_pass(const PassContext& context, const AxisList& axes) {
  if (axes != AxisList{kAxis} || !context.has_few_channels()) return nullptr;
  const Windows& windows = context.axes.windows[kAxis];
  const std::optional<geometry::Spread> spread = windows.as_spread();
  if (!spread || (spread->spacing > 1 && !has_zero_identity(*context.rule))) return nullptr;
  // The padded rows must stay in proportion to the output, however large the parameters are.
  constexpr int64_t kMaxStride = 64;
  const Sliding& rule = spread->rule;
  const bool is_modest = rule.stride * spread->spacing <= kMaxStride &&
                         rule.span() / 4 <= std::min(windows.outputs(), windows.inputs()) + 1024;
  return is_modest ? std::make_shared<SlidePass>(context, *spread) : nullptr;
}

}  // namespace ndpool::cpu
