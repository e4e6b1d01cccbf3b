// Turns blocks into the arguments of a pooling kernel.
#include "cpu/nest.hpp"
#include "cpu/passes/pass.hpp"

namespace ndpool::cpu {
namespace {

using geometry::Range;
using geometry::Windows;

constexpr Taps kOneTap{0, 1};
constexpr float kOne = 1;
constexpr WindowLoop kUnusedAxis{1, &kOneTap, &kOne, 0, 0, 0};

int64_t taps_in(const PassContext& context, const AxisList& axes) {
  int64_t taps = 1;
  for (const int axis : axes) {
    taps = saturating_product(taps, std::max<int64_t>(context.axes.windows[axis].max_taps(), 1));
  }
  return taps;
}

class FoldPass final : public Pass {
 public:
  FoldPass(const PassContext& context, const AxisList& axes, FoldKind kind, FoldFn kernel)
      : context_(context),
        axes_(axes),
        kind_(kind),
        kernel_(kernel),
        taps_(taps_in(context, axes)) {
    for (const int axis : axes) is_mine_[axis] = true;
    width_axis_ = axes.empty() ? 0 : axes.back();
  }

  void run(const Block& src, const Block& dst, Scratch scratch) const override {
    FoldArgs args;
    args.depth = args.height = args.width = kUnusedAxis;
    const std::array loops{&args.width, &args.height, &args.depth};
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      *loops[i] = window_loop(axes_[axes_.size() - 1 - i], src, dst, scratch);
    }
    args.divisor = context_.divisor_constant;
    args.step = width().step();
    args.period = width().period();
    args.start = dst.box.begin[width_axis_] * width().rule().stride - width().rule().before -
                 src.box.begin[width_axis_];
    args.length = src.box.size[width_axis_];

    Nest<2> nest;
    for (int axis = 0; axis < kAxes; ++axis) {
      if (!is_mine_[axis]) nest.push(dst.box.size[axis], {src.stride[axis], dst.stride[axis]});
    }
    const int64_t cell = context_.rule->cell_bytes;
    args.cells = runs_along_width() ? 1 : nest.pop_run({cell, cell});
    const auto [count, stride] = nest.pop();
    args.batch = {count, stride[0], stride[1]};
    nest.each([&](const Nest<2>::Offsets& at) {
      args.src = src.data + at[0];
      args.dst = dst.data + at[1];
      kernel_(args);
    });
  }

  [[nodiscard]] int64_t scratch_bytes(const Extents& /*src*/, const Extents& dst) const override {
    int64_t bytes = 0;
    for (const int axis : axes_) {
      if (has_table(axis)) bytes += Scratch::cost(dst[axis], sizeof(Taps));
      if (divides()) bytes += Scratch::cost(divisor_count(axis, dst[axis]), sizeof(float));
    }
    return bytes;
  }

  [[nodiscard]] double cost(const Extents& src, const Extents& dst) const override {
    const int lanes = context_.rule->lanes;
    const auto lines = static_cast<double>(volume(dst, 0, width_axis_));
    const auto outputs = static_cast<double>(dst[width_axis_]);
    const double vectors = vectors_in(volume(dst, width_axis_ + 1), lanes);
    const auto taps = static_cast<double>(taps_);
    const auto kernel = static_cast<double>(std::max<int64_t>(width().max_taps(), 1));
    const double input_rows = taps / kernel;
    switch (kind_) {
      case FoldKind::fold:
        return lines * outputs *
               (taps_ > kMaxChain ? vectors * (taps + 4) + taps + 30
                                  : vectors * (taps + 1.5) + taps + 4);
      case FoldKind::carry:
        return lines * (outputs + kernel) * (vectors * (input_rows + kernel / 3 + 1) + 2);
      case FoldKind::scan:
        return std::max(lines * vectors, 3.0) * (volume(dst, width_axis_ + 1) < lanes ? 3 : 1) *
               (2.5 * static_cast<double>(src[width_axis_]) + 3.5 * outputs);
      case FoldKind::rows:
        return lines * (4 + vectors_in(dst[width_axis_], lanes) *
                                (static_cast<double>(width().rule().stride) * input_rows +
                                 kernel / 2 + 1.5));
      case FoldKind::runs: return lines * outputs * (taps / lanes + 8);
    }
    return 0;
  }

  void add_needs(const Extents& /*outputs*/, TileNeeds& needs) const override {
    if (axes_.empty()) return;
    int64_t& least = needs.least[width_axis_];
    // A scan costs the same for one window as for all those that overlap it.
    if (kind_ == FoldKind::scan) least = std::max(least, width().max_overlapping());
    if (kind_ == FoldKind::carry) least = std::max(least, 8 * width().rule().kernel);
    if (!has_table(width_axis_)) needs.whole_windows[width_axis_] = true;
  }

