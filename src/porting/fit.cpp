#include "porting/fit.hpp"

#include <algorithm>
#include <limits>

namespace ndpool::porting {
namespace {

using geometry::Range;

/// Cells that no counted window reads may be added to shift the windows. At most this many are
/// tried.
constexpr int64_t kMostShifts = 32;
/// Up to this stride, a fit for a known length is also tried at all others.
constexpr int64_t kMostGeneralisedStride = 1024;

bool is_symmetric(PadLimit limit) {
  return limit == PadLimit::symmetric || limit == PadLimit::symmetric_to_half_kernel;
}

int64_t most_padding(PadLimit limit, int64_t kernel) {
  if (limit == PadLimit::none) return 0;
  if (limit == PadLimit::symmetric_to_half_kernel) return kernel / 2;
  return limit == PadLimit::below_kernel ? kernel - 1 : kMaxExtent;
}

/// The part of `read` that a divisor counts, for an input at `cells` with this padding.
Range counted(Divisor divisor, Range cells, const geometry::SlidingSizes<int64_t>& padding,
              Range read) {
  if (divisor == Divisor::padded) cells = {cells.begin - padding.before, cells.end + padding.after};
  if (divisor != Divisor::padded && divisor != Divisor::input) return read;
  return {std::max(cells.begin, read.begin), std::min(cells.end, read.end)};
}

unsigned cost_of(const Fit& fit) {
  const bool pads_input = !fit.pad_before.is_zero() || !fit.pad_after.is_zero();
  return (pads_input ? kPadsInput : 0U) |
         (fit.skipped < 0 || fit.least_surplus < 0 ? kPadsOutput : 0U) |
         (fit.skipped > 0 || fit.most_surplus > 0 ? kCrops : 0U);
}

class Search {
 public:
  Search(const Axis& axis, std::optional<Divisor> divisor, const Form& form)
      : axis_(axis), divisor_(divisor), form_(form), lengths_(axis.telling_lengths()) {
    first_ = axis.sizes(lengths_[0]);
    for (const int64_t length : lengths_) {
      const auto [outputs, before, after] = axis.sizes(length);
      const int64_t reach = (outputs - 1) * axis.rule.stride + axis.rule.span() - before - length;
      before_varies_ |= before != first_.before;
      after_varies_ |= after != first_.after;
      reach_ = std::max(reach_, reach);
      overhang_ = std::max(overhang_, reach - after);
    }
    if (axis.lengths.is_known() && axis.rule.stride <= kMostGeneralisedStride) {
      Axis general = axis;
      general.lengths = {};
      all_lengths_ = general.telling_lengths();
    }
  }

  std::optional<Fit> run() {
    if (form_.needs_bare_input) {
      try_pads({});
      return best_;
    }
    for (const Amount before : pads_before()) {
      for (const Amount after : pads_after()) try_pads({before, after});
    }
    return best_;
  }

 private:
  static Amount as_source(int64_t padding, bool varies, int64_t more) {
    return {varies ? more : padding + more, varies};
  }

  /// A written cell counts in every divisor, so the source's padding is written whole or not at
  /// all.
  [[nodiscard]] std::vector<Amount> pads_before() const {
    std::vector<Amount> pads{{}};
    for (int64_t shift = 0; shift < std::min(2 * axis_.rule.stride, kMostShifts); ++shift) {
      pads.push_back(as_source(first_.before, before_varies_, shift));
    }
    return pads;
  }

  [[nodiscard]] std::vector<Amount> pads_after() const {
    std::vector<Amount> pads{{},
                             {after_varies_ ? reach_ : first_.after},
                             {reach_},
                             as_source(first_.after, after_varies_, 0),
                             as_source(first_.after, after_varies_, overhang_)};
    // Automatic padding follows the length, so a longer input moves the windows.
    const bool is_automatic = form_.mode != Padding::Mode::given;
    for (int64_t shift = 1; is_automatic && shift <= std::min(axis_.rule.stride, kMostShifts);
         ++shift) {
      pads.push_back({shift});
      pads.push_back(as_source(first_.after, after_varies_, shift));
    }
    return pads;
  }

  void try_pads(Fit fit) {
    const int64_t stride = axis_.rule.stride;
    const Placement<int64_t> placed = place(axis_, form_, fit, lengths_[0]);
    const int64_t missing = first_.before - placed.pad_before;
    if (form_.mode != Padding::Mode::given) {
      fit.skipped = (placed.layer.before - missing) / stride;
      return offer(fit);
    }
    // The layer's padding can differ from what is missing by whole strides only.
    const int64_t most = most_padding(form_.limit, axis_.rule.kernel);
    const int64_t after = std::max<int64_t>(first_.after - placed.pad_after, 0);
    const int64_t reach = std::max<int64_t>(reach_ - placed.pad_after, 0);
    for (const int64_t aim : {missing, int64_t{0}, after, reach, std::min(most, reach + stride)}) {
      for (const int64_t skipped :
           {floor_div(aim - missing, stride), ceil_div(aim - missing, stride)}) {
        fit.skipped = skipped;
        fit.before = missing + skipped * stride;
        if (fit.before < 0 || fit.before > most) continue;
        for (const int64_t own : {after_varies_ ? reach : after, reach, int64_t{0}, most}) {
          fit.after = is_symmetric(form_.limit) ? fit.before : own;
          if (fit.after <= most && fit.after < kMaxExtent) offer(fit);
        }
      }
    }
  }

