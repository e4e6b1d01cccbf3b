// Tries each way to cut the pooled axes into passes, and keeps the cheapest.
#include "cpu/passes/pass.hpp"

namespace ndpool::cpu {
namespace {

class Cheapest {
 public:
  Cheapest(const Extents& src, const Extents& dst) : src_(src), dst_(dst) {}

  void offer(PassPtr pass) {
    if (!pass) return;
    const double cost = pass->cost(src_, dst_);
    if (best_ && cost >= cost_) return;
    best_ = std::move(pass);
    cost_ = cost;
  }

  [[nodiscard]] const PassPtr& get() const { return best_; }

 private:
  Extents src_;
  Extents dst_;
  PassPtr best_;
  double cost_ = 0;
};

Extents after_pooling(const PassContext& context, const AxisList& axes, Extents size) {
  for (const int axis : axes) size[axis] = context.axes.windows[axis].outputs();
  return size;
}

/// Whether pooling the outer axes first would make the data far larger than it is at either end.
bool swells_midway(const PassContext& context, const AxisList& axes, Extents size) {
  const int64_t ends = std::max(volume(size), volume(after_pooling(context, axes, size)));
  for (const int axis : axes) {
    size[axis] = context.axes.windows[axis].outputs();
    if (volume(size) / 4 > ends) return true;
  }
  return false;
}

Cheapest kernel_passes(const PassContext& context, const AxisList& axes, const Extents& src) {
  Cheapest cheapest(src, after_pooling(context, axes, src));
  for (PassPtr& pass : make_kernel_passes(context, axes)) cheapest.offer(std::move(pass));
  return cheapest;
}

PassPtr single_pass(const PassContext& context, const AxisList& axes, const Extents& src) {
  Cheapest cheapest = kernel_passes(context, axes, src);

  cheapest.offer(make_slide_pass(context, axes));
  cheapest.offer(make_transposed_pass(context, axes));
  return cheapest.get();
}

}  // namespace

PassPtr choose_passes(const PassContext& context, const AxisList& axes, const Extents& src) {
  const Extents dst = after_pooling(context, axes, src);
  // Inner axes cost the most, so they are pooled where the data is smallest.
  const bool inner_first = volume(dst) > volume(src) || swells_midway(context, axes, src);
  PassContext undivided = context;
  undivided.divisor_constant = 0;

  std::vector<PassPtr> best_for_prefix(axes.size() + 1);
  best_for_prefix[0] = axes.empty() ? single_pass(context, axes, src) : nullptr;
  for (auto end = axes.begin(); end != axes.end();) {
    const AxisList prefix(axes.begin(), ++end);
    const Extents from = inner_first ? after_pooling(context, {end, axes.end()}, src) : src;
    Cheapest cheapest(from, after_pooling(context, prefix, from));
    for (auto cut = axes.begin(); cut != end; ++cut) {
      const AxisList outer(axes.begin(), cut);
      const AxisList inner(cut, end);
      const PassPtr& outer_passes = best_for_prefix[outer.size()];
      const bool is_last = inner_first ? outer.empty() : end == axes.end();
      const PassPtr inner_pass =
          single_pass(is_last ? context : undivided, inner,
                      inner_first ? from : after_pooling(context, outer, from));
      if (!inner_pass || outer.empty()) {
        cheapest.offer(inner_pass);
      } else if (inner_first) {
        cheapest.offer(make_sequence(context, inner_pass, outer_passes, outer));
      } else {
        cheapest.offer(make_sequence(context, outer_passes, inner_pass, inner));
      }
    }
    best_for_prefix[prefix.size()] = cheapest.get();
  }
  return best_for_prefix.back();
}

PassPtr choose_fused_pass(const PassContext& context) {
  // A kernel that handles indices must know every axis of the plane, pooled or not.
  AxisList axes;
  for (int axis = 0; axis < kChannel; ++axis) {
    if (context.axes.is_pooled(axis) || context.axes.plane_depth[axis] != 0) axes.push_back(axis);
  }
  return kernel_passes(context, axes, context.axes.inputs()).get();
}

}  // namespace ndpool::cpu
