#pragma once

#include "cpu/map.hpp"

namespace ndpool::cpu {

/// The divisors of averages, as the side operand of a map.
class Divisors {
 public:
  /// `axes` are the forward windows. `type` is float32, float64 or int64.
  Divisors(const Axes& axes, const Spec& spec, DType type);

  [[nodiscard]] Divisor rule() const { return rule_; }
  /// The factor that belongs to no axis.
  [[nodiscard]] int64_t constant() const { return constant_; }

  [[nodiscard]] bool is_uniform() const { return volume(table_size({{}, axes_.outputs()})) == 1; }
  [[nodiscard]] float of_first_window() const;

  [[nodiscard]] int64_t scratch_bytes(const Extents& outputs) const;
  /// The table has entries only along axes on which the divisor varies within `outputs`.
  SideOperand tabulate(const Box& outputs, Scratch& scratch) const;

 private:
  template <class T>
  SideOperand tabulate_as(const Box& outputs, Scratch& scratch) const;
  [[nodiscard]] Extents table_size(const Box& outputs) const;

  Axes axes_;
  Divisor rule_;
  int64_t constant_;
  DType type_;
};

}  // namespace ndpool::cpu
