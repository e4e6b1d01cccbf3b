// The list of pooling kernels: when each applies, what it costs and what it asks of a tile.
// Costs are cycles, fitted to measurements.
#include <cmath>
#include <optional>

#include "cpu/passes/kernel_pass.hpp"
#include "geometry/region.hpp"

namespace ndpool::cpu {
namespace {

using geometry::Sliding;
using geometry::Windows;
using Width = KernelCall::Width;

/// The rule of `windows` if they slide, are undilated and each hold an input cell.
std::optional<Sliding> plain_rule(const Windows& windows) {
  const bool is_plain = windows.is_sliding() && windows.step() == 1 && windows.first_empty() < 0;
  return is_plain ? std::optional(windows.rule()) : std::nullopt;
}

/// The kernel in `table` for this window, or null.
FoldFn for_square(const FoldFn* table, const std::optional<Sliding>& rule) {
  for (int i = 0; i < kSquarePatternCount && rule; ++i) {
    if (rule->kernel == kSquarePatterns[i].kernel && rule->stride == kSquarePatterns[i].stride)
      return table[i];
  }
  return nullptr;
}

FoldFn for_taps(const FoldFn* table, int64_t taps) {
  for (int i = 1; i < kUnrolledTapsCount; ++i) {
    if (kUnrolledTaps[i] == taps && table[i] != nullptr) return table[i];
  }
  return table[0];
}

class Catalogue {
 public:
  Catalogue(const PassContext& context, const AxisList& axes)
      : context_(context),
        rule_(*context.rule),
        axes_(axes),
        width_(context.axes.windows[axes.empty() ? kChannel : axes.back()]) {
    for (const int axis : axes) {
      taps_ =
          saturating_product(taps_, std::max<int64_t>(context.axes.windows[axis].max_taps(), 1));
    }
    window_.lanes = rule_.lanes;
    const int vector_bytes = context.kernels->vector_bytes;
    const bool has_masks = vector_bytes == 64 || (vector_bytes == 32 && rule_.cell_bytes >= 4);
    // With indices, a tap of a partial vector takes about as long.
    window_.partial_load = has_masks && !rule_.has_indices ? 0 : 15;
    window_.partial_store = context.has_line_vectors() ? 0 : 4;
    window_.unaligned_load = context.unaligned_load_cycles();
    window_.taps = static_cast<double>(taps_);
    window_.kernel = static_cast<double>(std::max<int64_t>(width_.max_taps(), 1));
    window_.stride = width_.is_sliding() ? static_cast<double>(width_.rule().stride) : 1;

    offer_across_memory();
    offer_disjoint();
    if (axes.empty() || axes.back() != kChannel - 1 || !context.has_few_channels()) return;
    offer_sweep();
    offer_rows();
    if (context.axes.windows[kChannel].inputs() != 1) return;
    offer_runs();
    offer_doubling();
    if (taps_ > kMaxChain) return;
    offer_strips();
    offer_flat();
    offer_spread();
  }

  std::vector<PassPtr> passes;

 private:
  template <class Made = KernelPass>
  void offer(const Candidate& candidate) {
    // Only a kernel with a table can take windows in parts, and so skip what lies between taps.
    for (const int axis : axes_) {
      if (candidate.width != Width::table && geometry::is_sparse(context_.axes.windows[axis]))
        return;
    }
    if (candidate.kernel != nullptr)
      passes.push_back(std::make_shared<Made>(context_, axes_, candidate, window_));
  }

  /// The windows that these are the transpose of, if a gradient kernel can take them.
  [[nodiscard]] std::optional<Sliding> forward_rule(const Windows& windows) const {
    const bool is_transposed = !windows.is_sliding() || windows.rule().stride == 1;
    if (axes_.empty() || axes_.size() > 2 || !is_transposed) return std::nullopt;
    return plain_rule(windows.transposed());
  }

