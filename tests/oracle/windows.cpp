#include "oracle/windows.hpp"

namespace ndpool::oracle {
namespace {

/// The cell that a position copies, or -1 for a constant.
int64_t source_of(PadMode mode, int64_t position, int64_t length) {
  if (position >= 0 && position < length) return position;
  const auto within = [&](int64_t period) { return (position % period + period) % period; };
  switch (mode) {
    case PadMode::none:
    case PadMode::constant: break;
    case PadMode::edge: return position < 0 ? 0 : length - 1;
    case PadMode::reflect: {
      if (length == 1) return 0;
      const int64_t phase = within(2 * length - 2);
      return phase < length ? phase : 2 * length - 2 - phase;
    }
    case PadMode::symmetric: {
      const int64_t phase = within(2 * length);
      return phase < length ? phase : 2 * length - 1 - phase;
    }
    case PadMode::wrap: return within(length);
  }
  return -1;
}

/// One window along one axis: `inside` positions that hold a cell, from `first`, `step` apart.
struct Extent {
  int64_t first = 0;
  int64_t step = 1;
  int64_t inside = 0;
  int64_t padded = 0;
  int64_t kernel = 0;
  bool is_padded_evenly = true;
  /// `none` too where the axis has no padding.
  PadMode mode = PadMode::none;
  /// For an adaptive window: its two ends, where a cell is `unit` long.
  int64_t unit = 0;
  std::array<int64_t, 2> ends{};

  [[nodiscard]] int64_t share_of(int64_t cell) const {
    return std::min((cell + 1) * unit, ends[1]) - std::max(cell * unit, ends[0]);
  }

  void add(int64_t position) {
    if (inside++ == 0) first = position;
  }

  [[nodiscard]] int64_t count_for(Divisor divisor) const {
    if (divisor == Divisor::input) return inside;
    if (divisor == Divisor::padded) return padded;
    return divisor == Divisor::kernel ? kernel : 1;
  }
};

using Axis = std::vector<Extent>;

int64_t quotient_down(int64_t a, int64_t b) { return (a - (a % b + b) % b) / b; }
int64_t quotient_up(int64_t a, int64_t b) { return -quotient_down(-a, b); }

struct Sliding {
  int64_t length;
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t before = 0;
  int64_t after = 0;
  PadMode mode = PadMode::none;

  [[nodiscard]] int64_t span() const { return dilation * (kernel - 1) + 1; }

  [[nodiscard]] int64_t count(Rounding rounding) const {
    const int64_t room = length + before + after - span();
    const bool rounds_up = rounding == Rounding::ceil || rounding == Rounding::ceil_keep;
    const bool drops = rounding == Rounding::ceil || rounding == Rounding::floor_drop;
    const int64_t outputs = (rounds_up ? quotient_up : quotient_down)(room, stride) + 1;
    const bool starts_past_input = (outputs - 1) * stride >= length + before;
    return drops && starts_past_input ? outputs - 1 : outputs;
  }

