// The windows along one axis: which cells each output reads, and what its average divides by.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "geometry/taps.hpp"
#include "ndpool/spec.hpp"

namespace ndpool::geometry {

/// The half-open interval [begin, end).
struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t size() const { return end - begin; }
  friend bool operator==(const Range&, const Range&) = default;
};

/// The least range that holds every position of both.
inline Range hull(Range a, Range b) {
  if (a.size() <= 0 || b.size() <= 0) return a.size() > 0 ? a : b;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

/// Window `o` reads positions `o * stride - before + j * dilation` for `j < kernel`.
struct Sliding {
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t before = 0;
  std::int64_t after = 0;
  /// What the padding holds. Only `Windows::padded` and edges.hpp take notice of it.
  PadMode mode = PadMode::none;

  [[nodiscard]] std::int64_t span() const { return (kernel - 1) * dilation + 1; }
};

/// Sliding windows over an input whose cells have been moved `spacing` apart.
struct Upsampled {
  Sliding rule;
  std::int64_t spacing;
};

/// The lengths of a cell and of a window when the windows cut an axis into equal parts, in the
/// largest unit that makes both whole numbers.
struct AreaUnits {
  std::int64_t cell;
  std::int64_t window;
};

class Windows {
 public:
  Windows() = default;
  static Windows sliding(std::int64_t inputs, std::int64_t outputs, const Sliding& rule);
  /// Window `o` covers [floor(o * inputs / outputs), ceil((o + 1) * inputs / outputs)).
  /// `outputs` is at least 1.
  static Windows adaptive(std::int64_t inputs, std::int64_t outputs);
  /// Segments, whose bounds each run brings. A plan knows only that any may be the whole axis.
  static Windows given(std::int64_t inputs, std::int64_t outputs);
  /// An axis that is not pooled.
  static Windows identity(std::int64_t length) { return sliding(length, length, {}); }

  /// The same links read the other way: for each input, the outputs whose windows hold it.
  /// Gradients fold over these. They have no divisors.
  [[nodiscard]] Windows transposed() const;

  /// Whether some window reads padding that holds cells.
  [[nodiscard]] bool has_edges() const { return has_edges_; }
  /// The same windows over an input that includes such padding, and so starts with it.
  [[nodiscard]] Windows padded() const;
  /// The same windows with nothing in their padding.
  [[nodiscard]] Windows without_edges() const;

  [[nodiscard]] std::int64_t inputs() const { return inputs_; }
  [[nodiscard]] std::int64_t outputs() const { return outputs_; }
  /// Whether `rule()` describes the windows.
  [[nodiscard]] bool is_sliding() const { return kind_ == Kind::sliding; }
  [[nodiscard]] bool is_adaptive() const { return kind_ == Kind::adaptive; }
  [[nodiscard]] bool is_given() const { return kind_ == Kind::given; }
  [[nodiscard]] const Sliding& rule() const { return rule_; }
  /// Sliding windows, transposed or not, in that form.
  [[nodiscard]] std::optional<Upsampled> as_upsampled() const;
  [[nodiscard]] bool is_identity() const { return is_identity_; }
  /// One window that is exactly the whole input.
  [[nodiscard]] bool is_global() const;

  /// The input cells of one window; they lie `step()` apart.
  [[nodiscard]] Taps taps(std::int64_t output) const;
  /// The taps of each of `outputs` that lie within `inputs`, counted from `inputs.begin`.
  void tabulate(Range outputs, Range inputs, Taps* table) const;
  [[nodiscard]] std::int64_t step() const { return step_; }
  /// Windows this many outputs apart read cells of one lattice, and move forward only.
  [[nodiscard]] std::int64_t period() const { return period_; }
  /// An upper bound on the taps of a window.
  [[nodiscard]] std::int64_t max_taps() const;
  /// About how many outputs' worth of input two adjacent ranges of outputs share.
  [[nodiscard]] std::int64_t halo() const;

  /// A range of inputs that holds every tap of `outputs`. May be empty.
  [[nodiscard]] Range reach(Range outputs) const;
  /// An upper bound on the size of `reach` for this many adjacent outputs.
  [[nodiscard]] std::int64_t max_reach(std::int64_t output_count) const;
  /// The sliding windows that lie wholly within the input.
  [[nodiscard]] Range interior() const;
  /// The first output whose window holds no input cell, or -1. Not for transposed windows.
  [[nodiscard]] std::int64_t first_empty() const;

  /// For windows that `adaptive` made.
  [[nodiscard]] AreaUnits area_units() const;

  /// This axis's factor of a window's divisor, at least 1.
  [[nodiscard]] std::int64_t divisor(std::int64_t output, Divisor rule) const;
  /// The same for each of `outputs`.
  template <class T>
  void tabulate_divisors(Range outputs, Divisor rule, T* table) const {
    // Work inwards from both ends until what is left is uniform.
    Range rest = outputs;
    while (rest.size() > 0 && !has_uniform_divisor(rest, rule)) {
      for (const std::int64_t output : {rest.begin++, --rest.end}) {
        table[output - outputs.begin] = static_cast<T>(divisor(output, rule));
      }
    }
    if (rest.size() == 0) return;
    std::fill_n(table + (rest.begin - outputs.begin), rest.size(),
                static_cast<T>(divisor(rest.begin, rule)));
  }
  /// Whether `divisor` is sure to be the same for all of `outputs`.
  [[nodiscard]] bool has_uniform_divisor(Range outputs, Divisor rule) const;

 private:
  enum class Kind { sliding, adaptive, transposed_sliding, given };

  static Windows without_rule(Kind kind, std::int64_t inputs, std::int64_t outputs);
  [[nodiscard]] bool has_rule() const { return !is_adaptive() && !is_given(); }
  [[nodiscard]] Taps transposed_taps(std::int64_t output) const;

  Kind kind_ = Kind::sliding;
  bool is_identity_ = true;
  bool has_edges_ = false;
  std::int64_t inputs_ = 1;
  std::int64_t outputs_ = 1;
  Sliding rule_;
  std::int64_t step_ = 1;
  std::int64_t period_ = 1;
  std::int64_t stride_inverse_ = 0;  // Transposed only: of stride / gcd, modulo step_.
};

}  // namespace ndpool::geometry
