#include "cpu/passes/kernel_call.hpp"

#include "cpu/nest.hpp"

namespace ndpool::cpu {
namespace {

using geometry::Range;
using geometry::Windows;

/// Where planes or rows are short, the distance is a whole number of the steps between windows, so
/// that each tap fetches what that tap will read later.
int64_t prefetch_distance(const PoolArgs& args) {
  for (const WindowLoop* loop : {&args.depth, &args.height}) {
    const int64_t step = loop->src * loop->rule.stride;
    if (step > 0 && step <= 8 * kPrefetchDistance) return round_up(kPrefetchDistance, step);
  }
  return kPrefetchDistance;
}

}  // namespace

KernelCall::KernelCall(const PassContext& context, const AxisList& axes, const Kernel& kernel)
    : function_(kernel.function),
      set_(context.set),
      has_cells_(axes.empty() || volume(context.axes.inputs(), axes.back() + 1) != 1 ||
                 volume(context.axes.outputs(), axes.back() + 1) != 1),
      has_few_channels_(!axes.empty() && axes.back() == kChannel - 1 && context.has_few_channels()),
      divisor_constant_(context.divisor_constant),
      divisor_(context.divisor),
      requantization_(context.requantization) {
  const WindowForm form = info_of(kernel.algorithm).form;
  const bool is_square = form == WindowForm::square_rule || form == WindowForm::forward_square_rule;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const Windows& windows = context.axes.windows[*axis];
    const bool has_form = axes_.size() < (is_square ? 2U : 1U);
    axes_.push_back({*axis, windows, windows.max_taps(), context.axes.index_pitch[*axis],
                     has_form ? form : WindowForm::table});
  }
  if (kernel.algorithm == Algorithm::area_fold && axes_.front().windows.is_adaptive())
    units_ = axes_.front().windows.area_units();
  for (int axis = 0; axis < kAxes; ++axis) {
    const Windows& windows = context.axes.windows[axis];
    const bool is_spare = windows.is_identity() && windows.inputs() == 1;
    if (!is_spare && std::find(axes.begin(), axes.end(), axis) == axes.end())
      other_axes_.push_back(axis);
  }
}

void KernelCall::operator()(const Block& src, const Block& dst, Workspace workspace) const {
  PoolArgs args;
  args.indices = src.indices != nullptr ? src.indices : dst.indices;
  args.first_index = 0;
  const Box& plane = src.indices != nullptr ? dst.box : src.box;
  const std::array loops{&args.width, &args.height, &args.depth};
  for (std::size_t i = 0; i < loops.size(); ++i) {
    if (i >= axes_.size()) {
      *loops[i] = kUnusedAxis;
      continue;
    }
    describe_axis(axes_[i], src, dst, workspace, *loops[i]);
    args.first_index += plane.begin[axes_[i].number] * axes_[i].index_pitch;
  }
  args.area = {};
  if (units_) {
    const int axis = axes_.front().number;
    args.area = {units_->cell, units_->window,
                 dst.box.begin[axis] * units_->window - src.box.begin[axis] * units_->cell};
  }
  args.divisor = divisor_constant_;
  args.component_stride = src.component_stride;
  args.order = set_->order;
  args.requantization = requantization_;
  args.prefetch = src.is_cold || dst.is_cold ? prefetch_distance(args) : 0;

  Nest<2> nest;
  for (const int axis : other_axes_)
    nest.push(dst.box.size[axis], {src.stride[axis], dst.stride[axis]});
  args.cells = has_cells_ ? nest.pop_run({set_->cell_bytes, set_->cell_bytes}) : 1;
  // In blocks that are one position wide, the rows continue the channels in memory. A kernel whose
  // lanes run along the width must still get them as rows.
  if (const int64_t channels = dst.box.size[kChannel];
      has_few_channels_ && args.cells > channels && channels > 0) {
    const int64_t pitch = channels * set_->cell_bytes;
    nest.push(args.cells / channels, {pitch, pitch});
    args.cells = channels;
  }
  const auto [count, stride] = nest.pop();
  args.batch = {count, stride[0], stride[1]};
  nest.each([&](const Nest<2>::Offsets& at) {
    args.src = src.data + at[0];
    args.dst = dst.data + at[1];
    function_(args);
  });
}

void KernelCall::describe_axis(const Axis& axis, const Block& src, const Block& dst,
                               Workspace workspace, WindowLoop& loop) const {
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

  const bool is_forward =
      axis.form == WindowForm::forward_rule || axis.form == WindowForm::forward_square_rule;
  const geometry::Sliding rule = is_forward ? windows.transposed().rule() : windows.rule();
  loop.rule = {0, inputs.size(), axis.max_taps, 1};
  if (is_forward || windows.is_sliding()) {
    loop.rule.stride = rule.stride;
    loop.rule.start = (is_forward ? inputs : outputs).begin * rule.stride - rule.before -
                      (is_forward ? outputs : inputs).begin;
  }

  loop.is_regular = windows.is_sliding() && rule.kernel == axis.max_taps;

  Taps* table = nullptr;
  if (axis.form == WindowForm::table) {
    table = workspace.items<Taps>(axis.taps, outputs.size());
    windows.tabulate(outputs, inputs, table);
  }
  loop.taps = table;
  loop.divisors = divisor_constant_ != 0 ? tabulate_divisors(axis, outputs, workspace) : nullptr;
}

int64_t KernelCall::divisor_count(WindowForm form, int64_t outputs) const {
  if (form == WindowForm::row_rule) return kRowDivisorVectors * set_->lanes;
  return form == WindowForm::interior_rule ? 1 : outputs;
}

const float* KernelCall::tabulate_divisors(const Axis& axis, Range outputs,
                                           Workspace workspace) const {
  const Windows& windows = axis.windows;
  const int64_t count = divisor_count(axis.form, outputs.size());
  auto* const table = workspace.items<float>(axis.divisors, count);
  float* next = table;
  if (axis.form == WindowForm::row_rule) {
    std::fill_n(table, count, 1.0F);
    if (const int64_t lanes = set_->lanes; outputs.size() > count) {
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

int64_t KernelCall::lay_out(const Extents& dst) {
  WorkspaceLayout layout;
  for (Axis& axis : axes_) {
    if (axis.form == WindowForm::table) axis.taps = layout.reserve(dst[axis.number], sizeof(Taps));
    if (divisor_constant_ != 0)
      axis.divisors = layout.reserve(divisor_count(axis.form, dst[axis.number]), sizeof(float));
  }
  return layout.bytes();
}

}  // namespace ndpool::cpu
