#include "geometry/windows.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/arithmetic.hpp"

namespace ndpool::geometry {
namespace {

/// Those of `count` cells, `step` apart from `first`, that lie in [0, length).
Taps clip(int64_t first, int64_t count, int64_t step, int64_t length) {
  if (first < 0) {
    const int64_t skipped = step == 1 ? -first : ceil_div(-first, step);
    first += skipped * step;
    count -= skipped;
  }
  if (count <= 0 || first >= length) return {0, 0};
  if (first + (count - 1) * step >= length) {
    count = step == 1 ? length - first : ceil_div(length - first, step);
  }
  return {first, count};
}

/// floor((a * b + c) / d) for non-negative values. 128-bit division is slow, and rarely needed.
int64_t scale(int64_t a, int64_t b, int64_t c, int64_t d) {
  const Int128 top = Int128{a} * b + c;
  return top <= kMaxExtent ? static_cast<int64_t>(top) / d
                           : static_cast<int64_t>(std::min<Int128>(top / d, kMaxExtent));
}

/// The inverse of `value` modulo `modulus`, which are coprime.
int64_t modular_inverse(int64_t value, int64_t modulus) {
  int64_t inverse = 1;
  int64_t other = 0;
  for (int64_t a = value, b = modulus; b != 0;) {
    inverse = std::exchange(other, inverse - a / b * other);
    a = std::exchange(b, a % b);
  }
  return floor_mod(inverse, modulus);
}

/// The least x >= 0 with low <= (factor * x) % modulus <= high, or -1. Euclid's algorithm.
Int128 first_multiple_in(int64_t factor, int64_t modulus, int64_t low, int64_t high) {
  if (low == 0) return 0;
  factor %= modulus;
  if (factor == 0) return -1;
  if (ceil_div(low, factor) * factor <= high) return ceil_div(low, factor);
  const Int128 wraps =
      first_multiple_in(modulus, factor, factor - high % factor, factor - low % factor);
  return wraps < 0 ? -1 : (wraps * modulus + low + factor - 1) / factor;
}

/// The windows read backwards, at stride 1.
Sliding mirrored(Sliding rule) {
  rule.before = rule.span() - 1 - rule.before;
  rule.stride = 1;
  rule.mode = PadMode::none;
  return rule;
}

}  // namespace

Windows Windows::sliding(int64_t inputs, int64_t outputs, const Sliding& rule) {
  Windows windows;
  windows.inputs_ = inputs;
  windows.outputs_ = outputs;
  windows.rule_ = rule;
  // Values that have no effect are reset, so that they cannot hide a simple case.
  if (rule.kernel == 1) windows.rule_.dilation = 1;
  if (outputs == 1) windows.rule_.stride = 1;
  windows.is_identity_ =
      inputs == outputs && rule.kernel == 1 && windows.rule_.stride == 1 && rule.before == 0;
  windows.has_edges_ =
      rule.mode != PadMode::none &&
      (rule.before > 0 ||
       (rule.after > 0 && Int128{outputs - 1} * rule.stride + rule.span() > inputs));
  windows.step_ = windows.rule_.dilation;
  windows.period_ = windows.step_ / std::gcd(windows.rule_.stride, windows.step_);
  return windows;
}

Windows Windows::adaptive(int64_t inputs, int64_t outputs) {
  // The adaptive formulas divide by both lengths, since transposing swaps them. On an empty axis
  // every window is empty, which sliding windows that lie in the padding express as well.
  if (inputs == 0) return sliding(0, outputs, {.after = outputs});
  if (inputs % outputs == 0) {
    return sliding(inputs, outputs, {.kernel = inputs / outputs, .stride = inputs / outputs});
  }
  return without_rule(Kind::adaptive, inputs, outputs);
}

Windows Windows::given(int64_t inputs, int64_t outputs) {
  return without_rule(Kind::given, inputs, outputs);
}

Windows Windows::without_rule(Kind kind, int64_t inputs, int64_t outputs) {
  Windows windows;
  windows.kind_ = kind;
  windows.is_identity_ = false;
  windows.inputs_ = inputs;
  windows.outputs_ = outputs;
  return windows;
}

Windows Windows::transposed() const {
  // Adaptive windows are the cells that two partitions of one interval share, which is symmetric.
  if (kind_ == Kind::adaptive) return adaptive(outputs_, inputs_);
  if (kind_ == Kind::given) return given(outputs_, inputs_);
  if (kind_ == Kind::transposed_sliding) return sliding(outputs_, inputs_, rule_);
  if (rule_.stride == 1) return sliding(outputs_, inputs_, mirrored(rule_));
  Windows windows = without_edges();
  windows.kind_ = Kind::transposed_sliding;
  std::swap(windows.inputs_, windows.outputs_);
  std::swap(windows.step_, windows.period_);
  const int64_t common = std::gcd(rule_.stride, rule_.dilation);
  windows.stride_inverse_ = modular_inverse(rule_.stride / common, windows.step_);
  return windows;
}

Windows Windows::padded() const {
  if (!has_edges_) return *this;
  Windows windows =
      sliding(rule_.before + inputs_ + rule_.after, outputs_,
              {.kernel = rule_.kernel, .stride = rule_.stride, .dilation = rule_.dilation});
  // The axis has its place among the pooled ones, even if its windows are single cells.
  windows.is_identity_ = false;
  return windows;
}

Windows Windows::without_edges() const {
  Windows windows = *this;
  windows.rule_.mode = PadMode::none;
  windows.has_edges_ = false;
  return windows;
}

std::optional<Upsampled> Windows::as_upsampled() const {
  if (!has_rule()) return std::nullopt;
  return is_sliding() ? Upsampled{rule_, 1} : Upsampled{mirrored(rule_), rule_.stride};
}

int64_t Windows::halo() const {
  const int64_t shared = std::max<int64_t>(max_reach(1) - 1, 0);
  if (!has_rule()) return 0;
  return std::min(is_sliding() ? shared / rule_.stride : saturating_product(shared, rule_.stride),
                  outputs_ - 1);
}

bool Windows::is_global() const {
  return is_sliding() && outputs_ == 1 && rule_.kernel == inputs_ && rule_.dilation == 1 &&
         rule_.before == 0;
}

Taps Windows::taps(int64_t output) const {
  if (kind_ == Kind::sliding) {
    return clip(output * rule_.stride - rule_.before, rule_.kernel, step_, inputs_);
  }
  if (kind_ == Kind::transposed_sliding) return transposed_taps(output);
  const Range cells = reach({output, output + 1});
  return {cells.begin, cells.size()};
}

// The windows w that hold a position solve w * stride = position + before (mod dilation).
Taps Windows::transposed_taps(int64_t output) const {
  Range cells = reach({output, output + 1});
  if (rule_.dilation > 1) {
    const int64_t common = rule_.dilation / step_;
    const int64_t position = output + rule_.before;
    if (position % common != 0) return {0, 0};
    const auto residue = static_cast<int64_t>(Int128{position / common} * stride_inverse_ % step_);
    cells.begin += floor_mod(residue - cells.begin, step_);
  }
  if (cells.size() <= 0) return {0, 0};
  return {cells.begin, step_ == 1 ? cells.size() : ceil_div(cells.size(), step_)};
}

void Windows::tabulate(Range outputs, Range inputs, Taps* table) const {
  if (kind_ == Kind::sliding) {
    // The same windows over just these inputs; most need no clipping.
    Windows local = *this;
    local.inputs_ = inputs.size();
    local.outputs_ = outputs.size();
    local.rule_.before += inputs.begin - outputs.begin * rule_.stride;
    const Sliding rule = local.rule_;
    const Range whole = outputs.size() > 8 ? local.interior() : Range{};
    for (int64_t i = whole.begin; i < whole.end; ++i)
      table[i] = {i * rule.stride - rule.before, rule.kernel};
    for (const Range ends : {Range{0, whole.begin}, Range{whole.end, outputs.size()}}) {
      for (int64_t i = ends.begin; i < ends.end; ++i) {
        table[i] = clip(i * rule.stride - rule.before, rule.kernel, rule.dilation, inputs.size());
      }
    }
    return;
  }
  if (kind_ == Kind::transposed_sliding && rule_.dilation == 1) {
    // The ends of the range each move by one every `stride` outputs: count instead of dividing.
    const int64_t stride = rule_.stride;
    const int64_t high = outputs.begin + rule_.before + stride;
    const int64_t low = high - rule_.kernel;
    Range cells{floor_div(low, stride) - inputs.begin, floor_div(high, stride) - inputs.begin};
    Range phases{floor_mod(low, stride), floor_mod(high, stride)};
    const auto advance = [stride](int64_t& phase, int64_t& quotient) {
      if (++phase < stride) return;
      phase = 0;
      ++quotient;
    };
    for (int64_t i = 0; i < outputs.size(); ++i) {
      const bool is_inside = cells.begin >= 0 && cells.end <= inputs.size() && cells.size() > 0;
      table[i] = is_inside ? Taps{cells.begin, cells.size()}
                           : clip(cells.begin, cells.size(), 1, inputs.size());
      advance(phases.begin, cells.begin);
      advance(phases.end, cells.end);
    }
    return;
  }
  for (int64_t output = outputs.begin; output < outputs.end; ++output) {
    const Taps all = taps(output);
    *table++ = clip(all.first - inputs.begin, all.count, step_, inputs.size());
  }
}

int64_t Windows::max_taps() const {
  const int64_t within_reach = ceil_div(max_reach(1), step_);
  return has_rule() ? std::min(within_reach, rule_.kernel) : within_reach;
}

Range Windows::reach(Range outputs) const {
  Range cells{0, inputs_};
  if (kind_ == Kind::sliding) {
    cells = {outputs.begin * rule_.stride - rule_.before,
             (outputs.end - 1) * rule_.stride - rule_.before + rule_.span()};
  } else if (kind_ == Kind::transposed_sliding) {
    cells = {ceil_div(outputs.begin + rule_.before - rule_.span() + 1, rule_.stride),
             floor_div(outputs.end - 1 + rule_.before, rule_.stride) + 1};
  } else if (kind_ == Kind::adaptive) {
    cells = {scale(outputs.begin, inputs_, 0, outputs_),
             scale(outputs.end, inputs_, outputs_ - 1, outputs_)};
  }
  cells = {std::max<int64_t>(cells.begin, 0), std::min(cells.end, inputs_)};
  return cells.size() > 0 ? cells : Range{};
}

int64_t Windows::max_reach(int64_t output_count) const {
  int64_t cells = inputs_;
  if (kind_ == Kind::sliding) {
    cells = saturating_product(output_count - 1, rule_.stride) + rule_.span();
  } else if (kind_ == Kind::transposed_sliding) {
    cells = ceil_div(output_count - 1 + rule_.span(), rule_.stride);
  } else if (kind_ == Kind::adaptive) {
    cells = scale(output_count, inputs_, outputs_ - 1, outputs_) + 1;
  }
  return std::min(cells, inputs_);
}

Range Windows::interior() const {
  const Range whole{
      std::max<int64_t>(ceil_div(rule_.before, rule_.stride), 0),
      std::min(floor_div(inputs_ + rule_.before - rule_.span(), rule_.stride) + 1, outputs_)};
  return whole.size() > 0 ? whole : Range{};
}

int64_t Windows::first_empty() const {
  if (outputs_ == 0) return -1;
  if (is_given() || taps(0).count == 0) return 0;
  if (kind_ == Kind::adaptive) return -1;
  // Window 0 reaches the input, so a later one is empty only if it starts past the input...
  Int128 first = ceil_div(inputs_ + rule_.before, rule_.stride);
  if (step_ > inputs_) {  // ...or if the input fits between two of its taps.
    const int64_t phase = floor_mod(-rule_.before, step_);
    const Int128 straddling =
        first_multiple_in(rule_.stride, step_, inputs_ - phase, step_ - 1 - phase);
    if (straddling >= 0) first = std::min(first, straddling);
  }
  return first < outputs_ ? static_cast<int64_t>(first) : -1;
}

AreaUnits Windows::area_units() const {
  if (is_sliding()) return {1, rule_.kernel};
  const int64_t unit = std::gcd(inputs_, outputs_);
  return {outputs_ / unit, inputs_ / unit};
}

int64_t Windows::divisor(int64_t output, Divisor rule) const {
  if (rule == Divisor::constant) return 1;
  int64_t count = rule_.kernel;
  if (rule == Divisor::input || !has_rule()) {
    count = taps(output).count;
  } else if (rule == Divisor::padded) {
    count = clip(output * rule_.stride, count, step_, rule_.before + inputs_ + rule_.after).count;
  }
  return std::max<int64_t>(count, 1);
}

bool Windows::has_uniform_divisor(Range outputs, Divisor rule) const {
  if (outputs.size() == 1 || rule == Divisor::constant) return true;
  // Only the ends of an axis clip a window, so if the outer two are whole, all are.
  return is_sliding() && divisor(outputs.begin, rule) == rule_.kernel &&
         divisor(outputs.end - 1, rule) == rule_.kernel;
}

}  // namespace ndpool::geometry