  void offer(Fit fit) {
    const auto surplus = surplus_at(fit, lengths_[0]);
    if (!surplus) return;
    fit.least_surplus = fit.most_surplus = *surplus;
    const auto is_better = [&](unsigned cost) { return !best_ || cost < best_->cost; };
    if (!is_better(cost_of(fit))) return;
    const bool is_exact = holds(fit, lengths_, [&](int64_t found) {
      fit.least_surplus = std::min(fit.least_surplus, found);
      fit.most_surplus = std::max(fit.most_surplus, found);
      return (fit.least_surplus >= 0 || fit.most_surplus <= 0) && is_better(cost_of(fit));
    });
    if (!is_exact) return;
    const bool is_general = !axis_.lengths.is_known() ||
                            (!all_lengths_.empty() && holds(fit, all_lengths_, [&](int64_t found) {
                              return found == surplus;
                            }));
    fit.cost = cost_of(fit) | (is_general ? 0U : kOneSizeOnly);
    if (is_better(fit.cost)) best_ = fit;
  }

  /// Whether the fit is exact at each length, with a surplus that `accepts` takes.
  template <class Test>
  bool holds(const Fit& fit, const std::vector<int64_t>& lengths, Test accepts) {
    const std::size_t half = lengths.size() / 2;
    for (std::size_t tried = 0; tried < half; ++tried) {
      const std::size_t i = (last_failure_ + tried) % half;
      const auto surplus = surplus_at(fit, lengths[i]);
      // One that drifts with the length might change sign further on.
      if (surplus && surplus == surplus_at(fit, lengths[half + i]) && accepts(*surplus)) continue;
      last_failure_ = i;
      return false;
    }
    return true;
  }

  /// Nothing unless the fit gives the source's result at this length.
  [[nodiscard]] std::optional<int64_t> surplus_at(const Fit& fit, int64_t length) const {
    const auto [source, pad_before, pad_after, layer, surplus] = place(axis_, form_, fit, length);
    const int64_t stride = axis_.rule.stride;
    const int64_t span = axis_.rule.span();
    if (pad_before + layer.before != source.before + fit.skipped * stride) return std::nullopt;
    const bool is_given = axis_.lengths.is_known() && length == axis_.lengths.first;
    if (!layer_accepts(layer, length + pad_before + pad_after, is_given)) return std::nullopt;

    // The source's windows that overlap the input. The others are constants, which a pad can
    // supply.
    const Range live{std::max<int64_t>(ceil_div(source.before - span + 1, stride), 0),
                     std::min(source.outputs, (length - 1 + source.before) / stride + 1)};
    const Range made{std::max<int64_t>(-fit.skipped, 0),
                     source.outputs + std::min<int64_t>(surplus, 0)};
    if (made.size() < (axis_.lengths.is_known() ? 1 : 0) || made.begin > live.begin ||
        made.end < live.end)
      return std::nullopt;
    if (!divisor_ || live.size() < 1) return surplus;

    const Range read{live.begin * stride - source.before,
                     (live.end - 1) * stride - source.before + span};
    if (counted(*divisor_, {0, length}, source, read) !=
        counted(form_.divisor, {-pad_before, length + pad_after}, layer, read)) {
      return std::nullopt;
    }
    return surplus;
  }

  [[nodiscard]] bool layer_accepts(const geometry::SlidingSizes<int64_t>& layer, int64_t length,
                                   bool is_given) const {
    const geometry::Sliding& rule = axis_.rule;
    if (layer.outputs < 1 || (form_.needs_whole_kernel && is_given && length < rule.kernel))
      return false;
    const bool starts_late = (layer.outputs - 1) * rule.stride - layer.before >= length;
    const bool is_short = is_given && layer.before + length + layer.after < rule.span();
    return !(form_.has_contested_ends && (starts_late || is_short));
  }

  const Axis& axis_;
  std::optional<Divisor> divisor_;
  const Form& form_;
  std::vector<int64_t> lengths_;
  /// Those of an unknown length, where `lengths_` is of a known one.
  std::vector<int64_t> all_lengths_;
  /// The source's sizes at the first length.
  geometry::SlidingSizes<int64_t> first_{};
  bool before_varies_ = false;
  bool after_varies_ = false;
  /// The farthest that the last window ever ends past the input, and past its padding.
  int64_t reach_ = 0;
  int64_t overhang_ = 0;
  std::optional<Fit> best_;
  /// Fits tend to fail at the same length, so each is tried there first.
  std::size_t last_failure_ = 0;
};

}  // namespace

std::optional<Fit> fit_axis(const Axis& axis, std::optional<Divisor> divisor, const Form& form) {
  return Search(axis, divisor, form).run();
}

}  // namespace ndpool::porting
