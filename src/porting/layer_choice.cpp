#include "porting/layer_choice.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "geometry/per_axis.hpp"
#include "ops/op_table.hpp"

namespace ndpool::porting {
namespace {

using geometry::rounds_up;
using Mode = Padding::Mode;

bool is_kept(const Axis& axis) {
  const geometry::Sliding& rule = axis.rule;
  return axis.adaptive_outputs == 0 && rule.kernel == 1 && rule.stride == 1 &&
         rule.before + rule.after == 0;
}

/// The rule whose windows, cut off at the ends, are the adaptive ones.
std::optional<geometry::Sliding> sliding_equivalent(int64_t length, int64_t outputs) {
  if (length % outputs == 0) return geometry::Sliding{length / outputs, length / outputs};
  if (length == 1) return geometry::Sliding{outputs, 1, 1, outputs - 1, outputs - 1};
  const auto adaptive = geometry::Windows::adaptive(length, outputs);
  // Adaptive bounds drift steadily from any rule, so it is enough to compare the outer windows.
  const int64_t kernel = std::max(adaptive.taps(0).count, adaptive.taps(1).count);
  for (const int64_t stride : {length / outputs, length / outputs + 1}) {
    const int64_t before = kernel - adaptive.taps(0).count;
    const int64_t after = (outputs - 1) * stride + kernel - before - length;
    if (stride == 0 || after < 0) continue;
    const geometry::Sliding rule{kernel, stride, 1, before, after};
    const auto sliding = geometry::Windows::sliding(length, outputs, rule);
    const auto agree = [&](int64_t output) {
      return sliding.taps(output).first == adaptive.taps(output).first &&
             sliding.taps(output).count == adaptive.taps(output).count;
    };
    if (agree(0) && agree(1) && agree(outputs - 2) && agree(outputs - 1)) return rule;
  }
  return std::nullopt;
}

/// The usual stand-in for adaptive windows: the right number of them, all of one size.
geometry::Sliding sliding_approximation(int64_t length, int64_t outputs) {
  if (const int64_t more = outputs - length; more > 0) return {more + 1, 1, 1, more, more};
  const int64_t stride = length / outputs;
  return {.kernel = length - (outputs - 1) * stride, .stride = stride};
}

class Chooser {
 public:
  Chooser(const Source& source, const Target& target, const LayerRequest& request,
          std::vector<std::string>& obstacles)
      : spec_(simplified(source.spec)),
        target_(target),
        can_(target.abilities()),
        request_(request),
        obstacles_(obstacles) {
    // A layer that needs more axes gets some of length 1 in front.
    for (int count = source.axes.size(); count < can_.least_axes; ++count) {
      axes_.push_back({.rule = {}, .lengths = {1, 0}});
    }
    first_own_axis_ = axes_.size();
    for (int i = 0; i < source.axes.size(); ++i) axes_.push_back(Axis::of(source, i));
  }

  std::optional<Choice> run() {
    settle_op();
    if (auto choice = adaptive_choice()) return choice;
    if (std::ssize(axes_) > can_.most_axes) {
      obstruct(" has no such layer for ", axes_.size(), " axes; it pools at most ", can_.most_axes,
               ".");
      return std::nullopt;
    }
    settle_divisors();
    settle_windows();
    if (auto choice = sliding_choice()) return choice;
    // Written padding always works, but for the divisor.
    obstruct(" cannot divide these windows at the edges by their cells within the ",
             divisors_.back() == Divisor::input
                 ? "input. Pad with zeros, average, and divide by the same average of ones."
                 : "padded input. Pad with zeros, average, and rescale the last outputs.");
    std::fill(divisors_.begin(), divisors_.end(), Divisor::kernel);
    return sliding_choice();
  }

 private:
  template <class... Parts>
  void obstruct(const Parts&... parts) {
    std::string text = concat(can_.title, parts...);
    if (std::count(obstacles_.begin(), obstacles_.end(), text) == 0) obstacles_.push_back(text);
  }