  [[nodiscard]] Extent window(int64_t output) const {
    const int64_t start = output * stride - before;
    Extent extent{.step = dilation, .kernel = kernel, .is_padded_evenly = before == after};
    const int64_t padded =
        std::clamp<int64_t>(quotient_up(length + after - start, dilation), 0, kernel);
    if (mode != PadMode::none && before + after > 0) {
      extent.mode = mode;
      extent.first = start;
      extent.inside = extent.padded = padded;
      return extent;
    }
    if (kernel <= length) {
      for (int64_t tap = 0; tap < kernel; ++tap) {
        const int64_t position = start + tap * dilation;
        if (position >= 0 && position < length) extent.add(position);
        if (position < length + after) ++extent.padded;
      }
      return extent;
    }
    // A kernel may have too many taps to visit, so ask each cell whether it is one.
    for (int64_t position = 0; position < length; ++position) {
      const int64_t distance = position - start;
      if (distance >= 0 && distance < span() && distance % dilation == 0) extent.add(position);
    }
    extent.padded = padded;
    return extent;
  }
};

Axis sliding_axis(const Spec& spec, int entry, int64_t length) {
  if (length == 0 && spec.padding.mode != Padding::Mode::given) return {};
  const int64_t kernel = spec.kernel.get(entry, 0);
  Sliding sliding{length, kernel, spec.stride.get(entry, kernel), spec.dilation.get(entry, 1)};
  sliding.mode = spec.pad_mode.get(entry);
  int64_t count = 0;
  if (spec.padding.mode == Padding::Mode::given) {
    sliding.before = spec.padding.before.get(entry, 0);
    sliding.after = spec.padding.after.get(entry, 0);
    count = sliding.count(spec.rounding);
  } else if (spec.padding.mode == Padding::Mode::causal) {
    sliding.before = sliding.span() - 1;
    count = sliding.count(spec.rounding);
  } else if (spec.padding.mode == Padding::Mode::keep_length) {
    sliding.before = sliding.after = ((length - 1) * sliding.stride + kernel - length + 1) / 2;
    count = sliding.count(spec.rounding);
  } else {
    const bool is_undilated = spec.padding.mode == Padding::Mode::same_undilated;
    const int64_t span = is_undilated ? kernel : sliding.span();
    count = quotient_up(length, sliding.stride);
    const int64_t total = std::max<int64_t>(0, (count - 1) * sliding.stride + span - length);
    sliding.before = total / 2;
    sliding.after = total - total / 2;
    if (spec.padding.mode == Padding::Mode::same_lower) std::swap(sliding.before, sliding.after);
    if (is_undilated) count = sliding.count(spec.rounding);
  }
  Axis axis;
  for (int64_t output = 0; output < count; ++output) axis.push_back(sliding.window(output));
  return axis;
}

Axis adaptive_axis(int64_t outputs, int64_t length) {
  Axis axis;
  for (int64_t output = 0; output < outputs; ++output) {
    const int64_t first = quotient_down(output * length, outputs);
    const int64_t cells = quotient_up((output + 1) * length, outputs) - first;
    axis.push_back({.first = first,
                    .inside = cells,
                    .padded = cells,
                    .kernel = cells,
                    .unit = outputs,
                    .ends = {output * length, (output + 1) * length}});
  }
  return axis;
}

/// An axis that is not pooled has one window for each cell.
std::vector<Axis> all_axes(const Spec& spec, const Shape& input, const SegmentList& segments = {}) {
  const Dims pooled = pooled_axes(spec, input.size());
  std::vector<Axis> axes;
  for (int axis = 0; axis < input.size(); ++axis) {
    const auto entry = static_cast<int>(std::ranges::find(pooled, axis) - pooled.begin());
    const int64_t length = input[axis];
    if (entry == pooled.size()) {
      axes.push_back(adaptive_axis(length, length));
    } else if (segments) {
      Axis& given = axes.emplace_back();
      for (const auto& [start, end] : *segments)
        given.push_back({.first = start, .inside = end - start});
    } else if (spec.kernel.get(entry, 0) > 0) {
      axes.push_back(sliding_axis(spec, entry, length));
    } else {
      axes.push_back(adaptive_axis(spec.output_size.get(entry, length), length));
    }
  }
  return axes;
}

/// Builds each window's taps as the product of its extents, one axis after another.
class Walk {
 public:
  Walk(const Spec& spec, const Shape& input, const std::function<void(const Window&)>& visit,
       const SegmentList& segments)
      : weighs_areas_(spec.op == Op::area),
        divisor_(spec.divisor),
        input_(input),
        constant_{cell_count(input), -1},
        axes_(all_axes(spec, input, segments)),
        visit_(visit) {
    for (const int64_t axis : pooled_axes(spec, input.size())) is_pooled_.at(axis) = true;
    taps_[0] = {Tap{0, 0}};
    if (divisor_ != Divisor::input_if_symmetric) return;
    const auto is_even = [](const Axis& axis) { return axis.empty() || axis[0].is_padded_evenly; };
    divisor_ = std::ranges::all_of(axes_, is_even) ? Divisor::input : Divisor::padded;
  }

