// `Windows` as plain data that a GPU kernel can take as an argument and evaluate.
#pragma once

#include <cstdlib>
#include <limits>

#include "core/divider.hpp"
#include "geometry/windows.hpp"

namespace ndpool::geometry {

/// Each method means what the one of that name in `Windows` does. `Int` is int32_t or int64_t.
template <class Int>
class PlainWindows {
 public:
  struct Cells {
    Int first;
    Int count;
  };

  /// Whether no step of the arithmetic can overflow.
  static bool can_hold(const Windows& windows) {
    constexpr int64_t kLimit = std::numeric_limits<Int>::max();
    if (!windows.as_upsampled()) return windows.outputs() < kLimit / (windows.inputs() + 1);
    const Sliding& rule = windows.rule();
    return sizeof(Int) == sizeof(int64_t) ||
           std::max(windows.inputs(), windows.outputs()) + rule.after + rule.stride <
               kLimit - 2 * (std::abs(rule.before) + rule.span());
  }

  PlainWindows() = default;
  explicit PlainWindows(const Windows& windows)
      : kind_(windows.is_sliding()     ? Kind::sliding
              : windows.as_upsampled() ? Kind::transposed_sliding
                                       : Kind::adaptive),
        inputs_(static_cast<Int>(windows.inputs())),
        kernel_(static_cast<Int>(windows.rule().kernel)),
        span_(static_cast<Int>(windows.rule().span())),
        before_(static_cast<Int>(windows.rule().before)),
        after_(static_cast<Int>(windows.rule().after)),
        stride_(kind_ == Kind::adaptive ? windows.outputs() : windows.rule().stride),
        dilation_(windows.rule().dilation),
        step_(windows.step()) {}

  [[nodiscard]] NDPOOL_HOST_DEVICE Int step() const { return step_.value<Int>(); }

  [[nodiscard]] NDPOOL_HOST_DEVICE Cells taps(Int output) const {
    if (kind_ == Kind::sliding) return clip(output * stride() - before_, inputs_);
    const Cells cells = reach(output, output);
    return dilation_.value<Int>() == 1 ? cells : on_lattice(cells, output + before_);
  }

  /// Adjacent inputs that hold every tap of the outputs from `first` to `last`, both included.
  [[nodiscard]] NDPOOL_HOST_DEVICE Cells reach(Int first, Int last) const {
    if (kind_ == Kind::sliding) {
      return within(first * stride() - before_, last * stride() - before_ + span_, inputs_);
    }
    const bool adapts = kind_ == Kind::adaptive;
    const Int low = adapts ? first * inputs_ : greater<Int>(first + before_ - span_ + stride(), 0);
    const Int high = adapts ? (last + 1) * inputs_ + stride() - 1 : last + before_ + stride();
    return within(stride_.divide(low), stride_.divide(high), inputs_);
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE Int divisor(Int output, Divisor rule) const {
    if (rule == Divisor::constant) return 1;
    if (kind_ == Kind::adaptive) return greater<Int>(reach(output, output).count, 1);
    if (rule == Divisor::kernel) return kernel_;
    const bool pads = rule == Divisor::padded;
    const Cells counted =
        clip(output * stride() - (pads ? 0 : before_), pads ? before_ + inputs_ + after_ : inputs_);
    return greater<Int>(counted.count, 1);
  }

 private:
  enum class Kind { sliding, adaptive, transposed_sliding };

  [[nodiscard]] NDPOOL_HOST_DEVICE Int stride() const { return stride_.value<Int>(); }

  static NDPOOL_HOST_DEVICE Cells within(Int begin, Int end, Int length) {
    begin = greater<Int>(begin, 0);
    end = lesser(end, length);
    return begin < end ? Cells{begin, end - begin} : Cells{0, 0};
  }

  /// The taps of a sliding window from `start` that lie in [0, length).
  [[nodiscard]] NDPOOL_HOST_DEVICE Cells clip(Int start, Int length) const {
    if (step() == 1) return within(start, start + span_, length);
    const Int first = start < 0 ? start + step_.divide<Int>(step() - 1 - start) * step() : start;
    return stepping(first, lesser<Int>(start + span_, length));
  }

  /// Those of the windows `near` a padded position that have a tap there.
  [[nodiscard]] NDPOOL_HOST_DEVICE Cells on_lattice(Cells near, Int position) const {
    const Int end = near.first + lesser(near.count, step());
    NDPOOL_DEVICE_LOOP
    for (Int window = near.first; window < end; ++window) {
      Int distance = position - window * stride();
      if (dilation_.take_from(distance) == 0) return stepping(window, near.first + near.count);
    }
    return {0, 0};
  }

  [[nodiscard]] NDPOOL_HOST_DEVICE Cells stepping(Int first, Int end) const {
    return first < end ? Cells{first, step_.divide<Int>(end - 1 - first) + 1} : Cells{0, 0};
  }

  Kind kind_ = Kind::sliding;
  Int inputs_ = 1;
  Int kernel_ = 1;
  Int span_ = 1;
  Int before_ = 0;
  Int after_ = 0;
  Divider stride_;  // For adaptive windows, the number of outputs.
  Divider dilation_;
  Divider step_;
};

}  // namespace ndpool::geometry