  void offer_across_memory() {
    if (width_.inputs() == 1 && axes_.size() == 1 && context_.divisor_constant == 0 &&
        width_.transposed().is_global()) {
      offer({"repeat", rule_.repeat, Width::interior_rule, [](const Work& w) {
               return w.lines * (3 + w.outputs * (w.cells == 1 ? 1 / w.lanes : w.vectors() + 2));
             }});
    }
    offer({"carry", for_square(rule_.carry_gradients, forward_rule(width_)), Width::forward_rule,
           [](const Work& w) {
             return w.lines * (w.inputs + 1) * (w.vectors() * w.rows() * (w.kernel / 2 + 1) + 4);
           }});
    if (taps_ > kMaxChain && rule_.has_indices) {
      offer({"long fold", rule_.long_fold, Width::table,
             [](const Work& w) { return w.lines * w.outputs * w.taps * (w.vectors() * 1.5 + 4); }});
    } else if (taps_ > kMaxChain) {
      offer({"long fold", rule_.long_fold, Width::table, [](const Work& w) {
               return w.lines * w.outputs * (w.vectors() * (w.taps * 0.8 + 4) + w.taps + 30);
             }});
    } else {
      offer({"fold", for_taps(rule_.fold, taps_), Width::table, [](const Work& w) {
               const double tail = w.cells < w.lanes ? w.partial_load / 2 : 0;
               return w.lines * w.outputs *
                      (w.vectors() * (w.taps * 0.8 + 1) + w.taps * (0.5 + tail) + 6);
             }});
    }
    // A scan costs the same for one window as for all those that overlap it.
    if (axes_.size() == 1 && !context_.has_divisor_table()) {
      offer({"scan", rule_.scan, Width::table,
             [](const Work& w) {
               const double strands =
                   w.cells < w.lanes ? 3 * w.lines : std::max(w.lines * w.vectors(), 4.0);
               return strands * (3.5 * w.inputs + 4 * w.outputs);
             },
             width_.halo() + 1, true});
    }
    const std::optional<Sliding> sliding = plain_rule(width_);
    if (sliding && sliding->stride == 1 && (sliding->kernel == 3 || sliding->kernel == 5) &&
        taps_ <= kMaxChain) {
      offer({"carry", sliding->kernel == 3 ? rule_.carry3 : rule_.carry5, Width::rule,
             [](const Work& w) {
               return w.lines * (w.outputs + w.kernel) *
                      (w.vectors() * (std::max(w.rows(), 2 * w.rows() - 3) + w.kernel / 3 + 0.5) +
                       3);
             },
             8 * sliding->kernel});
    }
  }

  void offer_disjoint() {
    // Its one divisor must be the whole of it.
    if (axes_.empty() || context_.divisor != Divisor::constant) return;
    for (const int axis : axes_) {
      const std::optional<Sliding> rule = forward_rule(context_.axes.windows[axis]);
      if (!rule || rule->kernel != rule->stride || rule->kernel > kMaxChain) return;
    }
    offer({"disjoint", rule_.disjoint, Width::forward_square_rule, [](const Work& w) {
             const double tail = std::fmod(w.cells, w.lanes) == 0 ? 0 : 2 * w.partial_store;
             return w.lines * w.outputs * (w.vectors() + tail + 6);
           }});
  }

  void offer_sweep() {
    const bool has_word_lanes = rule_.lanes * 4 == context_.kernels->vector_bytes;
    if (!width_.is_sliding() || taps_ > kMaxChain || width_.interior().size() == 0) return;
    if (width_.rule().stride > (has_word_lanes ? kMaxChain : 1)) return;
    offer<SweepPass>(
        {"sweep", for_taps(rule_.sweep, taps_), Width::interior_rule, [](const Work& w) {
           const double positions =
               w.stride == 1 ? w.lanes / w.cells
                             : 1 + std::floor((w.lanes - w.cells) / (w.cells * w.stride));
           const double load = w.stride == 1 || (w.cells > 1 && w.taps <= 9) ? w.unaligned_load : 1;
           return w.lines *
                  ((w.stride == 1 ? 15 : 25) +
                   std::ceil(w.outputs / positions) * (w.taps * load + (w.stride == 1 ? 1 : 2)));
         }});
  }

  void offer_runs() {
    if (axes_.size() != 1 || width_.step() != 1) return;
    offer({"runs", rule_.runs, Width::table,
           [](const Work& w) { return w.lines * w.outputs * (w.taps / w.lanes + 14); }});
    if (width_.outputs() == 1 && taps_ <= (kMaxChain - 8) * rule_.lanes) {
      offer({"short runs", rule_.short_runs, Width::table,
             [](const Work& w) { return w.lines * (w.taps / w.lanes + 4); }});
    }
  }

