// Passes that are one call of a pooling kernel. catalogue.cpp says which kernels apply.
#pragma once

#include <cmath>

#include "cpu/passes/kernel_call.hpp"

namespace ndpool::cpu {

/// A block as a kernel sees it.
struct Work {
  double lines;    ///< Rows of outputs along the width.
  double height;   ///< How many of those make a plane.
  double inputs;   ///< Along the width.
  double outputs;  ///< Along the width.
  double cells;    ///< Inside the width.
  double lanes;
  double taps;    ///< In a window.
  double kernel;  ///< Taps along the width.
  double stride;
  double partial_load;  ///< The extra cycles to load part of a vector.
  double partial_store;
  double unaligned_load;

  [[nodiscard]] double rows() const { return taps / kernel; }
  [[nodiscard]] double vectors() const { return std::ceil(cells / lanes); }
  /// How many strips that many outputs make.
  [[nodiscard]] double strips(double count) const {
    return std::ceil(count / std::max(lanes - std::floor((kernel - 1) / stride), 1.0));
  }
};

struct Candidate {
  const char* name;
  FoldFn kernel;
  KernelCall::Width width;
  double (*cost)(const Work&);
  /// It is inefficient on fewer outputs along the width.
  int64_t least_outputs = 1;
  /// It pools that many at a time, each group at the same cost wherever the tile ends.
  bool works_in_groups = false;
};

class KernelPass : public Pass {
 public:
  KernelPass(const PassContext& context, const AxisList& axes, const Candidate& candidate,
             const Work& window)
      : call_(context, axes, candidate.kernel, candidate.width),
        candidate_(candidate),
        axes_(axes),
        max_taps_(context.axes.max_taps()),
        width_axis_(axes.empty() ? 0 : axes.back()),
        window_(window) {
    // A line shares input rows with the next, which should find them in the first-level cache.
    constexpr double kCacheBytes = 32 << 10;
    if (axes.size() > 1 && context.axes.windows[axes[axes.size() - 2]].halo() > 0) {
      const int64_t position_bytes =
          volume(context.axes.inputs(), width_axis_ + 1) * context.rule->cell_bytes;
      const double fitting =
          kCacheBytes / (window.rows() * window.stride * static_cast<double>(position_bytes + 1));
      if (fitting >= std::max(3 * window.kernel / window.stride, 1.0))
        most_outputs_ = static_cast<int64_t>(fitting);
    }
  }

  void run(const Block& src, const Block& dst, Scratch scratch) const override {
    call_(src, dst, scratch);
  }

  [[nodiscard]] int64_t scratch_bytes(const Extents& /*src*/, const Extents& dst) const override {
    return call_.scratch_bytes(dst);
  }

  [[nodiscard]] double cost(const Extents& src, const Extents& dst) const override {
    Work work = window_;
    work.lines = static_cast<double>(volume(dst, 0, width_axis_));
    work.height = axes_.size() > 1 ? static_cast<double>(dst[axes_[axes_.size() - 2]]) : 1;
    work.inputs = static_cast<double>(src[width_axis_]);
    work.outputs = static_cast<double>(dst[width_axis_]);
    work.cells = static_cast<double>(volume(dst, width_axis_ + 1));
    constexpr double kCyclesPerCall = 150;
    return kCyclesPerCall + candidate_.cost(work);
  }

  void add_needs(const Extents& outputs, TileNeeds& needs) const override {
    needs.least[width_axis_] = std::max(needs.least[width_axis_], candidate_.least_outputs);
    if (candidate_.works_in_groups) needs.has_free_halo[width_axis_] = true;
    if (most_outputs_ < outputs[width_axis_] && outputs[kChannel] > 1) {
      constexpr int64_t kLinesPerTile = 16;
      // Two threads should still get lines of their own: side by side, each would prefetch what the
      // other writes.
      const int height = axes_[axes_.size() - 2];
      needs.least[height] =
          std::max(needs.least[height], std::min(kLinesPerTile, ceil_div(outputs[height], 2)));
      needs.most[width_axis_] = most_outputs_;
    }
    if (!call_.uses_table()) {
      for (const int axis : axes_) needs.whole_windows[axis] = true;
    }
  }

  [[nodiscard]] std::string describe() const override {
    std::string text = candidate_.name;
    for (const int axis : axes_) text += concat(axis == axes_.front() ? ' ' : 'x', max_taps_[axis]);
    return text;
  }

