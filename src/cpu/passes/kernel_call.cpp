#include "cpu/passes/kernel_call.hpp"

#include "cpu/nest.hpp"

namespace ndpool::cpu {
namespace {

using geometry::Range;
using geometry::Windows;

/// Far enough to cover the latency of memory. Where planes or rows are short, it is a whole number
/// of the steps between windows, so that each tap fetches what that tap will read later.
int64_t prefetch_distance(const FoldArgs& args) {
  constexpr int64_t kDistance = 16 << 10;
  for (const WindowLoop* loop : {&args.depth, &args.height}) {
    const int64_t step = loop->src * loop->rule.stride;
    if (step > 0 && step <= 8 * kDistance) return round_up(kDistance, step);
  }
  return kDistance;
}

}  // namespace

KernelCall::KernelCall(const PassContext& context, const AxisList& axes, FoldFn kernel, Width width)
    : kernel_(kernel),
      width_(width),
      rule_(context.rule),
      has_cells_(axes.empty() || volume(context.axes.inputs(), axes.back() + 1) != 1 ||
                 volume(context.axes.outputs(), axes.back() + 1) != 1),
      divisor_constant_(context.divisor_constant),
      divisor_(context.divisor) {
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const Windows& windows = context.axes.windows[*axis];
    axes_.push_back({*axis, windows, windows.max_taps(), context.axes.index_pitch[*axis]});
  }
  for (int axis = 0; axis < kAxes; ++axis) {
    const Windows& windows = context.axes.windows[axis];
    const bool is_spare = windows.is_identity() && windows.inputs() == 1;
    if (!is_spare && std::find(axes.begin(), axes.end(), axis) == axes.end())
      other_axes_.push_back(axis);
  }
}

void KernelCall::operator()(const Block& src, const Block& dst, Scratch scratch) const {
  FoldArgs args;
  args.indices = src.indices != nullptr ? src.indices : dst.indices;
  args.first_index = 0;
  const Box& plane = src.indices != nullptr ? dst.box : src.box;
  const std::array loops{&args.width, &args.height, &args.depth};
  for (std::size_t i = 0; i < loops.size(); ++i) {
    if (i >= axes_.size()) {
      *loops[i] = kUnusedAxis;
      continue;
    }
    describe_axis(axes_[i], form_of(i), src, dst, scratch, *loops[i]);
    args.first_index += plane.begin[axes_[i].number] * axes_[i].index_pitch;
  }
  args.divisor = divisor_constant_;
  args.prefetch = src.is_cold || dst.is_cold ? prefetch_distance(args) : 0;

  Nest<2> nest;
  for (const int axis : other_axes_)
    nest.push(dst.box.size[axis], {src.stride[axis], dst.stride[axis]});
  args.cells = has_cells_ ? nest.pop_run({rule_->cell_bytes, rule_->cell_bytes}) : 1;
  const auto [count, stride] = nest.pop();
  args.batch = {count, stride[0], stride[1]};
  nest.each([&](const Nest<2>::Offsets& at) {
    args.src = src.data + at[0];
    args.dst = dst.data + at[1];
    kernel_(args);
  });
}

void KernelCall::describe_axis(const Axis& axis, Width width, const Block& src, const Block& dst,
                               Scratch& scratch, WindowLoop& loop) const {
  const Windows& windows = axis.windows;
  const Range inputs = src.box.range(axis.number);
  const Range outputs = dst.box.range(axis.number);
  loop.count = outputs.size();
  loop.src = src.stride[axis.number];
  // A step longer than the block is never taken, and could overflow.
  loop.step = std::clamp<int64_t>(inputs.size(), 1, windows.step());
  loop.tap = loop.src * loop.step;
  loop.dst = dst.stride[axis.number];
  loop.index = axis.index_pitch;
  loop.period = windows.period();

  const bool is_forward = width == Width::forward_rule || width == Width::forward_square_rule;
  const geometry::Sliding rule = is_forward ? windows.transposed().rule() : windows.rule();
  loop.rule = {0, inputs.size(), axis.max_taps, 1};
  if (is_forward || windows.is_sliding()) {
    loop.rule.stride = rule.stride;
    loop.rule.start = (is_forward ? inputs : outputs).begin * rule.stride - rule.before -
                      (is_forward ? outputs : inputs).begin;
  }

  loop.is_regular = windows.is_sliding() && rule.kernel == axis.max_taps;

  Taps* table = nullptr;
  if (width == Width::table) {
    table = scratch.take<Taps>(outputs.size());
    windows.tabulate(outputs, inputs, table);
  }
  loop.taps = table;
  loop.divisors =
      divisor_constant_ != 0 ? tabulate_divisors(windows, width, outputs, scratch) : nullptr;
}

int64_t KernelCall::divisor_count(Width width, int64_t outputs) const {
  if (width == Width::row_rule) return kRowDivisorVectors * rule_->lanes;
  return width == Width::interior_rule ? 1 : outputs;
}

const float* KernelCall::tabulate_divisors(const Windows& windows, Width width, Range outputs,
                                           Scratch& scratch) const {
  const int64_t count = divisor_count(width, outputs.size());
  auto* const table = scratch.take<float>(count);
  float* next = table;
  if (width == Width::row_rule) {
    std::fill_n(table, count, 1.0F);
    if (const int64_t lanes = rule_->lanes; outputs.size() > count) {
      windows.tabulate_divisors({outputs.begin, outputs.begin + lanes}, divisor_, table);
      outputs.begin += round_up(outputs.size(), lanes) - count + lanes;
      next += lanes;
    }
  } else {
    outputs.end = outputs.begin + count;
  }
  windows.tabulate_divisors(outputs, divisor_, next);
  return table;
}

int64_t KernelCall::scratch_bytes(const Extents& dst) const {
  int64_t bytes = 0;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const Axis& axis = axes_[i];
    const Width width = form_of(i);
    if (width == Width::table) bytes += Scratch::cost(dst[axis.number], sizeof(Taps));
    if (divisor_constant_ != 0)
      bytes += Scratch::cost(divisor_count(width, dst[axis.number]), sizeof(float));
  }
  return bytes;
}

}  // namespace ndpool::cpu