  void offer_doubling() {
    const std::optional<Sliding> rule = plain_rule(width_);
    if (axes_.size() != 1 || !rule || rule->stride != 1 || rule->kernel != taps_ ||
        taps_ / rule_.lanes > kMaxDoublingVectors || context_.has_divisor_table()) {
      return;
    }
    offer({"doubling", rule_.doubling, Width::interior_rule,
           [](const Work& w) {
             const double wholes = std::floor(w.taps / w.lanes);
             const double steps = std::ceil(w.outputs / w.lanes) + std::ceil(w.taps / w.lanes);
             return w.lines * (10 + steps * (5 + wholes / 2));
           },
           4 * taps_});
  }

  void offer_rows() {
    const int64_t channels = context_.axes.windows[kChannel].inputs();
    if (taps_ > kMaxChain || (channels > 1 && context_.has_divisor_table())) return;
    offer({"rows", for_row(rule_.rows, width_, channels), Width::row_rule, [](const Work& w) {
             return w.lines * (12 + std::ceil(w.outputs * w.cells / w.lanes) *
                                        (w.stride * w.rows() + w.kernel / 2 + 1));
           }});
  }

  void offer_strips() {
    const std::optional<Sliding> across = plain_rule(width_);
    if (context_.axes.index_pitch[kChannel - 1] == 1) {
      offer({"strips", for_square(rule_.strip_winners, across), Width::rule,
             [](const Work& w) { return w.lines * w.strips(w.outputs) * (2 * w.taps + 8); }});
    }
    if (axes_.size() < 2 || !across) return;
    const std::optional<Sliding> down = plain_rule(context_.axes.windows[axes_[axes_.size() - 2]]);
    if (!down || down->kernel != across->kernel || down->stride != across->stride ||
        down->before > down->kernel - down->stride ||
        window_.strips(static_cast<double>(width_.outputs())) > kMaxStrips) {
      return;
    }
    offer({"strips", for_square(rule_.strips, across), Width::square_rule, [](const Work& w) {
             const double strips = w.strips(w.outputs);
             const double loads = w.stride * w.stride * w.rows() / w.kernel;
             const double partial = strips > 1 ? w.partial_store : 0;
             return w.lines * (partial + strips * (1.5 * loads + w.kernel + strips / 2));
           }});
  }

  void offer_flat() {
    if (axes_ != AxisList{kChannel - 2, kChannel - 1}) return;
    const std::optional<Sliding> across = plain_rule(width_);
    const std::optional<Sliding> down = plain_rule(context_.axes.windows[axes_.front()]);
    if (!across || !down || across->stride != 1 || down->stride != 1 ||
        across->kernel != 2 * across->before + 1 || width_.outputs() != width_.inputs() ||
        width_.inputs() > kFlatVectors / 2 * rule_.lanes) {
      return;
    }
    const FoldFn kernel = across->kernel == 3   ? rule_.flat3
                          : across->kernel == 5 ? rule_.flat5
                                                : nullptr;
    offer<FlatPass>({"flat", kernel, Width::rule,
                     [](const Work& w) {
                       const double streams = w.lines / w.height * w.rows();
                       return 400 + streams * 10 +
                              (w.lines * w.outputs / w.lanes + streams / 2) *
                                  (w.rows() + w.kernel / 2 + 1);
                     },
                     width_.outputs()});
  }

  void offer_spread() {
    // Its one divisor must be the whole of it.
    if (axes_.size() != 2 || context_.divisor != Divisor::constant) return;
    const std::optional<Sliding> across = forward_rule(width_);
    const std::optional<Sliding> down = forward_rule(context_.axes.windows[axes_.front()]);
    if (!across || !down || down->kernel != across->kernel || down->stride != across->stride)
      return;
    offer(
        {"spread", for_square(rule_.spread, across), Width::forward_square_rule, [](const Work& w) {
           return w.lines * std::ceil(w.inputs / (w.lanes - w.kernel + 1)) *
                  (w.taps * w.kernel / 3 + 6);
         }});
  }

  const PassContext& context_;
  const FoldKernels& rule_;
  const AxisList& axes_;
  Windows width_;
  int64_t taps_ = 1;
  Work window_{};
};

}  // namespace

std::vector<PassPtr> make_kernel_passes(const PassContext& context, const AxisList& axes) {
  if (axes.size() > 3) return {};
  return Catalogue(context, axes).passes;
}

}  // namespace ndpool::cpu