  [[nodiscard]] std::string describe() const override {
    constexpr std::array kNames{"fold", "carry", "scan", "rows", "runs"};
    std::string text = kNames[static_cast<int>(kind_)];
    for (const int axis : axes_) {
      text += concat(axis == axes_.front() ? ' ' : 'x', context_.axes.windows[axis].max_taps());
    }
    return text;
  }

 private:
  [[nodiscard]] const Windows& width() const { return context_.axes.windows[width_axis_]; }
  [[nodiscard]] bool divides() const { return context_.divisor_constant != 0; }
  [[nodiscard]] bool runs_along_width() const {
    return kind_ == FoldKind::rows || kind_ == FoldKind::runs;
  }
  [[nodiscard]] bool has_table(int axis) const {
    return axis != width_axis_ || (kind_ != FoldKind::rows && kind_ != FoldKind::carry);
  }
  [[nodiscard]] bool skips_interior_divisors(int axis) const {
    return axis == width_axis_ && kind_ == FoldKind::rows;
  }
  [[nodiscard]] int64_t divisor_count(int axis, int64_t outputs) const {
    return skips_interior_divisors(axis) ? kRowDivisorVectors * context_.rule->lanes : outputs;
  }

  WindowLoop window_loop(int axis, const Block& src, const Block& dst, Scratch& scratch) const {
    const Windows& windows = context_.axes.windows[axis];
    const Range outputs = dst.box.range(axis);
    // A step longer than the block is never taken, and could overflow.
    const int64_t step = std::min(windows.step(), src.box.size[axis]);
    WindowLoop loop{outputs.size(),          nullptr,         nullptr, src.stride[axis],
                    src.stride[axis] * step, dst.stride[axis]};
    if (has_table(axis)) {
      auto* table = scratch.take<Taps>(outputs.size());
      windows.tabulate(outputs, src.box.range(axis), table);
      loop.taps = table;
    }
    if (divides()) loop.divisors = divisors(axis, outputs, scratch);
    return loop;
  }

  const float* divisors(int axis, Range outputs, Scratch& scratch) const {
    const Windows& windows = context_.axes.windows[axis];
    const int64_t count = divisor_count(axis, outputs.size());
    auto* const table = scratch.take<float>(count);
    float* next = table;
    if (skips_interior_divisors(axis)) {
      std::fill_n(table, count, 1.0F);
      if (const int64_t lanes = context_.rule->lanes; outputs.size() > count) {
        windows.tabulate_divisors({outputs.begin, outputs.begin + lanes}, context_.divisor, table);
        outputs.begin += round_up(outputs.size(), lanes) - count + lanes;
        next += lanes;
      }
    }
    windows.tabulate_divisors(outputs, context_.divisor, next);
    return table;
  }

  PassContext context_;
  AxisList axes_;
  FoldKind kind_;
  FoldFn kernel_;
  int64_t taps_;
  std::array<bool, kAxes> is_mine_{};
  int width_axis_;
};

/// The rule of `windows` if they are undilated, slide, and each hold an input cell.
const geometry::Sliding* plain_rule(const Windows& windows) {
  const bool is_plain = windows.is_sliding() && windows.step() == 1 && windows.first_empty() < 0;
  return is_plain ? &windows.rule() : nullptr;
}

FoldFn find_kernel(const PassContext& context, const AxisList& axes, FoldKind kind) {
  const FoldKernels& rule = *context.rule;
  const bool is_short = taps_in(context, axes) <= kMaxChain;
  if (kind == FoldKind::fold) return is_short ? rule.fold : rule.long_fold;
  if (axes.empty()) return nullptr;

  const Windows& width = context.axes.windows[axes.back()];
  const bool is_contiguous =
      axes.back() == kChannel - 1 && context.axes.windows[kChannel].inputs() == 1;
  if (kind == FoldKind::scan) return axes.size() == 1 ? rule.scan : nullptr;
  if (kind == FoldKind::runs)
    return axes.size() == 1 && is_contiguous && width.step() == 1 ? rule.runs : nullptr;

  const geometry::Sliding* sliding = plain_rule(width);
  if (sliding == nullptr || !is_short) return nullptr;
  if (kind == FoldKind::carry) {
    if (sliding->stride != 1) return nullptr;
    if (sliding->kernel == 3) return rule.carry3;
    return sliding->kernel == 5 ? rule.carry5 : nullptr;
  }
  for (int i = 0; i < kRowPatternCount && is_contiguous; ++i) {
    const auto [kernel, stride, before] = kRowPatterns[i];
    if (sliding->kernel == kernel && sliding->stride == stride && sliding->before == before)
      return rule.rows[i];
  }
  return nullptr;
}

}  // namespace

PassPtr make_fold_pass(const PassContext& context, const AxisList& axes, FoldKind kind) {
  const FoldFn kernel = axes.size() <= 3 ? find_kernel(context, axes, kind) : nullptr;
  return kernel == nullptr ? nullptr : std::make_shared<FoldPass>(context, axes, kind, kernel);
}

}  // namespace ndpool::cpu
