// The fast path for the 3 x 3 median of floats, whose network takes less time than turning them
// into keys and back. It works on the caller's arrays with the processor's own min and max.
#pragma once

#include "cpu/select/method.hpp"

namespace ndpool::cpu {

class FloatMedian {
 public:
  /// Unset unless the problem is such a median, at stride 1.
  static std::optional<FloatMedian> of(const SelectionProblem& problem);

  /// Computes the windows of `dst` that read no padding, and returns their box. That is empty if
  /// the arrays' strides do not suit, or if it met a NaN.
  [[nodiscard]] Box run(const Block& input, const Block& dst) const;

 private:
  Axes axes_;
  Box interior_;
  int outer_ = -1;
  int inner_ = -1;
  int64_t cell_bytes_ = 0;
  int64_t lanes_ = 0;
  void (*kernel_)(const FloatMedianArgs&) = nullptr;
};

}  // namespace ndpool::cpu