  void settle_op() {
    request_.op = spec_.op;
    request_.p = spec_.p;
    request_.blend = spec_.blend;
    const bool has_one_tap = std::all_of(axes_.begin(), axes_.end(), [](const Axis& axis) {
      return axis.adaptive_outputs == 0 && axis.rule.kernel == 1;
    });
    if (has_one_tap && spec_.op == Op::blend && spec_.divisor != Divisor::constant) {
      request_.op = Op::max;
    } else if (has_one_tap && spec_.op == Op::lp) {
      request_.op = can_.has_lp ? Op::lp : Op::sum;
      request_.p = can_.needs_whole_p ? 2 : spec_.p;
    } else if (spec_.op == Op::avg && spec_.divisor == Divisor::constant) {
      request_.op = Op::sum;
      request_.sum_divisor = spec_.divisor_value;
    } else if (spec_.op == Op::blend && (!can_.has_blend || spec_.divisor == Divisor::constant)) {
      obstruct(" has no such blend of max and average. Pool with each, and blend the two results.");
      request_.op = spec_.blend < 0.5 ? Op::max : Op::avg;
    } else if (spec_.op == Op::min) {
      obstruct(" has no min pooling. Negate the input and the result of a max pooling.");
      request_.op = Op::max;
    } else if (spec_.op == Op::lp && !can_.has_lp) {
      obstruct(" has no Lp pooling. Sum abs(x)^p over the windows, and take the p-th root.");
      request_.op = Op::max;
    } else if (spec_.op == Op::lp && can_.needs_whole_p) {
      request_.p = std::clamp(std::round(spec_.p), 1.0, static_cast<double>(kMaxSize));
      if (request_.p != spec_.p) obstruct(" takes only a whole number for p, not ", spec_.p, ".");
    }
  }

  [[nodiscard]] std::optional<Choice> adaptive_choice() const {
    if (spec_.kernel.is_set() || request_.op == Op::sum) return std::nullopt;
    for (const bool uses_lengths : {false, true}) {
      LayerRequest request = request_;
      for (const Axis& axis : axes_) {
        const bool is_known = uses_lengths && axis.lengths.is_known();
        const int64_t kept = is_known ? axis.lengths.first : PerAxis::kNone;
        request.output_size.push_back(is_kept(axis) ? kept : axis.adaptive_outputs);
      }
      if (auto layer = target_.adaptive(request)) {
        return Choice{.layer = *layer, .request = request, .is_for_one_size = uses_lengths};
      }
    }
    return std::nullopt;
  }

  /// Burn's divisor, where one unevenly padded axis makes the padding of all count.
  Divisor divisor_by_symmetry() {
    bool is_ever_uneven = false;
    bool is_always_uneven = false;
    bool ever_pads_evenly = false;
    for (const Axis& axis : axes_) {
      bool is_ever_even = false;
      for (const int64_t length : axis.telling_lengths()) {
        const auto [outputs, before, after] = axis.sizes(length);
        (before == after ? is_ever_even : is_ever_uneven) = true;
        ever_pads_evenly |= before == after && before > 0;
      }
      is_always_uneven |= !is_ever_even;
      is_for_one_size_ |= axis.lengths.is_known() && axis.rule.stride > 1;
    }
    if (!is_ever_uneven) return Divisor::input;
    if (is_always_uneven || !ever_pads_evenly) return Divisor::padded;
    obstruct(" has no divisor that counts the padding only at sizes where it is uneven.");
    return Divisor::padded;
  }

  void settle_divisors() {
    std::optional<Divisor> divisor;
    if (request_.op == Op::sum) divisor = Divisor::kernel;
    if (info_of(request_.op).divides) {
      divisor =
          spec_.divisor == Divisor::input_if_symmetric ? divisor_by_symmetry() : spec_.divisor;
    }
    for (const Axis& axis : axes_) {
      const bool counts_input = info_of(request_.op).divides && axis.adaptive_outputs > 0;
      divisors_.push_back(counts_input ? Divisor::input : divisor);
    }
  }