  void descend(int axis, Int128 divisor) {
    if (axis == input_.size()) {
      visit_({output_++, taps_[axis], divisor});
      return;
    }
    const int64_t length = input_[axis];
    for (const Extent& extent : axes_[axis]) {
      taps_[axis + 1].resize(taps_[axis].size() * extent.inside);
      auto next = taps_[axis + 1].begin();
      for (const Tap& outer : taps_[axis]) {
        for (int64_t i = 0; i < extent.inside; ++i) {
          const int64_t source = source_of(extent.mode, extent.first + i * extent.step, length);
          *next++ =
              source < 0 || outer.is_constant()
                  ? constant_
                  : Tap{outer.cell * length + source,
                        is_pooled_[axis] ? outer.index * length + source : outer.index,
                        weighs_areas_ && is_pooled_[axis] ? outer.share * extent.share_of(source)
                                                          : outer.share};
        }
      }
      descend(axis + 1, divisor * extent.count_for(divisor_));
    }
  }

 private:
  bool weighs_areas_;
  Divisor divisor_;
  Shape input_;
  Tap constant_;
  std::vector<Axis> axes_;
  const std::function<void(const Window&)>& visit_;
  std::array<bool, kMaxRank> is_pooled_{};
  std::array<std::vector<Tap>, kMaxRank + 1> taps_;
  int64_t output_ = 0;
};

}  // namespace

Dims pooled_axes(const Spec& spec, int rank) {
  Dims axes;
  for (const int64_t axis : spec.axes) axes.push_back(axis < 0 ? axis + rank : axis);
  if (!axes.empty()) return axes;
  const PerAxis& sizes = spec.kernel.is_set() ? spec.kernel : spec.output_size;
  const int first = sizes.is_scalar() ? 2 : rank - sizes.values().size();
  for (int axis = first; axis < rank; ++axis) axes.push_back(axis);
  return axes;
}

std::optional<Shape> output_shape(const Spec& spec, const Shape& input) {
  const std::vector<Axis> axes = all_axes(spec, input);
  const bool may_be_empty = spec.allow_empty_windows || counts_valid_cells(spec);
  int entry = 0;
  for (const int64_t axis : pooled_axes(spec, input.size())) {
    const bool slides = spec.kernel.get(entry++, 0) > 0;
    if (slides && axes[axis].empty()) return std::nullopt;
    for (const Extent& extent : axes[axis]) {
      if (extent.inside == 0 && !may_be_empty) return std::nullopt;
      const bool copies = extent.mode != PadMode::none && extent.mode != PadMode::constant;
      if (copies && input[static_cast<int>(axis)] == 0) return std::nullopt;
    }
  }
  Shape shape;
  for (const Axis& axis : axes) shape.push_back(std::ssize(axis));
  return shape;
}

int64_t tap_count(const Spec& spec, const Shape& input) {
  constexpr Int128 kMost = Int128{1} << 62;
  Int128 product = 1;
  for (const Axis& axis : all_axes(spec, input)) {
    Int128 sum = 0;
    for (const Extent& extent : axis) sum += extent.inside;
    product = std::min(product * std::min(sum, kMost), kMost);
  }
  return static_cast<int64_t>(product);
}

void for_each_window(const Spec& spec, const Shape& input,
                     const std::function<void(const Window&)>& visit, const SegmentList& segments) {
  // Without this, an empty batch would still list the taps of windows of any size.
  if (std::ranges::any_of(all_axes(spec, input, segments),
                          [](const Axis& axis) { return axis.empty(); }))
    return;
  Walk(spec, input, visit, segments)
      .descend(0, spec.divisor == Divisor::constant ? spec.divisor_value : 1);
}

}  // namespace ndpool::oracle
