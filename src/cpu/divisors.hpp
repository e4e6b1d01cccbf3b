#pragma once

#include "cpu/map.hpp"
#include "cpu/workspace.hpp"

namespace ndpool::cpu {

/// The divisors of averages, as the side operand of a map.
class Divisors {
 public:
  /// `axes` are the forward windows. `type` is float32, float64 or int64.
  Divisors(const Axes& axes, const Spec& spec, DType type);

  [[nodiscard]] Divisor kind() const { return kind_; }
  [[nodiscard]] DType type() const { return type_; }
  /// The factor that belongs to no axis.
  [[nodiscard]] int64_t constant() const { return constant_; }

  [[nodiscard]] bool is_uniform() const { return volume(table_size({{}, axes_.outputs()})) == 1; }
  [[nodiscard]] float of_first_window() const;

  void exchange(int first_axis, int second_axis) { axes_.exchange(first_axis, second_axis); }

  /// Reserves the table for boxes of up to this size.
  void lay_out(const Extents& outputs, WorkspaceLayout& layout);
  /// The table has entries only along axes on which the divisor varies within `outputs`.
  [[nodiscard]] SideOperand tabulate(const Box& outputs, Workspace workspace) const;

 private:
  template <class T>
  [[nodiscard]] SideOperand tabulate_as(const Box& outputs, Workspace workspace) const;
  [[nodiscard]] Extents table_size(const Box& outputs) const;

  Axes axes_;
  Divisor kind_;
  int64_t constant_;
  DType type_;
  Buffer table_;
  Buffer factors_;
};

}  // namespace ndpool::cpu