 private:
  KernelCall call_;
  Candidate candidate_;
  AxisList axes_;
  Extents max_taps_;
  int width_axis_;
  Work window_;
  int64_t most_outputs_ = kMaxExtent;
};

/// `sweep` takes the windows that are whole along the width, and `fold` those at the two ends.
class SweepPass final : public KernelPass {
 public:
  SweepPass(const PassContext& context, const AxisList& axes, const Candidate& candidate,
            const Work& window)
      : KernelPass(context, axes, candidate, window),
        ends_(context, axes, context.rule->fold[0], KernelCall::Width::table),
        interior_(context.axes.windows[kAxis].interior()),
        end_outputs_(context.axes.windows[kAxis].outputs() - interior_.size()),
        cycles_per_end_(window.taps * 1.5 + 20) {}

  void run(const Block& src, const Block& dst, Scratch scratch) const override {
    const auto [begin, end] = dst.box.range(kAxis);
    const std::array cuts{begin, std::clamp(interior_.begin, begin, end),
                          std::clamp(interior_.end, begin, end), end};
    for (const int piece : {1, 0, 2}) {
      Box box = dst.box;
      box.set(kAxis, {cuts[piece], cuts[piece + 1]});
      if (box.size[kAxis] == 0) continue;
      if (piece == 1) {
        KernelPass::run(src, dst.part(box), scratch);
      } else {
        ends_(src, dst.part(box), scratch);
      }
    }
  }

  [[nodiscard]] int64_t scratch_bytes(const Extents& src, const Extents& dst) const override {
    Extents ends = dst;
    ends[kAxis] = std::min(dst[kAxis], end_outputs_);
    return std::max(KernelPass::scratch_bytes(src, dst), ends_.scratch_bytes(ends));
  }

  [[nodiscard]] double cost(const Extents& src, const Extents& dst) const override {
    return KernelPass::cost(src, dst) + static_cast<double>(volume(dst, 0, kAxis)) *
                                            static_cast<double>(end_outputs_) * cycles_per_end_;
  }

 private:
  static constexpr int kAxis = kChannel - 1;

  KernelCall ends_;
  geometry::Range interior_;
  int64_t end_outputs_;
  double cycles_per_end_;
};

/// The `rows` kernel for these windows, or null.
inline FoldFn for_row(const FoldFn* table, const geometry::Windows& windows, int64_t channels = 1) {
  if (!windows.is_sliding() || windows.first_empty() >= 0) return nullptr;
  const geometry::Sliding& rule = windows.rule();
  for (int i = 0; i < kRowPatternCount; ++i) {
    const auto [kernel, stride, before, dilation] = kRowPatterns[i];
    if (rule.kernel == kernel && rule.stride == stride && rule.before == before / channels &&
        rule.dilation == dilation / channels && before % channels + dilation % channels == 0) {
      return table[i];
    }
  }
  return nullptr;
}

/// `flat` takes blocks of whole, adjacent rows, and `rows` any others.
class FlatPass final : public KernelPass {
 public:
  FlatPass(const PassContext& context, const AxisList& axes, const Candidate& candidate,
           const Work& window)
      : KernelPass(context, axes, candidate, window),
        by_rows_(context, axes, for_row(context.rule->rows, context.axes.windows[kAxis]),
                 KernelCall::Width::row_rule),
        width_(context.axes.windows[kAxis].inputs()),
        row_bytes_(width_ * context.rule->cell_bytes) {}

  void run(const Block& src, const Block& dst, Scratch scratch) const override {
    const auto is_flat = [&](const Block& block) {
      return block.box.size[kAxis] == width_ && block.stride[kAxis - 1] == row_bytes_;
    };
    if (is_flat(src) && is_flat(dst)) return KernelPass::run(src, dst, scratch);
    by_rows_(src, dst, scratch);
  }

  [[nodiscard]] int64_t scratch_bytes(const Extents& src, const Extents& dst) const override {
    return std::max(KernelPass::scratch_bytes(src, dst), by_rows_.scratch_bytes(dst));
  }

 private:
  static constexpr int kAxis = kChannel - 1;

  KernelCall by_rows_;
  int64_t width_;
  int64_t row_bytes_;
};

}  // namespace ndpool::cpu
