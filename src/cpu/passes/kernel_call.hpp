#pragma once

#include "cpu/passes/pass.hpp"

namespace ndpool::cpu {

inline constexpr Taps kOneTap{0, 1};
inline constexpr float kOne = 1;
inline constexpr WindowLoop kUnusedAxis{1, &kOneTap, &kOne, 0, 0, 0, 0, 1, 1, {0, 1, 1, 1}};

/// Turns blocks into the arguments of one pooling kernel, and calls it.
class KernelCall {
 public:
  /// How a kernel learns about the innermost of its axes.
  enum class Width {
    table,                ///< Taps and divisors for each window.
    rule,                 ///< A `SlidingRule`, and divisors for each window.
    square_rule,          ///< The same, for the height too.
    row_rule,             ///< A `SlidingRule`, and `kRowDivisorVectors` vectors of divisors.
    interior_rule,        ///< A `SlidingRule`, and one divisor.
    forward_rule,         ///< The `SlidingRule` of the windows before they were transposed.
    forward_square_rule,  ///< The same, for the height too.
  };

  KernelCall(const PassContext& context, const AxisList& axes, FoldFn kernel, Width width);

  void operator()(const Block& src, const Block& dst, Scratch scratch) const;
  [[nodiscard]] int64_t scratch_bytes(const Extents& dst) const;

  [[nodiscard]] bool uses_table() const { return width_ == Width::table; }

 private:
  struct Axis {
    int number;
    geometry::Windows windows;
    int64_t max_taps;
    int64_t index_pitch;
  };

  [[nodiscard]] Width form_of(std::size_t axis) const {
    return axis == 0 || (axis == 1 &&
                         (width_ == Width::square_rule || width_ == Width::forward_square_rule))
               ? width_
               : Width::table;
  }
  void describe_axis(const Axis& axis, Width width, const Block& src, const Block& dst,
                     Scratch& scratch, WindowLoop& loop) const;
  [[nodiscard]] int64_t divisor_count(Width width, int64_t outputs) const;
  const float* tabulate_divisors(const geometry::Windows& windows, Width width,
                                 geometry::Range outputs, Scratch& scratch) const;

  std::vector<Axis> axes_;  ///< Innermost first.
  std::vector<int> other_axes_;
  FoldFn kernel_;
  Width width_;
  const FoldKernels* rule_;
  /// Whether the innermost other axes lie inside the pooled ones, and so may serve as cells.
  bool has_cells_;
  float divisor_constant_;
  Divisor divisor_;
};

}  // namespace ndpool::cpu