  void settle_windows() {
    for (Axis& axis : axes_) {
      if (axis.adaptive_outputs > 0) make_sliding(axis);
      if (axis.rule.dilation > 1 && !target_.dilates(request_.op)) {
        obstruct(" has no dilation for this kind of pooling.");
        axis.rule.kernel = axis.rule.span();
        axis.rule.dilation = 1;
      }
      request_.kernel.push_back(axis.rule.kernel);
      request_.stride.push_back(axis.rule.stride);
      request_.dilation.push_back(axis.rule.dilation);
    }
  }

  void make_sliding(Axis& axis) {
    const int64_t outputs = std::exchange(axis.adaptive_outputs, 0);
    if (!axis.lengths.is_known()) {
      obstruct(" has no such layer whose windows follow the input's size.");
      axis.rule = {.kernel = 2, .stride = 2};
      return;
    }
    is_for_one_size_ = true;
    const auto exact = sliding_equivalent(axis.lengths.first, outputs);
    if (!exact) {
      obstruct(
          " has no such adaptive layer, and at this size the windows are unevenly spaced, so no "
          "kernel and stride give them.");
    }
    axis.rule = exact.value_or(sliding_approximation(axis.lengths.first, outputs));
  }

  /// Of two forms that cost the same, the one more like the source reads better.
  [[nodiscard]] int unlikeness(const LayerRequest& request) const {
    const Form& form = request.form;
    const Axis& axis = axes_.back();
    const auto counts_input = [](std::optional<Divisor> kind) { return kind == Divisor::input; };
    const bool is_constant = form.divisor == Divisor::constant;
    // Ceil mode is only like the source's with the source's padding.
    bool keeps_ceil_mode = rounds_up(axis.rounding);
    for (int i = 0; i < std::ssize(axes_); ++i)
      keeps_ceil_mode &= request.after[i] == axes_[i].rule.after;
    return (is_constant != (request_.op == Op::sum) ? 8 : 0) +
           ((form.mode == Mode::given) != (axis.mode == Mode::given) ? 4 : 0) +
           (rounds_up(form.rounding) != keeps_ceil_mode ? 2 : 0) +
           (divisors_.back() && counts_input(form.divisor) != counts_input(divisors_.back()) ? 1
                                                                                             : 0);
  }

  [[nodiscard]] std::optional<Choice> sliding_choice() const {
    std::optional<Choice> best;
    std::tuple<unsigned, int> least;
    for (const Form& form : target_.forms(request_)) {
      Choice choice{.layer = {}, .request = request_, .axes = axes_};
      choice.request.form = form;
      unsigned cost = 0;
      for (std::size_t i = 0; i < axes_.size(); ++i) {
        const auto fit = fit_axis(axes_[i], divisors_[i], form);
        if (!fit) break;
        choice.fits.push_back(*fit);
        choice.request.before.push_back(fit->before);
        choice.request.after.push_back(fit->after);
        if (i >= first_own_axis_) cost |= fit->cost;
      }
      if (choice.fits.size() < axes_.size()) continue;
      const std::tuple rank(cost, unlikeness(choice.request));
      if (best && least <= rank) continue;
      choice.is_for_one_size = is_for_one_size_ || (cost & kOneSizeOnly) != 0;
      best = std::move(choice);
      least = rank;
    }
    if (best) best->layer = target_.sliding(best->request);
    return best;
  }

  Spec spec_;
  const Target& target_;
  Abilities can_;
  LayerRequest request_;
  std::vector<std::string>& obstacles_;
  std::vector<Axis> axes_;
  std::vector<std::optional<Divisor>> divisors_;
  std::size_t first_own_axis_ = 0;
  bool is_for_one_size_ = false;
};

}  // namespace

std::optional<Choice> choose_layer(const Source& source, const Target& target,
                                   const LayerRequest& request,
                                   std::vector<std::string>& obstacles) {
  return Chooser(source, target, request, obstacles).run();
}

}  // namespace ndpool::porting
