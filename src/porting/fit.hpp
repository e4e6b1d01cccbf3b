// Fits one axis of a target's layer, with a pad before it and a crop after it, to the source's
// windows. Kernel, stride and dilation stay; what is searched is where the padding goes.
#pragma once

#include <optional>

#include "porting/source.hpp"

namespace ndpool::porting {

/// The explicit padding that a layer takes.
enum class PadLimit { none, symmetric_to_half_kernel, symmetric, below_kernel, any };

/// One setting of those attributes of a layer that all its axes share.
struct Form {
  Padding::Mode mode = Padding::Mode::given;
  PadLimit limit = PadLimit::none;
  Rounding rounding = Rounding::floor;
  /// `constant` for a layer that can be made to sum.
  Divisor divisor = Divisor::input;
  /// Runtimes disagree on a last window that starts past the input, and on a known input that is
  /// shorter than a window when padded, so neither may arise.
  bool has_contested_ends = false;
  /// No pad may be written before the layer.
  bool needs_bare_input = false;
  /// The layer refuses an input that is shorter than its kernel, however it pads.
  bool needs_whole_kernel = false;
};

/// A constant, or the source's automatic padding on that side plus a constant.
struct Amount {
  int64_t constant = 0;
  bool adds_source = false;

  [[nodiscard]] bool is_zero() const { return constant == 0 && !adds_source; }
};

/// What a fit costs, as flags that are worse the higher they are.
enum Cost : unsigned { kOneSizeOnly = 1, kCrops = 2, kPadsOutput = 4, kPadsInput = 8 };

struct Fit {
  /// Written around the input.
  Amount pad_before;
  Amount pad_after;
  /// The layer's own explicit padding.
  int64_t before = 0;
  int64_t after = 0;
  /// How many of the layer's first outputs the source lacks. If negative, the layer lacks that
  /// many, all of windows that hold no input cell.
  int64_t skipped = 0;
  /// The same at the end, where it may vary with the length but never changes sign.
  int64_t least_surplus = 0;
  int64_t most_surplus = 0;
  unsigned cost = 0;
};

template <class Size>
struct Placement {
  geometry::SlidingSizes<Size> source;
  Size pad_before;
  Size pad_after;
  /// Those of the layer, on the padded input.
  geometry::SlidingSizes<Size> layer;
  Size surplus;
};

template <class Size>
Placement<Size> place(const Axis& axis, const Form& form, const Fit& fit, const Size& length) {
  const auto source = axis.sizes(length);
  const Size zero = 0;
  const Size before = (fit.pad_before.adds_source ? source.before : zero) + fit.pad_before.constant;
  const Size after = (fit.pad_after.adds_source ? source.after : zero) + fit.pad_after.constant;
  geometry::Sliding rule = axis.rule;
  rule.before = fit.before;
  rule.after = fit.after;
  const Size padded = length + before + after;
  const auto layer = geometry::sliding_sizes(rule, form.mode, form.rounding, padded);
  return {source, before, after, layer, layer.outputs - fit.skipped - source.outputs};
}

/// The cheapest fit that is exact at all of the axis's lengths. `divisor` is the source's: `input`,
/// `padded` or `kernel`, and nothing for an op that does not divide.
std::optional<Fit> fit_axis(const Axis& axis, std::optional<Divisor> divisor, const Form& form);

}  // namespace ndpool::porting
